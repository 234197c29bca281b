"""Lloyd's algorithm: lowers the weighted sum of squared distances to the nearest centre.

A pass costs at most n * k * dims. Tiles skip far centres, and only points that change cluster
touch the running sums. Chunks depend on the data alone and their sums are added in order, so
the result is the same on any number of threads.
"""

from typing import NamedTuple

import numpy as np

from quantize.cluster.nearest import as_columns, nearest_of_all, nearest_two
from quantize.cluster.points import MAX_SORTED_DIMS, Points
from quantize.jit import Static, helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    bits,
    largest,
    load,
    lowest_bit,
    padded,
    store,
    total,
)
from quantize.jit.loader import has_wide_vectors
from quantize.jit.pool import parallel_map, spans

# A chunk is worth a thread's wake-up, and short enough for Ctrl-C.
CHUNK_POINTS = 1 << 16
CHUNK_OPERATIONS = 1 << 26
MAX_CHUNKS = 64
# Centres move between passes, so a tile's last reach is widened to serve as the next guess.
REACH_MARGIN = 1.25


class Assignment(NamedTuple):
    """What the last pass found."""

    labels: Array  # (tiles, WIDTH); -1 before the first pass
    distances: Array  # (tiles, WIDTH), squared
    reach: Array  # per tile, the largest of those distances
    errors: Array  # per tile, their weighted sum
    sums: Array  # a row per chunk and centre: weighted coordinates, weight, member count
    before: Array  # per chunk, the previous labels of the tile in hand
    chunk_edges: Array  # chunk c covers the tiles from edge c to edge c + 1


@helper
def _add(points: Points, tile: int, lane: int, sums: Array, row: int, sign: float) -> None:
    weight = sign * points.weights[tile, lane]
    for axis in range(points.dims):
        sums[row, axis] += weight * points.values[tile, axis, lane]
    sums[row, points.dims] += weight
    sums[row, points.dims + 1] += sign


@helper
def relabel(
    points: Points, found: Assignment, centers: Array, chunk: int, tile: int, labels: Lanes
) -> None:
    """Store a tile's labels, and move the points that changed between the running sums."""
    first_row, before = chunk * centers.shape[1], load(found.labels, (tile, 0))
    store(found.before, (chunk, 0), before)
    store(found.labels, (tile, 0), labels)
    changed = bits((labels != before) & (load(points.weights, (tile, 0)) > 0))
    while changed:
        lane = lowest_bit(changed)
        changed &= changed - 1
        _add(points, tile, lane, found.sums, first_row + found.labels[tile, lane], 1.0)
        if found.before[chunk, lane] >= 0:
            _add(points, tile, lane, found.sums, first_row + found.before[chunk, lane], -1.0)


@helper
def _keep(
    points: Points,
    found: Assignment,
    centers: Array,
    chunk: int,
    tile: int,
    labels: Lanes,
    distances: Lanes,
) -> None:
    found.reach[tile] = largest(distances)
    found.errors[tile] = total(distances * load(points.weights, (tile, 0)))
    store(found.distances, (tile, 0), distances)
    relabel(points, found, centers, chunk, tile, labels)


@kernel
def _assign_unsorted(
    points: Points, found: Assignment, centers: Array, k: int, grouped: int, chunk: int
) -> None:
    for tile in range(found.chunk_edges[chunk], found.chunk_edges[chunk + 1]):
        labels, distances, _ = nearest_of_all(points, tile, centers, k, grouped)
        _keep(points, found, centers, chunk, tile, labels, distances)


@helper
def _assign(points: Points, found: Assignment, centers: Array, k: int, chunk: int) -> None:
    for tile in range(found.chunk_edges[chunk], found.chunk_edges[chunk + 1]):
        reach = found.reach[tile] * REACH_MARGIN
        labels, distances, _ = nearest_two(points, tile, centers, k, reach, False)
        _keep(points, found, centers, chunk, tile, labels, distances)


@helper
def _summed(sums: Array, centers: Array, center: int, column: int) -> float:
    result = 0.0
    for row in range(center, len(sums), centers.shape[1]):
        result += sums[row, column]
    return result


@helper
def _revive(points: Points, found: Assignment, centers: Array, center: int) -> bool:
    """Put an empty centre on the point that costs most. False if every point is on a centre."""
    worst, worst_tile, worst_lane = 0.0, 0, 0
    for tile in range(len(points.values)):
        costs = load(found.distances, (tile, 0)) * load(points.weights, (tile, 0))
        if largest(costs) > worst:
            worst, worst_tile = largest(costs), tile
            worst_lane = lowest_bit(bits(costs == worst))
    if worst > 0:
        found.distances[worst_tile, worst_lane] = 0
        for axis in range(points.dims):
            centers[axis, center] = points.values[worst_tile, axis, worst_lane]
    return worst > 0


