"""A histogram's colours as points in the working space, singly or merged into cells.

Cells are the leaves of an octree that is split wherever weight times squared size is largest.
So they are finest where the palette will be densest. Cost: three steps per colour.
"""

import numpy as np

from quantize.cluster.points import Points, bound_tiles, empty_points
from quantize.jit import kernel
from quantize.jit.lanes import WIDTH, Array, highest_bit, positions, select, splat

# A box's squared size, by the code bit that halves it. Four bits halve every channel.
BOX_SIZES = (2 ** (np.arange(WIDTH) / 2)).astype(np.float32)


@kernel
def _rate_cuts(codes: Array, weights: Array, sizes: Array, ratings: Array) -> None:
    """Rate the cut after each colour by the box that it halves. `ratings` starts at zero."""
    last = len(codes) - 1
    for backward in range(2):
        # Lane b holds the weight seen since the last cut at bit b or higher.
        running = splat(0, np.float32)
        for step in range(last):
            cut = last - 1 - step if backward else step
            bit = highest_bit(codes[cut] ^ codes[cut + 1] | 1)
            running += weights[cut + backward]
            ratings[cut] += running[bit] * sizes[bit]
            running = select(positions() <= bit, 0, running)


@kernel
def _merge(points: Points, ratings: Array, threshold: float, sums: Array, cells: Points) -> None:
    values, weights, dims, cell = points.values, points.weights, points.dims, 0
    for position in range(len(ratings)):
        tile, lane = position // WIDTH, position % WIDTH
        for axis in range(dims):
            sums[cell, axis] += np.float64(weights[tile, lane]) * values[tile, axis, lane]
        sums[cell, dims] += weights[tile, lane]
        cell += ratings[position] > threshold
    for position in range(cells.weights.size):
        tile, lane, source = position // WIDTH, position % WIDTH, min(position, cell)
        for axis in range(dims):
            cells.values[tile, axis, lane] = sums[source, axis] / sums[source, dims]
        cells.weights[tile, lane] = sums[source, dims] * (position <= cell)


def merge_cells(codes: Array, points: Points, budget: int) -> Points:
    """At most `budget` weighted means of the points, which lie in the order of their `codes`."""
    if len(codes) <= budget:
        return points
    ratings = np.zeros(len(codes), np.float32)
    _rate_cuts(codes, points.weights.ravel(), BOX_SIZES, ratings)
    ranked = ratings.copy()
    ranked.partition(-budget)
    count = 1 + int(np.count_nonzero(ranked[-budget:] > ranked[-budget]))
    cells = empty_points(count, int(points.dims))
    _merge(points, ratings, float(ranked[-budget]), np.zeros((count, points.dims + 1)), cells)
    bound_tiles(cells)
    return cells
