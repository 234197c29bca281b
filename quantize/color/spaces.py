"""The working spaces, in which squared distance stands for the error between two colours.

All are the same four steps with other numbers: a table per 8-bit channel, a matrix, a cube root
with a straight toe, and a second matrix, after which chroma may be eased. So one kernel serves
them all.

With alpha a (0 to 1), a colour c becomes ((c - gray) * a, a * |white - black| / 2), where gray
is halfway from black to white. Squared distance is then the mean of the errors over a black and
over a white background.
"""

import math
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from quantize.color.pixels import TRANSPARENT
from quantize.jit import Static, helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    convert,
    gather,
    load,
    multiply_add,
    padded,
    reinterpret,
    select,
    square_root,
    store,
)

# The default space is Oklab with three changes, tuned on SSIMULACRA2, CIEDE2000 and file size.
# Its cube root is so steep near black that entries would go to shades that nobody can tell
# apart. A little added light, like a screen's glare, flattens it.
OKLAB_GLARE = 0.0065
# Plain Oklab lets near-grays take on a tint to keep lightness steps small, so the chroma plane
# is stretched, most along the line from blue to yellow-green.
OKLAB_STRETCH = ((1.36, -0.2), (-0.2, 1.78))
# The eye forgives more in strong colours: chroma C counts as 2C / (1 + sqrt(1 + EASING * C)).
OKLAB_EASING = 11

# Linear sRGB to cone responses, and their cube roots to Oklab (Björn Ottosson, 2020).
OKLAB_CONES = (
    (0.4122214708, 0.5363325363, 0.0514459929),
    (0.2119034982, 0.6806995451, 0.1073969566),
    (0.0883024619, 0.2817188376, 0.6299787005),
)
OKLAB_AXES = (
    (0.2104542553, 0.7936177850, -0.0040720468),
    (1.9779984951, -2.4285922050, 0.4505937099),
    (0.0259040371, 0.7827717662, -0.8086757660),
)
# Linear Rec. 709 primaries to CIE XYZ, and the D65 white.
XYZ_FROM_RGB = (
    (0.412453, 0.357580, 0.180423),
    (0.212671, 0.715160, 0.072169),
    (0.019334, 0.119193, 0.950227),
)
D65 = (0.95047, 1.0, 1.08883)
LAB_AXES = ((0, 116, 0), (500, -500, 0), (0, 200, -200))
LAB_CURVE = (6 / 29) ** 3, (29 / 6) ** 2 / 3, 4 / 29, 0
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
STRAIGHT = np.inf, 1, 0, 0
# In a pattern of dots, the eye sees differences of colour less than those of brightness.
LIGHT_CHROMA = 0.6

# Rows of `Space.numbers`. Each holds three factors and an addend, unless said otherwise.
MIX = 0  # three rows: channels to responses
AXES = 3  # three rows: curved responses to coordinates
CURVE = 6  # where the toe ends, its slope and intercept; and the easing of chroma
GRAY = 7  # mid-gray's coordinates, and the alpha coordinate of an opaque colour
UNMIX, UNPROJECT = 8, 11  # three rows each: the inverses of MIX and AXES
ROWS = 14

# A third of a float's bits, plus this, is its cube root to within 4%.
CUBE_ROOT_BIAS = 709921077


class Space(NamedTuple):
    table: Array  # what each 8-bit level stands for
    numbers: Array  # (ROWS, 4)


def srgb_to_linear(levels: Array) -> Array:
    """sRGB values from 0 to 1, as linear light."""
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


LINEAR = srgb_to_linear(np.arange(256) / 255)


def _space(table: Array, mix: Any, curve: tuple[float, ...], axes: Any, glare: float = 0) -> Space:
    numbers = np.zeros((ROWS, 4))
    numbers[MIX : MIX + 3, :3], numbers[MIX : MIX + 3, 3] = mix, glare
    numbers[AXES : AXES + 3, :3], numbers[CURVE] = axes, curve
    responses = np.outer(table[[0, -1]], np.sum(mix, 1)) + glare
    curved = np.where(responses > curve[0], np.cbrt(responses), responses * curve[1] + curve[2])
    black, white = (curved[:, None] * axes).sum(2)
    numbers[AXES : AXES + 3, 3] = -black
    numbers[GRAY] = *(white - black) / 2, np.hypot.reduce(white - black) / 2
    for row, inverse in (MIX, UNMIX), (AXES, UNPROJECT):
        numbers[inverse : inverse + 3] = np.linalg.inv([*numbers[row : row + 3], [0, 0, 0, 1]])[:3]
    return Space(table.astype(np.float32), numbers.astype(np.float32))


