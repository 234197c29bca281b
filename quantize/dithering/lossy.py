"""Maps pixels so that the result compresses well, giving up the nearest entry where that pays.

Deflate stores a stretch that repeats an earlier one for about the price of three single pixels.
So each row is built greedily from copies, taking whichever has the least error plus `loss` times
bits, per pixel. Copies come from the rows just above, and from where the source last had the same
pixels, as with letters. Most of each error is made up for in the row below, so that what remains
is fine grain. Cost: about 30 vector steps a pixel.
"""

import math
from typing import NamedTuple

import numpy as np

from quantize.cluster.points import Points, empty_points
from quantize.color.pixels import OPAQUE, TRANSPARENT, Pixels, load_colors
from quantize.color.spaces import (
    OKLAB_EASING,
    OKLAB_GLARE,
    OKLAB_STRETCH,
    Space,
    convert_tile,
    oklab,
)
from quantize.dithering.gains import Gains, gains_at
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    bits,
    highest_bit,
    load,
    lowest_bit,
    multiply_add,
    padded,
    positions,
    select,
    smallest,
    splat,
    store,
)
from quantize.jit.pool import parallel_map, spans
from quantize.mapping.nearest import SCRAMBLE, Entries, as_entries, nearest_entries, next_reach

# Grain in colour shows less than a wrong colour over a whole area.
CHROMA = 0.65
BAND_ROWS, ROWS = 128, 4  # the row in hand and three above it
# Deflate's limits, and its usual prices in bits. A copy also pays for the size of its distance.
SHORTEST, LONGEST, WINDOW = 3, 258, 32768
LITERAL_BITS, RUN_BITS, COPY_BITS = 7.0, 9.0, 6.0
# A copy is given up once it is this part of its price behind the best.
PATIENCE = 0.3
LEAST_WEIGHT = 0.05
# Inside a run, pixels are nearly free as they are. Counted in full, they would let a wrong colour
# streak across a flat area.
RUN_WORTH = 0.005
# Repeats are looked up by hashes of 3, 9 and 27 pixels.
CONTEXTS, CONTEXT_GROWTH, HASH_BITS = 3, 3, 14
FAR, PINNED = 1e3, 1e9


class Rows(NamedTuple):
    shown: Array  # (ROWS, dims, WIDTH + width + margin): the coordinates of the chosen entries
    wanted: Array  # (dims, width + margin)
    errors: Array  # the same, one place to the right
    floor: Array  # the error of the nearest entry, which no choice can avoid
    nearest: Array
    worth: Array  # in single pixels: how much it would cost to store each one faithfully
    alpha_weights: Array  # huge where alpha must not change
    colors: Array
    tile: Points
    earlier: Array  # (contexts, width + margin): where the pixels from here on were last seen
    seen: Array  # (contexts, 2**HASH_BITS): the same, by their hash


class Prices(NamedTuple):
    bit: float
    copies: Array  # by rows up
    gains: Gains  # of the error that is made up for
    weights: Array  # of each pixel's error; one row if they are all the same


@helper
def _aim(pixels: Pixels, y: int, space: Space, entries: Entries, rows: Rows, gains: Gains) -> None:
    tile, reach, last = rows.tile, np.inf, len(pixels.data) // pixels.channels - WIDTH
    for x in range(0, pixels.width, WIDTH):
        at = y * pixels.width + x
        store(rows.colors, 0, load_colors(pixels, min(at, last)))
        colors = load(rows.colors, max(at - last, 0))
        convert_tile(colors, space, tile.dims, tile.values, 0)
        pinned = (colors >= OPAQUE) | (colors == TRANSPARENT)
        gain = gains_at(pixels, min(at, last), colors, gains)
        for axis in range(tile.dims):
            sides = load(rows.errors, (axis, x)) + load(rows.errors, (axis, x + 2))
            error = (load(rows.errors, (axis, x + 1)) * 2 + sides) * (gain * 0.25)
            error = select(pinned, 0, error) if axis == 3 else error
            store(tile.values, (0, axis, 0), load(tile.values, (0, axis, 0)) + error)
            store(rows.wanted, (axis, x), load(tile.values, (0, axis, 0)))
        labels, floor = nearest_entries(tile, colors, entries, reach)
        reach = next_reach(floor)
        store(rows.floor, x, floor)
        store(rows.nearest, x, labels)
        store(rows.alpha_weights, x, select(pinned, splat(PINNED, np.float32), 1))
    for x in range(0, pixels.width, WIDTH):
        labels = load(rows.nearest, x + 2)
        in_run = (labels == load(rows.nearest, x + 1)) & (labels == load(rows.nearest, x))
        store(rows.worth, x + 2, select(in_run, splat(RUN_WORTH, np.float32), 1))


