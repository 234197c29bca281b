"""Each label's area, mean values and place, in one pass over the pixels."""

import numpy as np

from quantize.jit import Static, kernel
from quantize.jit.lanes import Array
from quantize.jit.pool import parallel_map, spans
from quantize.segmentation.field import Field

MAX_UNROLLED_BANDS, MAX_TASKS, MIN_CHUNKS = 8, 16, 3


@kernel
def _add(labels: Array, values: Array, step: int, bands: int, sums: Array) -> None:
    for at in range(len(labels)):
        label = labels[at]
        for band in range(bands):
            sums[label, band] += values[at * step + band]
        sums[label, bands] += 1


def means_and_areas(
    field: Field, labels: Array, count: int, threads: int | None
) -> tuple[Array, Array]:
    """For labels 1 to `count`. A mean of no pixels is 0."""
    chunks, bands = (
        field.chunks(),
        Static(field.bands) if field.bands <= MAX_UNROLLED_BANDS else field.bands,
    )

    whole = field.values.dtype.kind in "iu" and field.values.itemsize <= 4  # and quicker to add

    def add(span: tuple[int, int]) -> Array:
        sums = np.zeros((count + 1, bands + 1), np.int64 if whole else np.float64)
        for top, bottom in chunks[slice(*span)]:
            _add(labels[top:bottom].ravel(), *field.part(slice(top, bottom)).flat(), bands, sums)
        return sums[1:]

    sums = np.add.reduce(
        parallel_map(add, spans(len(chunks), MIN_CHUNKS + len(chunks) // MAX_TASKS), threads)
    )
    return sums[:, :-1] / np.maximum(sums[:, -1:], 1), sums[:, -1].astype(np.int64)


@kernel
def _locate(labels: Array, places: Array) -> None:
    for y in range(len(labels)):
        x = 0
        while x < labels.shape[1]:
            label, start = labels[y, x], x
            while x < labels.shape[1] and labels[y, x] == label:
                x += 1
            places[label, 0] += y * (x - start)
            places[label, 1] += (start + x - 1) * (x - start) // 2
            places[label, 2], places[label, 3] = (
                min(places[label, 2], y),
                min(places[label, 3], start),
            )
            places[label, 4], places[label, 5] = y + 1, max(places[label, 5], x)


def centroids_and_boxes(labels: Array, areas: Array) -> tuple[Array, Array]:
    """As scikit-image's `regionprops` gives them, without its list of each label's pixels."""
    places = np.tile(np.array([0, 0, *labels.shape, 0, 0], np.int64), (len(areas) + 1, 1))
    _locate(np.ascontiguousarray(labels), places)
    return places[1:, :2] / np.maximum(areas, 1)[:, None], places[1:, 2:]
