"""Gives each pixel its class under a model, a band of rows at a time."""

from typing import Any

import numpy as np

from quantize.cluster.nearest import as_columns, nearest_two, tile_distances
from quantize.cluster.points import Points, empty_points
from quantize.errors import InvalidValueError
from quantize.jit import helper, kernel
from quantize.jit.lanes import WIDTH, Array, load, store
from quantize.jit.pool import bands, parallel_map
from quantize.segmentation.features import planes_of
from quantize.segmentation.field import Field
from quantize.segmentation.model import SegmentModel
from quantize.segmentation.smooth import UNIT_PRICE, smoothed, sweeps_for

# Pixels times classes, of a band that is smoothed; and its least height, in margins.
SMOOTHED_COSTS, MARGINS_PER_BAND = 1 << 19, 6


def label_type(count: int) -> type[np.integer[Any]]:
    """The smallest that holds one more, so that `labels.max() + 1` is safe."""
    return np.uint8 if count < 255 else np.uint16 if count < 65535 else np.int32


@helper
def _fill(tile: Points, planes: Array, first: int) -> None:
    for axis in range(tile.dims):
        store(tile.values, (0, axis, 0), load(planes, (axis, first)))


@kernel
def _nearest(planes: Array, columns: Array, k: int, tile: Points, labels: Array) -> None:
    for first in range(0, len(labels), WIDTH):
        _fill(tile, planes, first)
        nearest, _, _ = nearest_two(tile, 0, columns, k, np.inf, False)
        store(labels, first, nearest + 1)


@kernel
def _distances(planes: Array, columns: Array, tile: Points, costs: Array) -> None:
    for first in range(0, costs.shape[1], WIDTH):
        _fill(tile, planes, first)
        for center in range(len(costs)):
            store(costs, (center, first), tile_distances(tile, 0, columns, center))


def nearest_classes(planes: Array, centers: Array) -> Array:
    """For each point of the planes, the number of its nearest centre, from 1."""
    labels, tile = (
        np.empty(planes.shape[1], label_type(len(centers))),
        empty_points(WIDTH, len(planes)),
    )
    _nearest(planes, as_columns(centers, np.float32), len(centers), tile, labels)
    return labels


def _classified(field: Field, model: SegmentModel, smooth: float) -> Array:
    height, width = field.shape
    planes = planes_of(field, model.frame, width + 1 if smooth else 0)
    if model.estimator is None:
        labels = nearest_classes(planes, model.centers)
    else:
        labels = (model.estimator.predict(planes.T) + 1).astype(label_type(len(model)))
    labels = labels[: height * width].reshape(height, width)
    if field.valid is not None:
        labels *= field.valid
    if not smooth:
        return labels
    costs = np.empty((len(model), planes.shape[1]), np.float32)
    if model.estimator is None:
        _distances(
            planes, as_columns(model.centers, np.float32), empty_points(WIDTH, len(planes)), costs
        )
    else:
        costs[:] = model.estimator.costs(planes.T).T
    return smoothed(
        labels, costs, planes, model.variance, UNIT_PRICE * smooth * model.price, sweeps_for(smooth)
    )


def memberships(field: Field, model: SegmentModel | None) -> Array:
    """(H, W, classes) float32; NaN where pixels are not valid."""
    if model is None or not hasattr(model.estimator, "predict_proba"):
        raise InvalidValueError("only the methods fuzzy, harmonic and gmm give memberships")
    shares = np.empty((*field.shape, len(model)), np.float32)
    for top, bottom in field.chunks():
        planes = planes_of(field.part(slice(top, bottom)), model.frame)
        part = shares[top:bottom].reshape(-1, len(model))
        part[:] = model.estimator.predict_proba(planes[:, : len(part)].T)
    if field.valid is not None:
        shares[~field.valid] = np.nan
    return shares


def classify(field: Field, model: SegmentModel, smooth: float, threads: int | None) -> Array:
    """(H, W) labels from 1, and 0 where pixels are not valid."""
    model.frame.check(field)
    height, width = field.shape
    labels, smooth = np.empty(field.shape, label_type(len(model))), smooth if model.variance else 0
    # Smoothing a band takes a margin of rows from its neighbours, so that no seam shows.
    margin = sweeps_for(smooth) if smooth else 0
    size = max(SMOOTHED_COSTS // len(model), MARGINS_PER_BAND * margin * width)

    def label(rows: tuple[int, int]) -> None:
        top = max(rows[0] - margin, 0)
        found = _classified(field.part(slice(top, rows[1] + margin)), model, smooth)
        labels[slice(*rows)] = found[rows[0] - top : rows[1] - top]

    parallel_map(label, bands(height, width, size) if smooth else field.chunks(), threads)
    return labels
