"""The pixels to be labelled: a raster, less whatever is masked or holds no data."""

import os
from typing import Any, NamedTuple

import numpy as np

from quantize.errors import check_same_size
from quantize.files.raster import Raster, full_scale, probed, read_raster
from quantize.files.read import is_array
from quantize.jit.lanes import Array
from quantize.jit.pool import bands, parallel_map

CHUNK_VALUES = 1 << 18
# Resampling and sharpening take a float picture this far outside 0 to 1.
OVERSHOOT = 0.25
# A no-data value near the end of float32's range is often stated with only a few digits.
HUGE, HUGE_TOLERANCE = 1e30, 1e-3
# A mask that stays under this part of white holds numbers, not shades.
DIMMEST_STROKE = 0.25


class Field(NamedTuple):
    raster: Raster
    valid: Array | None  # (H, W); None if all pixels are
    full_scale: int | None = None  # the value of white, if the values have a picture's range

    @property
    def values(self) -> Array:
        return self.raster.values

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    @property
    def bands(self) -> int:
        return self.values.shape[2]

    @property
    def area(self) -> int:
        return self.values[..., 0].size if self.valid is None else int(np.count_nonzero(self.valid))

    def chunks(self) -> list[tuple[int, int]]:
        """Bands of rows that fit the cache."""
        return bands(self.shape[0], self.shape[1] * self.bands, CHUNK_VALUES)

    def part(self, rows: slice, columns: slice = slice(None)) -> "Field":
        valid = None if self.valid is None else self.valid[rows, columns]
        raster = self.raster._replace(values=self.values[rows, columns], hidden=None)
        return Field(raster, valid, self.full_scale)

    def flat(self) -> tuple[Array, int]:
        """The values as kernels take them, and the step from one pixel's to the next's."""
        values = self.values
        base, size = values.base, values.itemsize
        if values.dtype.isnative and values.dtype != np.float16 and size <= 8:
            if values.flags.c_contiguous:
                return values.ravel(), self.bands
            # Alpha or padding that follows each pixel is stepped over, not copied away.
            step = self.bands + 1
            if base is not None and values.strides == (
                self.shape[1] * step * size,
                step * size,
                size,
            ):
                length = values[..., 0].size * step - 1
                return np.lib.stride_tricks.as_strided(values, (length,), (size,)), step
            return np.ascontiguousarray(values).ravel(), self.bands
        return values.astype(np.float64).ravel(), self.bands

    def probe(self) -> Array:
        """The values of the valid pixels on a coarse lattice."""
        some = probed(self.values)
        return some if self.valid is None else some[probed(self.valid)]

    def white(self) -> int | None:
        """The value of white, if the values can be read as gray or as sRGB."""
        return self.full_scale if self.bands in (1, 3) else None


def as_mask(mask: Any) -> Array:
    """True where a mask is not zero; of a picture, where it is visible and nearer white."""
    if type(mask) is np.ndarray and mask.dtype == bool and mask.ndim == 2:
        return mask.copy()
    field = as_field(read_raster(mask), None, None, 1)
    shown: Any = np.ones(field.shape, bool) if field.valid is None else field.valid
    brightness: Array = np.abs(field.values).max(2)
    brightest = brightness.max(initial=0, where=shown)
    is_numbers = is_array(mask) or (
        isinstance(mask, str | os.PathLike) and os.fspath(mask).lower().endswith(".npy")
    )
    if not (brightest or shown.all() or (is_numbers and field.raster.hidden is None)):
        return shown  # black strokes on an empty layer
    is_shaded = not is_numbers and brightest >= DIMMEST_STROKE * (field.full_scale or np.inf)
    return shown & (brightness > brightest / 2 * is_shaded)


def _has_data(values: Array, nodata: float | None) -> Array:
    kept: Any = (
        np.isfinite(values).all(2) if values.dtype.kind == "f" else np.ones(values.shape[:2], bool)
    )
    if nodata is not None:
        if HUGE < abs(nodata) < np.inf:
            missing = np.abs(values / np.float64(nodata) - 1) < HUGE_TOLERANCE
        else:  # in a float32 file the value is stated with more digits than the data has
            missing = values == (values.dtype.type(nodata) if values.dtype.kind == "f" else nodata)
        # One band at 0, or at any 8-bit value, is just a colour.
        kept &= ~(missing.all(2) if nodata == 0 or values.itemsize == 1 else missing.any(2))
    return kept


def _full_scale(field: Field) -> int | None:
    if (white := full_scale(field.values.dtype)) != 1:
        return white
    for part in (field.part(slice(*rows)) for rows in field.chunks()):
        values = part.values if part.valid is None else part.values[part.valid]
        if values.size and not -OVERSHOOT <= values.min() <= values.max() <= 1 + OVERSHOOT:
            return None
    return 1


def as_field(
    raster: Raster, mask: Array | None, nodata: float | None, threads: int | None
) -> Field:
    field, nodata = Field(raster, None), raster.nodata if nodata is None else nodata
    if mask is not None:
        check_same_size("the mask is", mask.shape, field.shape)
    masks = [
        part
        for part in (mask, None if raster.hidden is None else ~raster.hidden)
        if part is not None
    ]
    if nodata is not None or raster.values.dtype.kind == "f":
        parts = parallel_map(
            lambda rows: _has_data(raster.values[slice(*rows)], nodata), field.chunks(), threads
        )
        masks.append(np.concatenate(parts))
    valid = np.logical_and.reduce(masks) if masks else None
    field = field if valid is None or valid.all() else Field(raster, valid)
    return field._replace(full_scale=_full_scale(field))
