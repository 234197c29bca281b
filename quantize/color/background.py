"""Flattening a transparent picture onto one colour, as viewers do: in sRGB values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from quantize.jit.lanes import Array
from quantize.jit.pool import bands

BAND_PIXELS = 1 << 16


def flatten(image: Array, color: Sequence[Any]) -> Array:
    """An (H, W, 4) picture over an opaque colour, as (H, W, 3)."""
    flat, backdrop = np.empty((*image.shape[:2], 3), np.uint8), np.array(color[:3], np.uint16)
    for start, stop in bands(len(image), image.shape[1], BAND_PIXELS):
        alpha = image[start:stop, :, 3].astype(np.uint16)
        for channel in range(3):
            mixed = image[start:stop, :, channel] * alpha + backdrop[channel] * (255 - alpha)
            flat[start:stop, :, channel] = (mixed + 127) // 255
    return flat