@helper
def _look_up(pixels: Pixels, y: int, rows: Rows) -> None:
    last = len(pixels.data) // pixels.channels - WIDTH
    for x in range(0, pixels.width, WIDTH):
        at, hashes, taken, length = y * pixels.width + x, splat(0, np.uint32), 0, SHORTEST
        for context in range(CONTEXTS):
            while taken < length:
                hashes = (hashes + load_colors(pixels, min(at + taken, last))) * SCRAMBLE
                taken += 1 + context
            length *= CONTEXT_GROWTH
            store(rows.colors, 0, hashes >> 32 - HASH_BITS)
            for lane in range(min(WIDTH, pixels.width - x)):
                rows.earlier[context, x + lane] = rows.seen[context, rows.colors[lane]]
                rows.seen[context, rows.colors[lane]] = at + lane + 1


@helper
def _extra_error(rows: Rows, ring: int, source: int, x: int) -> Lanes:
    """Of showing at `x` each of the WIDTH pixels from column `source` on."""
    error = splat(-rows.floor[x], np.float32)
    for axis in range(rows.tile.dims):
        offset = load(rows.shown, (ring, axis, WIDTH + source)) - rows.wanted[axis, x]
        error = multiply_add(offset * rows.alpha_weights[x] if axis == 3 else offset, offset, error)
    return error


