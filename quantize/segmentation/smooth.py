"""Spatial coherence that respects edges: a Potts model, lowered by iterated conditional modes.

A pixel pays its class's cost, plus a price for each of its eight neighbours that is in another
class. The price falls with their difference in colour. Cost: classes * sweeps per pixel near a
boundary.
"""

import math

import numpy as np

from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    bits,
    load,
    minimum,
    multiply_add,
    padded,
    select,
    splat,
    store,
)

# The price halves at a squared difference of this many variances; noise alone gives about two.
EDGE_VARIANCES = 12.0
# The price at `smooth=1`, in variances: eight neighbours then outweigh all but rare noise.
UNIT_PRICE = 2.0
MIN_SWEEPS, MAX_SWEEPS = 3, 16


def sweeps_for(smooth: float) -> int:
    return min(MIN_SWEEPS + math.ceil(2 * smooth), MAX_SWEEPS)


@kernel
def _price(
    planes: Array, count: int, steps: Array, edge: float, price: float, margin: int, prices: Array
) -> None:
    for side in range(len(steps)):
        for first in range(0, count, WIDTH):
            contrast = splat(edge, np.float32)
            for axis in range(len(planes)):
                offset = load(planes, (axis, first + steps[side])) - load(planes, (axis, first))
                contrast = multiply_add(offset, offset, contrast)
            store(prices, (side, margin + first), (edge / contrast) * price)


@helper
def _support(labels: Array, prices: Array, steps: Array, at: int, label: int) -> Lanes:
    support = splat(0, np.float32)
    for side in range(4):
        ahead, behind = at + steps[side], at - steps[side]
        support += select(load(labels, ahead) == label, load(prices, (side, at)), 0)
        support += select(load(labels, behind) == label, load(prices, (side, behind)), 0)
    return support


@kernel
def _sweep(
    labels: Array, count: int, margin: int, steps: Array, prices: Array, costs: Array
) -> int:
    changed = 0
    for first in range(0, count, WIDTH):
        at = margin + first
        own = load(labels, at)
        differs = own != own
        for side in range(4):
            differs |= (load(labels, at + steps[side]) != own) | (
                load(labels, at - steps[side]) != own
            )
        if bits(differs):
            lowest, best = splat(np.inf, np.float32), own
            for label in range(1, len(costs) + 1):
                cost = load(costs, (label - 1, first)) - _support(labels, prices, steps, at, label)
                best, lowest = (
                    select((cost < lowest) & (own != 0), label, best),
                    minimum(cost, lowest),
                )
            changed |= bits(best != own)
            store(labels, at, best)
    return changed


def smoothed(
    labels: Array, costs: Array, planes: Array, variance: float, price: float, sweeps: int
) -> Array:
    """`costs` and `planes` are flat, with a row to spare. Label 0 stays, and has no say."""
    height, width = labels.shape
    steps, margin = np.array([1, width - 1, width, width + 1]), width + 1
    flat = np.zeros(2 * margin + padded(labels.size), labels.dtype)
    inner = slice(margin, margin + labels.size)
    flat[inner] = labels.ravel()
    prices = np.zeros((len(steps), len(flat)), np.float32)
    _price(planes, labels.size, steps, EDGE_VARIANCES * variance, price, margin, prices)
    for side, column in (0, -1), (1, 0), (3, -1):  # these steps would wrap around
        prices[side, inner].reshape(height, width)[:, column] = 0
    for _ in range(sweeps):
        if not _sweep(flat, labels.size, margin, steps, prices, costs):
            break
    return flat[inner].reshape(height, width)
