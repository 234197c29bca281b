"""Plain results: a palette, and a picture made of indices into one."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from quantize.color.names import parse_color
from quantize.errors import InvalidTypeError, InvalidValueError
from quantize.jit.lanes import Array
from quantize.jit.pool import bands
from quantize.options import MAX_COLORS

if TYPE_CHECKING:
    from PIL import Image

MAX_INDEXED = 256
BAND_PIXELS = 1 << 16
SWATCH_SIDE, SWATCHES_PER_ROW = 32, 16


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


def _png_for_notebook(image: "Image.Image") -> bytes:
    image.save(buffer := BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


class Palette:
    """Colours in a fixed order, from hex strings, names or (R, G, B[, A]) rows.

    `colors` is (n, 3) uint8, or (n, 4) when something is transparent. `shares` is each colour's
    part of the visible pixels, or None for a palette that was not measured on a picture.
    """

    def __init__(self, colors: Iterable[Any], shares: Array | None = None) -> None:
        self.colors = _as_colors(colors)
        self.shares = None if shares is None else np.asarray(shares, np.float64)
        if self.shares is not None and self.shares.shape != (len(self),):
            raise InvalidValueError(
                f"{len(self)} colours need as many shares, not {self.shares.shape}"
            )

    def hex(self) -> list[str]:
        """Each colour as `#rrggbb`, or `#rrggbbaa` if it is not opaque."""
        return ["#" + bytes(row if row[-1] < 255 else row[:3]).hex() for row in self.colors]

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
        from PIL import Image

        across = min(len(self), SWATCHES_PER_ROW)
        grid = np.zeros((-(-len(self) // across) * across, 4), np.uint8)
        grid[: len(self)] = 255
        grid[: len(self), : self.colors.shape[1]] = self.colors
        swatches = grid.reshape(-1, across, 4).repeat(SWATCH_SIDE, 0).repeat(SWATCH_SIDE, 1)
        return _png_for_notebook(Image.fromarray(swatches))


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
        return _png_for_notebook(self.to_pil())
