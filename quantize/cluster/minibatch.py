"""Mini-batch k-means (Sculley): each centre is the running mean of the points that it was given.

It lowers the same objective as Lloyd's algorithm, at batch * k * dims per step whatever n is.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from quantize.cluster.checks import check_seed, check_tolerance
from quantize.cluster.estimator import Data, Estimator, prepare
from quantize.cluster.lloyd import Clustering
from quantize.cluster.points import Points, from_rows
from quantize.cluster.seeding import Draws, draw_by_weight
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


class MiniBatchKMeans(Estimator):
    """k-means from random batches, for data too large for many full passes, or in a stream.

    `fit` stops after `max_iter` passes' worth of batches, when `max_no_improvement` batches in a
    row fail to lower the smoothed error, or when a step's summed squared shift is below `tol`
    times the batch's mean error. The other parameters are those of `KMeans`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = 100,
        batch_size: int = 1024,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.random_state = random_state
        self.threads = threads

    def _check_params(self) -> None:
        super()._check_params()
        check_tolerance(self.tol)
        check_integer("batch_size", self.batch_size, 1)
        if self.max_no_improvement is not None:
            check_integer("max_no_improvement", self.max_no_improvement, 1)

    def _run(self, data: Data, draws: Draws) -> tuple[Clustering, int]:
        count, size = len(data.rows), int(self.batch_size)
        looked_at = int(max(SEEDING_BATCHES * size, SEEDING_POINTS_PER_CENTER * self.n_clusters))
        sample = (
            data.points
            if count <= looked_at
            else next(batches(data.rows, data.weights, looked_at, draws))
        )
        means = RunningMeans(self._start(sample, draws).centers)
        smoothing = min(max(2 * size / count, MIN_SMOOTHING), 1)
        smoothed = lowest = np.inf
        steps = stalled = 0
        for batch in batches(data.rows, data.weights, size, draws):
            before = means.centers.copy()
            error = means.step(batch, threads=self.threads) / size
            smoothed = error if steps == 0 else smoothed + smoothing * (error - smoothed)
            stalled = 0 if smoothed < lowest else stalled + 1
            lowest, steps = min(lowest, smoothed), steps + 1
            settled = np.square(means.centers - before).sum() < self.tol * error
            if (
                settled
                or stalled == self.max_no_improvement
                or steps * size >= self.max_iter * count
            ):
                break
        return self._assigned(data, means.centers), -(-steps * size // count)

    def _keep(self, data: Data, clustering: Clustering) -> None:
        super()._keep(data, clustering)
        # What a later `partial_fit` weighs its batch against.
        self._means = RunningMeans(self.cluster_centers_)
        self._means.weights += clustering.cluster_sums()[1] * data.weight_scale

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take in one more batch. The first needs at least `n_clusters` rows.

        `labels_` and `inertia_` then describe this batch.
        """
        if hasattr(self, "_means"):
            data, means = prepare(self._check_new(X), sample_weight, sort=False), self._means
        else:
            data, draws = (
                self._prepare_first(X, sample_weight),
                Draws(check_seed(self.random_state)),
            )
            means, self.n_iter_ = RunningMeans(self._start(data.points, draws).centers), 0
        means.step(data.points, data.weight_scale, self.threads)
        super()._keep(data, self._assigned(data, means.centers))
        self._means = means
        self.n_iter_ += 1
        return self
