"""Breathing k-means (after Fritzke): leaves local optima that Lloyd's algorithm cannot.

A cycle adds centres where the error is high, runs Lloyd, drops as many of the least useful,
and runs Lloyd again. It is kept only if the error fell. Cost: two short Lloyd runs per cycle.
"""

import numpy as np

from quantize.cluster.lloyd import Assignment, Clustering
from quantize.cluster.nearest import nearest_two
from quantize.cluster.points import Points
from quantize.cluster.seeding import Draws, add_centers, trial_count
from quantize.jit import kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    bits,
    load,
    lowest_bit,
    multiply_add,
    positions,
    select,
    smallest,
    splat,
    total,
)
from quantize.jit.pool import parallel_map

STRIDE = 1.9
# The runner-up is seldom more than twice as far as the tile's farthest nearest centre.
RUNNER_UP_REACH = 4.0


@kernel
def _add_utilities(
    points: Points, found: Assignment, centers: Array, k: int, chunk: int, utilities: Array
) -> None:
    """How much the error would rise without each centre."""
    for tile in range(found.chunk_edges[chunk], found.chunk_edges[chunk + 1]):
        reach = found.reach[tile] * RUNNER_UP_REACH
        labels, best, second = nearest_two(points, tile, centers, k, reach, True)
        losses = (second - best) * load(points.weights, (tile, 0))
        waiting = bits(labels >= 0)
        while waiting:
            center = labels[lowest_bit(waiting)]
            waiting &= bits(labels != center)
            utilities[chunk, center] += total(select(labels == center, losses, 0))


@kernel
def _drop(
    centers: Array, k: int, ranking: Array, count: int, spared: Array, dropped: Array
) -> None:
    """Remove `count` centres in ranking order, and close the gaps.

    Two centres that share a spot each look useless, so a dropped centre's neighbour is spared
    for as long as enough others remain.
    """
    left = count
    for rank in range(len(ranking)):
        center = ranking[rank]
        if left and (not spared[center] or len(ranking) - rank <= left):
            dropped[center] = True
            left -= 1
            closest, neighbor = np.inf, center
            for block in range(0, k, WIDTH):
                distances = splat(0, centers.dtype)
                for axis in range(len(centers)):
                    offset = load(centers, (axis, block)) - centers[axis, center]
                    distances = multiply_add(offset, offset, distances)
                others = positions() + block
                distances = select((others < k) & (others != center), distances, np.inf)
                if smallest(distances) < closest:
                    closest = smallest(distances)
                    neighbor = block + lowest_bit(bits(distances == closest))
            spared[neighbor] = True
    for center in range(k - count):
        if dropped[center]:
            k -= 1
            while dropped[k]:
                k -= 1
            for axis in range(len(centers)):
                centers[axis, center] = centers[axis, k]


def drop_centers(clustering: Clustering, count: int) -> None:
    """Remove the `count` least useful free centres of a clustering that is assigned."""
    k, fixed, chunks = clustering.k, clustering.fixed, len(clustering.chunks)
    state = clustering.points, clustering.found, clustering.columns, k
    utilities = np.zeros((chunks, k))
    parallel_map(
        lambda chunk: _add_utilities(*state, chunk, utilities), range(chunks), clustering.threads
    )
    ranking = np.add.reduce(utilities)[fixed:].argsort(kind="stable") + fixed
    _drop(clustering.columns, k, ranking, count, np.zeros(k, bool), np.zeros(k, bool))
    clustering.k -= count


def breathe(
    clustering: Clustering, depths: list[int], moves: int, tolerance: float, draws: Draws
) -> None:
    """One cycle per entry of `depths`, which says how many centres it adds and drops.

    The clustering must be assigned, and have room for the extra centres.
    """
    lowest = clustering.inertia
    trials = trial_count(clustering.k)
    for depth in depths:
        if lowest == 0:
            break
        best = clustering.columns.copy()
        add_centers(clustering, draws.take(depth * trials).reshape(depth, trials))
        clustering.run(moves, tolerance, STRIDE)
        drop_centers(clustering, depth)
        clustering.run(moves, tolerance, STRIDE)
        if (inertia := clustering.inertia) < lowest:
            lowest = inertia
        else:
            clustering.columns = best
            clustering.assign()