@lru_cache
def oklab(glare: float = 0, stretch: Any = ((1, 0), (0, 1)), easing: float = 0) -> Space:
    """Oklab with black at the origin; as published unless an argument is given."""
    axes = np.array([OKLAB_AXES[0], *np.dot(stretch, OKLAB_AXES[1:])])
    return _space(LINEAR, OKLAB_CONES, (0, 1, 0, easing), axes, glare)


@cache
def linear_light(chroma: float = LIGHT_CHROMA) -> Space:
    """Luminance and two opponent axes, in which colours mix as light does."""
    opponents = chroma * np.dot(OKLAB_AXES[1:], OKLAB_CONES)
    return _space(LINEAR, np.eye(3), STRAIGHT, np.array([XYZ_FROM_RGB[1], *opponents]))


@cache
def named_space(name: str) -> Space:
    """The space that the option `space` names."""
    if name == "rgb":
        return _space(np.arange(256.0), np.eye(3), STRAIGHT, np.eye(3))
    return with_glare(name, 0)


def with_glare(name: str, glare: float) -> Space:
    """A named space whose responses are linear light, which for "rgb" takes a close stand-in.

    The more glare, the straighter its curve.
    """
    if name == "oklab":
        return oklab(OKLAB_GLARE + glare, OKLAB_STRETCH, OKLAB_EASING)
    if name == "lab":
        mix = np.array(XYZ_FROM_RGB) / np.array(D65)[:, None]
        return _space(LINEAR, mix, LAB_CURVE, LAB_AXES, glare)
    return _space(LINEAR, np.eye(3), LAB_CURVE, np.eye(3), glare)


@helper
def _combine(numbers: Array, row: int, first: Lanes, second: Lanes, third: Lanes) -> Lanes:
    result = multiply_add(first, numbers[row, 0], numbers[row, 3])
    return multiply_add(third, numbers[row, 2], multiply_add(second, numbers[row, 1], result))


