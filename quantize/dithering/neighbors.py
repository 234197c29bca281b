"""Each palette entry's neighbours: the nearest other entry in each of six directions."""

import numpy as np

from quantize.jit import kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    load,
    maximum,
    multiply_add,
    positions,
    select,
    splat,
    store,
)

DIRECTIONS = 6


@kernel
def _search(columns: Array, k: int, found: Array) -> None:
    for block in range(0, k, WIDTH):
        for direction in range(DIRECTIONS):
            sign = 1 - direction % 2 * 2
            best, neighbors = splat(np.inf, np.float32), positions() + block
            for other in range(k):
                distances = widest = splat(0, np.float32)
                for axis in range(len(columns)):
                    offset = columns[axis, other] - load(columns, (axis, block))
                    distances = multiply_add(offset, offset, distances)
                    if axis < 3:
                        widest = maximum(widest, offset * offset)
                ahead = (
                    columns[direction // 2, other] - load(columns, (direction // 2, block))
                ) * sign
                closer = (ahead > 0) & (ahead * ahead >= widest) & (distances < best)
                best, neighbors = select(closer, distances, best), select(closer, other, neighbors)
            store(found, (direction, block), neighbors)


def neighbors_of(columns: Array, k: int) -> Array:
    """(6, k) entries. Where there is none, an entry is its own neighbour."""
    _search(columns, k, found := np.empty((DIRECTIONS, columns.shape[1]), np.int32))
    return found[:, :k]
