"""Gives a logo's own colours back exactly, where soft edges have pulled the means a little."""

import numpy as np

from quantize.color.pixels import as_pixels, unpack
from quantize.color.spaces import Space
from quantize.jit.lanes import Array
from quantize.mapping.nearest import map_pixels
from quantize.palettes.histogram import Histogram

DOMINANT_SHARE = 0.5


def with_dominant_colors(palette: Array, histogram: Histogram, space: Space, kept: Array) -> Array:
    """An entry of whose pixels most have one colour becomes that colour."""
    _, colors, counts = histogram
    labels = map_pixels(as_pixels(unpack(colors)[None]), palette, space)[0][0]
    dominant = counts > DOMINANT_SHARE * np.bincount(labels, counts)[labels]
    dominant &= ~np.isin(palette, kept)[labels]
    palette = palette.copy()
    palette[labels[dominant]] = colors[dominant]
    return palette
