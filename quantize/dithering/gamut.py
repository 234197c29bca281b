"""Brings colours that no mix of a palette can show within its reach, keeping their hue.

Error diffusion would otherwise pile up an error that it can never repay, and smear it over
whatever comes next. The answer is worked out on a coarse grid, and interpolated.
"""

from functools import lru_cache

import numpy as np

from quantize.cluster.nearest import nearest_rows
from quantize.color.pixels import OPAQUE, pack
from quantize.color.spaces import from_space, linear_light, to_space
from quantize.dithering.mixing import Mixer, mix, new_mixer
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    convert,
    gather,
    load,
    maximum,
    minimum,
    padded,
    select,
    splat,
    store,
)

SPACING = 17
SIDE = 255 // SPACING + 1
STEPS = 48
# The weight of chroma, on top of that the weight of hue, and the times that hue is corrected.
# A palette with no light gray tints everything, so there these would only darken the picture.
WEIGHTS, TINTED_WEIGHTS, GRAY_SATURATION = (2.0, 2.5, 1), (0.6, 1.0, 0), 0.06
# Interpolation blurs the gamut's edge by about this many levels, so smaller moves are not made.
BLUR = 5
MAX_CORNERS, DIRECTIONS = 32, 400


@kernel
def _project(mixer: Mixer, colors: Array, start: Array, reached: Array) -> None:
    for first in range(0, len(colors), WIDTH):
        wanted, gain = load(colors, first), splat(1, np.float32)
        mix(mixer, len(mixer.chosen), wanted, load(start, first), gain, STEPS)
        for axis in range(4):
            store(reached, (axis, first), load(mixer.tile, (0, axis, 0)))


def _corners(palette: Array) -> Array:
    """The entries that stick out furthest in some direction; the rest lie between them."""
    if len(palette) <= MAX_CORNERS:
        return palette
    height, turn = np.linspace(-1, 1, DIRECTIONS), np.arange(DIRECTIONS) * np.pi * (3 - 5**0.5)
    directions = np.sqrt(1 - height**2) * np.array([np.cos(turn), np.sin(turn)])
    points = to_space(palette, linear_light())
    points /= np.ptp(points, axis=0) + 1e-6
    return palette[np.unique(np.einsum("ka,ad->dk", points, [height, *directions]).argmax(1))]


def _has_light_gray(palette: Array) -> bool:
    points = to_space(palette, linear_light())
    light = points[points[:, 0] >= points[:, 0].max() / 2]
    return bool((np.hypot(light[:, 1], light[:, 2]) <= GRAY_SATURATION * light[:, 0]).any())


@lru_cache(maxsize=16)
def gamut_grid(packed: bytes) -> Array:
    """For each colour of the grid, the packed colour that stands in for it. Alpha is ignored."""
    palette = np.frombuffer(packed, np.uint32)
    solid = np.unique(palette[palette > 0] | np.uint32(OPAQUE))
    chroma, hue_weight, corrections = WEIGHTS if _has_light_gray(solid) else TINTED_WEIGHTS
    light, corners = linear_light(chroma), _corners(solid)
    levels = np.indices((SIDE,) * 3, np.uint8)[::-1].reshape(3, -1).T * np.uint8(SPACING)
    colors = np.resize(pack(levels), padded(len(levels)))
    wanted = to_space(colors, light)
    start, _ = nearest_rows(wanted, to_space(corners, light))
    mixer = new_mixer(corners, light, hue_weight=hue_weight)
    hues = wanted[:, 1:].T / np.maximum(np.hypot(wanted[:, 1], wanted[:, 2]), 1e-6)
    _project(mixer, colors, start, reached := np.empty((4, len(colors)), np.float32))
    # From far away, a pale colour of the wrong hue seems close. From nearby it does not.
    for _ in range(corrections):
        reached[1:3] = hues * np.maximum((reached[1:3] * hues).sum(0), 0)
        _project(mixer, from_space(reached.T, light), start, reached)
    return from_space(reached.T, light)


@helper
def _cell(colors: Lanes, shift: int) -> tuple[Lanes, Lanes]:
    place = convert(colors >> shift & 255, np.float32) * (1 / SPACING)
    cell = minimum(convert(place, np.int32), SIDE - 2)
    return cell, place - convert(cell, np.float32)


@helper
def _level(colors: Lanes, shift: int) -> Lanes:
    return convert(colors >> shift & 255, np.float32)


@helper
def within_gamut(colors: Lanes, grid: Array) -> Lanes:
    (x, across), (y, along), (z, up) = _cell(colors, 0), _cell(colors, 8), _cell(colors, 16)
    red = green = blue = splat(0.5, np.float32)
    for corner in range(8):
        right, far, top = corner & 1, corner >> 1 & 1, corner >> 2
        node = gather(grid, x + right + (y + far + (z + top) * SIDE) * SIDE)
        weight = (across if right else 1 - across) * (along if far else 1 - along)
        weight *= up if top else 1 - up
        red, green = red + weight * _level(node, 0), green + weight * _level(node, 8)
        blue += weight * _level(node, 16)
    moved = convert(red, np.uint32) | convert(green, np.uint32) << 8
    moved |= convert(blue, np.uint32) << 16 | colors & OPAQUE
    change = splat(0, np.float32)
    for shift in range(0, 24, 8):
        offset = _level(moved, shift) - _level(colors, shift)
        change = maximum(change, maximum(offset, 0 - offset))
    return select(change > BLUR, moved, colors)
