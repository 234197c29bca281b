"""Maps each pixel to exactly the nearest palette entry in the working space.

Pictures repeat their colours, so answers are remembered in a small hash table. Only misses are
converted and searched, a tile at a time. The table never changes an answer, so the result does
not depend on how pixels are shared among threads.
"""

from functools import reduce
from threading import get_ident
from typing import NamedTuple

import numpy as np

from quantize.cluster.nearest import as_columns, nearest_two
from quantize.cluster.points import Points, bound_tile, empty_points
from quantize.color.pixels import OPAQUE, Pixels, load_colors
from quantize.color.spaces import Space, convert_tile, to_space
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    bits,
    convert,
    gather,
    largest,
    load,
    lowest_bit,
    positions,
    select,
    splat,
    store,
)
from quantize.jit.pool import parallel_map, spans

CHUNK_PIXELS = 1 << 18
# The table has 2**bits slots. It must outnumber the largest palette, and fit the L2 cache.
MIN_TABLE_BITS, MAX_TABLE_BITS = 13, 18
# Odd, so multiplying by it loses nothing: a slot's number and its tag identify one colour.
SCRAMBLE = 0x9E3779B1
EMPTY = 0xFFFFFFFF
COUNTERS = 8


class Entries(NamedTuple):
    """A palette, ready to be searched."""

    colors: Array
    columns: Array
    opaque_columns: Array  # the same, with entries that are not opaque moved infinitely far away
    size: int


def as_entries(palette: Array, pixels: Pixels, space: Space) -> Entries:
    """With a fourth axis if the palette or the pixels have any transparency."""
    dims = 4 if min(pixels.faintest, int(palette.min())) < OPAQUE else 3
    columns = opaque_columns = as_columns(to_space(palette, space, dims), np.float32)
    if dims == 4:
        opaque_columns = columns.copy()
        opaque_columns[0, : len(palette)][palette < OPAQUE] = np.inf
    return Entries(palette, columns, opaque_columns, len(palette))


@helper
def nearest_entries(
    tile: Points, colors: Lanes, entries: Entries, reach: float
) -> tuple[Lanes, Lanes]:
    """The entries for a tile that stands for `colors`, and its squared distances to any entry."""
    bound_tile(tile, 0)
    labels, distances, _ = nearest_two(tile, 0, entries.columns, entries.size, reach, False)
    if tile.dims == 4 and bits((colors >= OPAQUE) & (gather(entries.colors, labels) < OPAQUE)):
        solid, _, _ = nearest_two(tile, 0, entries.opaque_columns, entries.size, np.inf, False)
        labels = select(colors >= OPAQUE, solid, labels)
    return labels, distances


@helper
def next_reach(distances: Lanes) -> float:
    return 2.0 * largest(distances)


class Memory(NamedTuple):
    """One thread's working storage."""

    table: Array  # per slot: the rest of the scrambled colour, above the answer
    table_bits: int
    missed_colors: Array
    missed_places: Array
    staged: Array  # vectors, stored so that their lanes can be read one by one
    tile: Points
    counts: Array  # COUNTERS for each entry


@helper
def _resolve(
    memory: Memory, count: int, space: Space, entries: Entries, reach: float, indices: Array
) -> float:
    """Answer the first `count` misses. Returns a guess at the next tile's reach."""
    tile, table_bits = memory.tile, memory.table_bits
    colors = select(positions() < count, load(memory.missed_colors, 0), memory.missed_colors[0])
    convert_tile(colors, space, tile.dims, tile.values, 0)
    labels, distances = nearest_entries(tile, colors, entries, reach)
    scrambled = colors * SCRAMBLE
    staged, table, places = memory.staged, memory.table, memory.missed_places
    store(staged, (0, 0), scrambled >> 32 - table_bits)
    store(staged, (1, 0), scrambled << table_bits | convert(labels, np.uint32))
    store(staged, (2, 0), labels)
    for lane in range(count):
        table[staged[0, lane]] = staged[1, lane]
        indices[places[lane]] = staged[2, lane]
    return next_reach(distances)


