"""Checks on what users hand to an estimator."""

import os
from typing import Any

import numpy as np

from quantize.errors import InvalidTypeError, InvalidValueError, check_integer
from quantize.jit.lanes import Array

# Between these magnitudes, weighted squares neither overflow nor vanish.
FLOAT32_RANGE = (1e-10, 1e12)
FLOAT64_RANGE = (1e-130, 1e140)


def _numbers(name: str, values: Any) -> Array:
    if hasattr(values, "toarray"):
        raise InvalidTypeError(f"{name} is sparse; pass {name}.toarray()")
    if np.any(getattr(values, "_mask", False)):
        raise InvalidValueError(f"{name} has masked values; remove or fill them")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise ValueError(
                "Complex data not supported"
                if array.dtype.kind == "c"
                else f"it holds {array.dtype}"
            )
        return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        kind = InvalidTypeError if isinstance(error, TypeError) else InvalidValueError
        raise kind(f"{name} must be an array of real numbers: {error}") from None


def _magnitude(rows: Array) -> float:
    return float(np.maximum(rows.max(), -rows.min()))


def check_rows(values: Any, name: str = "X", dims: int | None = None) -> Array:
    """A finite (n, dims) array: float32 if it was and that is safe, else float64."""
    rows = _numbers(name, values)
    if rows.ndim != 2:
        hint = (
            f". Reshape your data with {name}.reshape(-1, 1) for one feature"
            if rows.ndim == 1
            else ""
        )
        raise InvalidValueError(
            f"{name} must have the shape (points, features), not {rows.shape}{hint}"
        )
    if not rows.size:
        raise InvalidValueError(
            f"{name} is empty: it has 0 {'feature' if len(rows) else 'sample'}(s) "
            f"(shape={rows.shape}) while a minimum of 1 is required."
        )
    if dims is not None and rows.shape[1] != dims:
        raise InvalidValueError(f"{name} has {rows.shape[1]} features, but {dims} are expected")
    size = _magnitude(rows)
    if not np.isfinite(size):
        raise InvalidValueError(f"{name} holds NaN or infinity; remove or fill those values")
    if size and not FLOAT64_RANGE[0] < size < FLOAT64_RANGE[1]:
        raise InvalidValueError(
            f"{name} has values of size {size:g}, which cannot be squared; rescale it"
        )
    if size and not FLOAT32_RANGE[0] < size < FLOAT32_RANGE[1]:
        rows = rows.astype(np.float64, copy=False)
    return np.ascontiguousarray(rows)


def fit_for_power(rows: Array, power: float) -> Array:
    """Checked rows, in a type that holds their distances to a `power` above 2."""
    size = _magnitude(rows) or 1.0
    if not FLOAT64_RANGE[0] ** (2 / power) < size < FLOAT64_RANGE[1] ** (2 / power):
        raise InvalidValueError(f"X has values of size {size:g}, too extreme for p; rescale it")
    fits = FLOAT32_RANGE[0] ** (2 / power) < size < FLOAT32_RANGE[1] ** (2 / power)
    return rows if fits else rows.astype(np.float64, copy=False)


def check_weights(values: Any, count: int) -> tuple[Array, float]:
    """Weights of at most 1, and the power of two that they were divided by."""
    if values is None:
        return np.ones(count), 1.0
    weights = _numbers("sample_weight", values).astype(np.float64, copy=False)
    if weights.shape not in ((), (count,)):
        raise InvalidValueError(
            f"sample_weight must have the shape ({count},), not {weights.shape}"
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise InvalidValueError("sample_weight must be finite, not negative, and not all zero")
    scale = 2.0 ** np.ceil(np.log2(weights.max())).item()
    return np.broadcast_to(weights / scale, count), scale


def check_seed(random_state: Any) -> int:
    """A seed from an int or a NumPy generator, or a fresh one for None."""
    if random_state is None:
        return int.from_bytes(os.urandom(8))
    if hasattr(random_state, "bytes"):
        return int.from_bytes(random_state.bytes(8))
    return check_integer("random_state", random_state, 0)
