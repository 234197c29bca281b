"""Square tables of thresholds from 0 to 1, for ordered dithering."""

from functools import cache

import numpy as np

from quantize.cluster.seeding import Draws
from quantize.jit import kernel
from quantize.jit.lanes import WIDTH, Array, bits, load, lowest_bit, smallest, store

SIDE = 64
BAYER_LEVELS = 4
SIGMA = 1.7


@kernel
def _fill_voids(crowding: Array, glow: Array, ranks: Array) -> None:
    """Rank the cells by putting each next dot where the earlier ones are thinnest (Ulichney)."""
    y = x = 0
    for rank in range(SIDE * SIDE):
        ranks[y, x], crowding[y, x] = rank, np.inf
        thinnest, dot_y, dot_x = np.inf, y, x
        for row in range(SIDE):
            for first in range(0, SIDE, WIDTH):
                added = load(glow, (SIDE + row - dot_y, SIDE + first - dot_x))
                values = load(crowding, (row, first)) + added
                store(crowding, (row, first), values)
                if bits(values < thinnest):
                    thinnest = smallest(values)
                    y, x = row, first + lowest_bit(bits(values == thinnest))


def _blue_noise() -> Array:
    offsets = np.minimum(np.arange(SIDE), SIDE - np.arange(SIDE))
    squares = np.add.outer(offsets**2, offsets**2)
    # The faint wide skirt spaces out the first dots, which the bell alone would not reach.
    glow = np.exp(-squares / (2 * SIGMA**2)) + 0.02 / (1 + squares)
    # Without some roughness to start from, the dots would form a regular lattice.
    crowding = 0.01 * Draws(0).take(SIDE * SIDE).reshape(SIDE, SIDE)
    _fill_voids(crowding, np.tile(glow, (2, 2)), ranks := np.empty((SIDE, SIDE)))
    return ranks


def _bayer() -> Array:
    ranks = np.zeros((1, 1))
    for _ in range(BAYER_LEVELS):
        ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    return ranks


@cache
def thresholds(name: str) -> Array:
    """(SIDE, SIDE), for "bayer" or "blue-noise"."""
    ranks = _bayer() if name == "bayer" else _blue_noise()
    repeats = SIDE // len(ranks)
    return np.tile((ranks + 0.5) / ranks.size, (repeats, repeats)).astype(np.float32)
