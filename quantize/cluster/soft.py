"""Fuzzy c-means and k-harmonic means, in which every point pulls on every centre.

With r the ratio of the nearest squared distance D to a centre's, and S the sum of r ** a, both
minimise the sum of D ** (b + 1) / S ** (m - 1), and differ only in a, b and m.
Cost: n * k * dims per pass.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from quantize.cluster.checks import fit_for_power
from quantize.cluster.costs import tile_chunks
from quantize.cluster.estimator import Data, Iterative, Run
from quantize.cluster.nearest import as_columns, tile_distances
from quantize.cluster.points import Points
from quantize.cluster.seeding import Draws
from quantize.errors import check_number
from quantize.jit import kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    convert,
    load,
    minimum,
    multiply_add,
    select,
    splat,
    store,
    total,
)
from quantize.jit.pool import parallel_map
from quantize.jit.powers import power


class Shape(NamedTuple):
    a: float
    b: float
    m: float


@kernel
def _pull(
    points: Points,
    start: int,
    stop: int,
    centers: Array,
    shape: Shape,
    unit: float,
    scratch: Array,
    sums: Array,
) -> float:
    """Add each centre's pulls and offsets to `sums`. Returns the objective over unit ** b."""
    objective, dims = 0.0, points.dims
    for tile in range(start, stop):
        nearest = splat(np.inf, centers.dtype)
        for center in range(len(sums)):
            distances = tile_distances(points, tile, centers, center)
            store(scratch, (center, 0), distances)
            nearest = minimum(nearest, distances)
        shares = splat(0, np.float32)
        for center in range(len(sums)):
            distances = load(scratch, (center, 0))
            ratio = convert(select(distances > nearest, nearest / distances, 1), np.float32)
            share = power(ratio, shape.a)
            shares += share
            store(scratch, (center, 0), share * ratio)
        factor = power(convert(nearest * (1 / unit), np.float32), shape.b) / power(shares, shape.m)
        weights = convert(factor, centers.dtype) * load(points.weights, (tile, 0))
        objective += total(weights * nearest * convert(shares, centers.dtype))
        for center in range(len(sums)):
            pulls = load(scratch, (center, 0)) * weights
            store(sums, (center, dims, 0), load(sums, (center, dims, 0)) + pulls)
            for axis in range(dims):
                offset = load(points.values, (tile, axis, 0)) - centers[axis, center]
                store(
                    sums,
                    (center, axis, 0),
                    multiply_add(offset, pulls, load(sums, (center, axis, 0))),
                )
    return objective


@dataclass(eq=False, repr=False, kw_only=True)
class _Soft(Iterative):
    tol: float = 1e-8

    @abstractmethod
    def _shape(self) -> Shape: ...

    def _pulls(self, data: Data, centers: Array, unit: float) -> tuple[float, Array]:
        """The objective, and the step to each centre's weighted mean."""
        points, (k, dims), shape, dtype = data.points, centers.shape, self._shape(), data.rows.dtype
        columns = as_columns(centers, dtype)

        def pull(span: tuple[int, int]) -> tuple[float, Array]:
            sums = np.zeros((k, dims + 1, WIDTH), dtype)
            return _pull(
                points, *span, columns, shape, unit, np.empty((k, WIDTH), dtype), sums
            ), sums.sum(2, np.float64)

        objectives, parts = zip(
            *parallel_map(pull, tile_chunks(points, 3 * k), self.threads), strict=True
        )
        sums = np.add.reduce(parts)
        steps = sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], 1)
        return sum(objectives) * unit**shape.b * data.weight_scale * self._count(k), steps

    def _count(self, k: int) -> int:
        return 1

    def _steps(self, data: Data, centers: Array) -> Iterator[Run]:
        unit = data.spread(self.threads)[1] or 1.0
        while True:
            objective, steps = self._pulls(data, centers, unit)
            yield Run({"cluster_centers_": centers}, [objective])
            # Above b = 0 the full step overshoots.
            centers = (centers + steps / (1 + self._shape().b)).astype(centers.dtype)

    def _run(self, data: Data, draws: Draws) -> Run:
        return self._converge(
            data, self._steps(data, self._settled_start(data.points, draws).centers)
        )

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the objective on X, so that higher is better."""
        data = self._new_data(X, sample_weight)
        return -self._pulls(data, self.cluster_centers_, data.spread(self.threads)[1] or 1.0)[0]

    def _memberships(self, X: Any, exponent: float) -> Array:
        costs = self.costs(X)
        nearest = costs.min(1, keepdims=True)
        shares = (
            np.divide(nearest, costs, out=np.ones_like(costs), where=costs > nearest) ** exponent
        )
        return shares / shares.sum(1, keepdims=True)


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyCMeans(_Soft):
    """Minimises the sum of membership ** m times squared distance. A higher `m` is fuzzier."""

    m: float = 2.0

    def _check_params(self) -> None:
        super()._check_params()
        check_number("m", self.m, 1.01, 8)

    def _shape(self) -> Shape:
        return Shape(float(1 / (self.m - 1)), 0.0, float(self.m))

    def predict_proba(self, X: Any) -> Array:
        """The (n, n_clusters) memberships. Each row adds up to 1."""
        return self._memberships(X, self._shape().a)


@dataclass(eq=False, repr=False, kw_only=True)
class KHarmonicMeans(_Soft):
    """Minimises the summed harmonic means of distance ** p, which depends little on the start."""

    p: float = 3.5

    def _check_params(self) -> None:
        super()._check_params()
        check_number("p", self.p, 2, 8)

    def _data(self, rows: Array, sample_weight: Any, *, sort: bool) -> Data:
        return super()._data(fit_for_power(rows, self.p), sample_weight, sort=sort)

    def _shape(self) -> Shape:
        return Shape(float(self.p / 2), float(self.p / 2 - 1), 2.0)

    def _count(self, k: int) -> int:
        return k

    def predict_proba(self, X: Any) -> Array:
        """The (n, n_clusters) memberships. Each row adds up to 1."""
        return self._memberships(X, self._shape().a + 1)
