"""A field's pixels as coordinates: in a colour space, or as shifted and scaled bands."""

from functools import cache
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import OPAQUE, Pixels, as_pixels, load_colors, unpack
from quantize.color.spaces import (
    Space,
    convert_tile,
    curved,
    from_space,
    mixed,
    named_space,
    place_tile,
    srgb_to_linear,
)
from quantize.errors import InvalidValueError
from quantize.jit import Static, helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    convert,
    gather,
    load,
    minimum,
    padded,
    positions,
    select,
    store,
)
from quantize.segmentation.field import Field

CURVE_STEPS = 4096


class Frame(NamedTuple):
    """Either `space` names a colour space, or a coordinate is (value - offset) * scale."""

    space: str | None
    offset: Array = np.zeros(3)
    scale: Array = np.ones(3)
    white: int | None = None  # of the values that it was fitted on, if they have one

    def values_of(self, coordinates: Array, field: Field) -> Array:
        """Points back in the field's own units."""
        if self.space is None:
            return coordinates / self.scale + self.offset
        colors = unpack(from_space(coordinates, named_space(self.space)))
        return colors[:, : field.bands] * ((field.full_scale or 1) / 255)

    def check(self, field: Field) -> None:
        if self.space is None and field.bands != len(self.scale):
            raise InvalidValueError(
                f"it has {field.bands} bands, but the model has {len(self.scale)}"
            )
        if self.white and field.full_scale not in (None, self.white):
            raise InvalidValueError(
                f"its values run to {field.full_scale}, but the model's to {self.white}; "
                "convert it, or fit the model in the space oklab, which suits any depth"
            )
        if self.space is not None and field.white() is None:
            raise InvalidValueError(
                f"the space {self.space} needs gray or RGB in 8 or 16 bits or from 0 to 1, "
                f"not {field.bands} bands of {field.values.dtype}; use the space bands"
            )


def space_for(field: Field, space: str | None) -> str | None:
    """The colour space to work in, or None for the bands as they are."""
    if space is None:
        return "oklab" if field.bands == 3 and field.raster.is_picture and field.white() else None
    if space == "bands":
        return None
    Frame(space).check(field)
    return space


def eight_bit_pixels(field: Field) -> Pixels | None:
    """If the field is an 8-bit picture, its colours as the quantizer takes them, all opaque."""
    if field.values.dtype != np.uint8:
        return None
    values, step = field.flat()
    if step == 4 and len(values) >= 4 * WIDTH:
        # Whole words are quicker to copy than three bytes of every four.
        words = np.append(values, np.uint8(0)).view(np.uint32)
        words |= np.uint32(OPAQUE)
        return Pixels(words.view(np.uint8), Static(4), *field.shape)
    return as_pixels(field.values, 1)


@kernel
def _from_bands(
    values: Array, step: int, count: int, offset: Array, scale: Array, planes: Array
) -> None:
    for first in range(0, count, WIDTH):
        places = minimum(positions() + first, count - 1) * step
        for band in range(len(planes)):
            value = convert(gather(values, places + band), np.float64)
            store(planes, (band, first), (value - offset[band]) * scale[band])


@helper
def _decoded(values: Array, places: Lanes, white: float, curve: Array) -> Lanes:
    place = convert(gather(values, places), np.float32) * (CURVE_STEPS / white)
    place = minimum(select(place > 0, place, 0), CURVE_STEPS)  # which NaN also survives
    step = convert(place, np.int32)
    low = gather(curve, step)
    return low + (gather(curve, step + 1) - low) * (place - convert(step, np.float32))


@kernel
def _from_deep_colors(
    values: Array,
    step: int,
    spread: int,
    count: int,
    white: float,
    space: Space,
    tile: Array,
    planes: Array,
) -> None:
    curve, numbers = space
    for first in range(0, count, WIDTH):
        places = minimum(positions() + first, count - 1) * step
        red, green = (
            _decoded(values, places, white, curve),
            _decoded(values, places + spread, white, curve),
        )
        one, two, three = mixed(
            numbers, red, green, _decoded(values, places + 2 * spread, white, curve)
        )
        roots = curved(numbers, one, -0.0), curved(numbers, two, -0.0), curved(numbers, three, -0.0)
        place_tile(roots, red, space, 3, tile, 0)
        for axis in range(3):
            store(planes, (axis, first), load(tile, (0, axis, 0)))


@kernel
def _from_colors(pixels: Pixels, space: Space, tile: Array, planes: Array) -> None:
    count = len(pixels.data) // pixels.channels
    for at in range(0, count, WIDTH):
        first = min(at, count - WIDTH)
        convert_tile(load_colors(pixels, first), space, 3, tile, 0)
        for axis in range(3):
            store(planes, (axis, first), load(tile, (0, axis, 0)))


@cache
def _fine_space(name: str) -> Space:
    levels = np.arange(CURVE_STEPS + 2) / CURVE_STEPS
    curve = levels * 255 if name == "rgb" else srgb_to_linear(levels)
    return named_space(name)._replace(table=curve.astype(np.float32))


def planes_of(field: Field, frame: Frame, margin: int = 0) -> Array:
    """(dims, pixels and at least a vector more) float32; zero where pixels are not valid."""
    count = field.shape[0] * field.shape[1]
    planes = np.empty((len(frame.scale), padded(count + margin) + WIDTH), np.float32)
    planes[:, count:] = 0
    tile = np.empty((1, 3, WIDTH), np.float32)
    if frame.space is None:
        _from_bands(*field.flat(), count, frame.offset, frame.scale, planes)
    elif pixels := eight_bit_pixels(field):
        _from_colors(pixels, named_space(frame.space), tile, planes)
    else:
        white, space = float(field.full_scale or 1), _fine_space(frame.space)
        _from_deep_colors(*field.flat(), field.bands // 3, count, white, space, tile, planes)
    if field.valid is not None:
        np.copyto(planes[:, :count], 0, where=~field.valid.ravel())
        planes[:, count:] = 0
    return planes


def standardized(rows: Array, weights: Array, each_band: bool) -> Frame:
    """The frame in which rows have their mean at 0 and a variance of 1: in all, or on each band."""
    offset = np.average(rows, 0, weights)
    size = np.abs(rows - offset).max(0)
    size[size == 0] = 1
    spread = size * np.sqrt(np.average(np.square((rows - offset) / size), 0, weights))
    if not each_band:
        spread[:] = np.hypot.reduce(spread)
    return Frame(None, offset, 1 / np.where(spread > 0, spread, 1))
