"""Mapping to a palette that was not fitted to the picture, and may lack kinds of alpha it has."""

import numpy as np

from quantize.color.pixels import OPAQUE, TRANSPARENT, Pixels, is_soft, pack, unpack
from quantize.color.spaces import Space
from quantize.errors import InvalidValueError
from quantize.jit.lanes import Array
from quantize.mapping.nearest import map_pixels

HALF_VISIBLE = 0x80000000


def map_to_given(
    pixels: Pixels, colors: Array, space: Space, threads: int | None
) -> tuple[Array, Array, Array]:
    """The final (n, 3 or 4) colours, the indices, and the pixels that each entry got.

    A transparent entry is added at the end if the picture needs one. With no soft entries to
    choose from, a pixel is cut at half alpha and matched by its colour alone.
    """
    palette = pack(colors)
    if pixels.strongest >= OPAQUE > palette.max():
        raise InvalidValueError(
            "the picture has opaque pixels, but the palette has no opaque colour"
        )
    hard = not is_soft(palette).any()
    if hard and pixels.faintest < OPAQUE:
        packed = pixels.data.view(np.uint32)
        cut = np.where(packed >= HALF_VISIBLE, packed | np.uint32(OPAQUE), np.uint32(TRANSPARENT))
        pixels = pixels._replace(data=cut.view(np.uint8), faintest=int(cut.min()))
    if pixels.faintest == TRANSPARENT and palette.min() != TRANSPARENT:
        palette = np.append(palette, np.uint32(TRANSPARENT))
        given, colors = colors, unpack(palette.copy())
        colors[:-1, :3] = given[:, :3]
    return colors, *map_pixels(pixels, palette, space, threads)
