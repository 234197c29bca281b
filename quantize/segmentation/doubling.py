"""Carries labels from a lattice to one twice as fine, finding the edges in between.

A new point lies between two that have labels, and takes the one whose colour is closer to its
own. So it touches its label, and whatever was connected stays so. Only points on a boundary are
looked at.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit import Static, helper, kernel
from quantize.jit.lanes import WIDTH, Array, bits, load, lowest_bit, store
from quantize.jit.pool import bands, parallel_map
from quantize.segmentation.field import Field

BAND_POINTS = 1 << 18


class Source(NamedTuple):
    values: Array  # flat
    bands: int
    across: int  # from one point's values to the next's
    down: int
    colors: Array  # of each label, in the same units


@helper
def _closer(source: Source, y: int, x: int, one: int, other: int) -> int:
    at, lead = y * source.down + x * source.across, np.float32(0)
    for band in range(source.bands):
        first, second = source.colors[one, band], source.colors[other, band]
        lead += (np.float32(source.values[at + band]) - (first + second) * np.float32(0.5)) * (
            first - second
        )
    # Label 0 is for what is masked, which the caller restores.
    return one if (other == 0) | ((lead >= 0) & (one != 0)) else other


@kernel
def _widen(source: Source, coarse: Array, start: int, stop: int, fine: Array) -> None:
    width = coarse.shape[1]
    for y in range(start, stop):
        for x in range(fine.shape[1]):
            fine[2 * y, x] = coarse[y, x >> 1]
        x = 0
        while x < width - 1:
            if x + WIDTH < width:
                edges, taken = bits(load(coarse, (y, x)) != load(coarse, (y, x + 1))), WIDTH
            else:
                edges, taken = int(coarse[y, x] != coarse[y, x + 1]), 1
            while edges:
                at, edges = x + lowest_bit(edges), edges & edges - 1
                fine[2 * y, 2 * at + 1] = _closer(
                    source, 2 * y, 2 * at + 1, coarse[y, at], coarse[y, at + 1]
                )
            x += taken


@kernel
def _heighten(source: Source, start: int, stop: int, fine: Array) -> None:
    height, width = fine.shape
    for y in range(2 * start + 1, min(2 * stop + 1, height), 2):
        below, x = y + 1 if y + 1 < height else y - 1, 0
        while x < width:
            if x + WIDTH <= width:
                above = load(fine, (y - 1, x))
                store(fine, (y, x), above)
                edges, taken = bits(above != load(fine, (below, x))), WIDTH
            else:
                fine[y, x] = fine[y - 1, x]
                edges, taken = int(fine[y - 1, x] != fine[below, x]), 1
            while edges:
                at, edges = x + lowest_bit(edges), edges & edges - 1
                fine[y, at] = _closer(source, y, at, fine[y - 1, at], fine[below, at])
            x += taken


def at_every_pixel(
    field: Field, labels: Array, step: int, colors: Array, threads: int | None
) -> Array:
    """From the labels of every `step`th pixel, a power of two. `colors[label]` is its mean."""
    if step == 1:
        return labels
    (values, stride), step = field.flat(), step // 2
    count = Static(field.bands) if field.bands <= 4 else field.bands
    source = Source(
        values, count, stride * step, stride * step * field.shape[1], colors.astype(np.float32)
    )
    fine = np.empty([-(-side // step) for side in field.shape], labels.dtype)
    rows = bands(len(labels), labels.shape[1], BAND_POINTS)
    parallel_map(lambda span: _widen(source, labels, *span, fine), rows, threads)
    parallel_map(lambda span: _heighten(source, *span, fine), rows, threads)
    return at_every_pixel(field, fine, step, colors, threads)
