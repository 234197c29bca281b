"""Each point's cost for every centre: a weighted sum of its offsets, each raised to a power.

That covers squared and plain Euclidean, Manhattan and Minkowski distances. Cost: n * k * dims.
"""

from typing import NamedTuple

import numpy as np

from quantize.cluster.points import Points
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    convert,
    load,
    maximum,
    minimum,
    multiply_add,
    select,
    splat,
    square_root,
    store,
)
from quantize.jit.pool import parallel_map, spans
from quantize.jit.powers import power

CHUNK_OPERATIONS = 1 << 22


class Metric(NamedTuple):
    centers: Array  # (k, dims)
    factors: Array  # the same shape
    exponent: float
    rooted: int  # whether the square root is taken at the end
    unit: float  # about the size of offsets; float32 could not hold every power otherwise


def metric_of(
    points: Points,
    centers: Array,
    exponent: float = 2.0,
    factors: Array | None = None,
    *,
    rooted: bool = False,
) -> Metric:
    dtype, unit = points.values.dtype, 1.0
    factors = np.ones(centers.shape) if factors is None else factors
    if exponent not in (1, 2):
        unit = float(np.ptp(centers, axis=0).max() or np.abs(centers).max() or 1)
        factors = factors * unit**exponent
    arrays = (np.ascontiguousarray(array, dtype) for array in (centers, factors))
    return Metric(next(arrays), next(arrays), float(exponent), int(rooted), unit)


def tile_chunks(points: Points, work_per_value: int) -> list[tuple[int, int]]:
    """Spans of tiles that are each worth a thread's wake-up. They depend on the data alone."""
    return spans(len(points.values), 1 + CHUNK_OPERATIONS // (WIDTH * points.dims * work_per_value))


@helper
def _cost(points: Points, tile: int, metric: Metric, center: int) -> Lanes:
    cost = splat(0, points.values.dtype)
    for axis in range(points.dims):
        offset = load(points.values, (tile, axis, 0)) - metric.centers[center, axis]
        term = offset * offset if metric.exponent == 2 else maximum(offset, 0 - offset)
        if metric.exponent != 1 and metric.exponent != 2:
            term = convert(
                power(convert(term * (1 / metric.unit), np.float32), metric.exponent),
                points.values.dtype,
            )
        cost = multiply_add(term, metric.factors[center, axis], cost)
    return square_root(cost) if metric.rooted else cost


@kernel
def _fill(points: Points, start: int, stop: int, metric: Metric, costs: Array) -> None:
    for tile in range(start, stop):
        for center in range(len(metric.centers)):
            store(costs, (tile, center, 0), _cost(points, tile, metric, center))


@kernel
def _lowest(
    points: Points, start: int, stop: int, metric: Metric, labels: Array, costs: Array
) -> None:
    for tile in range(start, stop):
        best, lowest = splat(0, np.int32), splat(np.inf, costs.dtype)
        for center in range(len(metric.centers)):
            cost = _cost(points, tile, metric, center)
            best, lowest = select(cost < lowest, center, best), minimum(cost, lowest)
        store(labels, tile * WIDTH, best)
        store(costs, tile * WIDTH, lowest)


def tiled_costs(
    points: Points, metric: Metric, threads: int | None = 1, dtype: type | None = None
) -> Array:
    """(tiles, k, WIDTH)."""
    costs = np.empty((len(points.values), len(metric.centers), WIDTH), dtype or points.values.dtype)
    chunks = tile_chunks(points, len(metric.centers))
    parallel_map(lambda span: _fill(points, *span, metric, costs), chunks, threads)
    return costs


def untiled(costs: Array, count: int) -> Array:
    """(count, k), from (tiles, k, WIDTH)."""
    return costs.transpose(0, 2, 1).reshape(-1, costs.shape[1])[:count]


def lowest_costs(points: Points, metric: Metric, threads: int | None) -> tuple[Array, Array]:
    """Each point's cheapest centre and its cost, flat, in whole tiles."""
    labels, costs = (
        np.empty(points.weights.size, np.int32),
        np.empty(points.weights.size, points.values.dtype),
    )
    chunks = tile_chunks(points, len(metric.centers))
    parallel_map(lambda span: _lowest(points, *span, metric, labels, costs), chunks, threads)
    return labels, costs
