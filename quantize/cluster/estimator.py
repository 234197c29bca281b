"""What all estimators share: parameters, checking, seeding, restarts, stopping and prediction."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from quantize.cluster import INITS
from quantize.cluster.breathing import STRIDE, breathe
from quantize.cluster.checks import check_rows, check_seed, check_weights
from quantize.cluster.costs import Metric, lowest_costs, metric_of, tiled_costs, untiled
from quantize.cluster.lloyd import Clustering
from quantize.cluster.points import Points, from_rows, spatial_order
from quantize.cluster.seeding import Draws, seed
from quantize.errors import (
    InvalidValueError,
    NotFittedError,
    check_choice,
    check_integer,
    check_number,
)
from quantize.jit.lanes import Array

START_MOVES, START_BREATHS, CENTERS_PER_BREATH = 6, 4, 8


class Data(NamedTuple):
    """Checked input, and the same laid out for the kernels."""

    rows: Array
    weights: Array  # divided by `weight_scale`
    weight_scale: float
    order: Array  # point i is row order[i]
    points: Points

    def unsorted(self, by_point: Array) -> Array:
        """A value for each point, in the order of the rows."""
        by_row = np.empty(len(self.order), by_point.dtype)
        by_row[self.order] = by_point.ravel()[: len(by_row)]
        return by_row

    def total(self, by_point: Array) -> float:
        """The weighted sum of a value for each point."""
        return (
            float((by_point.ravel() * self.points.weights.ravel()).sum(dtype=np.float64))
            * self.weight_scale
        )

    def spread(self, threads: int | None) -> tuple[Array, float]:
        """The mean, and the mean squared distance to it."""
        whole = Clustering(self.points, self.rows[:1], threads=threads)
        whole.run(1)
        return whole.centers[0], float(whole.inertia / np.sum(self.weights))


class Run(NamedTuple):
    """One start's outcome."""

    state: dict[str, Any]  # the fitted attributes
    history: list[float]  # the objective: at the start, and after each iteration
    labels: Array | None = None  # by point, if they are known


def prepare(rows: Array, sample_weight: Any, *, sort: bool) -> Data:
    """Sorting costs a few passes and speeds up every later one."""
    weights, scale = check_weights(sample_weight, len(rows))
    order = spatial_order(rows) if sort else np.arange(len(rows))
    points = from_rows(rows, None if sample_weight is None else weights, order)
    return Data(rows, weights, scale, order, points)


def _not_fitted(name: str) -> NotFittedError:
    """Also scikit-learn's error of that name, if the program uses it."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    kind: Any = type("NotFittedError", (NotFittedError, theirs), {}) if theirs else NotFittedError
    return kind(f"this {name} is not fitted yet; call fit first")


@dataclass(eq=False, repr=False)
class Estimator(ABC):
    """Unless a subclass says otherwise, a cluster is the points nearest to its centre."""

    # The attributes that prediction needs, each with one entry for each cluster.
    STATE: ClassVar[tuple[str, ...]] = ("cluster_centers_",)
    # Whether the nearest centre is all that it knows of a point: no other metric, no memberships.
    CENTERS_SUFFICE: ClassVar[bool] = False

    n_clusters: int = 8
    _: KW_ONLY
    threads: int | None = None

    cluster_centers_: ClassVar[Array]
    labels_: ClassVar[Array]
    inertia_: ClassVar[float]
    objective_history_: ClassVar[Array]
    n_iter_: ClassVar[int]
    n_features_in_: ClassVar[int]

    @abstractmethod
    def _runs(self, data: Data) -> Iterator[Run]: ...

    def _check_params(self) -> None:
        check_integer("n_clusters", self.n_clusters, 1)
        if self.threads is not None:
            check_integer("threads", self.threads, 1)

    def _data(self, rows: Array, sample_weight: Any, *, sort: bool) -> Data:
        return prepare(rows, sample_weight, sort=sort)

    def _first_data(self, X: Any, sample_weight: Any, *, sort: bool = True) -> Data:
        self._check_params()
        if len(rows := check_rows(X)) < self.n_clusters:
            raise InvalidValueError(
                f"n_clusters={self.n_clusters} needs as many rows, not n_samples={len(rows)}"
            )
        return self._data(rows, sample_weight, sort=sort)

    def _new_data(self, X: Any, sample_weight: Any = None) -> Data:
        if not hasattr(self, "cluster_centers_"):
            raise _not_fitted(type(self).__name__)
        if (rows := check_rows(X)).shape[1] != self.n_features_in_:
            raise InvalidValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return self._data(
            rows.astype(np.result_type(rows, self.cluster_centers_), copy=False),
            sample_weight,
            sort=False,
        )

    def _keep(self, data: Data, run: Run) -> Self:
        vars(self).update(run.state, n_features_in_=data.rows.shape[1])
        vars(self).update(
            labels_=data.unsorted(
                self._assign(data.points)[0] if run.labels is None else run.labels
            ),
            inertia_=run.history[-1],
            objective_history_=np.array(run.history),
            n_iter_=run.state.get("n_iter_", max(len(run.history) - 1, 1)),
        )
        return self

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X, keeping the start with the lowest objective. `y` is ignored."""
        data = self._first_data(X, sample_weight)
        return self._keep(data, min(self._runs(data), key=lambda run: run.history[-1]))

    def _metric(self, points: Points) -> Metric | None:
        """How a point's cost for each cluster is measured; None for the squared distance."""
        return None

    def _assign(self, points: Points) -> tuple[Array, Array]:
        """Each point's cluster, and its share of the objective for a weight of 1."""
        if metric := self._metric(points):
            return lowest_costs(points, metric, self.threads)
        clustering = Clustering(points, self.cluster_centers_, threads=self.threads)
        clustering.assign()
        return clustering.found.labels, clustering.found.distances

    def _costs(self, data: Data) -> Array:
        metric = self._metric(data.points) or metric_of(data.points, self.cluster_centers_)
        return untiled(tiled_costs(data.points, metric, self.threads), len(data.rows))

    def costs(self, X: Any) -> Array:
        """(n, n_clusters): what `predict` takes the lowest of."""
        return self._costs(self._new_data(X))

    def predict(self, X: Any) -> Array:
        """The number of each row's cluster."""
        data = self._new_data(X)
        return data.unsorted(self._assign(data.points)[0])

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the objective on X, so that higher is better."""
        data = self._new_data(X, sample_weight)
        return -data.total(self._assign(data.points)[1])

    def transform(self, X: Any) -> Array:
        """The (n, n_clusters) distances from each row to each centre."""
        return np.sqrt(self.costs(X))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        return self.fit(X, y, sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        return self.fit(X, y, sample_weight).transform(X)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name in params:
            check_choice("a parameter", name, tuple(self.get_params()))
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        shown = {field: repr(getattr(self, field.name)) for field in fields(self)}
        changed = [
            f"{field.name}={text}" for field, text in shown.items() if text != repr(field.default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this."""
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(
            "clusterer", TargetTags(required=False), TransformerTags(["float64", "float32"])
        )


