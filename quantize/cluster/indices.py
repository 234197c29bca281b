"""Measures of how well labels fit the points. A weight counts as that many copies of its point."""

from typing import Any, NamedTuple

import numpy as np

from quantize.cluster.checks import check_rows, check_weights
from quantize.cluster.costs import metric_of, tiled_costs
from quantize.cluster.points import from_rows
from quantize.errors import InvalidValueError
from quantize.jit.lanes import WIDTH, Array
from quantize.jit.pool import bands, parallel_map

BAND_DISTANCES = 1 << 20


class _Groups(NamedTuple):
    rows: Array  # sorted by label, without those of no weight
    weights: Array
    labels: Array
    starts: Array
    masses: Array
    means: Array


def _groups(X: Any, labels: Any, sample_weight: Any) -> _Groups:
    rows = check_rows(X).astype(np.float64, copy=False)
    weights, scale = check_weights(sample_weight, len(rows))
    if np.shape(labels) != (len(rows),):
        raise InvalidValueError(
            f"labels must have the shape ({len(rows)},), not {np.shape(labels)}"
        )
    kept = np.flatnonzero(weights)
    kept = kept[np.asarray(labels)[kept].argsort(kind="stable")]
    _, starts, numbers = np.unique(np.asarray(labels)[kept], return_index=True, return_inverse=True)
    if len(starts) < 2:
        raise InvalidValueError("labels must name at least two clusters")
    rows, weights = rows[kept] - rows[0], weights[kept] * scale
    masses = np.add.reduceat(weights, starts)
    return _Groups(
        rows,
        weights,
        numbers,
        starts,
        masses,
        np.add.reduceat(rows * weights[:, None], starts) / masses[:, None],
    )


def silhouette(X: Any, labels: Any, sample_weight: Any = None) -> float:
    """From -1 to 1; higher is better. Cost: n * n."""
    rows, weights, labels, starts, masses, _ = _groups(X, labels, sample_weight)

    def summed(span: tuple[int, int]) -> float:
        part, at = slice(*span), np.arange(span[1] - span[0])
        points, own = from_rows(rows[part]), labels[part]
        distances = tiled_costs(points, metric_of(points, rows, rooted=True)) * weights[:, None]
        sums = np.add.reduceat(distances, starts, 1)[at // WIDTH, :, at % WIDTH]
        # A point is left out of its own cluster: one copy of it, or all if it is less than one.
        peers = masses[own] - np.minimum(weights[part], 1)
        inner, outer = sums[at, own] / np.where(peers > 0, peers, 1), sums / masses
        outer[at, own] = np.inf
        larger = np.maximum(inner, outer.min(1))
        return (
            weights[part] * (peers > 0) * (outer.min(1) - inner) / np.where(larger > 0, larger, 1)
        ).sum()

    return float(
        sum(
            parallel_map(
                summed, bands(len(rows), len(rows), max(BAND_DISTANCES, WIDTH * len(rows))), None
            )
        )
        / weights.sum()
    )


def calinski_harabasz(X: Any, labels: Any, sample_weight: Any = None) -> float:
    """The variance between clusters over that within them; higher is better."""
    rows, weights, labels, _, masses, means = _groups(X, labels, sample_weight)
    within = (weights * np.square(rows - means[labels]).sum(1)).sum()
    between = (masses * np.square(means - np.average(means, 0, masses)).sum(1)).sum()
    count, k = max(weights.sum(), len(rows)), len(masses)
    return float(between / (k - 1) / (within / (count - k))) if within and count > k else np.inf


def davies_bouldin(X: Any, labels: Any, sample_weight: Any = None) -> float:
    """Each cluster's likeness to the one most like it, averaged; lower is better."""
    rows, weights, labels, starts, masses, means = _groups(X, labels, sample_weight)
    radii = np.add.reduceat(weights * np.linalg.norm(rows - means[labels], axis=1), starts) / masses
    gaps = np.array([np.linalg.norm(means - mean, axis=1) for mean in means])
    return float((np.add.outer(radii, radii) / np.where(gaps > 0, gaps, np.inf)).max(1).mean())
