"""k-medoids: picks k of the rows so that the weighted sum of distances to the nearest is least.

It ends, as PAM does, where no swap of a medoid helps. Cost: n * n in time and memory, so larger
inputs are sampled.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from quantize.cluster.costs import metric_of, tiled_costs, untiled
from quantize.cluster.estimator import Data, Iterative, Run, prepare
from quantize.cluster.nearest import nearest_rows
from quantize.cluster.points import Points, from_rows
from quantize.cluster.seeding import Draws, draw_by_weight, draw_evenly
from quantize.cluster.swaps import improve
from quantize.errors import InvalidValueError, check_integer
from quantize.jit.lanes import WIDTH, Array, padded
from quantize.jit.pool import bands

# Exponent, and whether the root is taken.
COMPILED = {
    "euclidean": (2, True),
    "sqeuclidean": (2, False),
    "manhattan": (1, False),
    "cityblock": (1, False),
}
LEARNING_METRICS = "mahalanobis", "seuclidean"
BAND_COSTS = 1 << 22


def _tiled(distances: Array) -> Array:
    """(n, m) as (m / WIDTH, n, WIDTH), filled up with the last column."""
    wide = np.pad(
        distances.astype(np.float32),
        ((0, 0), (0, padded(distances.shape[1]) - distances.shape[1])),
        "edge",
    )
    return np.ascontiguousarray(wide.reshape(len(wide), -1, WIDTH).transpose(1, 0, 2))


def _learned(metric: Any, data: Data) -> dict[str, Array]:
    """What SciPy would otherwise estimate anew from the rows of each call."""
    if metric not in LEARNING_METRICS:
        return {}
    spread = np.atleast_2d(np.cov(data.rows.T, ddof=0, aweights=data.weights))
    if metric == "mahalanobis":
        return {"VI": np.linalg.pinv(spread)}
    return {"V": np.where(spread.diagonal() > 0, spread.diagonal(), 1)}


@dataclass(eq=False, repr=False, kw_only=True)
class KMedoids(Iterative):
    """`metric` is one of SciPy's names, "manhattan", a function of two rows, or "precomputed".

    With the last, X holds distances to the rows that were fitted. Of more than `max_points` rows,
    that many are drawn by weight. `medoid_indices_` names the chosen rows.
    """

    tol: ClassVar[float] = 0.0  # type: ignore[misc]
    metric: str | Callable[[Array, Array], float] = "euclidean"
    max_points: int = 8000
    medoid_indices_: ClassVar[Array]

    def _check_params(self) -> None:
        super()._check_params()
        check_integer("max_points", self.max_points, int(self.n_clusters))

    def _data(self, rows: Array, sample_weight: Any, *, sort: bool) -> Data:
        return prepare(rows, sample_weight, sort=False)

    @property
    def _is_compiled(self) -> bool:
        return isinstance(self.metric, str) and self.metric in COMPILED

    def _by_kernel(self, rows: Array, others: Array, dtype: type | None = None) -> Array:
        """The distances in tiles of `rows`."""
        (exponent, rooted), points = COMPILED[str(self.metric)], from_rows(rows)
        metric = metric_of(points, others, exponent, rooted=rooted)
        return tiled_costs(points, metric, self.threads, dtype)

    def _by_scipy(self, rows: Array, others: Array) -> Array:
        from scipy.spatial.distance import cdist

        try:
            distances = cdist(rows, others, self.metric, **vars(self).get("_metric_params", {}))
        except (ValueError, TypeError) as error:
            raise InvalidValueError(f"the metric {self.metric!r} cannot be used: {error}") from None
        if self.metric in ("cosine", "correlation"):  # a row with no direction is unlike any other
            distances[np.isnan(distances)] = 1
        if not np.isfinite(distances).all():
            raise InvalidValueError(f"the metric {self.metric!r} gives NaN for some of the rows")
        return distances

    def _to_medoids(self, rows: Array, centers: Array, indices: Array) -> Array:
        if self.metric == "precomputed":
            return rows[:, indices]
        if self._is_compiled:
            return untiled(self._by_kernel(rows, centers), len(rows))
        return self._by_scipy(rows, centers).astype(rows.dtype)

    def _nearest(self, rows: Array, centers: Array, indices: Array) -> tuple[Array, Array]:
        labels, costs = (
            np.zeros(padded(len(rows)), np.int32),
            np.zeros(padded(len(rows)), rows.dtype),
        )
        for start, stop in bands(len(rows), len(centers), BAND_COSTS):
            distances = self._to_medoids(rows[start:stop], centers, indices)
            labels[start:stop], costs[start:stop] = distances.argmin(1), distances.min(1)
        return labels, costs

    def _first_medoids(self, rows: Array, weights: Array, costs: Array, draws: Draws) -> Array:
        if self.metric != "precomputed":
            start = self._settled_start(from_rows(rows, weights), draws)
            return nearest_rows(start.centers, rows)[0]
        if not isinstance(self.init, str):
            raise InvalidValueError("with precomputed distances, init must be a name")
        chosen, nearest = list[int](), np.full(len(rows), float(costs.max()) or 1)
        for draw in draws.take(int(self.n_clusters)):
            odds = (
                weights * (nearest**2 if self.init == "k-means++" and nearest.any() else 1) + 1e-300
            )
            chosen.append(int(draw_by_weight(odds.cumsum(), draw)))
            nearest = np.minimum(nearest, costs[chosen[-1] // WIDTH, :, chosen[-1] % WIDTH])
        return np.array(chosen)

    def _run(self, data: Data, draws: Draws) -> Run:
        taken, weights = draw_evenly(data.weights, int(self.max_points), draws)
        rows, vars(self)["_metric_params"] = data.rows[taken], _learned(self.metric, data)
        if self.metric == "precomputed" and (
            data.rows.shape[1] != len(data.rows) or data.rows.min() < 0
        ):
            raise InvalidValueError("precomputed distances must be square, and not negative")
        if self._is_compiled:
            costs = self._by_kernel(rows, rows, np.float32)
        else:
            given = self.metric == "precomputed"
            costs = _tiled(rows[:, taken] if given else self._by_scipy(rows, rows))
        picks, totals = improve(
            costs, weights, self._first_medoids(rows, weights, costs, draws), 0, int(self.max_iter)
        )
        indices = taken[np.minimum(picks, len(taken) - 1)]
        labels, lowest = self._nearest(data.rows, data.rows[indices], indices)
        history = [*(total * data.weight_scale for total in totals[:-1]), data.total(lowest)]
        return Run(
            {"cluster_centers_": data.rows[indices], "medoid_indices_": indices}, history, labels
        )

    def _fitted(self) -> tuple[Array, Array]:
        return self.cluster_centers_, vars(self).get("medoid_indices_", np.arange(0))

    def _assign(self, points: Points) -> tuple[Array, Array]:
        return self._nearest(points.rows(np.arange(points.weights.size)), *self._fitted())

    def _costs(self, data: Data) -> Array:
        return self._to_medoids(data.rows, *self._fitted())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def transform(self, X: Any) -> Array:
        """The (n, n_clusters) distances by `metric`."""
        return self.costs(X)
