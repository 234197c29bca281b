"""Minkowski weighted k-means (de Amorim and Mirkin): each cluster weighs the features its own way.

It minimises the sum of (feature weight * |offset|) ** p, where a cluster's feature weights add up
to 1. Cost: n * k * dims per pass.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from quantize.cluster.checks import fit_for_power
from quantize.cluster.costs import Metric, lowest_costs, metric_of
from quantize.cluster.estimator import Data, Iterative, Run, with_empty_moved
from quantize.cluster.points import Points
from quantize.cluster.seeding import Draws
from quantize.errors import check_number
from quantize.jit.lanes import Array

CENTER_STEPS = 4
# As parts of the mean: a constant feature would take all the weight, and a point on its centre too.
LEAST_DISPERSION, LEAST_OFFSET = 1e-3, 1e-4


@dataclass(eq=False, repr=False, kw_only=True)
class MinkowskiKMeans(Iterative):
    """`p` is above 1; `feature_weights_` is (n_clusters, features). The rest is as in `KMeans`."""

    STATE = "cluster_centers_", "feature_weights_"

    p: float = 2.0
    feature_weights_: ClassVar[Array]

    def _check_params(self) -> None:
        super()._check_params()
        check_number("p", self.p, 1.01, 8)

    def _data(self, rows: Array, sample_weight: Any, *, sort: bool) -> Data:
        return super()._data(fit_for_power(rows, max(self.p, 2)), sample_weight, sort=sort)

    def _metric(self, points: Points) -> Metric:
        return metric_of(points, self.cluster_centers_, self.p, self.feature_weights_**self.p)

    def transform(self, X: Any) -> Array:
        """The (n, n_clusters) weighted Minkowski distances."""
        return self.costs(X) ** (1 / self.p)

    def _refit(self, values: Array, weights: Array, labels: Array, centers: Array) -> Array:
        """Move one feature's centres, in place, by reweighted means. Returns its dispersions."""
        k, p = len(centers), self.p
        for _ in range(1 if p == 2 else CENTER_STEPS):
            offsets = values - centers[labels]
            pulls = weights * (np.abs(offsets) + (LEAST_OFFSET * np.abs(offsets).mean() or 1)) ** (
                p - 2
            )
            mass = np.bincount(labels, pulls, k)
            centers += (
                np.bincount(labels, pulls * offsets, k)
                / np.where(mass > 0, mass, 1)
                / max(p - 1, 1)
            )
        return np.bincount(labels, weights * np.abs(values - centers[labels]) ** p, k)

    def _steps(self, data: Data, centers: Array) -> Iterator[Run]:
        points, shares = data.points, np.full(centers.shape, 1 / centers.shape[1])
        features = points.values.transpose(1, 0, 2).reshape(points.dims, -1).astype(np.float64)
        while True:
            labels, costs = lowest_costs(
                points, metric_of(points, centers, self.p, shares**self.p), self.threads
            )
            yield Run(
                {"cluster_centers_": centers, "feature_weights_": shares},
                [data.total(costs)],
                labels,
            )
            columns, weights = centers.T.astype(np.float64), points.weights.ravel()
            spreads = np.array(
                [self._refit(x, weights, labels, c) for x, c in zip(features, columns, strict=True)]
            ).T
            spreads += LEAST_DISPERSION * spreads.mean() or 1
            shares = (spreads.min(1, keepdims=True) / spreads) ** (1 / (self.p - 1))
            shares /= shares.sum(1, keepdims=True)
            centers = with_empty_moved(columns.T.astype(centers.dtype), points, labels, costs)

    def _run(self, data: Data, draws: Draws) -> Run:
        return self._converge(data, self._steps(data, self._start(data.points, draws).centers))
