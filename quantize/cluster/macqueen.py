"""MacQueen's k-means: each point in turn pulls its nearest centre to the running mean.

It lowers the same objective as Lloyd's algorithm. Cost: n * k * dims per pass.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from quantize.cluster.checks import check_rows, check_seed, check_weights
from quantize.cluster.estimator import Data, Iterative, Run
from quantize.cluster.hartigan import shift_mean
from quantize.cluster.lloyd import Clustering
from quantize.cluster.nearest import as_columns, point_distances
from quantize.cluster.points import Points
from quantize.cluster.seeding import Draws
from quantize.jit import kernel
from quantize.jit.lanes import WIDTH, Array, positions, select, smallest, splat


@kernel
def _take_in(
    points: Points, turns: Array, scale: float, means: Array, masses: Array, k: int
) -> None:
    for turn in range(len(turns)):
        tile, lane = turns[turn] // WIDTH, turns[turn] % WIDTH
        best, labels = splat(np.inf, np.float64), splat(0, np.int32)
        for block in range(0, k, WIDTH):
            distances = point_distances(points, tile, lane, means, block)
            closer = (distances < best) & (positions() < k - block)
            best, labels = (
                select(closer, distances, best),
                select(closer, positions() + block, labels),
            )
        if points.weights[tile, lane] > 0:
            nearest = smallest(select(best == smallest(best), labels, k))
            shift_mean(
                points, tile, lane, means, masses, nearest, points.weights[tile, lane] * scale
            )


@dataclass(eq=False, repr=False, kw_only=True)
class MacQueenKMeans(Iterative):
    """Sequential k-means. `fit` makes passes in random order; `partial_fit` takes rows as given.

    The parameters are those of `KMeans`.
    """

    CENTERS_SUFFICE = True

    max_iter: int = 10

    def _pass(self, data: Data, turns: Array, centers: Array, weights: Array) -> Run:
        means, masses, k = (
            as_columns(centers, np.float64),
            as_columns(weights[:, None], np.float64)[0],
            len(centers),
        )
        _take_in(data.points, turns, data.weight_scale, means, masses, k)
        clustering = Clustering(data.points, means[:, :k].T, threads=self.threads)
        clustering.assign()
        state = {"cluster_centers_": clustering.centers, "_masses": masses[:k]}
        return Run(state, [clustering.inertia * data.weight_scale], clustering.found.labels)

    def _run(self, data: Data, draws: Draws) -> Run:
        def passes() -> Iterator[Run]:
            centers, turns = self._start(data.points, draws).centers, np.arange(0)
            while True:
                # Each pass starts its means afresh, or early mistakes would weigh for ever.
                yield (run := self._pass(data, turns, centers, np.zeros(len(centers))))
                centers, turns = run.state["cluster_centers_"], draws.take(len(data.rows)).argsort()

        return self._converge(data, passes())

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take in more rows. `labels_` and `inertia_` then describe those.

        Until there are `n_clusters` rows in all, they are only held, and nothing is fitted.
        """
        if hasattr(self, "cluster_centers_"):
            data, start = (
                self._new_data(X, sample_weight),
                (self.cluster_centers_, vars(self)["_masses"]),
            )
        else:
            self._check_params()
            held_rows, held_weights = vars(self).get("_held", (None, []))
            rows = check_rows(X, dims=None if held_rows is None else held_rows.shape[1])
            weights = np.append(held_weights, np.multiply(*check_weights(sample_weight, len(rows))))
            rows = rows if held_rows is None else np.vstack([held_rows, rows])
            if len(rows) < self.n_clusters:
                vars(self)["_held"] = rows.copy(), weights
                return self
            vars(self).pop("_held", None)
            data = self._first_data(rows, weights, sort=False)
            centers = self._start(data.points, Draws(check_seed(self.random_state))).centers
            start = centers, np.zeros(len(centers))
        return self._keep(data, self._pass(data, np.arange(len(data.rows)), *start))