@kernel
def _map(
    pixels: Pixels,
    start: int,
    stop: int,
    space: Space,
    entries: Entries,
    memory: Memory,
    indices: Array,
) -> None:
    table, table_bits, missed_colors, missed_places, staged, _, _ = memory
    waiting, reach, at = 0, np.inf, start
    while at < stop or waiting:
        while at < stop and waiting < WIDTH:
            first = min(at, stop - WIDTH)  # the last vector overlaps the one before it
            at += WIDTH
            colors = load_colors(pixels, first)
            scrambled = colors * SCRAMBLE
            if not bits(colors != colors[0]):  # a flat stretch needs one look-up, not a gather
                code = np.int64(scrambled[0])
                label = table[code >> 32 - table_bits] ^ code << table_bits & EMPTY
                if label < entries.size:
                    store(indices, first, splat(label, indices.dtype))
                    continue
            labels = gather(table, scrambled >> 32 - table_bits) ^ scrambled << table_bits
            store(indices, first, labels)
            missed = bits(labels >= entries.size)
            store(staged, (0, 0), colors)
            while missed:
                lane = lowest_bit(missed)
                missed &= missed - 1
                missed_colors[waiting], missed_places[waiting] = staged[0, lane], first + lane
                waiting += 1
        if waiting:
            count = min(waiting, WIDTH)
            reach = _resolve(memory, count, space, entries, reach, indices)
            waiting -= count
            store(missed_colors, 0, load(missed_colors, WIDTH))
            store(missed_places, 0, load(missed_places, WIDTH))


@kernel
def _count(indices: Array, start: int, stop: int, counts: Array) -> None:
    at = start
    while at + WIDTH <= stop:
        if bits(load(indices, at) != indices[at]):
            # Neighbours mostly share an entry; separate counters keep them from queueing.
            for lane in range(WIDTH):
                counts[indices[at + lane] * COUNTERS + lane % COUNTERS] += 1
        else:
            counts[indices[at] * COUNTERS] += WIDTH
        at += WIDTH
    for position in range(at, stop):
        counts[indices[position] * COUNTERS] += 1


def count_entries(indices: Array, k: int, threads: int | None = 1) -> Array:
    """How many pixels each entry has."""
    flat = indices.ravel()

    def count(span: tuple[int, int]) -> Array:
        _count(flat, *span, counts := np.zeros(k * COUNTERS, np.int64))
        return counts.reshape(k, -1).sum(1)

    return reduce(np.add, parallel_map(count, spans(len(flat), 8 * CHUNK_PIXELS), threads))


def map_pixels(
    pixels: Pixels, palette: Array, space: Space, threads: int | None = 1
) -> tuple[Array, Array]:
    """Each pixel's entry in a packed palette, as (H, W), and how many pixels each entry got."""
    k, size = len(palette), max(pixels.size, WIDTH)
    entries = as_entries(palette, pixels, space)
    indices = np.empty(size, np.uint8 if k <= 256 else np.uint16)
    table_bits = min(max(size.bit_length() - 3, MIN_TABLE_BITS), MAX_TABLE_BITS)
    memories: dict[int, Memory] = {}

    def map_span(span: tuple[int, int]) -> None:
        memory = memories.get(get_ident())
        if memory is None:
            memory = memories[get_ident()] = Memory(
                np.full(1 << table_bits, EMPTY, np.uint32),
                table_bits,
                np.empty(2 * WIDTH, np.uint32),
                np.empty(2 * WIDTH, np.int64),
                np.empty((3, WIDTH), np.uint32),
                empty_points(WIDTH, len(entries.columns)),
                np.zeros(k * COUNTERS, np.int64),
            )
        _map(pixels, *span, space, entries, memory, indices)
        _count(indices, span[0], min(span[1], pixels.size), memory.counts)

    parallel_map(map_span, spans(size, CHUNK_PIXELS), threads)
    counts = np.add.reduce(
        reduce(np.add, [memory.counts for memory in memories.values()]).reshape(k, -1), 1
    )
    return indices[: pixels.size].reshape(pixels.height, pixels.width), counts
