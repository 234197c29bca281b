"""Fitted estimators as plain JSON values, and back."""

from numbers import Real
from typing import Any

import numpy as np

from quantize import cluster
from quantize.cluster import METHODS
from quantize.errors import BadFileError, InvalidValueError, QuantizeError
from quantize.files import versioned

# The parameters that prediction depends on.
PARAMETERS = "covariance_type", "reg_covar", "m", "p", "metric"
CLASSES = [name for name, _ in METHODS.values()]


def described(estimator: Any) -> dict[str, Any]:
    name, params = type(estimator).__name__, estimator.get_params()
    if (
        name not in CLASSES
        or type(estimator) is not getattr(cluster, name)
        or callable(params.get("metric"))
    ):
        raise InvalidValueError("a model that runs your own code cannot be saved as JSON")
    if vars(estimator).get("_metric_params"):
        raise InvalidValueError(f"a model with the metric {params['metric']} cannot be saved")
    kept = {key: params[key] for key in PARAMETERS if key in params}
    return {
        "class": name,
        "params": {
            key: float(value) if isinstance(value, Real) else value for key, value in kept.items()
        },
        "state": {key: getattr(estimator, key).tolist() for key in estimator.STATE},
    }


def rebuilt(content: Any, shape: tuple[int, ...]) -> Any:
    """For centres of a shape. Each array's shape is checked, since kernels trust it."""
    k, dims = shape
    try:
        if content["class"] not in CLASSES or content["params"].get("metric") == "precomputed":
            raise BadFileError("it is unknown")
        estimator = getattr(cluster, content["class"])(k, **content["params"])
        estimator._check_params()
        kind = content["params"].get("covariance_type", "full")
        shapes = {
            "weights_": (k,),
            "covariances_": {"full": (k, dims, dims), "diag": shape, "spherical": (k,)}[kind],
        }
        state = {
            key: versioned.numbers(content["state"], key, shapes.get(key, shape))
            for key in estimator.STATE
        }
    except (QuantizeError, TypeError, KeyError, AttributeError) as error:
        raise BadFileError(f'its "estimator" is damaged: {error}') from None
    vars(estimator).update(
        state, cluster_centers_=state["cluster_centers_"].astype(np.float32), n_features_in_=dims
    )
    return estimator
