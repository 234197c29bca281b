"""Coresets: a small weighted sample on which any k centres cost about what they do on all points.

Points are drawn by their sensitivity, which a rough clustering bounds: far points and those of
small clusters are likelier, and weigh less. Cost: one k-means++ seeding.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from quantize.cluster.checks import check_rows, check_seed
from quantize.cluster.estimator import Data, Run, prepare
from quantize.cluster.kmeans import KMeans
from quantize.cluster.lloyd import Clustering
from quantize.cluster.seeding import Draws, draw_by_sensitivity
from quantize.errors import InvalidValueError, check_integer
from quantize.jit.lanes import Array


class Coreset(NamedTuple):
    points: Array
    weights: Array

    def merge(self, other: "Coreset") -> "Coreset":
        """A coreset of both sets of data. Pass it through `coreset` to make it small again."""
        if self.points.shape[1] != other.points.shape[1]:
            raise InvalidValueError("coresets with different numbers of features cannot be merged")
        return Coreset(
            np.vstack([self.points, other.points]), np.append(self.weights, other.weights)
        )


def _sampled(data: Data, k: int, size: int, draws: Draws) -> Coreset:
    if len(data.rows) <= size:
        return Coreset(data.rows.copy(), data.weights * data.weight_scale)
    drawn, shares = draw_by_sensitivity(data.points, k, size, draws)
    return Coreset(data.points.rows(drawn), shares * data.weight_scale)


def coreset(
    X: Any, n_clusters: int, size: int = 2000, *, sample_weight: Any = None, random_state: Any = 0
) -> Coreset:
    """At most `size` of the rows, with weights, that stand for all when `n_clusters` are fitted."""
    k = check_integer("n_clusters", n_clusters, 1)
    data = prepare(check_rows(X), sample_weight, sort=True)
    return _sampled(data, k, check_integer("size", size, k), Draws(check_seed(random_state)))


@dataclass(eq=False, repr=False, kw_only=True)
class CoresetKMeans(KMeans):
    """`KMeans` on a coreset of `size` points for each cluster, which `partial_fit` merges into."""

    size: int = 250

    def _check_params(self) -> None:
        super()._check_params()
        check_integer("size", self.size, 1)

    def _run_on(self, held: list[Coreset | None], data: Data, draws: Draws) -> Run:
        """Level i of `held` stands for 2**i batches, so a point is sampled only a few times."""
        k, size = int(self.n_clusters), int(self.size * self.n_clusters)
        new, level = _sampled(data, k, size, draws), 0
        while level < len(held) and (old := held[level]) is not None:
            new, level = _sampled(prepare(*old.merge(new), sort=True), k, size, draws), level + 1
        held = [*[None] * level, new, *held[level + 1 :]]
        whole = Coreset(
            *map(np.concatenate, zip(*(part for part in held if part is not None), strict=True))
        )
        run = super()._run(prepare(*whole, sort=True), draws)
        final = Clustering(data.points, run.state["cluster_centers_"], threads=self.threads)
        final.assign()
        history = [*run.history, final.inertia * data.weight_scale]
        return Run(run.state | {"coreset_": whole, "_held": held}, history, final.found.labels)

    def _run(self, data: Data, draws: Draws) -> Run:
        return self._run_on([], data, draws)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take in one more batch. `labels_` and `inertia_` then describe that batch."""
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, y, sample_weight)
        data, draws = self._new_data(X, sample_weight), Draws(check_seed(self.random_state))
        return self._keep(data, self._run_on(vars(self)["_held"], data, draws))
