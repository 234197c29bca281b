"""What all estimators share: parameters, checking, seeding, restarts and prediction."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from quantize.cluster import INITS
from quantize.cluster.checks import check_rows, check_seed, check_weights
from quantize.cluster.lloyd import Clustering
from quantize.cluster.points import Points, from_rows, spatial_order
from quantize.cluster.seeding import Draws, seed
from quantize.errors import InvalidValueError, NotFittedError, check_choice, check_integer
from quantize.jit.lanes import Array


class Data(NamedTuple):
    """Checked input, and the same laid out for the kernels."""

    rows: Array
    weights: Array  # divided by `weight_scale`
    weight_scale: float
    order: Array  # point i is row order[i]
    points: Points

    def labels(self, clustering: Clustering) -> Array:
        labels = np.empty(len(self.order), np.int32)
        labels[self.order] = clustering.found.labels.ravel()[: len(labels)]
        return labels


def prepare(rows: Array, sample_weight: Any, *, sort: bool) -> Data:
    """Sorting costs a few passes and speeds up every later one."""
    weights, scale = check_weights(sample_weight, len(rows))
    order = spatial_order(rows) if sort else np.arange(len(rows))
    return Data(
        rows,
        weights,
        scale,
        order,
        from_rows(rows, None if sample_weight is None else weights, order),
    )


class Estimator(ABC):
    """A model whose clusters are the points nearest to each centre."""

    n_clusters: int
    init: Any
    n_init: int
    max_iter: int
    random_state: Any
    threads: int | None

    cluster_centers_: Array
    labels_: Array
    inertia_: float
    n_iter_: int
    n_features_in_: int

    @abstractmethod
    def _run(self, data: Data, draws: Draws) -> tuple[Clustering, int]:
        """One start: the assigned clustering of all the data, and the passes that it took."""

    def _check_params(self) -> None:
        for name in ("n_clusters", "n_init", "max_iter"):
            check_integer(name, getattr(self, name), 1)
        if self.threads is not None:
            check_integer("threads", self.threads, 1)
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

    def _prepare_first(self, X: Any, sample_weight: Any) -> Data:
        self._check_params()
        rows = check_rows(X)
        if len(rows) < self.n_clusters:
            raise InvalidValueError(
                f"n_clusters={self.n_clusters} needs as many points, but X has {len(rows)}"
            )
        return prepare(rows, sample_weight, sort=True)

    def _keep(self, data: Data, clustering: Clustering) -> None:
        self.cluster_centers_ = clustering.centers
        self.labels_ = data.labels(clustering)
        self.inertia_ = clustering.inertia * data.weight_scale
        self.n_features_in_ = data.rows.shape[1]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X, keeping the best of `n_init` starts. `y` is ignored."""
        data, draws = self._prepare_first(X, sample_weight), Draws(check_seed(self.random_state))
        runs = (self._run(data, draws) for _ in range(self.n_init))
        best, self.n_iter_ = min(runs, key=lambda run: run[0].inertia)
        self._keep(data, best)
        return self

    def _check_new(self, X: Any) -> Array:
        if not hasattr(self, "cluster_centers_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        rows = check_rows(X, dims=self.n_features_in_)
        return rows.astype(np.result_type(rows, self.cluster_centers_), copy=False)

    def _assigned(self, data: Data, centers: Array) -> Clustering:
        clustering = Clustering(data.points, centers, threads=self.threads)
        clustering.assign()
        return clustering

    def predict(self, X: Any) -> Array:
        """The number of each row's nearest centre."""
        data = prepare(self._check_new(X), None, sort=False)
        return data.labels(self._assigned(data, self.cluster_centers_))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of squared distances to the nearest centres."""
        data = prepare(self._check_new(X), sample_weight, sort=False)
        return -self._assigned(data, self.cluster_centers_).inertia * data.weight_scale

    def transform(self, X: Any) -> Array:
        """The (n, n_clusters) distances from each row to each centre."""
        rows = self._check_new(X)
        distances = np.empty((len(rows), len(self.cluster_centers_)), rows.dtype)
        for column, center in enumerate(self.cluster_centers_):
            offsets = rows - center
            distances[:, column] = np.einsum("ij,ij->i", offsets, offsets)
        return np.sqrt(distances, out=distances)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        return self.fit(X, y, sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        return self.fit(X, y, sample_weight).transform(X)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        for name in params:
            check_choice("a parameter", name, tuple(self.get_params()))
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        shown = {name: repr(value) for name, value in self.get_params().items()}
        changed = [
            f"{name}={text}" for name, text in shown.items() if text != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"
