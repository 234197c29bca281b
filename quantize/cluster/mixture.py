"""A mixture of Gaussians by expectation-maximisation: minimises the negative log-likelihood.

Unlike k-means it allows for clusters of unequal size and shape. Cost per pass: n * k * dims, and
another factor of dims for full covariances.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import numpy as np

from quantize.cluster.costs import tile_chunks, untiled
from quantize.cluster.estimator import Data, Iterative, Run
from quantize.cluster.points import Points
from quantize.cluster.seeding import Draws
from quantize.errors import check_choice, check_number
from quantize.jit import Static, helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    bits,
    convert,
    load,
    minimum,
    multiply_add,
    select,
    splat,
    store,
)
from quantize.jit.pool import parallel_map
from quantize.jit.powers import LN_2, exp2, log2

KINDS = "full", "diag", "spherical"
# A tile with no higher responsibility than this adds nothing to a component.
NEGLIGIBLE = 1e-10


class Components(NamedTuple):
    means: Array
    whiteners: Array  # (k, dims, dims), upper triangular: they take offsets to half unit variance
    constants: Array
    full: int  # otherwise only the diagonals count


@helper
def _cost(points: Points, tile: int, parts: Components, part: int) -> Lanes:
    """Minus the logarithm of a component's weight times its density."""
    cost = splat(parts.constants[part], parts.means.dtype)
    for row in range(points.dims):
        white = splat(0, parts.means.dtype)
        for axis in range(row, points.dims if parts.full else row + 1):
            offset = load(points.values, (tile, axis, 0)) - parts.means[part, axis]
            white = multiply_add(offset, parts.whiteners[part, row, axis], white)
        cost = multiply_add(white, white, cost)
    return cost


@helper
def _add_moments(
    points: Points, tile: int, parts: Components, part: int, shares: Lanes, sums: Array
) -> None:
    """About the mean, so that nothing cancels: the weight, then each offset and its products."""
    store(sums, (part, 0, 0), load(sums, (part, 0, 0)) + shares)
    at = 1
    for row in range(points.dims):
        pulled = (load(points.values, (tile, row, 0)) - parts.means[part, row]) * shares
        store(sums, (part, at, 0), load(sums, (part, at, 0)) + pulled)
        at += 1
        for axis in range(row, points.dims if parts.full else row + 1):
            offset = load(points.values, (tile, axis, 0)) - parts.means[part, axis]
            store(sums, (part, at, 0), multiply_add(pulled, offset, load(sums, (part, at, 0))))
            at += 1


@kernel
def _expect(
    points: Points,
    start: int,
    stop: int,
    parts: Components,
    costs: Array,
    labels: Array,
    losses: Array,
    sums: Array,
    odds: Array,
) -> None:
    """`costs` may have room for just one tile, and `sums` for no component."""
    for tile in range(start, stop):
        lowest, best, slot = splat(np.inf, costs.dtype), splat(0, np.int32), tile % len(costs)
        for part in range(len(parts.means)):
            cost = _cost(points, tile, parts, part)
            store(costs, (slot, part, 0), cost)
            best, lowest = select(cost < lowest, part, best), minimum(cost, lowest)
        whole = splat(0, np.float32)
        for part in range(len(parts.means)):
            odd = exp2(convert(lowest - load(costs, (slot, part, 0)), np.float32) * (1 / LN_2))
            store(odds, (part, 0), odd)
            whole += odd
        store(labels, tile * WIDTH, best)
        store(losses, tile * WIDTH, lowest - convert(log2(whole) * LN_2, costs.dtype))
        weights = load(points.weights, (tile, 0)) / convert(whole, costs.dtype)
        for part in range(len(sums)):
            if bits(load(odds, (part, 0)) > NEGLIGIBLE):
                _add_moments(
                    points,
                    tile,
                    parts,
                    part,
                    convert(load(odds, (part, 0)), costs.dtype) * weights,
                    sums,
                )


