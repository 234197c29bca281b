"""The colours of hardware with fewer than 8 bits a channel."""

import numpy as np

from quantize.color.pixels import OPAQUE, unpack
from quantize.jit.lanes import Array


def grid_levels(bits: int) -> Array:
    """Each code as 8 bits, widened as displays do it: by repeating its bits."""
    codes = np.arange(1 << bits) << 8 - bits
    return np.bitwise_or.reduce([codes >> shift for shift in range(0, 8, bits)])


def grid_around(colors: Array, bits: tuple[int, ...]) -> Array:
    """The distinct corners of the grid's cells that packed colours lie in. Alpha stays."""
    corners = (colors & np.uint32(OPAQUE))[None]
    for channel, levels in enumerate(map(grid_levels, bits)):
        values = unpack(colors)[:, channel]
        sides = levels.searchsorted(values, "right") - 1, levels.searchsorted(values)
        corners = np.vstack(
            [corners | levels[side].astype(np.uint32) << 8 * channel for side in sides]
        )
    return np.unique(corners)
