"""The exact nearest centre for a tile of points: the one assignment loop of the package.

Cost per tile: k / WIDTH vector steps to rule centres out by the tile's box, then one step for
each centre that is left.
"""

import numpy as np

from quantize.cluster.points import Points, bound_tile, empty_points
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    bits,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    padded,
    positions,
    select,
    splat,
    store,
)

# Each point's nearest centre, and its squared distances to that and to the runner-up.
Ranking = tuple[Lanes, Lanes, Lanes]


def as_columns(centers: Array, dtype: np.dtype | type, capacity: int = 0) -> Array:
    """(k, dims) centres as the kernels read them: one row per axis, in whole vectors."""
    columns = np.zeros((centers.shape[1], padded(max(len(centers), capacity))), dtype)
    columns[:, : len(centers)] = centers.T
    return columns


@helper
def tile_distances(points: Points, tile: int, centers: Array, center: int) -> Lanes:
    """Squared distances from a tile's points to one centre."""
    distances = splat(0, centers.dtype)
    for axis in range(points.dims):
        offset = load(points.values, (tile, axis, 0)) - centers[axis, center]
        distances = multiply_add(offset, offset, distances)
    return distances


@helper
def point_distances(points: Points, tile: int, lane: int, centers: Array, block: int) -> Lanes:
    """The same numbers the other way round: from one point to WIDTH centres."""
    distances = splat(0, centers.dtype)
    for axis in range(points.dims):
        offset = points.values[tile, axis, lane] - load(centers, (axis, block))
        distances = multiply_add(offset, offset, distances)
    return distances


@helper
def _unranked(centers: Array) -> Ranking:
    return splat(0, np.int32), splat(np.inf, centers.dtype), splat(np.inf, centers.dtype)


@helper
def _ranked(ranking: Ranking, center: int, distances: Lanes) -> Ranking:
    labels, best, second = ranking
    return (
        select(distances < best, center, labels),
        minimum(distances, best),
        minimum(second, maximum(best, distances)),
    )


@helper
def nearest_of_all(points: Points, tile: int, centers: Array, k: int, grouped: int) -> Ranking:
    """As `nearest_two`, for many dimensions, where boxes rule out nothing.

    If `grouped`, four centres at a time share each load, and their sums do not wait for each other.
    """
    ranking, in_groups = _unranked(centers), k // 4 * 4 * grouped
    for center in range(0, in_groups, 4):
        first = second = third = fourth = splat(0, centers.dtype)
        for axis in range(points.dims):
            along = load(points.values, (tile, axis, 0))
            one, two = along - centers[axis, center], along - centers[axis, center + 1]
            three, four = along - centers[axis, center + 2], along - centers[axis, center + 3]
            first, second = multiply_add(one, one, first), multiply_add(two, two, second)
            third, fourth = multiply_add(three, three, third), multiply_add(four, four, fourth)
        ranking = _ranked(_ranked(ranking, center, first), center + 1, second)
        ranking = _ranked(_ranked(ranking, center + 2, third), center + 3, fourth)
    for center in range(in_groups, k):
        ranking = _ranked(ranking, center, tile_distances(points, tile, centers, center))
    return ranking


@helper
def nearest_two(
    points: Points, tile: int, centers: Array, k: int, reach: float, exact_second: bool
) -> Ranking:
    """The ranking of a tile. Unless `exact_second`, the runner-up's distance can be too high.

    `reach` is a guess at the largest distance that will be found. A good guess saves time, and
    a wrong one is noticed and corrected. Ties go to the lowest centre.
    """
    while True:
        ranking = _unranked(centers)
        for block in range(0, k, WIDTH):
            gaps = splat(0, centers.dtype)
            for axis in range(points.dims):
                along = load(centers, (axis, block))
                outside = along - minimum(
                    maximum(along, points.low[axis, tile]), points.high[axis, tile]
                )
                gaps = multiply_add(outside, outside, gaps)
            near = bits((gaps <= reach) & (positions() < k - block))
            while near:
                center = block + lowest_bit(near)
                near &= near - 1
                ranking = _ranked(ranking, center, tile_distances(points, tile, centers, center))
        _, best, second = ranking
        needed = largest(second if exact_second else best)
        if not needed > reach:
            return ranking
        reach = needed


@kernel
def _nearest_rows(
    rows: Array, centers: Array, k: int, tile: Points, labels: Array, distances: Array
) -> None:
    for first in range(0, len(rows), WIDTH):
        for lane in range(WIDTH):
            for axis in range(tile.dims):
                tile.values[0, axis, lane] = rows[min(first + lane, len(rows) - 1), axis]
        bound_tile(tile, 0)
        nearest, best, _ = nearest_two(tile, 0, centers, k, np.inf, False)
        store(labels, first, nearest)
        store(distances, first, best)


def nearest_rows(rows: Array, centers: Array) -> tuple[Array, Array]:
    """Each row's nearest centre and its squared distance, for rows that are searched only once."""
    count, dims = rows.shape
    labels, distances = np.empty(padded(count), np.int32), np.empty(padded(count), rows.dtype)
    tile = empty_points(WIDTH, dims, rows.dtype)
    _nearest_rows(
        np.ascontiguousarray(rows),
        as_columns(centers, rows.dtype),
        len(centers),
        tile,
        labels,
        distances,
    )
    return labels[:count], distances[:count]
