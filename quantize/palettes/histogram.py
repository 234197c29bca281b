"""An image's distinct colours with their pixel counts, from all pixels or an even sample.

Colours are sorted along a Z-order (Morton) curve, so that neighbours in the list are alike and
every prefix of the code's bits is a box of colours. Cost: one step per sampled pixel, and a sort.
"""

from typing import NamedTuple

import numpy as np

from quantize.color.pixels import Pixels, color_at, load_colors
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    bits,
    convert,
    load,
    lowest_bit,
    padded,
    prefetch,
    store,
)
from quantize.jit.pool import parallel_map, spans

SAMPLES_PER_CHUNK = 1 << 16
MIN_CHUNK_PIXELS, MAX_CHUNK_PIXELS = 1 << 18, 1 << 22
MAX_LOOSE_SAMPLES = 1 << 22
RECENT_BITS = 12
# Samples further apart than this each miss the cache, so they are asked for in advance.
CACHED_STRIDE, LOOKAHEAD = 48, 24
SMOOTH_WEIGHT = 64
# Capped, so that the edges of text and line art keep their weight.
MAX_TEXTURE = 128
LOW_HALF = 0xFFFFFFFF
GOLDEN = 0x61C88647  # 2**32 over the golden ratio squared: spreads its multiples evenly


class Histogram(NamedTuple):
    codes: Array  # ascending Morton codes, int64
    colors: Array  # the same colours, packed
    counts: Array  # in proportion to the pixels that each stands for, float64


@helper
def _swap(word: Lanes, mask: int, distance: int) -> Lanes:
    """Exchange the bits under `mask` with those `distance` places higher."""
    difference = (word >> distance ^ word) & mask
    return word ^ difference ^ difference << distance


@helper
def _interleave(colors: Lanes) -> Lanes:
    """Bit b of channel c goes to place 4b + c."""
    colors = _swap(_swap(colors, 0x00AA00AA, 7), 0x0000CCCC, 14)
    return _swap(_swap(colors, 0x00F000F0, 4), 0x0000FF00, 8)


@helper
def _separate(codes: Lanes) -> Lanes:
    codes = _swap(_swap(codes, 0x0000FF00, 8), 0x00F000F0, 4)
    return _swap(_swap(codes, 0x0000CCCC, 14), 0x00AA00AA, 7)


@helper
def _jitter(number: int, span: int) -> int:
    """Where a sample lies in its span. A fixed place would fall in step with patterns."""
    return (number * GOLDEN & LOW_HALF) * span >> 32


@helper
def _importance(pixels: Pixels, position: int, color: int, masking: int) -> int:
    """Error shows as bands in a smooth area, and hides in texture."""
    if not masking:
        return 1
    last, texture = pixels.height * pixels.width - 1, 0
    for step in range(2):
        other = color_at(pixels, min(position + (pixels.width if step else 1), last))
        # Green stands for all three channels.
        texture += 3 * abs((other >> 8 & 255) - (color >> 8 & 255)) + abs(
            (other >> 24) - (color >> 24)
        )
    return int(SMOOTH_WEIGHT * masking / (masking + min(texture, MAX_TEXTURE)))


@helper
def _encode(entries: Array, count: int) -> int:
    """Turn entries of (colour << 32 | weight) into (code << 32 | weight)."""
    for first in range(0, count, WIDTH):
        block = load(entries, first)
        codes = _interleave(convert(block >> 32, np.uint32))
        store(entries, first, convert(codes, np.int64) << 32 | block & LOW_HALF)
    return count


@kernel
def _sample(
    pixels: Pixels, start: int, stop: int, stride: int, masking: int, entries: Array
) -> int:
    """Write entries for one pixel of each `stride`, one for each run. Returns their number."""
    taken, at, last, previous, weight = 0, start, -1, -1, 0
    while at < stop:
        span = min(stride, stop - at)
        position = at + _jitter(taken, span)
        if stride > CACHED_STRIDE:
            ahead = at + LOOKAHEAD * stride + _jitter(taken + LOOKAHEAD, stride)
            prefetch(pixels.data, ahead * pixels.channels)
            prefetch(pixels.data, (ahead + pixels.width * (masking > 0)) * pixels.channels)
        color = color_at(pixels, position)
        last += color != previous
        weight = weight * (color == previous) + span * _importance(pixels, position, color, masking)
        entries[last] = color << 32 | weight
        taken, at, previous = taken + 1, at + stride, color
    return _encode(entries, last + 1)