@dataclass(eq=False, repr=False, kw_only=True)
class Iterative(Estimator):
    """An estimator that improves on a start."""

    init: Any = "k-means++"
    n_init: int = 1
    max_iter: int = 300
    tol: float = 1e-4
    random_state: Any = 0

    @abstractmethod
    def _run(self, data: Data, draws: Draws) -> Run: ...

    def _runs(self, data: Data) -> Iterator[Run]:
        draws = Draws(check_seed(self.random_state))
        return (self._run(data, draws) for _ in range(self.n_init))

    def _check_params(self) -> None:
        super()._check_params()
        check_integer("n_init", self.n_init, 1)
        check_integer("max_iter", self.max_iter, 1)
        check_number("tol", self.tol, 0, sys.float_info.max)
        if isinstance(self.init, str):
            check_choice("init", self.init, INITS)

    def _start(self, points: Points, draws: Draws, spare: int = 0) -> Clustering:
        """Starting centres as `init` says, with room for `spare` more."""
        k, dims = int(self.n_clusters), int(points.dims)
        named = isinstance(self.init, str)
        given = np.empty((0, dims)) if named else check_rows(self.init, "init", dims)
        if not named and len(given) != k:
            raise InvalidValueError(f"init has {len(given)} centres, but n_clusters is {k}")
        clustering = Clustering(points, given, capacity=k + spare, threads=self.threads)
        seed(clustering, k, self.init, draws)
        return clustering

    def _settled_start(self, points: Points, draws: Draws) -> Clustering:
        """The same; after k-means++, a short search for good means follows."""
        spare = 1 + int(self.n_clusters) // CENTERS_PER_BREATH
        start = self._start(points, draws, spare)
        if isinstance(self.init, str) and self.init == "k-means++":
            start.run(START_MOVES, stride=STRIDE)
            breathe(start, [spare] * START_BREATHS, START_MOVES, 0.0, draws)
        return start

    def _tolerance(self, data: Data) -> float:
        """The centres' summed squared shift at which a run stops."""
        return float(self.tol and self.tol * data.spread(self.threads)[1] / data.rows.shape[1])

    def _converge(self, data: Data, steps: Iterator[Run]) -> Run:
        """Follow steps, each with its own objective as its history, until the centres rest."""
        tolerance, last = self._tolerance(data), next(steps)
        history = list(last.history)
        for _, step in zip(range(self.max_iter), steps, strict=False):
            shift = np.square(step.state["cluster_centers_"] - last.state["cluster_centers_"]).sum()
            history, last = history + step.history, step
            if shift <= tolerance:
                break
        return last._replace(history=history)


def with_empty_moved(centers: Array, points: Points, labels: Array, costs: Array) -> Array:
    """Centres in which those that have no points lie on the points that cost most."""
    weights = points.weights.ravel()
    if len(empty := np.flatnonzero(np.bincount(labels.ravel(), weights, len(centers)) == 0)):
        losses = costs.ravel() * weights
        worst = np.argsort(-losses, kind="stable")[: min(len(empty), np.count_nonzero(losses))]
        centers[empty[: len(worst)]] = points.rows(worst)
    return centers
