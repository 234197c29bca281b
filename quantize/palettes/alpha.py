"""Keeps transparency in place while a palette is fitted.

Invisible pixels get one fixed entry and no weight. Opaque pixels may only use opaque entries, so
for the fit they are lifted far along the alpha axis, where they share no cluster with the rest.
"""

import numpy as np

from quantize.color.pixels import OPAQUE, TRANSPARENT
from quantize.color.spaces import GRAY, Space, to_space
from quantize.jit.lanes import Array
from quantize.palettes.histogram import Histogram

# In units of the opaque alpha coordinate; the whole colour space is about four across.
LIFTED = 9
# Alpha within this many levels of full, over the cube root of k, is a usual error of the fit.
NEAR_OPAQUE = 32
# It is less where an entry has fewer colours than this to serve.
CROWDED = 50
CLASS_BIT = 31


def split_by_opacity(histogram: Histogram, k: int) -> tuple[Histogram, int]:
    """The visible colours with the opaque ones last, and how many come before those.

    Nearly opaque colours join them, unless they are the greater part.
    """
    codes, colors, counts = histogram
    solid = colors >= OPAQUE
    nearly = colors >> 24 >= 255 - int(
        NEAR_OPAQUE / k ** (1 / 3) * min(1, len(colors) / (CROWDED * k))
    )
    if 2 * counts[solid].sum() > counts[nearly].sum():
        solid = nearly
    soft = np.flatnonzero(~solid & (colors != TRANSPARENT))
    order = np.concatenate([soft, np.flatnonzero(solid)])
    codes = codes.take(order)
    codes >>= 1
    codes[len(soft) :] |= 1 << CLASS_BIT
    return Histogram(codes, colors.take(order), counts.take(order)), len(soft)


def lift(values: Array, first: int, space: Space) -> None:
    """Lift tiled points from position `first` on."""
    tile, lane = divmod(first, values.shape[2])
    values[tile, 3, lane:] = values[tile + 1 :, 3] = LIFTED * space.numbers[GRAY, 3]


def lifted(colors: Array, space: Space, dims: int) -> Array:
    """The (n, dims) coordinates that packed colours have in a fit."""
    coordinates = to_space(colors, space, dims)
    coordinates[colors >= OPAQUE, 3:] = LIFTED * space.numbers[GRAY, 3]
    return coordinates
