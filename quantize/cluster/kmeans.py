"""k-means by Lloyd's algorithm: minimises the weighted sum of squared distances.

Cost: at most n * k * dims per pass.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from quantize.cluster.breathing import breathe
from quantize.cluster.estimator import Data, Iterative, Run
from quantize.cluster.lloyd import Clustering
from quantize.cluster.seeding import Draws
from quantize.errors import check_choice
from quantize.jit.lanes import Array

ALGORITHMS = "auto", "lloyd", "hamerly", "elkan", "kdtree"
# Breathing starts this deep, and halves its depth whenever a round of cycles gains too little.
MIN_FIRST_DEPTH, CENTERS_PER_BREATH = 4, 8
CYCLES_PER_ROUND = 4
MIN_GAIN = 1e-4
MOVES_PER_BREATH = 20
BOUNDED_DIMS, BOUNDED_FROM_PASS, BOUNDED_UNEXPLAINED = 32, 4, 0.3


def _bounds_pay(dims: int, passes: int, unexplained: float) -> bool:
    """As `benchmarks/clustering.py` measures: in many dimensions, once clusters stand apart."""
    return (
        dims >= BOUNDED_DIMS and passes >= BOUNDED_FROM_PASS and unexplained < BOUNDED_UNEXPLAINED
    )


def _assigner(name: str, clustering: Clustering) -> Callable[[], None]:
    if name == "kdtree":
        from quantize.cluster.kdtree import Tree

        return Tree(clustering).assign
    from quantize.cluster.bounds import Bounds

    return Bounds(clustering, each_center=name == "elkan").assign


def _inertia_from_sums(clustering: Clustering, mean: Array, total: float) -> float:
    """For passes that skip points: the total about the mean, less what the centres explain."""
    sums, weights = clustering.cluster_sums()
    offsets = clustering.centers - mean.astype(np.float64)
    pulls = sums - weights[:, None] * mean
    return max(float(total + (offsets * (weights[:, None] * offsets - 2 * pulls)).sum()), 0)


@dataclass(eq=False, repr=False, kw_only=True)
class KMeans(Iterative):
    """Weighted k-means in any number of dimensions.

    `init` is "k-means++", "forgy", "random-partition" or an array of centres. A run stops when
    the centres' summed squared shift is within `tol` times the data's mean variance.
    `refine="hartigan"` or `"breathing"` then searches on for a better optimum. The result does
    not depend on `algorithm` or on `threads`, which defaults to every core.
    """

    CENTERS_SUFFICE = True

    algorithm: str = "auto"
    refine: str | None = None

    def _check_params(self) -> None:
        super()._check_params()
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_choice("refine", self.refine, (None, "hartigan", "breathing"))

    def _lloyd(
        self, data: Data, clustering: Clustering, variance: float, mean: Array
    ) -> list[float]:
        """The objective before each pass and after the last."""
        dims, total = data.rows.shape[1], variance * np.sum(data.weights)
        clustering.assign()
        history = [clustering.inertia]
        skipping = (
            None if self.algorithm in ("auto", "lloyd") else _assigner(self.algorithm, clustering)
        )
        for move in range(1, self.max_iter + 1):
            if skipping and not clustering.cluster_sums()[1].all():
                clustering.assign()  # an empty centre is placed by exact distances
            elif (
                not skipping
                and self.algorithm == "auto"
                and _bounds_pay(dims, move, history[-1] / (total or 1))
            ):
                skipping = _assigner("hamerly", clustering)
            last = clustering.move(float(self.tol * variance / dims)) or move == self.max_iter
            if skipping and not last:
                skipping()
                history.append(_inertia_from_sums(clustering, mean, total))
            else:
                clustering.assign()
                history.append(clustering.inertia)
            if last:
                break
        return history

    def _run(self, data: Data, draws: Draws) -> Run:
        k, (mean, variance) = int(self.n_clusters), data.spread(self.threads)
        tolerance = float(self.tol * variance / len(mean))
        depth = min(k, max(MIN_FIRST_DEPTH, k // CENTERS_PER_BREATH)) * (self.refine == "breathing")
        clustering = self._start(data.points, draws, spare=depth)
        history = self._lloyd(data, clustering, variance, mean)
        passes = len(history) - 1
        while depth:
            breathe(clustering, [depth] * CYCLES_PER_ROUND, MOVES_PER_BREATH, tolerance, draws)
            history.append(clustering.inertia)
            depth //= 1 + (history[-1] >= history[-2] * (1 - MIN_GAIN))
        if self.refine == "hartigan":
            from quantize.cluster.hartigan import move_points

            move_points(clustering, int(self.max_iter))
        if self.refine:
            clustering.run(int(self.max_iter))
            history.append(clustering.inertia)
        state = {"cluster_centers_": clustering.centers, "n_iter_": passes}
        return Run(state, [value * data.weight_scale for value in history], clustering.found.labels)
