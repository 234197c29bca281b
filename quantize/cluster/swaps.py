"""Picks k of many candidates so that the weighted cost of each point's cheapest is least.

This is PAM's swap phase in the manner of FasterPAM (Schubert and Rousseeuw): one pass over the
points rates a candidate against all k chosen ones at once. Here a pass rates WIDTH candidates.
Cost: points * candidates per sweep.
"""

from typing import NamedTuple

import numpy as np

from quantize.cluster.costs import metric_of, tiled_costs
from quantize.cluster.points import from_rows
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    bits,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    padded,
    positions,
    select,
    smallest,
    splat,
    store,
)

# A smaller part of the total could be the rounding of float32 sums.
MIN_GAIN = 2e-6


class Service(NamedTuple):
    """How the chosen candidates serve each point."""

    chosen: Array
    costs: Array  # (points, k rounded up to whole vectors, the rest infinite)
    nearest: Array
    best: Array
    second: Array
    losses: Array  # (k, WIDTH): scratch


def squared_costs(rows: Array, candidates: Array) -> Array:
    """Squared distances as `improve` takes costs: (blocks of candidates, points, WIDTH)."""
    tiles = from_rows(candidates)
    return tiled_costs(tiles, metric_of(tiles, rows), dtype=np.float32)


@helper
def _rank(service: Service, point: int) -> None:
    best = second = splat(np.inf, np.float32)
    nearest = splat(0, np.int32)
    for block in range(0, service.costs.shape[1], WIDTH):
        costs = load(service.costs, (point, block))
        second, nearest = (
            minimum(second, maximum(best, costs)),
            select(costs < best, block, nearest),
        )
        best = minimum(best, costs)
    lane = lowest_bit(bits(best == smallest(best)))
    service.nearest[point], service.best[point] = nearest[lane] + lane, smallest(best)
    service.second[point] = smallest(select(positions() == lane, second, best))


@kernel
def _serve(costs: Array, weights: Array, service: Service) -> float:
    result = 0.0
    for point in range(len(weights)):
        for slot in range(len(service.chosen)):
            candidate = service.chosen[slot]
            service.costs[point, slot] = costs[candidate // WIDTH, point, candidate % WIDTH]
        _rank(service, point)
        result += np.float64(weights[point]) * service.best[point]
    return result


@kernel
def _swap_in(
    costs: Array, block: int, weights: Array, service: Service, fixed: int, least: float
) -> float:
    """Make the best swap with a block's candidates, if it gains more than `least`. Returns that."""
    chosen, held, nearest, best, second, losses = service
    for slot in range(len(chosen)):
        store(losses, (slot, 0), splat(0, np.float32))
    change = splat(0, np.float32)
    for point in range(len(weights)):
        offered, weight = load(costs, (block, point, 0)) - best[point], weights[point]
        change = multiply_add(minimum(offered, 0), weight, change)
        loss = minimum(maximum(offered, 0), second[point] - best[point])
        at = nearest[point], 0
        store(losses, at, multiply_add(loss, weight, load(losses, at)))
    lowest, slots = splat(np.inf, np.float32), splat(0, np.int32)
    for slot in range(fixed, len(chosen)):
        slots = select(load(losses, (slot, 0)) < lowest, slot, slots)
        lowest = minimum(load(losses, (slot, 0)), lowest)
    change += lowest
    if not smallest(change) < -least:
        return 0.0
    lane = lowest_bit(bits(change == smallest(change)))
    leaving = slots[lane]
    chosen[leaving] = block * WIDTH + lane
    for point in range(len(weights)):
        before, cost = held[point, leaving], costs[block, point, lane]
        held[point, leaving] = cost
        if min(before, cost) <= second[point]:
            _rank(service, point)
    return -smallest(change)


def improve(
    costs: Array, weights: Array, chosen: Array, fixed: int, sweeps: int
) -> tuple[Array, list[float]]:
    """Swap until no swap gains. The first `fixed` stay. Also returns the total after each sweep."""
    count, k, weights = len(weights), len(chosen), weights.astype(np.float32)
    service = Service(
        chosen.astype(np.int64),
        np.full((count, padded(k)), np.inf, np.float32),
        np.empty(count, np.int32),
        np.empty(count, np.float32),
        np.empty(count, np.float32),
        np.empty((k, WIDTH), np.float32),
    )
    total, totals, idle = _serve(costs, weights, service), list[float](), 0
    while idle < len(costs) and len(totals) < sweeps:
        for block in range(len(costs)):
            idle += 1
            for _ in range(WIDTH):
                if not (gain := _swap_in(costs, block, weights, service, fixed, MIN_GAIN * total)):
                    break
                total, idle = max(total - gain, 0.0), 0
            if idle >= len(costs):
                break
        totals.append(float((weights * service.best).sum(dtype=np.float64)))
    return service.chosen, totals
