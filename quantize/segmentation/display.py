"""8-bit colours for data that need not be a picture."""

import numpy as np

from quantize.color.pixels import unpack
from quantize.color.spaces import from_space, oklab
from quantize.jit.lanes import Array
from quantize.jit.pool import bands
from quantize.segmentation.field import Field

GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
# Deep data often uses a small part of its range, and would show as one dark shade.
WELL_USED = 0.25
STRAY_SHARE = 0.001  # hot pixels are left out of that range
BAND_PIXELS = 1 << 18


def _shown_range(field: Field, some: Array) -> tuple[float, float]:
    """The values that show as black and white: a picture's own, or else the extremes of `some`."""
    white = field.white()
    low, high = (float(some.min()), float(some.max())) if some.size else (0.0, 1.0)
    if white == 255 or (white and (high - low >= WELL_USED * white or high == low)):
        return 0, white
    return low, high if high > low else low + 1


def _levels(values: Array, low: float, high: float) -> Array:
    scaled = np.nan_to_num((values.astype(np.float64) - low) * (255 / (high - low)))
    return np.rint(scaled.clip(0, 255)).astype(np.uint8)


def label_colors(field: Field, centers: Array) -> Array:
    """(n, 3): the means of gray or RGB; for other bands, colours that are easy to tell apart."""
    if field.bands in (1, 3):
        return _levels(centers, *_shown_range(field, centers)).repeat(3 // field.bands, 1)
    turns = np.arange(len(centers)) * GOLDEN_ANGLE
    lightness = 0.5 + 0.14 * (np.arange(len(centers)) % 3)
    points = np.stack([lightness, 0.14 * np.cos(turns), 0.14 * np.sin(turns)], 1)
    return unpack(from_space(points, oklab()))[:, :3].copy()


def preview(field: Field) -> Array:
    """(H, W, 3) uint8, as a new array. Other bands than RGB are averaged to gray."""

    def reduced(values: Array) -> Array:
        return values if field.bands in (1, 3) else values.mean(-1, keepdims=True)

    some = np.sort(reduced(field.probe()), None)
    stray = int(len(some) * STRAY_SHARE)
    limits = _shown_range(field, some[stray : len(some) - stray])
    picture = np.empty((*field.shape, 3), np.uint8)
    for top, bottom in bands(*field.shape, BAND_PIXELS):
        part = field.values[top:bottom]
        picture[top:bottom] = part if field.white() == 255 else _levels(reduced(part), *limits)
    return picture
