"""How strongly each pixel is dithered."""

from typing import Any, NamedTuple

import numpy as np

from quantize.color.pixels import TRANSPARENT, Pixels, load_colors
from quantize.jit import helper
from quantize.jit.lanes import WIDTH, Array, Lanes, convert, gather, maximum, minimum, select

# Texture is a pixel's difference from the next and the one below, in levels of green.
TEXTURE = 12
ALPHA_SCRAMBLE = 0x9E3779


class Gains(NamedTuple):
    held: Array  # a bit for each key, set for colours that just get their nearest entry
    strength: float
    in_texture: float  # the part of the strength that is left where texture hides the error


@helper
def _key(colors: Any) -> Any:
    return (colors ^ (colors >> 24) * ALPHA_SCRAMBLE) & 0xFFFFFF


def as_bits(colors: Array) -> Array:
    """The table `held` for packed colours. Invisible pixels are always held."""
    keys, held = _key(np.append(colors, np.uint32(TRANSPARENT))), np.zeros(1 << 19, np.uint32)
    np.bitwise_or.at(held, keys >> 5, np.uint32(1) << (keys & 31))
    return held


@helper
def _green(colors: Lanes) -> Lanes:
    return convert(colors >> 8 & 255, np.float32)


@helper
def gains_at(pixels: Pixels, first: int, colors: Lanes, gains: Gains) -> Lanes:
    """From 0 to 1, for the WIDTH `colors` that start at pixel `first`."""
    last, keys = len(pixels.data) // pixels.channels - WIDTH, _key(colors)
    across = _green(load_colors(pixels, min(first + 1, last))) - _green(colors)
    down = _green(load_colors(pixels, min(first + pixels.width, last))) - _green(colors)
    texture = maximum(across, 0 - across) + maximum(down, 0 - down)
    gain = (1 - minimum(texture * (1 / TEXTURE), 1) * (1 - gains.in_texture)) * gains.strength
    return select(gather(gains.held, keys >> 5) >> (keys & 31) & 1 != 0, 0, gain)
