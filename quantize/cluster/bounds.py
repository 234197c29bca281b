"""Lloyd's assignment with the triangle inequality, which skips points that cannot have changed.

Each point has an upper bound on the distance to its centre, and a lower bound on that to the
rest: one for all of them (Hamerly), or one for each (Elkan). When centres move, the bounds
loosen by as much. Distances that are computed are Lloyd's to the bit, so the result is too.
"""

from typing import NamedTuple

import numpy as np

from quantize.cluster.lloyd import Assignment, Clustering, relabel
from quantize.cluster.nearest import point_distances
from quantize.cluster.points import Points
from quantize.jit import Static, helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    bits,
    gather,
    load,
    lowest_bit,
    maximum,
    minimum,
    positions,
    select,
    smallest,
    splat,
    square_root,
    store,
)
from quantize.jit.pool import parallel_map

# Bounds are kept this many roundings on the safe side.
ROUNDINGS = 8


class Limits(NamedTuple):
    upper: Array  # (tiles, WIDTH)
    lower: Array  # the same; or for Elkan (points, centres in whole vectors)
    shifts: Array  # of each centre
    other_shifts: Array  # the largest of any other centre
    safe: float  # just under 1


@helper
def _search(
    points: Points,
    tile: int,
    lane: int,
    centers: Array,
    k: int,
    limits: Limits,
    each: int,
    own: int,
) -> int:
    """A point's nearest centre. Its bounds are made tight wherever distances are computed."""
    upper, lower, _, _, safe = limits
    best = second = splat(np.inf, centers.dtype)
    labels, point = splat(0, np.int32), tile * WIDTH + lane
    for block in range(0, k, WIDTH):
        real = positions() < k - block
        if (
            each
            and not bits(real & (load(lower, (point, block)) <= upper[tile, lane]))
            and own // WIDTH != block // WIDTH
        ):
            continue
        distances = select(real, point_distances(points, tile, lane, centers, block), np.inf)
        second = minimum(second, maximum(best, distances))
        labels, best = (
            select(distances < best, positions() + block, labels),
            minimum(distances, best),
        )
        if each:
            store(lower, (point, block), square_root(distances) * safe)
    label = smallest(select(best == smallest(best), labels, k))
    upper[tile, lane] = smallest(square_root(best)) / safe
    if not each:
        lower[tile, lane] = smallest(square_root(select(labels == label, second, best))) * safe
    return label


@helper
def _in_doubt(limits: Limits, point: int, k: int, own: int, upper: float) -> bool:
    """Loosen a point's bounds for each centre. Whether any other than its own could be nearer."""
    doubts = 0
    for block in range(0, k, WIDTH):
        lower = load(limits.lower, (point, block)) * limits.safe - load(limits.shifts, block)
        store(limits.lower, (point, block), lower)
        doubts |= bits((lower <= upper) & (positions() + block != own) & (positions() < k - block))
    return doubts != 0


@kernel
def _assign(
    points: Points, found: Assignment, centers: Array, k: int, chunk: int, limits: Limits, each: int
) -> None:
    for tile in range(found.chunk_edges[chunk], found.chunk_edges[chunk + 1]):
        labels = load(found.labels, (tile, 0))
        upper = (load(limits.upper, (tile, 0)) + gather(limits.shifts, labels)) * (1 / limits.safe)
        store(limits.upper, (tile, 0), upper)
        if each:
            doubts = 0
            for lane in range(WIDTH):
                doubt = _in_doubt(
                    limits,
                    tile * WIDTH + lane,
                    k,
                    found.labels[tile, lane],
                    limits.upper[tile, lane],
                )
                doubts |= int(doubt) << lane
        else:
            lower = load(limits.lower, (tile, 0)) * limits.safe - gather(
                limits.other_shifts, labels
            )
            store(limits.lower, (tile, 0), lower)
            doubts = bits(lower <= upper)
        while doubts:
            lane, doubts = lowest_bit(doubts), doubts & doubts - 1
            label = _search(points, tile, lane, centers, k, limits, each, found.labels[tile, lane])
            labels = select(positions() == lane, label, labels)
        relabel(points, found, centers, chunk, tile, labels)


class Bounds:
    """For a clustering that is assigned. `assign` keeps its labels and sums, not its distances."""

    def __init__(self, clustering: Clustering, *, each_center: bool) -> None:
        self.clustering, self.each, self.before = (
            clustering,
            Static(each_center),
            clustering.columns.copy(),
        )
        weights, width = clustering.points.weights, clustering.columns.shape[1]
        self.upper = np.full_like(weights, np.inf)
        self.lower = np.zeros(
            (weights.size, width) if each_center else weights.shape, weights.dtype
        )

    def assign(self) -> None:
        clustering, dtype = self.clustering, self.upper.dtype
        safe = 1 - float(np.finfo(dtype).eps) * (ROUNDINGS + len(self.before))
        shifts = (np.hypot.reduce(clustering.columns - self.before, 0, initial=0) / safe).astype(
            dtype
        )
        others = np.full_like(shifts, shifts.max())
        others[shifts.argmax()] = np.sort(shifts)[-2]
        limits, self.before = (
            Limits(self.upper, self.lower, shifts, others, safe),
            clustering.columns.copy(),
        )
        state = clustering.points, clustering.found, clustering.columns, clustering.k
        chunks = range(len(clustering.chunks))
        parallel_map(
            lambda chunk: _assign(*state, chunk, limits, self.each), chunks, clustering.threads
        )
