"""The options of a run, checked once. Imports nothing heavy, so that `--help` can use it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from quantize.cluster import INITS, METHODS
from quantize.color.names import opaque_color, parse_colors
from quantize.errors import (
    InvalidTypeError,
    InvalidValueError,
    check_choice,
    check_integer,
    check_number,
)
from quantize.files.formats import named_format
from quantize.limits import MAX_COLORS

if TYPE_CHECKING:
    from quantize.jit.lanes import Array
    from quantize.model import Palette

DEFAULT_COLORS, DEFAULT_SWATCHES = 256, 8
MAX_EFFORT = 10
SPACES = ("oklab", "lab", "rgb")
AUTO, AUTO_QUALITY = "auto", 70.0
DITHERS = ("none", "fs", "atkinson", "bayer", "blue-noise")
SIZE = re.compile(r"(\d+\.?\d*|\.\d+)\s*([kmg]i?)?b?", re.IGNORECASE)

Color = str | Sequence[int]


def _bytes(size: Any) -> int:
    """A number of bytes, from an int or from text like "200k"."""
    if isinstance(size, str):
        if not (found := SIZE.fullmatch(size.strip())):
            raise InvalidValueError(f"{size!r} is not a size; write it like 200k, 1.5M or 64KiB")
        unit = (found[2] or " ").lower()
        size = round(float(found[1]) * (1024 if unit[1:] else 1000) ** " kmg".index(unit[0]))
    return check_integer("max_bytes", size, 1)


def _bits(bits: Any) -> tuple[int, ...]:
    digits = "".join(map(str, bits)) if isinstance(bits, tuple | list) else str(bits)
    if not re.fullmatch("[1-8]|[1-8]{3}", digits := digits.lower().removeprefix("rgb")):
        raise InvalidValueError(
            f"bits must be a digit from 1 to 8 for each of R, G and B, like 565, not {bits!r}"
        )
    return tuple(map(int, digits * 3))[:3]


def _kept(keep: Any) -> tuple[tuple[int, ...], ...]:
    """Distinct (R, G, B, A) from one colour, several, or text that lists them."""
    items = list(keep) if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
    if items and not isinstance(items[0], Iterable):
        items = [items]
    colors = [
        color
        for item in items
        for color in (parse_colors(item) if isinstance(item, str) else [item])
    ]
    return tuple(dict.fromkeys((*opaque_color("keep", color), 255) for color in colors))


@dataclass(frozen=True, eq=False)
class Options:
    """The keywords of `quantize`. Text, files and NumPy's numbers become plain values."""

    k: int | None = None
    space: str = "oklab"
    method: Any = "lloyd"  # a name or an estimator
    init: str = "k-means++"
    effort: int = 5
    protect: bool = True
    dither: str | None = None
    dither_strength: float = 1.0
    palette: "Palette | None" = None
    measured: "Palette | None" = None
    keep: tuple[tuple[int, ...], ...] = ()
    bits: tuple[int, ...] | None = None
    weights: Any = None
    quality: float | None = None
    max_bytes: int | None = None
    format: str | None = None
    alpha: bool = True
    background: Color | None = None
    transparent_color: Color | None = None
    seed: int = 0
    threads: int | None = None
    # In place, a second run would judge quality against the first run's result, and lose more.
    spare_reduced: bool = False
    auto: bool = False  # whether k was "auto"
    tick: Callable[[], object] = bool  # called after each stage; `bool` does nothing, and pickles

    @classmethod
    def among(cls, values: dict[str, Any], **more: Any) -> "Options":
        """From a function's arguments, some of which are not options."""
        return cls(**{name: values[name] for name in NAMES if name in values} | more)

    def __post_init__(self) -> None:
        if isinstance(self.k, str) and self.k.lower() == AUTO:
            vars(self).update(
                k=None, auto=True, quality=AUTO_QUALITY if self.quality is None else self.quality
            )
        for name, check in CHECKS.items():
            if (value := getattr(self, name)) is not getattr(Options, name):
                vars(self)[name] = check(value)
        check_choice("space", self.space, SPACES)
        if not hasattr(self.method, "n_clusters") or isinstance(self.method, type):
            check_choice("method", self.method, tuple(METHODS))
        elif self.k is None and not self.auto:
            vars(self)["k"] = CHECKS["k"](self.method.n_clusters)
        check_choice("init", self.init, INITS)
        check_choice("dither", self.dither, (None, *DITHERS))
        for name in "protect", "alpha":
            if (value := getattr(self, name)) not in (True, False):
                raise InvalidTypeError(f"{name} must be True or False, not {value!r}")
        if self.dither_strength != 1 and self.dither is None:
            raise InvalidValueError("a dither strength needs a dither; add --dither fs (dither=)")
        if len(self.keep) > self.colors:
            raise InvalidValueError(f"{len(self.keep)} kept colours need a k of at least as many")
        if self.palette or self.measured or self.bits:
            from quantize.inputs import check_constraints, with_alpha_of

            check_constraints(self.palette, self.measured, self.keep, self.bits)
            if self.palette and self.measured:
                vars(self)["measured"] = with_alpha_of(self.palette, self.measured)

    @property
    def colors(self) -> int:
        """The most entries that a result can have."""
        return self.k or (len(self.palette) if self.palette else DEFAULT_COLORS)

    @property
    def restricted(self) -> bool:
        """Whether entries must come from a grid or a given palette."""
        return bool(self.bits or self.palette)

    @property
    def matched(self) -> "Array":
        """The colours of a given palette that pixels are compared with."""
        shown = self.measured or self.palette
        assert shown is not None
        return shown.colors

    @property
    def dithers(self) -> bool:
        return self.dither not in (None, "none") and self.dither_strength > 0

    @property
    def tag(self) -> str:
        """What sets a default output's name apart from its source's."""
        goals = [f"-q{self.quality:g}"] if self.quality is not None else []
        if self.max_bytes:
            kilobytes, rest = divmod(self.max_bytes, 1000)
            goals.append(f"-max{self.max_bytes}" if rest else f"-max{kilobytes}k")
        return "".join(goals) or f"-k{self.colors}"


def _loaded(loader: str) -> Callable[[Any], Any]:
    def load(value: Any) -> Any:
        from quantize import inputs

        return getattr(inputs, loader)(value)

    return load


NAMES = [field.name for field in fields(Options)]
CHECKS: dict[str, Callable[[Any], Any]] = {
    "k": lambda k: check_integer("k", k, 1, MAX_COLORS),
    "effort": lambda effort: check_integer("effort", effort, 1, MAX_EFFORT),
    "dither_strength": lambda strength: check_number("dither_strength", strength, 0, 1),
    "palette": _loaded("as_palette"),
    "measured": _loaded("as_palette"),
    "keep": lambda keep: () if keep is None else _kept(keep),
    "bits": _bits,
    "weights": _loaded("as_weights"),
    "quality": lambda quality: check_number("quality", quality, 0, 100),
    "max_bytes": _bytes,
    "format": lambda name: named_format(str(name)).extensions[0],
    "background": lambda color: opaque_color("background", color),
    "transparent_color": lambda color: opaque_color("transparent_color", color),
    "seed": lambda seed: check_integer("seed", seed, 0),
    "threads": lambda threads: check_integer("threads", threads, 1),
}
