"""Weighted points, laid out for the kernels.

Points are stored in tiles of one vector's width, axis by axis. When neighbours share a tile, the
tile's bounding box rules out most centres before any distance is computed.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit import Static, helper, kernel
from quantize.jit.lanes import WIDTH, Array, largest, load, padded, smallest

# Up to here, kernels are compiled for the exact number of axes.
MAX_UNROLLED_DIMS = 4
# Above this, a Z-order curve no longer gives compact tiles.
MAX_SORTED_DIMS = 8


class Points(NamedTuple):
    values: Array  # (tiles, dims, WIDTH); the last tile is filled up with copies of a point
    weights: Array  # (tiles, WIDTH); zero for those copies
    low: Array  # (dims, tiles rounded up to whole vectors): the boxes' corners
    high: Array
    dims: int

    def rows(self, positions: Array) -> Array:
        """The points at `positions`, one to a row."""
        return self.values[positions // WIDTH, :, positions % WIDTH]


def empty_points(count: int, dims: int, dtype: np.dtype | type = np.float32) -> Points:
    """Room for `count` points. Fill in values and weights, then call `bound_tiles`."""
    tiles = -(-count // WIDTH)
    return Points(
        np.empty((tiles, dims, WIDTH), dtype),
        np.zeros((tiles, WIDTH), dtype),
        np.zeros((dims, padded(tiles)), dtype),
        np.zeros((dims, padded(tiles)), dtype),
        Static(dims) if dims <= MAX_UNROLLED_DIMS else dims,
    )


@helper
def bound_tile(points: Points, tile: int) -> None:
    for axis in range(points.dims):
        values = load(points.values, (tile, axis, 0))
        points.low[axis, tile] = smallest(values)
        points.high[axis, tile] = largest(values)


@kernel
def bound_tiles(points: Points) -> None:
    """Compute every tile's box."""
    for tile in range(len(points.values)):
        bound_tile(points, tile)


@kernel
def _copy_rows(rows: Array, order: Array, points: Points) -> None:
    for position in range(points.weights.size):
        row = order[min(position, len(order) - 1)]
        for axis in range(points.dims):
            points.values[position // WIDTH, axis, position % WIDTH] = rows[row, axis]


def from_rows(rows: Array, weights: Array | None = None, order: Array | None = None) -> Points:
    """Points from an (n, dims) array, taking the rows that `order` names (by default all)."""
    if order is None:
        order = np.arange(len(rows))
    points = empty_points(len(order), rows.shape[1], rows.dtype)
    _copy_rows(np.ascontiguousarray(rows), order, points)
    points.weights.ravel()[: len(order)] = 1 if weights is None else weights[order]
    bound_tiles(points)
    return points


@kernel
def _curve_keys(rows: Array, spread: Array, keys: Array) -> None:
    """Each row's place on a Z-order curve, above its row number. `keys` starts at zero."""
    count, dims = rows.shape
    for axis in range(dims):
        low = high = rows[0, axis]
        for row in range(count):
            low, high = min(low, rows[row, axis]), max(high, rows[row, axis])
        if high > low:
            for row in range(count):
                step = int((rows[row, axis] - low) / (high - low) * (len(spread) - 1))
                keys[row] |= spread[step] << (32 + axis)
    for row in range(count):
        keys[row] |= row


def spatial_order(rows: Array) -> Array:
    """An order of the rows in which neighbours in space tend to be adjacent."""
    count, dims = rows.shape
    if dims > MAX_SORTED_DIMS or not WIDTH < count < 2**32:
        return np.arange(count)
    places = np.arange(min(10, 30 // dims))
    spread = ((np.arange(2 ** len(places))[:, None] >> places & 1) << (places * dims)).sum(1)
    keys = np.zeros(count, np.int64)
    _curve_keys(rows, spread, keys)
    keys.sort()
    keys &= 2**32 - 1
    return keys


def means_by_label(rows: Array, weights: Array, labels: Array, k: int) -> tuple[Array, Array]:
    """Each label's weighted mean, and its weight."""
    masses = np.bincount(labels, weights, k)
    sums = np.stack([np.bincount(labels, weights * column, k) for column in rows.T], 1)
    return sums / np.where(masses > 0, masses, 1)[:, None], masses
