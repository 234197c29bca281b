"""Keeps an animation's pixels from changing where its source does not."""

import numpy as np

from quantize.color.pixels import OPAQUE, Pixels, load_colors
from quantize.color.spaces import Space, convert_tile, named_space
from quantize.jit import helper, kernel
from quantize.jit.lanes import WIDTH, Array, Lanes, bits, gather, load, select, splat, store


@helper
def _error(colors: Lanes, space: Space, tiles: Array) -> Lanes:
    """From the colours in the first tile."""
    convert_tile(colors, space, 4, tiles, 1)
    error = splat(0, np.float32)
    for axis in range(4):
        offset = load(tiles, (1, axis, 0)) - load(tiles, (0, axis, 0))
        error += offset * offset
    return error


@kernel
def _hold(
    before: Pixels,
    now: Pixels,
    palette: Array,
    slack: float,
    space: Space,
    tiles: Array,
    previous: Array,
    indices: Array,
) -> None:
    for at in range(0, len(indices), WIDTH):
        first = min(at, len(indices) - WIDTH)
        colors, old, new = load_colors(now, first), load(previous, first), load(indices, first)
        still = colors == load_colors(before, first)
        if slack > 0 and bits(old != new):
            convert_tile(colors, space, 4, tiles, 0)
            stale, fresh = gather(palette, old), gather(palette, new)
            close = _error(stale, space, tiles) <= _error(fresh, space, tiles) + slack
            still |= close & (stale & OPAQUE == fresh & OPAQUE)
        store(indices, first, select(still, old, new))


def hold_still(frames: list[Pixels], indices: Array, palette: Array, slack: float) -> None:
    """Give each frame's pixels, in (frames, pixels) `indices`, the last frame's where they match.

    With `slack`, also wherever that adds at most so much squared Oklab error.
    """
    area, scratch = indices.shape[1], (named_space("oklab"), np.empty((2, 4, WIDTH), np.float32))
    for number in range(1, len(frames)):
        old, new = (
            row if area >= WIDTH else np.resize(row, WIDTH)
            for row in indices[number - 1 : number + 1]
        )
        _hold(frames[number - 1], frames[number], palette, slack, *scratch, old, new)
        indices[number] = new[:area]
