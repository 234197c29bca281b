"""Replaces entries that no pixel would use, such as two centres that round to one colour."""

import numpy as np

from quantize.color.pixels import as_pixels, unpack
from quantize.color.spaces import Space, to_space
from quantize.jit.lanes import Array
from quantize.mapping.nearest import map_pixels
from quantize.palettes.fit import in_order
from quantize.palettes.histogram import Histogram


def idle_entries(palette: Array, counts: Array, kept: Array) -> Array:
    """The entries that got no pixel, but for one of each kept colour."""
    idle = counts == 0
    idle[(palette == kept[:, None]).argmax(1)] = False
    return np.flatnonzero(idle)


def use_every_entry(palette: Array, histogram: Histogram, space: Space, kept: Array) -> Array:
    """A palette of the same size whose every entry is kept, or the nearest to some colour.

    An idle entry becomes the costliest colour. That colour then uses it for good, so this ends.
    """
    colors, palette = histogram.colors, palette.copy()
    pixels, coordinates = as_pixels(unpack(colors)[None]), to_space(colors, space, 4)
    while True:
        labels, counts = map_pixels(pixels, palette, space)
        idle = idle_entries(palette, counts, kept)
        if not len(idle):
            if np.array_equal(ordered := in_order(palette), palette):
                return palette
            palette = ordered  # ties go to the first entry, so a new order needs a new check
            continue
        offsets = coordinates - to_space(palette, space, 4)[labels[0]]
        costs = (offsets * offsets).sum(1) * histogram.counts
        palette[idle] = colors[np.argsort(-costs, kind="stable")[: len(idle)]]
