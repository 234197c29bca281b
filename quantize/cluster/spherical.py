"""Spherical k-means: groups rows by direction, minimising the weighted sum of 1 - cosine.

Between unit vectors that is half the squared distance, so it runs on Lloyd's kernels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from quantize.cluster.estimator import Data, Iterative, Run, prepare
from quantize.cluster.lloyd import Clustering
from quantize.cluster.points import Points
from quantize.cluster.seeding import Draws
from quantize.jit.lanes import Array


def directions(rows: Array) -> Array:
    """Unit vectors. A row of zeros counts as one of equal features, as black is a gray."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return np.divide(
        rows, lengths, out=np.full_like(rows, rows.shape[1] ** -0.5), where=lengths > 0
    )


@dataclass(eq=False, repr=False, kw_only=True)
class SphericalKMeans(Iterative):
    """The centres are unit vectors. The parameters are those of `KMeans`."""

    def _data(self, rows: Array, sample_weight: Any, *, sort: bool) -> Data:
        return prepare(directions(rows), sample_weight, sort=sort)

    def _assign(self, points: Points) -> tuple[Array, Array]:
        labels, distances = super()._assign(points)
        return labels, distances / 2

    def _costs(self, data: Data) -> Array:
        return super()._costs(data) / 2

    def transform(self, X: Any) -> Array:
        """The (n, n_clusters) cosine distances."""
        return self.costs(X)

    def _steps(self, data: Data, clustering: Clustering) -> Iterator[Run]:
        while True:
            clustering.centers = directions(clustering.centers)
            clustering.assign()
            objective = clustering.inertia / 2 * data.weight_scale
            yield Run(
                {"cluster_centers_": clustering.centers}, [objective], clustering.found.labels
            )
            clustering.move(0.0)

    def _run(self, data: Data, draws: Draws) -> Run:
        return self._converge(data, self._steps(data, self._start(data.points, draws)))
