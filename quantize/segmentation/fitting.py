"""From a sample of pixels to a model of their classes."""

from typing import Any

import numpy as np

from quantize.cluster.breaks import optimal_centers
from quantize.cluster.breathing import STRIDE, breathe
from quantize.cluster.lloyd import Clustering
from quantize.cluster.methods import class_name, fitted
from quantize.cluster.nearest import nearest_rows
from quantize.cluster.points import from_rows, means_by_label
from quantize.cluster.seeding import Draws, draw_by_sensitivity, seed
from quantize.color.spaces import lightness_of
from quantize.errors import InvalidTypeError, InvalidValueError
from quantize.jit.lanes import Array
from quantize.options import Options
from quantize.segmentation.features import Frame, standardized
from quantize.segmentation.model import SegmentModel
from quantize.segmentation.sample import Sample

SEARCH_POINTS, SEARCH_POINTS_PER_CLASS = 1500, 60
SEARCH_MOVES, FINAL_MOVES, TOLERANCE = 8, 40, 1e-5
METHOD_POINTS_PER_EFFORT = 4000
# The exact solution for one band keeps a table of classes times values.
MAX_EXACT_TABLE = 20_000_000


def _k_means(sample: Sample, k: int, options: Options) -> Clustering:
    """Search on a part of the sample, then settle on all of it."""
    draws, points = Draws(options.seed), from_rows(sample.rows, sample.weights)
    count = (SEARCH_POINTS + SEARCH_POINTS_PER_CLASS * k) * options.effort // 5
    depth, (some, weights) = max(k // 4, 2), draw_by_sensitivity(points, k, count, draws)
    search = Clustering(from_rows(sample.rows[some], weights), sample.rows[:0], capacity=k + depth)
    seed(search, k, options.init, draws)
    search.run(SEARCH_MOVES, stride=STRIDE)
    breathe(
        search, [max(depth - cycle, 1) for cycle in range(options.effort)], SEARCH_MOVES, 0.0, draws
    )
    whole = Clustering(points, search.centers, threads=options.threads)
    whole.run(FINAL_MOVES, TOLERANCE * search.inertia)
    return whole


def _order(centers: Array, frame: Frame) -> Array:
    """From dark to light."""
    values = centers / frame.scale
    brightness = lightness_of(values, frame.space)[:, 0] if frame.space else values.sum(1)
    return np.lexsort([*centers.T, brightness])


def _by_method(sample: Sample, k: int, frame: Frame, options: Options) -> SegmentModel:
    rows, weights = sample.rows, sample.weights
    if len(rows) > (count := max(METHOD_POINTS_PER_EFFORT * options.effort, 10 * k)):
        some, weights = draw_by_sensitivity(from_rows(rows, weights), k, count, Draws(options.seed))
        rows = rows[some]
    name, seen = class_name(options.method), rows
    if name == "Jenks" and frame.space:
        seen = lightness_of(rows, frame.space)
    estimator: Any = fitted(
        options.method, seen, weights, k, options.init, options.seed, options.threads
    )
    if not hasattr(estimator, "STATE") and name not in ("KMeans", "MiniBatchKMeans"):
        raise InvalidTypeError("segment takes the estimators of quantize.cluster, and k-means")
    means, masses = means_by_label(rows, weights, estimator.labels_, k)
    used = np.flatnonzero(masses)
    order = used[_order(means[used], frame)]
    variance = float(np.average(np.square(rows - means[estimator.labels_]).sum(1), weights=weights))
    if getattr(estimator, "CENTERS_SUFFICE", True):
        return SegmentModel(
            frame, (estimator.cluster_centers_ if seen is rows else means)[order], variance
        )
    vars(estimator).update(
        {key: getattr(estimator, key)[order] for key in estimator.STATE}, threads=1
    )
    # A mixture's costs are log-likelihoods, which usually vary by half a unit for each axis.
    usual = (
        rows.shape[1] / 2
        if name == "GaussianMixture"
        else np.average(estimator.costs(rows).min(1), weights=weights)
    )
    return SegmentModel(frame, means[order], variance, estimator, float(usual))


def fit_sample(sample: Sample, options: Options, scale: bool) -> SegmentModel:
    """There are fewer than k classes if the sample has fewer distinct rows."""
    if not len(sample.rows):
        raise InvalidValueError(
            "no pixel is left to fit: all are masked, invisible or without data"
        )
    frame = Frame(sample.space)
    if not sample.space:
        frame = standardized(sample.rows, sample.weights, scale)._replace(white=sample.white)
    if class_name(options.method) == "SphericalKMeans":  # directions are from zero
        frame = frame._replace(offset=np.zeros_like(frame.offset))
    rows = (sample.rows if sample.space else (sample.rows - frame.offset) * frame.scale).astype(
        np.float32
    )
    sample = sample._replace(rows=rows, weights=sample.weights / sample.weights.sum())
    k = options.colors
    if options.auto:
        from quantize.cluster.choosing import natural_k

        k = natural_k(rows, sample.weights, options.seed)
    if options.method != "lloyd":
        return _by_method(sample, k, frame, options)
    if rows.shape[1] == 1 and options.init == Options.init and k * len(rows) <= MAX_EXACT_TABLE:
        centers = optimal_centers(rows[:, 0], sample.weights, k).astype(np.float32)[:, None]
        return SegmentModel(
            frame, centers, float((nearest_rows(rows, centers)[1] * sample.weights).sum())
        )
    found = _k_means(sample, k, options)
    centers = found.centers[found.cluster_sums()[1] > 0]
    return SegmentModel(frame, centers[_order(centers, frame)], found.inertia)
