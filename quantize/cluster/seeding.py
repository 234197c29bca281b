"""Starting centres: greedy k-means++, Forgy and random partition.

Greedy k-means++ draws a few points with odds of weight times squared distance, and keeps the
one that lowers the error most. It costs at most trials * n * k * dims; tile boxes cut most of it.
"""

import math
from hashlib import shake_128

import numpy as np

from quantize.cluster.lloyd import CHUNK_OPERATIONS, Assignment, Clustering
from quantize.cluster.nearest import tile_distances
from quantize.cluster.points import Points, means_by_label
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    bits,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    total,
)
from quantize.jit.pool import spans


class Draws:
    """A repeatable stream of numbers in [0, 1), without the start-up cost of `numpy.random`."""

    def __init__(self, seed: int) -> None:
        self._seed, self._calls = seed, 0

    def take(self, count: int) -> Array:
        self._calls += 1
        stream = shake_128(f"{self._seed} {self._calls}".encode()).digest(4 * count)
        return np.frombuffer(stream, "<u4") * 2.0**-32


@helper
def _draw(points: Points, found: Assignment, target: float) -> tuple[int, int]:
    """The tile and lane at which the running sum of errors passes `target`."""
    errors, tile, last = found.errors, 0, len(points.values) - 1
    while tile + WIDTH <= last and total(load(errors, tile)) <= target:
        target -= total(load(errors, tile))
        tile += WIDTH
    while tile < last and errors[tile] <= target:
        target -= errors[tile]
        tile += 1
    lane = 0
    while lane < WIDTH - 1:
        target -= found.distances[tile, lane] * points.weights[tile, lane]
        if target < 0:
            break
        lane += 1
    return tile, lane


@helper
def _gain(points: Points, found: Assignment, centers: Array, center: int, keep: bool) -> float:
    """How much error a new centre removes. With `keep`, the distances take it in."""
    gains = splat(0, centers.dtype)
    for block in range(0, len(points.values), WIDTH):
        gaps = splat(0, centers.dtype)
        for axis in range(points.dims):
            along, low = centers[axis, center], load(points.low, (axis, block))
            outside = minimum(maximum(low, along), load(points.high, (axis, block))) - along
            gaps = multiply_add(outside, outside, gaps)
        near = bits(gaps < load(found.reach, block))
        while near:
            tile = block + lowest_bit(near)
            near &= near - 1
            before, weights = load(found.distances, (tile, 0)), load(points.weights, (tile, 0))
            after = minimum(tile_distances(points, tile, centers, center), before)
            gains = multiply_add(before - after, weights, gains)
            if keep:
                store(found.distances, (tile, 0), after)
                found.reach[tile] = largest(after)
                found.errors[tile] = total(after * weights)
    return total(gains)


@kernel
def _plus_plus(points: Points, found: Assignment, centers: Array, first: int, draws: Array) -> None:
    count, trials = draws.shape
    for added in range(count):
        errors = splat(0, centers.dtype)
        for block in range(0, len(found.errors), WIDTH):
            errors += load(found.errors, block)
        best_gain, best = -1.0, (0, 0)
        for trial in range(trials + 1):
            keep = trial == trials
            tile, lane = best if keep else _draw(points, found, draws[added, trial] * total(errors))
            for axis in range(points.dims):
                centers[axis, first + added] = points.values[tile, axis, lane]
            gain = _gain(points, found, centers, first + added, keep)
            if gain > best_gain:
                best_gain, best = gain, (tile, lane)


def add_centers(clustering: Clustering, draws: Array) -> None:
    """Add one greedy k-means++ centre per row of `draws`, to a clustering that is assigned."""
    points = clustering.points
    per_call = 1 + 16 * CHUNK_OPERATIONS // (points.values.size * draws.shape[1])
    for start, stop in spans(len(draws), per_call):
        _plus_plus(points, clustering.found, clustering.columns, clustering.k, draws[start:stop])
        clustering.k += stop - start


def trial_count(k: int) -> int:
    """Candidates per centre, as Arthur and Vassilvitskii's greedy variant uses."""
    return 2 + int(math.log(k))


def draw_by_weight(running_weights: Array, draws: Array) -> Array:
    """Positions drawn with replacement, given the cumulative sum of the weights."""
    return running_weights.searchsorted(draws * running_weights[-1], "right")


def draw_evenly(weights: Array, count: int, draws: Draws) -> tuple[Array, Array]:
    """At most `count` positions with new weights: a draw from each even share of the weight."""
    if len(weights) <= count:
        return np.flatnonzero(weights), weights[weights > 0]
    running = weights.cumsum(dtype=np.float64)
    drawn = draw_by_weight(running, (np.arange(count) + draws.take(count)) / count)
    places, times = np.unique(drawn, return_counts=True)
    return places, times * (running[-1] / count)


def _forgy(points: Points, count: int, draws: Draws) -> Array:
    """Points drawn by weight, without replacement while there are enough."""
    weights = points.weights.ravel()
    held = np.flatnonzero(weights)
    arrivals = -np.log1p(-draws.take(len(held))) / weights[held]
    earliest = np.argpartition(arrivals, min(count, len(held)) - 1)[:count]
    return points.rows(held[np.resize(np.sort(earliest), count)])


def _random_partition(points: Points, count: int, draws: Draws) -> Array:
    """The means of groups that points are dealt into at random."""
    weights = points.weights.ravel()
    groups = (draws.take(len(weights)) * count).astype(np.intp)
    means, masses = means_by_label(points.rows(np.arange(len(weights))), weights, groups, count)
    means[masses == 0] = np.average(means, 0, masses)
    return means


def seed(clustering: Clustering, k: int, init: str, draws: Draws) -> None:
    """Bring a clustering up to `k` centres by the named method."""
    points = clustering.points
    if clustering.k == k:
        return
    if init != "k-means++":
        choose = _forgy if init == "forgy" else _random_partition
        clustering.centers = np.vstack(
            [clustering.centers, choose(points, k - clustering.k, draws)]
        )
        return
    if not clustering.k:
        running = points.weights.cumsum(dtype=np.float64)
        clustering.centers = points.rows(draw_by_weight(running, draws.take(1)))
    clustering.assign()
    if missing := k - clustering.k:
        add_centers(clustering, draws.take(missing * trial_count(k)).reshape(missing, -1))


def draw_by_sensitivity(points: Points, k: int, count: int, draws: Draws) -> tuple[Array, Array]:
    """As `draw_evenly`, but far points and those of small clusters are likelier, and weigh less."""
    rough = Clustering(points, np.empty((0, points.dims)), capacity=k)
    seed(rough, k, "k-means++", draws)
    rough.run(1)
    labels, weights = rough.found.labels.ravel(), points.weights.ravel().astype(np.float64)
    masses = rough.cluster_sums()[1]
    odds = (1 / np.where(masses > 0, masses * k, 1)).take(labels)
    odds += rough.found.distances.ravel() / (rough.inertia or 1)
    drawn, times = draw_evenly(odds * weights, count, draws)
    shares, groups = times / odds[drawn], labels[drawn]
    return drawn, shares * masses[groups] / np.bincount(groups, shares)[groups]