@helper
def _move(
    points: Points, found: Assignment, centers: Array, k: int, fixed: int, stride: float
) -> float:
    """Move centres `stride` times the way to their means. Returns the squared way, summed."""
    shift, revivable = 0.0, True
    for center in range(fixed, k):
        weight = _summed(found.sums, centers, center, points.dims)
        if weight > 0 and _summed(found.sums, centers, center, points.dims + 1) > 0:
            for axis in range(points.dims):
                start = centers[axis, center]
                mean = _summed(found.sums, centers, center, axis) / weight
                centers[axis, center] = mean
                step = np.float64(centers[axis, center]) - start
                centers[axis, center] = mean + (stride - 1) * step
                shift += step * step
        elif revivable:
            revivable = _revive(points, found, centers, center)
            shift += np.inf if revivable else 0.0
    return shift


@kernel
def _passes(
    points: Points,
    found: Assignment,
    centers: Array,
    k: int,
    fixed: int,
    first_chunk: int,
    stop_chunk: int,
    moves: int,
    stride: float,
    last_stride: float,
    tolerance: float,
) -> int:
    """Assign some chunks, then move and assign again. Returns the move that converged, or 0."""
    shift = np.inf
    for move in range(moves + 1):
        if move:
            shift = _move(points, found, centers, k, fixed, stride if move < moves else last_stride)
        for chunk in range(first_chunk, stop_chunk):
            _assign(points, found, centers, k, chunk)
        if shift <= tolerance:
            return move
    return 0


class Clustering:
    """Points and movable centres. The first `fixed` centres stay where they are.

    After `assign` or `run`, `found` describes the current centres.
    """

    def __init__(
        self,
        points: Points,
        centers: Array,
        *,
        capacity: int = 0,
        fixed: int = 0,
        threads: int | None = 1,
    ) -> None:
        tiles, dims, _ = points.values.shape
        dtype = points.values.dtype
        self.points, self.fixed, self.threads = points, fixed, threads
        self.k = len(centers)
        self.columns = as_columns(centers, dtype, capacity)
        capacity = self.columns.shape[1]
        size = min(CHUNK_POINTS, CHUNK_OPERATIONS // (dims * capacity)) // WIDTH
        self.chunks = spans(tiles, max(size, 1 + tiles // MAX_CHUNKS))
        self.found = Assignment(
            np.full((tiles, WIDTH), -1, np.int32),
            np.empty((tiles, WIDTH), dtype),
            np.zeros(padded(tiles), dtype),
            np.zeros(padded(tiles), dtype),
            np.zeros((len(self.chunks) * capacity, dims + 2)),
            np.empty((len(self.chunks), WIDTH), np.int32),
            np.array([0, *[stop for _, stop in self.chunks]]),
        )

    @property
    def centers(self) -> Array:
        """A (k, dims) copy of the centres."""
        return self.columns[:, : self.k].T.copy()

    @centers.setter
    def centers(self, centers: Array) -> None:
        self.k = len(centers)
        self.columns[:, : self.k] = centers.T

    @property
    def inertia(self) -> float:
        """The weighted sum of squared distances."""
        return float(np.add.reduce(self.found.errors, dtype=np.float64))

    def cluster_sums(self) -> tuple[Array, Array]:
        """Each cluster's weighted sum of points, and its weight."""
        sums = np.add.reduce(self.found.sums.reshape(len(self.chunks), self.columns.shape[1], -1))[
            : self.k
        ]
        return sums[:, :-2], np.where(sums[:, -1] > 0, sums[:, -2], 0)

    def assign(self) -> None:
        """Give every point its nearest centre."""
        self.run(0)

    def move(self, tolerance: float, stride: float = 1.0) -> bool:
        """Move the centres to their means. Whether the summed squared shift is in `tolerance`."""
        state = self.points, self.found, self.columns, self.k, self.fixed
        return bool(_passes(*state, 0, 0, 1, stride, stride, tolerance))

    def run(self, moves: int, tolerance: float = 0.0, stride: float = 1.0) -> int:
        """Make up to `moves` passes, until the centres' summed squared shift is within `tolerance`.

        A `stride` between 1 and 2 overshoots the means, which converges in fewer passes.
        Returns the number of passes made.
        """
        state = self.points, self.found, self.columns, self.k, self.fixed
        boxed = self.points.dims <= MAX_SORTED_DIMS
        if len(self.chunks) == 1 and boxed:
            return _passes(*state, 0, 1, moves, stride, 1.0, tolerance) or moves

        def assign_chunk(chunk: int) -> None:
            if boxed:
                _passes(*state, chunk, chunk + 1, 0, 1.0, 1.0, 0.0)
            else:
                # Sums that do not fit in the registers would cost several times the work.
                grouped = Static(has_wide_vectors())
                _assign_unsorted(self.points, self.found, self.columns, self.k, grouped, chunk)

        for move in range(moves + 1):
            converged = move and self.move(tolerance, stride if move < moves else 1.0)
            parallel_map(assign_chunk, range(len(self.chunks)), self.threads)
            if converged:
                break
        return move