@helper
def _nearby(
    rows: Rows, prices: Prices, y: int, x: int, above: int, room: int
) -> tuple[float, int, int]:
    """The best copy's cost per pixel, length and distance in pixels. A length of 1 means none."""
    weights, line = prices.weights, y % len(prices.weights)
    best, longest, distance = np.float32(prices.bit * LITERAL_BITS), 1, 0
    for way in range(2 + min(above, len(prices.copies) - 1)):
        # Way 0 repeats the last pixel, which is in the last lane.
        up, ring = max(way - 1, 0), (y - max(way - 1, 0)) & ROWS - 1
        source = x - (WIDTH // 2 if up else WIDTH)
        price = np.float32(prices.copies[up] if way else prices.bit * RUN_BITS)
        costs, moving, worth = splat(price, np.float32), min(way, 1), np.float32(0)
        if not way:
            costs = select(positions() == WIDTH - 1, costs, FAR)
        for length in range(1, room + 1):
            error = _extra_error(rows, ring, source + moving * (length - 1), x + length - 1)
            costs = multiply_add(error, weights[line, x + length - 1], costs)
            worth += rows.worth[x + length - 1]
            bar = best * worth
            if length >= SHORTEST and bits(costs < bar):
                best = smallest(costs) / worth
                column = source + lowest_bit(bits(costs == smallest(costs)))
                longest, distance = length, up * weights.shape[1] + x - column
            elif length >= SHORTEST and not bits(costs < bar + price * np.float32(PATIENCE)):
                break
    return np.float64(best), longest, distance


@helper
def _repeat(
    rows: Rows,
    prices: Prices,
    entries: Entries,
    indices: Array,
    at: int,
    distance: int,
    room: int,
    best: float,
) -> tuple[float, int]:
    """The cost per pixel and length of a copy from `distance` back, if it is below `best`."""
    weights, longest, worth = prices.weights, 0, 0.0
    line, x = at // weights.shape[1] % len(weights), at % weights.shape[1]
    cost = price = prices.copies[0] + prices.bit * (highest_bit(distance) - highest_bit(WIDTH // 2))
    for step in range(room):
        entry, error = indices[at - distance + step % distance], -rows.floor[x + step]
        for axis in range(rows.tile.dims):
            offset = entries.columns[axis, entry] - rows.wanted[axis, x + step]
            error += (
                offset * offset * (rows.alpha_weights[x + step] if axis == 3 else np.float32(1))
            )
        cost += error * weights[line, x + step]
        worth += rows.worth[x + step]
        if step + 1 >= SHORTEST and cost < best * worth:
            best, longest = cost / worth, step + 1
        elif cost > best * worth + price:
            break
    return best, longest


@kernel
def _parse(
    pixels: Pixels,
    top: int,
    bottom: int,
    space: Space,
    entries: Entries,
    prices: Prices,
    rows: Rows,
    indices: Array,
) -> None:
    for y in range(top, bottom):
        _aim(pixels, y, space, entries, rows, prices.gains)
        _look_up(pixels, y, rows)
        for axis in range(rows.tile.dims):
            for first in range(0, rows.shown.shape[2], WIDTH):
                store(rows.shown, (y & ROWS - 1, axis, first), splat(FAR, np.float32))
        x = 0
        while x < pixels.width:
            row, room = y * pixels.width, min(pixels.width - x, LONGEST)
            best, length, distance = _nearby(rows, prices, y, x, y - top, room)
            for context in range(CONTEXTS):
                back = row + x + 1 - rows.earlier[context, x]
                if (
                    rows.earlier[context, x]
                    and back + back // pixels.width < WINDOW
                    and back != distance
                ):
                    best, longer = _repeat(
                        rows, prices, entries, indices, row + x, back, room, best
                    )
                    length, distance = (longer, back) if longer else (length, distance)
            while not distance and length < room and rows.worth[x + length] < 1:
                length += 1
            for at in range(x, x + length):
                entry = rows.nearest[at] if not distance else indices[row + at - distance]
                indices[row + at] = entry
                for axis in range(rows.tile.dims):
                    rows.shown[y & ROWS - 1, axis, WIDTH + at] = entries.columns[axis, entry]
                    rows.errors[axis, at + 1] = rows.wanted[axis, at] - entries.columns[axis, entry]
            x += length


def map_lossily(
    palette: Array,
    loss: float,
    gains: Gains,
    weights: Array | None,
    pixels: Pixels,
    threads: int | None,
) -> Array:
    """(H, W) indices. `loss` is the squared Oklab error that one bit is worth."""
    stretch = tuple(tuple(CHROMA * factor for factor in row) for row in OKLAB_STRETCH)
    space, width = oklab(OKLAB_GLARE, stretch, OKLAB_EASING / CHROMA), pixels.width
    entries, length = as_entries(palette, pixels, space), padded(width) + WIDTH
    distances = [
        up * width + WIDTH // 2 for up in range(ROWS) if up * (width + 1) + WIDTH <= WINDOW
    ]
    prices = Prices(
        loss,
        np.array([loss * (COPY_BITS + math.log2(distance)) for distance in distances]),
        gains,
        np.ones((1, width), np.float32)
        if weights is None
        else np.maximum(weights / np.float32(weights.mean()), np.float32(LEAST_WEIGHT)),
    )
    indices = np.empty(pixels.size, np.min_scalar_type(len(palette) - 1))
    dims = len(entries.columns)

    def parse(band: tuple[int, int]) -> None:
        rows = Rows(
            np.empty((ROWS, dims, WIDTH + length), np.float32),
            np.zeros((dims, length), np.float32),
            np.zeros((dims, length), np.float32),
            np.empty(length, np.float32),
            np.zeros(length, np.int32),
            np.ones(length, np.float32),
            np.empty(length, np.float32),
            np.zeros(2 * WIDTH, np.uint32),
            empty_points(WIDTH, dims),
            np.empty((CONTEXTS, length), np.int64),
            np.zeros((CONTEXTS, 1 << HASH_BITS), np.int64),
        )
        _parse(pixels, *band, space, entries, prices, rows, indices)

    parallel_map(parse, spans(pixels.height, BAND_ROWS), threads)
    return indices.reshape(-1, width)
