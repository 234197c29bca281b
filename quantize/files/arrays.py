"""Arrays of samples, checked and scaled to 8 bits."""

import numpy as np

from quantize.errors import InvalidTypeError, InvalidValueError
from quantize.jit.lanes import Array
from quantize.jit.pool import bands

# Filters and colour conversions overshoot the range 0 to 1 by a little.
FLOAT_SLACK = 0.02
BAND_SAMPLES = 1 << 18


def to_8_bits(samples: Array, full_scale: float) -> Array:
    """Scale 0..`full_scale` to 0..255, in bands so that no large temporary is made."""
    scaled = np.empty(samples.shape, np.uint8)
    for start, stop in bands(len(samples), samples[0].size, BAND_SAMPLES):
        band = samples[start:stop].astype(np.float32) * np.float32(255 / full_scale)
        scaled[start:stop] = np.rint(band, out=band).clip(0, 255, out=band)
    return scaled


def check_unit_range(low: float, high: float) -> None:
    """Refuse float samples that have no single right scaling."""
    if not np.isfinite([low, high]).all():
        raise InvalidValueError("the picture holds NaN or infinity; replace those values first")
    if low < -FLOAT_SLACK or high > 1 + FLOAT_SLACK:
        remedy = (
            "divide by 255, or pass uint8" if low >= 0 and 2 < high <= 255 else "scale or clip them"
        )
        raise InvalidValueError(
            f"float samples must run from 0 to 1, but these run from {low:g} to {high:g}; {remedy}"
        )


def _check_shape(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise InvalidValueError(f"the picture is empty: its shape is {shape}")
    if len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4):
        return
    remedy = ""
    if len(shape) == 3 and shape[0] <= 4:
        remedy = "; if channels come first, pass np.moveaxis(image, 0, -1)"
    elif len(shape) == 4:
        remedy = "; pass one picture at a time"
    raise InvalidValueError(f"a picture's shape is (H, W) or (H, W, 1 to 4), not {shape}{remedy}")


def from_array(array: Array) -> Array:
    """An (H, W, 1, 3 or 4) uint8 picture, which is a view of `array` where it can be."""
    _check_shape(array.shape)
    if array.ndim == 2:
        array = array[:, :, None]
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "f":
        check_unit_range(array.min(), array.max())
        array = to_8_bits(array, 1)
    elif kind == "b":
        array = array * np.uint8(255)
    elif kind == "u" and size == 2:
        array = to_8_bits(array, 65535)
    elif kind != "u" or size != 1:
        raise InvalidTypeError(
            f"the range of {array.dtype} samples is unclear; pass uint8 (0 to 255), "
            "uint16 (0 to 65535), bool, or floats from 0 to 1"
        )
    return array.take([0, 0, 0, 1], axis=2) if array.shape[2] == 2 else array