class Expectation(NamedTuple):
    labels: Array
    losses: Array  # minus each point's log-likelihood
    moments: Array
    costs: Array | None


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianMixture(Iterative):
    """`covariance_type` is "full", "diag" or "spherical"; `reg_covar` is added to the variances.

    It starts from k-means, and stops when the mean log-likelihood gains less than `tol`.
    `means_`, `covariances_`, `weights_`, `score`, `bic` and `aic` are as in scikit-learn.
    """

    STATE = "cluster_centers_", "covariances_", "weights_"

    max_iter: int = 200
    covariance_type: str = "full"
    reg_covar: float = 1e-6
    covariances_: ClassVar[Array]
    weights_: ClassVar[Array]

    @property
    def means_(self) -> Array:
        return self.cluster_centers_

    def _check_params(self) -> None:
        super()._check_params()
        check_choice("covariance_type", self.covariance_type, KINDS)
        check_number("reg_covar", self.reg_covar, 0, 1e300)

    def _components(self, state: dict[str, Any], dtype: np.dtype) -> Components:
        means, covariances, weights = (state[name] for name in self.STATE)
        (k, dims), full = means.shape, self.covariance_type == "full"
        variances, axes = (
            np.linalg.eigh(covariances) if full else (covariances.reshape(k, -1), np.eye(dims))
        )
        # Rounding can leave a flat cluster with a variance below zero.
        floor = max(
            np.finfo(dtype).eps ** 2 * variances.max(), self.reg_covar, np.finfo(np.float32).tiny
        )
        variances = np.broadcast_to(np.maximum(variances, floor), (k, dims))
        whiteners = np.swapaxes(axes / np.sqrt(2 * variances[:, None]), 1, 2)
        constants = np.log(2 * math.pi * variances).sum(1) / 2 - np.log(weights)
        arrays = means, np.linalg.qr(whiteners, "r") if full else whiteners, constants
        first, second, third = (np.ascontiguousarray(array, dtype) for array in arrays)
        return Components(first, second, third, Static(full))

    def _expect(
        self, points: Points, parts: Components, *, moments: bool = False, costs: bool = False
    ) -> Expectation:
        (k, dims), dtype = parts.means.shape, parts.means.dtype
        count = 1 + dims + (dims * (dims + 1) // 2 if parts.full else dims)
        labels, losses = (
            np.empty(points.weights.size, np.int32),
            np.empty(points.weights.size, dtype),
        )
        every = np.empty((len(points.values), k, WIDTH), dtype) if costs else None

        def expect(span: tuple[int, int]) -> Array:
            sums, room = (
                np.zeros((k * moments, count, WIDTH), dtype),
                np.empty((1, k, WIDTH), dtype) if every is None else every,
            )
            _expect(
                points, *span, parts, room, labels, losses, sums, np.empty((k, WIDTH), np.float32)
            )
            return sums.sum(2, np.float64)

        return Expectation(
            labels,
            losses,
            np.add.reduce(parallel_map(expect, tile_chunks(points, 3 * k), self.threads)),
            every,
        )

    def _maximize(self, means: Array, moments: Array) -> dict[str, Any]:
        (k, dims), full = means.shape, self.covariance_type == "full"
        masses = moments[:, 0] + 1e-15 * moments[:, 0].sum()
        shifts, products, at = np.empty((k, dims)), np.zeros((k, dims, dims)), 1
        for row in range(dims):
            stop = dims if full else row + 1
            averages = moments[:, at : (at := at + 1 + stop - row)] / masses[:, None]
            shifts[:, row] = averages[:, 0]
            products[:, row, row:stop] = products[:, row:stop, row] = averages[:, 1:]
        covariances = (
            products - shifts[:, :, None] * shifts[:, None] + self.reg_covar * np.eye(dims)
        )
        if not full:
            covariances = np.einsum("kii->ki", covariances)
            covariances = (
                covariances.copy() if self.covariance_type == "diag" else covariances.mean(1)
            )
        return dict(
            zip(
                self.STATE,
                ((means + shifts).astype(means.dtype), covariances, masses / masses.sum()),
                strict=True,
            )
        )

    def _steps(self, data: Data, draws: Draws) -> Iterator[Run]:
        start = self._settled_start(data.points, draws)
        start.assign()
        # Components this narrow give each point wholly to its nearest centre.
        narrow = 1e-6 * (start.inertia / np.sum(data.weights) or 1)
        (k, dims), dtype = start.centers.shape, data.rows.dtype
        whiteners = np.tile(np.eye(dims, dtype=dtype) * dtype.type(narrow**-0.5), (k, 1, 1))
        parts = Components(
            start.centers, whiteners, np.zeros(k, dtype), Static(self.covariance_type == "full")
        )
        found = self._expect(data.points, parts, moments=True)
        while True:
            state = self._maximize(parts.means, found.moments)
            found = self._expect(data.points, parts := self._components(state, dtype), moments=True)
            yield Run(state, [data.total(found.losses)], found.labels)

    def _run(self, data: Data, draws: Draws) -> Run:
        history, least_gain = list[float](), self.tol * np.sum(data.weights) * data.weight_scale
        for run in islice(self._steps(data, draws), self.max_iter + 1):
            history += run.history
            if len(history) > 1 and abs(history[-2] - history[-1]) < least_gain:
                break
        return run._replace(history=history)

    def _assign(self, points: Points) -> tuple[Array, Array]:
        return self._expect(points, self._components(vars(self), points.values.dtype))[:2]

    def _costs(self, data: Data) -> Array:
        costs = self._expect(
            data.points, self._components(vars(self), data.rows.dtype), costs=True
        ).costs
        assert costs is not None
        return untiled(costs, len(data.rows))

    def transform(self, X: Any) -> Array:
        """The (n, n_clusters) Mahalanobis distances."""
        costs = self.costs(X)
        return np.sqrt(
            2 * np.maximum(costs - self._components(vars(self), costs.dtype).constants, 0)
        )

    def predict_proba(self, X: Any) -> Array:
        """The (n, n_clusters) probabilities that each component made each row."""
        costs = self.costs(X)
        odds = np.exp(costs.min(1, keepdims=True) - costs)
        return odds / odds.sum(1, keepdims=True)

    def score_samples(self, X: Any) -> Array:
        """Each row's log-likelihood."""
        data = self._new_data(X)
        return -data.unsorted(self._assign(data.points)[1])

    def _evidence(self, X: Any, sample_weight: Any) -> tuple[float, float, int]:
        """The log-likelihood, the total weight, and the number of parameters."""
        data = self._new_data(X, sample_weight)
        k, dims = self.cluster_centers_.shape
        shape = {"full": dims * (dims + 1) // 2, "diag": dims, "spherical": 1}[self.covariance_type]
        count = float(np.sum(data.weights)) * data.weight_scale
        return -data.total(self._assign(data.points)[1]), count, k * (1 + dims + shape) - 1

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood."""
        likelihood, count, _ = self._evidence(X, sample_weight)
        return likelihood / count

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion; lower is better."""
        likelihood, count, parameters = self._evidence(X, sample_weight)
        return parameters * math.log(count) - 2 * likelihood

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion; lower is better."""
        likelihood, _, parameters = self._evidence(X, sample_weight)
        return 2 * parameters - 2 * likelihood