@kernel
def _tally(
    pixels: Pixels, start: int, stop: int, masking: int, recent: Array, entries: Array
) -> int:
    """Write entries that account for every pixel. Returns their number.

    Only the last pixel of each run is visited. Repeats add up in the small table `recent`, and
    a colour is written when another evicts it.
    """
    written, done, flat_weight = 0, start, SMOOTH_WEIGHT if masking else 1
    for block in range(start, stop, WIDTH):
        ends = LOW_HALF >> max(0, WIDTH - (stop - block))
        if block + WIDTH < stop:
            ends = bits(load_colors(pixels, block) != load_colors(pixels, block + 1))
        while ends:
            at = block + lowest_bit(ends)
            ends &= ends - 1
            color = color_at(pixels, at)
            weight = (at - done) * flat_weight + _importance(pixels, at, color, masking)
            slot, done = (color * GOLDEN & LOW_HALF) * len(recent) >> 32, at + 1
            held = recent[slot]
            # Arithmetic in place of branches, which the CPU could not predict.
            evicts = held >> 32 & LOW_HALF != color
            entries[written] = held
            written += evicts & (held != 0)
            recent[slot] = color << 32 | (held & LOW_HALF) * (1 - evicts) + weight
    for slot in range(len(recent)):
        entries[written] = recent[slot]
        written += recent[slot] != 0
    return _encode(entries, written)


@kernel
def _combine(entries: Array, histogram: Histogram) -> int:
    """Add up sorted entries with equal codes. Returns the number of distinct colours."""
    codes, colors, counts = histogram
    last, previous, count = -1, -1, 0
    for position in range(len(entries)):
        code = entries[position] >> 32 & LOW_HALF
        last += code != previous
        count = count * (code == previous) + (entries[position] & LOW_HALF)
        codes[last], counts[last], previous = code, count, code
    for first in range(0, last + 1, WIDTH):
        store(colors, first, _separate(convert(load(codes, first), np.uint32)))
    return last + 1


def _from_entries(entries: Array) -> Histogram:
    entries.view(np.uint64).sort()
    room = padded(len(entries))
    full = Histogram(np.empty(room, np.int64), np.empty(room, np.uint32), np.empty(room))
    distinct = _combine(entries, full)
    return Histogram(full.codes[:distinct], full.colors[:distinct], full.counts[:distinct])


def count_colors(
    pixels: Pixels, stride: int = 1, threads: int | None = 1, masking: int = 0
) -> Histogram:
    """The histogram of one pixel in every `stride`, each counted `stride` times.

    With `masking`, a pixel that differs this much from its neighbours counts half as much as
    one in a smooth area.
    """

    def tally(span: tuple[int, int]) -> Array:
        samples = (span[1] - span[0]) // stride + 1
        entries = np.empty(padded(samples + 1), np.int64)
        if stride > 1:
            written = _sample(pixels, *span, stride, masking, entries)
        else:
            recent = np.zeros(min(samples, 1 << RECENT_BITS), np.int64)
            written = _tally(pixels, *span, masking, recent, entries)
        entries.resize(written, refcheck=False)
        if pixels.size // stride <= MAX_LOOSE_SAMPLES:
            return entries
        # Colours that keep evicting each other would otherwise fill the memory.
        codes, _, counts = _from_entries(entries)
        return codes << 32 | counts.astype(np.int64)

    size = min(max(SAMPLES_PER_CHUNK * stride, MIN_CHUNK_PIXELS), MAX_CHUNK_PIXELS)
    chunks = spans(pixels.size, size)
    parts = parallel_map(tally, chunks, threads)
    return _from_entries(parts[0] if len(parts) == 1 else np.concatenate(parts))


def merge(histograms: list[Histogram]) -> Histogram:
    """One histogram for several images."""
    codes, colors, counts = map(np.concatenate, zip(*histograms, strict=True))
    distinct, first, groups = np.unique(codes, return_index=True, return_inverse=True)
    return Histogram(distinct, colors[first], np.bincount(groups, counts))


def thinned(histogram: Histogram, budget: int) -> Histogram:
    """About `budget` of the colours, taken at even steps of weight along the curve.

    A colour that is dropped gives its weight to a neighbour, so far less is lost than by a
    smaller sample. Common colours all stay.
    """
    codes, colors, counts = histogram
    probes = np.sort(counts[:: 1 + len(counts) // 64])
    step = probes[len(probes) // 2] * len(counts) / budget
    steps = np.zeros(len(counts) + 1)
    np.cumsum(counts, out=steps[1:])
    np.rint(np.multiply(steps, 1 / step, out=steps), out=steps)
    kept = np.flatnonzero(steps[1:] > steps[:-1])
    return Histogram(
        codes.take(kept), colors.take(kept), (steps.take(kept + 1) - steps.take(kept)) * step
    )
