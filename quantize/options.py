"""The options of a run, checked once. Imports nothing heavy, so that `--help` can use it."""

from collections.abc import Sequence
from dataclasses import dataclass

from quantize.cluster import INITS
from quantize.color.names import opaque_color
from quantize.errors import InvalidTypeError, check_choice, check_integer

MAX_COLORS = 4096
MAX_EFFORT = 10
SPACES = ("oklab", "lab", "rgb")
METHODS = ("lloyd", "minibatch")

Color = str | Sequence[int]


@dataclass(frozen=True)
class Options:
    k: int = 256
    space: str = "oklab"
    method: str = "lloyd"
    init: str = "k-means++"
    effort: int = 5
    protect: bool = True
    background: Color | None = None
    transparent_color: Color | None = None
    seed: int = 0
    threads: int | None = None

    def __post_init__(self) -> None:
        # Stored as plain ints, so that NumPy's integers work too.
        vars(self).update(
            k=check_integer("k", self.k, 1, MAX_COLORS),
            effort=check_integer("effort", self.effort, 1, MAX_EFFORT),
            seed=check_integer("seed", self.seed, 0),
            threads=None if self.threads is None else check_integer("threads", self.threads, 1),
        )
        check_choice("space", self.space, SPACES)
        check_choice("method", self.method, METHODS)
        check_choice("init", self.init, INITS)
        if self.protect not in (True, False):
            raise InvalidTypeError(f"protect must be True or False, not {self.protect!r}")
        for name in ("background", "transparent_color"):
            if (color := getattr(self, name)) is not None:
                vars(self)[name] = opaque_color(name, color)
