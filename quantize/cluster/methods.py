"""The estimator that the `method` of an image function stands for, and its centres for points."""

import copy
from typing import Any

from quantize import cluster
from quantize.cluster import METHODS
from quantize.jit.lanes import Array

# As a part of the points' variance. Without it, a mixture spends components on single colours.
MIXTURE_FLOOR = 1e-4
MEDOID_POINTS, MEDOID_POINTS_PER_CLUSTER = 1500, 3


def class_name(method: Any) -> str:
    return METHODS[method][0] if isinstance(method, str) else type(method).__name__


def fitted(
    method: Any, rows: Array, weights: Array, k: int, init: str, seed: int, threads: int | None
) -> Any:
    """A new estimator of at most k clusters. One that was given keeps its own start and seed."""
    name, k = class_name(method), min(k, len(rows))
    if not isinstance(method, str):
        return copy.deepcopy(method).set_params(n_clusters=k).fit(rows, sample_weight=weights)
    settings: dict[str, Any] = {"threads": threads, **METHODS[method][1]}
    if name != "Jenks":
        settings |= {"init": init, "random_state": seed}
    if name == "GaussianMixture":
        settings["reg_covar"] = MIXTURE_FLOOR * float(rows.var(0).mean()) or 1e-6
    if name == "KMedoids":
        settings["max_points"] = MEDOID_POINTS + MEDOID_POINTS_PER_CLUSTER * k
    return getattr(cluster, name)(k, **settings).fit(rows, sample_weight=weights)
