"""The exact optimum of k-means in one dimension, by dynamic programming (Fisher, Jenks).

The best start of the last class never moves left as its end moves right, so each of the k rounds
is solved by halving. Cost: k * n * log(n) for n distinct values.
"""

import numpy as np

from quantize.jit import helper, kernel
from quantize.jit.lanes import Array

MAX_DEPTH = 128


@helper
def _center(sums: Array, allowed: Array, start: int, stop: int) -> float:
    mean = (sums[stop, 1] - sums[start, 1]) / max(sums[stop, 0] - sums[start, 0], 1e-300)
    if not len(allowed):
        return mean
    low, high = 0, len(allowed) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if allowed[middle] <= mean else (low, middle)
    return allowed[low] if mean - allowed[low] <= allowed[high] - mean else allowed[high]


@kernel
def _solve(
    sums: Array, allowed: Array, errors: Array, starts: Array, stack: Array, centers: Array
) -> None:
    """`errors[c % 2, stop]` is the least for c + 1 classes."""
    count = len(sums) - 1
    for last in range(len(centers)):
        # A range of ends, and the range that their best starts lie in.
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], depth = (
            last + 1,
            count,
            last,
            count * (last > 0),
            1,
        )
        while depth:
            depth -= 1
            first, final, earliest, latest = (
                stack[depth, 0],
                stack[depth, 1],
                stack[depth, 2],
                stack[depth, 3],
            )
            stop, lowest, best = (first + final) // 2, np.inf, earliest
            limit = min(latest, stop - 1)
            # Nor does it move left when there is one more class.
            known = min(starts[last - 1, stop], limit) if last else 0
            for start in range(max(earliest, known), limit + 1):
                center = _center(sums, allowed, start, stop)
                error = center * (
                    center * (sums[stop, 0] - sums[start, 0]) - 2 * (sums[stop, 1] - sums[start, 1])
                ) + (sums[stop, 2] - sums[start, 2])
                error += errors[1 - last % 2, start]
                if error < lowest:
                    lowest, best = error, start
            errors[last % 2, stop], starts[last, stop] = lowest, best
            if first < stop:
                stack[depth, 1], stack[depth, 3] = stop - 1, best
                depth += 1
            if stop < final:
                stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] = (
                    stop + 1,
                    final,
                    best,
                    latest,
                )
                depth += 1
    stop = count
    for last in range(len(centers) - 1, -1, -1):
        centers[last], stop = _center(sums, allowed, starts[last, stop], stop), starts[last, stop]


def optimal_centers(values: Array, weights: Array, k: int, allowed: Array | None = None) -> Array:
    """Ascending; as many as there are distinct values, if that is fewer than k.

    With `allowed`, which is ascending, the best centres among those values.
    """
    distinct, groups = np.unique(values[weights > 0].astype(np.float64), return_inverse=True)
    weights, k = np.bincount(groups, weights[weights > 0]), min(k, len(distinct))
    if k == len(distinct) and allowed is None:
        return distinct
    # Summed outwards from the middle, so that far values at either end do not swamp the rest.
    half, sums = len(distinct) // 2, np.zeros((len(distinct) + 1, 3))
    middle = distinct[half]
    moments = weights[:, None] * (distinct - middle)[:, None] ** np.arange(3)
    sums[half + 1 :], sums[:half] = moments[half:].cumsum(0), -moments[:half][::-1].cumsum(0)[::-1]
    choices = np.empty(0) if allowed is None else allowed.astype(np.float64) - middle
    scratch = (
        np.zeros((2, len(sums))),
        np.empty((k, len(sums)), np.int32),
        np.empty((MAX_DEPTH, 4), np.int64),
    )
    _solve(sums, choices, *scratch, centers := np.empty(k))
    return centers + middle
