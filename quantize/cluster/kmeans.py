"""k-means by Lloyd's algorithm: minimises the weighted sum of squared distances.

Cost: at most n * k * dims per pass.
"""

from typing import Any

import numpy as np

from quantize.cluster.breathing import breathe
from quantize.cluster.checks import check_tolerance
from quantize.cluster.estimator import Data, Estimator
from quantize.cluster.lloyd import Clustering
from quantize.cluster.seeding import Draws
from quantize.errors import check_choice

# Breathing starts this deep, and halves its depth whenever a round of cycles gains too little.
MIN_FIRST_DEPTH, CENTERS_PER_BREATH = 4, 8
CYCLES_PER_ROUND = 4
MIN_GAIN = 1e-4
MOVES_PER_BREATH = 20


class KMeans(Estimator):
    """Weighted k-means in any number of dimensions.

    `init` is "k-means++", "forgy", "random-partition" or an array of centres. A run stops when
    the centres' summed squared shift is within `tol` times the data's mean variance.
    `refine="breathing"` then searches on for a better optimum. The result does not depend on
    `threads`, which defaults to every core.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "auto",
        refine: str | None = None,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.refine = refine
        self.random_state = random_state
        self.threads = threads

    def _check_params(self) -> None:
        super()._check_params()
        check_tolerance(self.tol)
        check_choice("algorithm", self.algorithm, ("auto", "lloyd"))
        check_choice("refine", self.refine, (None, "breathing"))

    def _tolerance(self, data: Data) -> float:
        if not self.tol:
            return 0.0
        whole = Clustering(data.points, data.rows[:1], threads=self.threads)
        whole.run(1)
        return float(self.tol * whole.inertia / np.sum(data.weights) / data.rows.shape[1])

    def _run(self, data: Data, draws: Draws) -> tuple[Clustering, int]:
        k, moves, tolerance = int(self.n_clusters), int(self.max_iter), self._tolerance(data)
        depth = min(k, max(MIN_FIRST_DEPTH, k // CENTERS_PER_BREATH)) if self.refine else 0
        clustering = self._start(data.points, draws, spare=depth)
        passes = clustering.run(moves, tolerance)
        while depth:
            before = clustering.inertia
            breathe(clustering, [depth] * CYCLES_PER_ROUND, MOVES_PER_BREATH, tolerance, draws)
            if clustering.inertia >= before * (1 - MIN_GAIN):
                depth //= 2
        if self.refine:
            clustering.run(moves)
        return clustering, passes
