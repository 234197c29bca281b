"""The options that can be files or arrays: palettes and weights."""

import os
import re
from typing import Any

import numpy as np

from quantize.color.grid import grid_levels
from quantize.color.names import parse_colors
from quantize.errors import InvalidValueError
from quantize.files.read import is_array, read_pages
from quantize.jit.lanes import Array
from quantize.model import Palette

LOOKS_LIKE_A_PATH = re.compile(r"[/\\]|\.[a-z]\w*$", re.IGNORECASE)


def as_palette(given: Any) -> Palette:
    """From a Palette, a file, typed colours, or whatever `Palette` takes."""
    if isinstance(given, str) and not (os.path.isfile(given) or LOOKS_LIKE_A_PATH.search(given)):
        return Palette(parse_colors(given))
    if isinstance(given, str | os.PathLike):
        return Palette.load(given)
    return given if isinstance(given, Palette) else Palette(given)


def with_alpha_of(palette: Palette, measured: Palette) -> Palette:
    """What is written decides what is transparent, however an entry was measured."""
    pairs = zip(measured.swatches(), palette.swatches(), strict=True)
    return Palette([(*seen.color[:3], written.color[3]) for seen, written in pairs])


def as_weights(given: Any) -> Array:
    """(H, W) uint8 or float32, from numbers or from a picture, whose bright parts matter."""
    if is_array(given) and (weights := np.asarray(given)).ndim != 3:
        if weights.ndim != 2 or weights.dtype.kind not in "biuf" or not weights.size:
            raise InvalidValueError("weights must be a number for each pixel, as (H, W)")
    else:
        (picture,) = read_pages(given, None, 0)
        weights = picture.pixels[..., 0]
        for channel in range(1, min(picture.pixels.shape[2], 3)):
            weights = np.maximum(weights, picture.pixels[..., channel])
        if picture.pixels.shape[2] == 4 and (alpha := picture.pixels[..., 3]).min() < 255:
            weights = alpha  # strokes of any colour on an empty layer
    if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise InvalidValueError("weights must be finite, not negative, and not all zero")
    if weights.dtype != np.uint8 and not (weights.dtype == np.float32 and weights.max() == 1):
        weights = (weights / weights.max()).astype(np.float32)
    return np.ascontiguousarray(weights)


def check_constraints(
    palette: Palette | None,
    measured: Palette | None,
    keep: tuple[tuple[int, ...], ...],
    bits: tuple[int, ...] | None,
) -> None:
    """Refuse constraints that cannot all hold."""
    if measured and len(measured) != len(palette or ()):
        raise InvalidValueError(
            f"there are {len(measured)} measured colours, so the palette needs as many, in the "
            f"same order; it has {len(palette or ())}"
        )
    if palette and bits:
        raise InvalidValueError("a palette is used as it is, so it does not go with bits")
    for color in keep:
        if palette and color not in (swatch.color for swatch in palette.swatches()):
            raise InvalidValueError(
                f"the kept colour #{bytes(color[:3]).hex()} is not in the palette"
            )
        if bits:
            grids = zip(map(grid_levels, bits), color, strict=False)
            nearest = bytes(int(levels[np.abs(levels - value).argmin()]) for levels, value in grids)
            if nearest != bytes(color[:3]):
                raise InvalidValueError(
                    f"the kept colour #{bytes(color[:3]).hex()} is not on the grid of bits; "
                    f"the nearest that is, is #{nearest.hex()}"
                )