@helper
def mixed(numbers: Array, red: Lanes, green: Lanes, blue: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    return (
        _combine(numbers, MIX, red, green, blue),
        _combine(numbers, MIX + 1, red, green, blue),
        _combine(numbers, MIX + 2, red, green, blue),
    )


@helper
def responses(colors: Lanes, space: Space) -> tuple[Lanes, Lanes, Lanes]:
    """The first two steps. Where the table is linear light, so are these."""
    table, numbers = space
    red = gather(table, colors & 255)
    green = gather(table, colors >> 8 & 255)
    return mixed(numbers, red, green, gather(table, colors >> 16 & 255))


@helper
def curved(numbers: Array, value: Lanes, nudge: Lanes) -> Lanes:
    """The curve at `value`, and then `nudge` further along its tangent."""
    third = convert(convert(reinterpret(value, np.int32), np.float32) * (1 / 3), np.int32)
    root = reinterpret(third + CUBE_ROOT_BIAS, np.float32)
    # One step of Halley's method, then one of Newton's, reach float32's precision.
    cube = root * root * root
    root = root * (cube + value + value) / (cube + cube + value)
    root = multiply_add((value + nudge) / (root * root) - root, 1 / 3, root)
    toe = multiply_add(value + nudge, numbers[CURVE, 1], numbers[CURVE, 2])
    return select(value > numbers[CURVE, 0], root, toe)


@helper
def place_tile(
    roots: tuple[Lanes, Lanes, Lanes],
    alpha: Lanes,
    space: Space,
    dims: int,
    values: Array,
    tile: int,
) -> None:
    """Write the coordinates of curved responses to `values[tile]`. A fourth axis carries alpha."""
    numbers, (first, second, third) = space.numbers, roots
    lightness = _combine(numbers, AXES, first, second, third)
    a = _combine(numbers, AXES + 1, first, second, third)
    b = _combine(numbers, AXES + 2, first, second, third)
    chroma = square_root(multiply_add(a, a, b * b))
    easing = 2 / (1 + square_root(multiply_add(chroma, numbers[CURVE, 3], 1)))
    a, b = a * easing, b * easing
    if dims == 4:
        lightness = (lightness - numbers[GRAY, 0]) * alpha
        a, b = (a - numbers[GRAY, 1]) * alpha, (b - numbers[GRAY, 2]) * alpha
        store(values, (tile, 3, 0), alpha * numbers[GRAY, 3])
    store(values, (tile, 0, 0), lightness)
    store(values, (tile, 1, 0), a)
    store(values, (tile, 2, 0), b)


@helper
def opacity(colors: Lanes) -> Lanes:
    return convert(colors >> 24, np.float32) * (1 / 255)


@helper
def convert_tile(colors: Lanes, space: Space, dims: int, values: Array, tile: int) -> None:
    """Write the coordinates of packed colours to `values[tile]`."""
    numbers, (first, second, third) = space.numbers, responses(colors, space)
    roots = (
        curved(numbers, first, -0.0),
        curved(numbers, second, -0.0),
        curved(numbers, third, -0.0),
    )
    place_tile(roots, opacity(colors), space, dims, values, tile)


@kernel
def _convert(colors: Array, space: Space, dims: int, values: Array) -> None:
    for tile in range(len(values)):
        convert_tile(load(colors, tile * WIDTH), space, dims, values, tile)


def convert_into(colors: Array, space: Space, values: Array) -> None:
    """Fill (tiles, dims, WIDTH) `values` from packed colours, repeating the last one."""
    whole = np.empty(len(values) * WIDTH, np.uint32)
    whole[: len(colors)], whole[len(colors) :] = colors, colors[-1]
    _convert(whole, space, Static(values.shape[1]), values)


def lightness_of(coordinates: Array, name: str) -> Array:
    """(n, 1): what runs from dark to light in a named space."""
    return (
        (coordinates[:, :3] * LUMA).sum(1, keepdims=True) if name == "rgb" else coordinates[:, :1]
    )


def to_space(colors: Array, space: Space, dims: int = 3) -> Array:
    """The (n, dims) coordinates of packed colours."""
    values = np.empty((padded(len(colors)) // WIDTH, dims, WIDTH), np.float32)
    convert_into(colors, space, values)
    return values.transpose(0, 2, 1).reshape(-1, dims)[: len(colors)]


@helper
def _dot(numbers: Array, row: int, first: float, second: float, third: float) -> float:
    return (
        first * numbers[row, 0]
        + second * numbers[row, 1]
        + third * numbers[row, 2]
        + numbers[row, 3]
    )


@helper
def _straightened(numbers: Array, row: int, lightness: float, a: float, b: float) -> float:
    root = _dot(numbers, row, lightness, a, b)
    cube = root * root * root
    return cube if cube > numbers[CURVE, 0] else (root - numbers[CURVE, 2]) / numbers[CURVE, 1]


@kernel
def _invert(coordinates: Array, space: Space, colors: Array) -> None:
    table, numbers = space
    for row in range(len(colors)):
        lightness, a, b = coordinates[row, 0], coordinates[row, 1], coordinates[row, 2]
        alpha = 255
        if coordinates.shape[1] == 4:
            alpha = min(max(int(coordinates[row, 3] / numbers[GRAY, 3] * 255 + 0.5), 0), 255)
            scale = 255 / max(alpha, 1)
            lightness = lightness * scale + numbers[GRAY, 0]
            a, b = a * scale + numbers[GRAY, 1], b * scale + numbers[GRAY, 2]
        easing = 1 + numbers[CURVE, 3] / 4 * math.sqrt(a * a + b * b)
        first = _straightened(numbers, UNPROJECT, lightness, a * easing, b * easing)
        second = _straightened(numbers, UNPROJECT + 1, lightness, a * easing, b * easing)
        third = _straightened(numbers, UNPROJECT + 2, lightness, a * easing, b * easing)
        color = alpha << 24
        for channel in range(3):
            value, level, step = _dot(numbers, UNMIX + channel, first, second, third), 0, 128
            while step:
                level += step * (table[level + step - 1] + table[level + step] < 2 * value)
                step >>= 1
            color |= level << 8 * channel
        colors[row] = color if alpha else TRANSPARENT


def from_space(coordinates: Array, space: Space) -> Array:
    """The packed 8-bit colours closest to (n, 3 or 4) coordinates."""
    colors = np.empty(len(coordinates), np.uint32)
    _invert(np.ascontiguousarray(coordinates, np.float32), space, colors)
    return colors
