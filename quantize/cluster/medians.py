"""k-medians: minimises the weighted sum of Manhattan distances, so outliers pull less.

Cost: one sort of each feature, then n * k * dims per pass.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from quantize.cluster.costs import Metric, lowest_costs, metric_of
from quantize.cluster.estimator import Data, Iterative, Run, with_empty_moved
from quantize.cluster.points import Points
from quantize.cluster.seeding import Draws
from quantize.jit import kernel
from quantize.jit.lanes import WIDTH, Array

# Weights that reach half to within this part have reached it exactly.
TIE = 1e-9


@kernel
def _medians(
    points: Points, orders: Array, labels: Array, halves: Array, passed: Array, centers: Array
) -> None:
    """Where exactly half of the weight lies on each side of a gap, its middle."""
    for axis in range(points.dims):
        for rank in range(orders.shape[1]):
            at = orders[axis, rank]
            label, weight = labels[at], points.weights[at // WIDTH, at % WIDTH]
            if weight > 0 and passed[axis, label] <= halves[label] * (1 + TIE):
                value = points.values[at // WIDTH, axis, at % WIDTH]
                tied = passed[axis, label] >= halves[label] * (1 - TIE)
                centers[label, axis] = (centers[label, axis] + value) / 2 if tied else value
                passed[axis, label] += weight


@dataclass(eq=False, repr=False, kw_only=True)
class KMedians(Iterative):
    """Each centre is its cluster's median, feature by feature. Parameters are `KMeans`'s."""

    tol: float = 0.0

    def _metric(self, points: Points) -> Metric:
        return metric_of(points, self.cluster_centers_, 1)

    def transform(self, X: Any) -> Array:
        """The (n, n_clusters) Manhattan distances."""
        return self.costs(X)

    def _steps(self, data: Data, centers: Array) -> Iterator[Run]:
        points = data.points
        orders = np.array([points.values[:, axis].argsort(None) for axis in range(points.dims)])
        while True:
            labels, costs = lowest_costs(points, metric_of(points, centers, 1), self.threads)
            yield Run({"cluster_centers_": centers}, [data.total(costs)], labels)
            centers, halves = (
                centers.copy(),
                np.bincount(labels, points.weights.ravel(), len(centers)) / 2,
            )
            _medians(points, orders, labels, halves, np.zeros(centers.shape[::-1]), centers)
            centers = with_empty_moved(centers, points, labels, costs)

    def _run(self, data: Data, draws: Draws) -> Run:
        return self._converge(data, self._steps(data, self._start(data.points, draws).centers))
