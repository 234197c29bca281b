"""Hartigan's method: move single points while that lowers the sum of squared distances.

A move also shifts both means, which Lloyd's algorithm does not count on, so it can leave an
optimum of Lloyd's. Cost: n * k * dims per sweep.
"""

import numpy as np

from quantize.cluster.lloyd import Clustering
from quantize.cluster.nearest import as_columns, point_distances
from quantize.cluster.points import Points
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    bits,
    load,
    lowest_bit,
    positions,
    select,
    smallest,
    splat,
)

# A smaller gain could be rounding, and points would go back and forth.
MIN_GAIN = 1e-9


@helper
def shift_mean(
    points: Points, tile: int, lane: int, means: Array, masses: Array, center: int, weight: float
) -> None:
    """Add a point to a cluster, or with a negative weight take it out."""
    masses[center] += weight
    for axis in range(points.dims):
        means[axis, center] += (
            (points.values[tile, axis, lane] - means[axis, center]) * weight / masses[center]
        )


@kernel
def _sweep(points: Points, labels: Array, means: Array, masses: Array, k: int) -> int:
    moves = 0
    for at in range(labels.size):
        tile, lane = at // WIDTH, at % WIDTH
        own, weight = labels[tile, lane], np.float64(points.weights[tile, lane])
        if not 0 < weight < masses[own] * (1 - MIN_GAIN):
            continue
        lowest, targets, saved = splat(np.inf, np.float64), splat(0, np.int32), 0.0
        for block in range(0, k, WIDTH):
            distances, mass = point_distances(points, tile, lane, means, block), load(masses, block)
            if block == own - own % WIDTH:
                saved = distances[own % WIDTH] * masses[own] / (masses[own] - weight)
            costs, others = distances * mass / (mass + weight), positions() + block
            better = (costs < lowest) & (others < k) & (others != own)
            lowest, targets = select(better, costs, lowest), select(better, others, targets)
        if smallest(lowest) < saved * (1 - MIN_GAIN):
            labels[tile, lane] = targets[lowest_bit(bits(lowest == smallest(lowest)))]
            shift_mean(points, tile, lane, means, masses, own, -weight)
            shift_mean(points, tile, lane, means, masses, labels[tile, lane], weight)
            moves += 1
    return moves


def move_points(clustering: Clustering, sweeps: int) -> None:
    """Improve the centres of a clustering that is assigned."""
    (sums, weights), labels = clustering.cluster_sums(), clustering.found.labels.copy()
    centers = np.divide(
        sums, weights[:, None], out=clustering.centers.astype(float), where=weights[:, None] > 0
    )
    means, masses = as_columns(centers, np.float64), as_columns(weights[:, None], np.float64)[0]
    for _ in range(sweeps):
        if not _sweep(clustering.points, labels, means, masses, clustering.k):
            break
    clustering.centers = means[:, : clustering.k].T
