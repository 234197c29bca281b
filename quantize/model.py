"""Plain results: a palette, and a picture made of indices into one."""

import os
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from quantize.color.names import parse_color
from quantize.errors import InvalidTypeError, InvalidValueError
from quantize.files.write import as_path, write_file
from quantize.jit.lanes import Array
from quantize.jit.pool import bands
from quantize.limits import MAX_COLORS, MAX_INDEXED
from quantize.swatches.swatch import Swatch

if TYPE_CHECKING:
    from PIL import Image

BAND_PIXELS = 1 << 16


def _as_colors(colors: Any) -> Array:
    if isinstance(colors, str):
        raise InvalidTypeError(
            f"a palette is a list of colours, such as [{colors!r}], not one string"
        )
    if not isinstance(colors, np.ndarray) or colors.dtype.kind == "U":
        try:
            rows = [
                parse_color(color) if isinstance(color, str) else tuple(color) for color in colors
            ]
        except TypeError:
            raise InvalidTypeError(
                "a palette is a list of hex strings or of (R, G, B) rows"
            ) from None
        if any(len(row) not in (3, 4) for row in rows):
            raise InvalidValueError("each colour of a palette has 3 or 4 channels")
        colors = np.array([(*row, 255)[:4] for row in rows], ndmin=2)
    if colors.ndim != 2 or colors.shape[1] not in (3, 4) or not 0 < len(colors) <= MAX_COLORS:
        raise InvalidValueError(
            f"a palette has the shape (1 to {MAX_COLORS}, 3 or 4), not {colors.shape}"
        )
    if colors.dtype != np.uint8 and (
        colors.dtype.kind not in "iu" or colors.min() < 0 or colors.max() > 255
    ):
        raise InvalidValueError(
            "a palette holds whole numbers from 0 to 255; round floats and pass uint8"
        )
    opaque = colors.shape[1] == 3 or colors[:, 3].min() == 255
    return np.array(colors[:, :3] if opaque else colors, np.uint8, order="C")


def png_for_notebook(image: "Image.Image") -> bytes:
    image.save(buffer := BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


class Palette:
    """Colours in a fixed order, from hex strings, names or (R, G, B[, A]) rows.

    `colors` is (n, 3) uint8, or (n, 4) when something is transparent. `shares` is each colour's
    part of the visible pixels, or None for a palette that was not measured on a picture.
    `names` has one string for each colour, empty unless a palette file gave it.
    """

    def __init__(
        self, colors: Iterable[Any], shares: Array | None = None, names: Sequence[str] = ()
    ) -> None:
        self.colors = _as_colors(colors)
        self.shares = None if shares is None else np.asarray(shares, np.float64)
        if self.shares is not None and self.shares.shape != (len(self),):
            raise InvalidValueError(
                f"{len(self)} colours need as many shares, not {self.shares.shape}"
            )
        self.names = list(map(str, names)) or [""] * len(self)
        if len(self.names) != len(self):
            raise InvalidValueError(f"{len(self)} colours need as many names, not {len(names)}")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Palette":
        """Read a GIMP, JASC, RIFF, Paint.NET, Adobe, CSS or JSON palette, a list, or swatches."""
        from quantize.swatches.formats import read_swatches

        colors, names, shares = zip(*read_swatches(as_path(path)), strict=True)
        return cls(colors, None if None in shares else np.array(shares), names)

    def swatches(self) -> list[Swatch]:
        """Each entry's (R, G, B, A), name and share."""
        shares = [None] * len(self) if self.shares is None else self.shares.tolist()
        rows = zip(self.colors.tolist(), self.names, shares, strict=True)
        return [Swatch((*color, 255)[:4], name, share) for color, name, share in rows]

    def to_bytes(self, format: str = "json") -> bytes:
        """The bytes of a gpl, hex, txt, pal, act, ase, json, css or png file."""
        from quantize.swatches.formats import encode_swatches

        return encode_swatches(self.swatches(), format)

    def save(
        self, path: str | os.PathLike[str], format: str | None = None, *, force: bool = False
    ) -> None:
        """Write atomically, in the extension's format. `force` replaces a file that differs."""
        write_file(as_path(path), self.to_bytes(format or Path(path).suffix), force)

    def hex(self) -> list[str]:
        """Each colour as `#rrggbb`, or `#rrggbbaa` if it is not opaque."""
        return [swatch.hex for swatch in self.swatches()]

    def __len__(self) -> int:
        return len(self.colors)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.colors, dtype, copy=copy)

    def __iter__(self) -> Iterator[Array]:
        return iter(self.colors)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Palette) and np.array_equal(self.colors, other.colors)

    def __repr__(self) -> str:
        return f"Palette({self.hex()})"

    def _repr_png_(self) -> bytes:
        return self.to_bytes("png")


class IndexedImage:
    """`indices` is (H, W) uint8, or uint16 above 256 colours. `dpi` is the source's, if any."""

    def __init__(
        self, indices: Array, palette: Palette, dpi: tuple[float, float] | None = None
    ) -> None:
        self.indices, self.palette, self.dpi = indices, palette, dpi

    def to_array(self) -> Array:
        """The picture as (H, W, 3) uint8, or (H, W, 4) when the palette has alpha."""
        colors, (height, width) = self.palette.colors, self.indices.shape
        picture = np.empty((height, width, colors.shape[1]), np.uint8)
        # In bands, since `take` widens its indices to eight bytes each.
        for start, stop in bands(height, width, BAND_PIXELS):
            colors.take(self.indices[start:stop], 0, picture[start:stop], "clip")
        return picture

    def to_pil(self) -> "Image.Image":
        """A Pillow image: mode P up to 256 colours, else RGB or RGBA."""
        from PIL import Image

        colors = self.palette.colors
        if len(colors) > MAX_INDEXED:
            image = Image.fromarray(self.to_array())
        else:
            image = Image.frombytes(
                "P", self.indices.shape[::-1], np.ascontiguousarray(self.indices)
            )
            image.putpalette(colors.tobytes(), "RGBA"[: colors.shape[1]])
        if self.dpi:
            image.info["dpi"] = self.dpi
        return image

    def __repr__(self) -> str:
        height, width = self.indices.shape
        return f"<{type(self).__name__} {width}x{height}, {len(self.palette)} colours>"

    def _repr_png_(self) -> bytes:
        return png_for_notebook(self.to_pil())


class Animation(IndexedImage):
    """As a picture it is the first of its `frames`. Frames of one scene share their palette.

    `durations` are in milliseconds, and `plays` is how often it runs in all, or 0 for ever.
    """

    def __init__(
        self, frames: Sequence[IndexedImage], durations: Sequence[float], plays: int
    ) -> None:
        super().__init__(frames[0].indices, frames[0].palette, frames[0].dpi)
        self.frames, self.durations, self.plays = tuple(frames), tuple(durations), plays
