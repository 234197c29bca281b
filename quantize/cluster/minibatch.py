"""Mini-batch k-means (Sculley): each centre is the running mean of the points that it was given.

It lowers the same objective as Lloyd's algorithm, at batch * k * dims per step whatever n is.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from quantize.cluster.checks import check_seed
from quantize.cluster.estimator import Data, Iterative, Run, prepare
from quantize.cluster.lloyd import Clustering
from quantize.cluster.points import Points, from_rows
from quantize.cluster.seeding import Draws, draw_by_weight, draw_evenly
from quantize.errors import check_integer
from quantize.jit.lanes import Array

# Seeding looks at this many batches, or this many points per centre if that is more.
SEEDING_BATCHES, SEEDING_POINTS_PER_CENTER = 3, 30
# The weight of one batch in the smoothed error, at least.
MIN_SMOOTHING = 0.05


class RunningMeans:
    """Centres, with the weight that each has taken in so far."""

    def __init__(self, centers: Array, fixed: int = 0) -> None:
        self.centers = centers.astype(np.float64)
        self.weights = np.zeros(len(centers))
        self.fixed = fixed

    def step(self, batch: Points, scale: float = 1.0, threads: int | None = 1) -> float:
        """Take in one batch, its weights times `scale`. Returns its error before the step."""
        clustering = Clustering(batch, self.centers, threads=threads)
        clustering.assign()
        sums, weights = (part * scale for part in clustering.cluster_sums())
        weights[: self.fixed] = 0
        self.weights += weights
        hit = np.flatnonzero(weights)
        pull = sums[hit] - weights[hit, None] * self.centers[hit]
        self.centers[hit] += pull / self.weights[hit, None]

        # A centre that nothing has ever chosen moves to one of the batch's costliest points.
        idle = self.fixed + np.flatnonzero(self.weights[self.fixed :] == 0)
        if len(idle):
            costs = (clustering.found.distances * batch.weights).ravel()
            worst = np.argsort(-costs, kind="stable")[: min(len(idle), np.count_nonzero(costs))]
            self.centers[idle[: len(worst)]] = batch.rows(worst)
        return clustering.inertia


def batches(rows: Array, weights: Array, size: int, draws: Draws) -> Iterator[Points]:
    """Endless batches of rows, drawn by weight with replacement."""
    running = weights.cumsum(dtype=np.float64)
    while True:
        yield from_rows(rows, order=draw_by_weight(running, np.sort(draws.take(size))))


@dataclass(eq=False, repr=False, kw_only=True)
class MiniBatchKMeans(Iterative):
    """k-means from random batches, for data too large for many full passes, or in a stream.

    `fit` stops after `max_iter` passes' worth of batches, when `max_no_improvement` batches in a
    row fail to lower the smoothed error, or when a step's summed squared shift is below `tol`
    times the batch's mean error. The other parameters are those of `KMeans`.
    """

    CENTERS_SUFFICE = True

    max_iter: int = 100
    tol: float = 0.0
    batch_size: int = 1024
    max_no_improvement: int | None = 10

    def _check_params(self) -> None:
        super()._check_params()
        check_integer("batch_size", self.batch_size, 1)
        if self.max_no_improvement is not None:
            check_integer("max_no_improvement", self.max_no_improvement, 1)

    def _data(self, rows: Array, sample_weight: Any, *, sort: bool) -> Data:
        return prepare(rows, sample_weight, sort=False)

    def _finished(self, data: Data, means: RunningMeans, history: list[float], passes: int) -> Run:
        clustering = Clustering(data.points, means.centers, threads=self.threads)
        clustering.assign()
        if history:  # what a later `partial_fit` weighs its batch against
            means.weights = clustering.cluster_sums()[1] * data.weight_scale
        state = {"cluster_centers_": clustering.centers, "n_iter_": passes, "_means": means}
        return Run(
            state, [*history, clustering.inertia * data.weight_scale], clustering.found.labels
        )

    def _run(self, data: Data, draws: Draws) -> Run:
        count, size = len(data.rows), int(self.batch_size)
        looked_at = int(max(SEEDING_BATCHES * size, SEEDING_POINTS_PER_CENTER * self.n_clusters))
        some, weights = draw_evenly(data.weights, looked_at, draws)
        sample = prepare(data.rows[some], weights, sort=True).points
        means = RunningMeans(self._settled_start(sample, draws).centers)
        smoothing, whole = (
            min(max(2 * size / count, MIN_SMOOTHING), 1),
            np.sum(data.weights) * data.weight_scale,
        )
        smoothed, lowest, stalled, history = np.inf, np.inf, 0, list[float]()
        for batch in batches(data.rows, data.weights, size, draws):
            before = means.centers.copy()
            error = means.step(batch, threads=self.threads) / size
            smoothed = smoothed + smoothing * (error - smoothed) if history else error
            stalled, lowest = 0 if smoothed < lowest else stalled + 1, min(lowest, smoothed)
            history.append(error * whole)
            settled = np.square(means.centers - before).sum() < self.tol * error
            if (
                settled
                or stalled == self.max_no_improvement
                or len(history) * size >= self.max_iter * count
            ):
                break
        return self._finished(data, means, history, -(-len(history) * size // count))

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take in one more batch. The first needs at least `n_clusters` rows.

        `labels_` and `inertia_` then describe this batch.
        """
        if hasattr(self, "cluster_centers_"):
            data, means = self._new_data(X, sample_weight), vars(self)["_means"]
        else:
            data, draws = self._first_data(X, sample_weight), Draws(check_seed(self.random_state))
            means = RunningMeans(self._start(data.points, draws).centers)
        means.step(data.points, data.weight_scale, self.threads)
        return self._keep(data, self._finished(data, means, [], getattr(self, "n_iter_", 0) + 1))
