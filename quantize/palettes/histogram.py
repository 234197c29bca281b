"""An image's distinct colours with their pixel counts, from all pixels or an even sample.

Colours are sorted along a Z-order (Morton) curve, so that neighbours in the list are alike and
every prefix of the code's bits is a box of colours. Cost: one step per sampled pixel, and a sort.
"""

from typing import NamedTuple

import numpy as np

from quantize.color.pixels import Pixels, color_at, difference, load_colors
from quantize.jit import helper, kernel
from quantize.jit.lanes import WIDTH, Array, Lanes, bits, convert, load, lowest_bit, padded, store
from quantize.jit.pool import parallel_map, spans

SAMPLES_PER_CHUNK = 1 << 16
MAX_CHUNK_PIXELS = 1 << 22
MAX_LOOSE_CHUNKS = 64
RECENT_BITS = 12
SMOOTH_WEIGHT = 64
# Capped, so that the edges of text and line art keep their weight.
MAX_TEXTURE = 128
LOW_HALF = 0xFFFFFFFF
LAST_LANE = 1 << WIDTH - 1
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
def _importance(pixels: Pixels, position: int, color: int, masking: int) -> int:
    """Error shows as bands in a smooth area, and hides in texture."""
    last, texture = pixels.height * pixels.width - 1, 0
    for step in range(2):
        neighbor = min(position + (pixels.width if step else 1), last)
        texture += difference(color_at(pixels, neighbor), color)
    return SMOOTH_WEIGHT * masking // (masking + min(texture, MAX_TEXTURE))


@kernel
def _tally(
    pixels: Pixels, start: int, stop: int, stride: int, masking: int, recent: Array, entries: Array
) -> int:
    """Take one pixel from each `stride`; write entries of (code << 32 | count), and count them.

    Repeats add up in the small table `recent`, and a colour is written when another evicts it.
    """
    written, noise = 0, start
    for block in range(start, stop, WIDTH * stride):
        # Without sampling, only the last pixel of each run of one colour is visited.
        visits = LOW_HALF >> max(0, WIDTH - (stop - block + stride - 1) // stride)
        if stride == 1 and block + WIDTH < stop:
            visits = bits(load_colors(pixels, block) != load_colors(pixels, block + 1)) | LAST_LANE
        done = block
        while visits:
            at = block + lowest_bit(visits) * stride
            visits &= visits - 1
            span = min(stride, stop - at)
            # A regular stride would fall in step with patterns in the picture.
            noise = noise * 1664525 + 1013904223 & LOW_HALF
            position = at + (noise * span >> 32)
            color, count = color_at(pixels, position), at - done + span
            if masking:
                count = (at - done) * SMOOTH_WEIGHT + span * _importance(
                    pixels, position, color, masking
                )
            done = at + span
            slot = (color * GOLDEN & LOW_HALF) * len(recent) >> 32
            held = recent[slot]
            other = held >> 32 & LOW_HALF != color
            entries[written] = held
            written += other & (held != 0)
            recent[slot] = (color << 32 if other else held) + count
    for slot in range(len(recent)):
        entries[written] = recent[slot]
        written += recent[slot] != 0
    for first in range(0, written, WIDTH):
        block = load(entries, first)
        codes = _interleave(convert(block >> 32, np.uint32))
        store(entries, first, convert(codes, np.int64) << 32 | block & LOW_HALF)
    return written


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
        recent = np.zeros(min(samples, 1 << RECENT_BITS), np.int64)
        entries = np.empty(padded(samples + 1), np.int64)
        written = _tally(pixels, *span, stride, masking, recent, entries)
        entries.resize(written, refcheck=False)
        if len(chunks) <= MAX_LOOSE_CHUNKS:
            return entries
        # Colours that keep evicting each other would otherwise fill the memory.
        codes, _, counts = _from_entries(entries)
        return codes << 32 | counts.astype(np.int64)

    chunks = spans(pixels.size, min(SAMPLES_PER_CHUNK * stride, MAX_CHUNK_PIXELS))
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
