"""Finds what a sample could miss and a viewer would not: flat white or black, and vivid spots.

One pixel in seven is visited, on a slanted lattice that meets every 3x3 square, and every
straight run of seven pixels.
"""

from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from quantize.color.pixels import BLACK, OPAQUE, WHITE, Pixels, color_at
from quantize.jit import helper, kernel
from quantize.jit.lanes import Array
from quantize.jit.pool import bands, parallel_map

PERIOD, SLANT = 7, 3
CHUNK_PIXELS = 1 << 20
# One example is kept for each cell of 4 bits a channel; pure white and black have their own.
CELLS = 4096
WHITE_CELL, BLACK_CELL = CELLS, CELLS + 1
# A solid square is flat if its side is this part of the picture's shorter one, within these limits.
FLAT_FRACTION, MIN_FLAT_SIDE, MAX_FLAT_SIDE = 32, 8, 32
# The summed channel difference up to which two neighbours belong to one area.
ALIKE = 48
# Cells whose channels lie this close together are too gray to hold anything vivid.
DULL_SPREAD = 3
IGNORED = 1


class Landmarks(NamedTuple):
    """An example of each kind of colourful area, and white or black where they are flat."""

    colors: Array  # packed
    areas: Array  # in pixels, roughly


@helper
def _cell(color: Any) -> Any:
    return color >> 4 & 0xF | color >> 8 & 0xF0 | color >> 12 & 0xF00


def join(parts: Iterable[Landmarks]) -> Landmarks:
    colors, areas = map(np.concatenate, zip(*parts, strict=True))
    _, first, cells = np.unique(_cell(colors), return_index=True, return_inverse=True)
    return Landmarks(colors[first], np.bincount(cells, areas))


def _blank_examples() -> Array:
    cells = np.arange(CELLS, dtype=np.int16)
    channels = np.stack([cells & 15, cells >> 4 & 15, cells >> 8])
    return np.append(np.where(np.ptp(channels, axis=0) <= DULL_SPREAD, IGNORED, 0), [0, 0]).astype(
        np.uint32
    )


BLANK_EXAMPLES = _blank_examples()


@helper
def _is_flat(pixels: Pixels, y: int, x: int, color: int) -> bool:
    side = min(max(min(pixels.height, pixels.width) // FLAT_FRACTION, MIN_FLAT_SIDE), MAX_FLAT_SIDE)
    side -= 2  # the lattice can be that far from the square's corner
    if y + side > pixels.height or x + side > pixels.width:
        return False
    # Along the diagonals first, where a streak or a small blob ends soonest.
    for shift in range(side):
        for row in range(side):
            if color_at(pixels, (y + row) * pixels.width + x + (row + shift) % side) != color:
                return False
    return True


@helper
def _difference(first: int, second: int) -> int:
    """The absolute differences of two packed colours' channels, summed."""
    result = 0
    for shift in range(0, 32, 8):
        result += abs((first >> shift & 255) - (second >> shift & 255))
    return result


@helper
def _is_area(pixels: Pixels, y: int, x: int, color: int) -> bool:
    """Whether two of the eight neighbours are alike, as in a patch or a line but not in noise."""
    alike = 0
    for step in range(9):
        row, column = y - 1 + step // 3, x - 1 + step % 3
        if 0 <= row < pixels.height and 0 <= column < pixels.width:
            alike += _difference(color_at(pixels, row * pixels.width + column), color) <= ALIKE
    return alike > 2


@kernel
def _scout(pixels: Pixels, first_row: int, stop_row: int, examples: Array, hits: Array) -> None:
    for y in range(first_row, stop_row):
        x = y * SLANT % PERIOD
        while x < pixels.width:
            color = color_at(pixels, y * pixels.width + x)
            cell = _cell(color)
            cell = WHITE_CELL if color == WHITE else BLACK_CELL if color == BLACK else cell
            hits[cell] += 1
            if examples[cell] == 0 and color >= OPAQUE:
                real = (
                    _is_area(pixels, y, x, color) if cell < CELLS else _is_flat(pixels, y, x, color)
                )
                examples[cell] = color * real
            x += PERIOD


def find_landmarks(pixels: Pixels, threads: int | None = 1) -> Landmarks:
    def scout(rows: tuple[int, int]) -> tuple[Array, Array]:
        examples, hits = BLANK_EXAMPLES.copy(), np.zeros(len(BLANK_EXAMPLES), np.int32)
        _scout(pixels, *rows, examples, hits)
        return examples, hits

    chunks = bands(pixels.height, pixels.width, CHUNK_PIXELS)
    band_examples, band_hits = zip(*parallel_map(scout, chunks, threads), strict=True)
    examples = reduce(np.maximum, band_examples)
    found = (examples > IGNORED).nonzero()[0]
    return Landmarks(examples[found], reduce(np.add, band_hits)[found] * float(PERIOD))
