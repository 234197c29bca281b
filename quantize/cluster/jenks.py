"""Jenks's natural breaks: k-means on one feature, solved exactly. See `breaks` for how."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from quantize.cluster.breaks import optimal_centers
from quantize.cluster.estimator import Data, Estimator, Run
from quantize.cluster.lloyd import Clustering
from quantize.errors import InvalidValueError
from quantize.jit.lanes import Array


def _as_column(X: Any) -> Any:
    return np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X


@dataclass(eq=False, repr=False, kw_only=True)
class Jenks(Estimator):
    """X is (n,) or (n, 1). `breaks_` is the least value, then each ascending class's greatest."""

    CENTERS_SUFFICE = True

    breaks_: ClassVar[Array]

    def _first_data(self, X: Any, sample_weight: Any, *, sort: bool = True) -> Data:
        data = super()._first_data(_as_column(X), sample_weight, sort=sort)
        if data.rows.shape[1] != 1:
            raise InvalidValueError(
                f"Jenks takes one feature, not {data.rows.shape[1]}; use KMeans"
            )
        return data

    def _new_data(self, X: Any, sample_weight: Any = None) -> Data:
        return super()._new_data(_as_column(X), sample_weight)

    def _runs(self, data: Data) -> Iterator[Run]:
        k, values = int(self.n_clusters), data.rows[:, 0]
        centers = optimal_centers(values, data.weights, k)
        clustering = Clustering(
            data.points,
            np.pad(centers, (0, k - len(centers)), "edge")[:, None],
            threads=self.threads,
        )
        clustering.assign()
        breaks = np.full(k + 1, values.min())
        np.maximum.at(breaks, data.unsorted(clustering.found.labels) + 1, values)
        state = {"cluster_centers_": clustering.centers, "breaks_": np.maximum.accumulate(breaks)}
        yield Run(state, [clustering.inertia * data.weight_scale], clustering.found.labels)
