"""Error diffusion: each pixel passes what its entry lacks, as linear light, to later neighbours.

A strip of WIDTH rows is swept as one vector, each row two pixels behind the one above, which is
as close as the dependencies allow. Threads take turns at strips, each a little behind the strip
above. So the result is that of a plain scan from left to right, on any number of threads.
"""

from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from quantize.cluster.points import Points, empty_points
from quantize.color.pixels import OPAQUE, TRANSPARENT, Pixels, load_colors, unpack
from quantize.color.spaces import MIX, Space, curved, opacity, place_tile, responses
from quantize.dithering.gains import Gains, gains_at
from quantize.dithering.gamut import within_gamut
from quantize.dithering.neighbors import neighbors_of
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    Lanes,
    bits,
    gather,
    load,
    maximum,
    minimum,
    multiply_add,
    select,
    splat,
    store,
)
from quantize.jit.pool import parallel_map
from quantize.mapping.nearest import Entries, as_entries, nearest_entries, next_reach

# Where a pixel's error comes from: rows up, columns to the left, and the part.
FILTERS = {
    "fs": ((1, 1, 1 / 16), (1, 0, 5 / 16), (1, -1, 3 / 16), (0, 1, 7 / 16)),
    # Atkinson passed on eighths. Sixths keep the brightness; strength 0.75 gives his look.
    "atkinson": tuple((*at, 1 / 6) for at in ((2, 0), (1, 1), (1, 0), (0, 2), (1, -1), (0, 1))),
}
LAG, ROWS_UP, REMEMBERED = 2, 2, 8
SKEW = LAG * (WIDTH - 1)
BLOCK = 2 * WIDTH
# A strip is swept in several calls, so that the next can start behind it.
CALLS, MIN_BLOCKS_PER_CALL, MAX_BLOCKS_PER_CALL = 6, 2, 16
# The error can grow to this many gaps between entries before it counts as beyond reach.
LIMIT = 1.25


class Job(NamedTuple):
    pixels: Pixels
    space: Space
    entries: Entries
    light: tuple[Array, ...]  # per entry: three responses, opacity, the most and least error
    gains: Gains
    gamut: Array  # empty where colours are taken as they are
    taps: tuple[tuple[int, int, float], ...]
    above: Array  # (4, ROWS_UP, steps): errors of the rows that were finished last
    indices: Array


class Strip(NamedTuple):
    errors: Array  # (4, REMEMBERED, ROWS_UP + WIDTH): of the latest steps, rows above first
    colors: Array  # (BLOCK, WIDTH) by step and row, as are the next two
    gains: Array
    labels: Array
    row_colors: Array
    row_gains: Array
    tile: Points


@helper
def _stage(job: Job, strip: Strip, top: int, step: int) -> None:
    """Lay the pixels of a block of steps out by step."""
    pixels = job.pixels
    last = len(pixels.data) // pixels.channels - WIDTH
    for lane in range(WIDTH):
        row = min(top + lane, pixels.height - 1) * pixels.width
        for part in range(0, BLOCK, WIDTH):
            x = step + part - LAG * lane
            first = min(max(row + min(max(x, 0), pixels.width - 1), 0), last)
            colors = load_colors(pixels, first)
            gains = gains_at(pixels, first, colors, job.gains)
            if len(job.gamut):
                colors = select(gains > 0, within_gamut(colors, job.gamut), colors)
            store(strip.row_colors, 0, colors)
            store(strip.row_gains, 0, gains)
            if first == row + x and 0 <= x <= pixels.width - WIDTH:
                for n in range(WIDTH):
                    strip.colors[part + n, lane] = strip.row_colors[n]
                    strip.gains[part + n, lane] = strip.row_gains[n]
            else:  # past an edge, the last pixel repeats without a gain
                for n in range(WIDTH):
                    inside = min(max(x + n, 0), pixels.width - 1)
                    strip.colors[part + n, lane] = strip.row_colors[row + inside - first]
                    gain = strip.row_gains[row + inside - first]
                    strip.gains[part + n, lane] = gain if inside == x + n else 0


@helper
def _incoming(job: Job, strip: Strip, channel: int, step: int, gain: Lanes) -> Lanes:
    error = splat(0, np.float32)
    for up, left, part in job.taps:
        slot = (step - left - LAG * up) & REMEMBERED - 1
        error = multiply_add(load(strip.errors, (channel, slot, ROWS_UP - up)), part, error)
    return error * gain


@helper
def _pass_on(job: Job, strip: Strip, channel: int, step: int, error: Lanes) -> None:
    slot = step & REMEMBERED - 1
    store(strip.errors, (channel, slot, ROWS_UP), error)
    for row in range(ROWS_UP):
        # The strip above passed this column WIDTH rows' lag later than this one's first rows do.
        strip.errors[channel, slot, row] = job.above[channel, row, step + LAG * WIDTH + REMEMBERED]
        job.above[channel, row, step + REMEMBERED] = error[WIDTH - ROWS_UP + row]


@helper
def _size(error: Lanes) -> Lanes:
    return maximum(error, 0 - error)


@helper
def _step(job: Job, strip: Strip, step: int, at: int, reach: float) -> float:
    colors, gain, tile = load(strip.colors, (at, 0)), load(strip.gains, (at, 0)), strip.tile
    numbers, alpha = job.space.numbers, opacity(colors)
    firsts, seconds, thirds, alphas, limits, tolerances = job.light
    first, second, third = responses(colors, job.space)
    # Errors travel multiplied by alpha.
    spread = gain / maximum(alpha, 1 / 255) if tile.dims == 4 else gain
    one, two = _incoming(job, strip, 0, step, spread), _incoming(job, strip, 1, step, spread)
    three = _incoming(job, strip, 2, step, spread)
    if tile.dims == 4:
        alpha += _incoming(job, strip, 3, step, select(colors >= OPAQUE, 0, gain))
    roots = curved(numbers, first, one), curved(numbers, second, two), curved(numbers, third, three)
    place_tile(roots, alpha, job.space, tile.dims, tile.values, 0)
    labels, distances = nearest_entries(tile, colors, job.entries, reach)
    store(strip.labels, (at, 0), labels)

    one, two = one + (first - gather(firsts, labels)), two + (second - gather(seconds, labels))
    three += third - gather(thirds, labels)
    # All channels shrink alike, or the error would change its hue.
    size = maximum(maximum(_size(one), _size(two)), maximum(_size(three), 1e-9))
    kept = select(
        gain > 0,
        minimum(maximum(size - gather(tolerances, labels), 0), gather(limits, labels)) / size,
        0,
    )
    if tile.dims == 4:
        shown = gather(alphas, labels)
        missing = minimum(maximum(alpha - shown, -0.5), 0.5)
        _pass_on(job, strip, 3, step, select(gain > 0, missing, 0))
        kept *= minimum(shown, opacity(colors))
    _pass_on(job, strip, 0, step, one * kept)
    _pass_on(job, strip, 1, step, two * kept)
    _pass_on(job, strip, 2, step, three * kept)
    return next_reach(distances)


@kernel
def _sweep(job: Job, strip: Strip, top: int, start: int, stop: int) -> None:
    width, reach, resting = job.pixels.width, np.inf, False
    for step in range(start, stop, BLOCK):
        _stage(job, strip, top, step)
        for at in range(min(BLOCK, stop - step)):
            plain = not bits(load(strip.gains, (at, 0)) > 0)
            if (
                plain
                and resting
                and at
                and not bits(load(strip.colors, (at, 0)) != load(strip.colors, (at - 1, 0)))
            ):
                store(strip.labels, (at, 0), load(strip.labels, (at - 1, 0)))
                for channel in range(strip.tile.dims):
                    _pass_on(job, strip, channel, step + at, splat(0, np.float32))
            else:
                reach = _step(job, strip, step + at, at, reach)
            resting = plain
        for lane in range(min(WIDTH, job.pixels.height - top)):
            x = step - LAG * lane
            for at in range(max(0, -x), min(min(BLOCK, stop - step), width - x)):
                job.indices[top + lane, x + at] = strip.labels[at, lane]


def _light(palette: Array, entries: Entries, space: Space, tolerance: float) -> tuple[Array, ...]:
    mixing, rgba = space.numbers[MIX : MIX + 3], unpack(palette)
    light = (space.table[rgba[:, None, :3]] * mixing[:, :3]).sum(2) + mixing[:, 3]
    neighbors = neighbors_of(entries.columns, entries.size)
    gaps = np.abs(light[neighbors] - light).max(2) * (palette[neighbors] != TRANSPARENT)
    columns = *light.T, rgba[:, 3] / 255, LIMIT * gaps.max(0), tolerance * light.mean(1) ** (2 / 3)
    return tuple(np.array(column, np.float32) for column in columns)


def _taps(name: str, pixels: Pixels) -> tuple[tuple[int, int, float], ...]:
    """In a single row or column, the neighbours that there are take all of the error."""
    parts = [
        part * (not (up and pixels.height == 1) and not (left and pixels.width == 1))
        for up, left, part in FILTERS[name]
    ]
    whole = sum(parts) or 1
    return tuple((*tap[:2], part / whole) for tap, part in zip(FILTERS[name], parts, strict=True))


def diffuse(
    palette: Array,
    space: Space,
    name: str,
    gains: Gains,
    gamut: Array,
    tolerance: float,
    pixels: Pixels,
    threads: int | None,
) -> Array:
    """(H, W) indices. An error of up to about `tolerance` / 3 in lightness is dropped."""
    entries, steps = as_entries(palette, pixels, space), pixels.width + SKEW
    job = Job(
        pixels,
        space,
        entries,
        _light(palette, entries, space, tolerance),
        gains,
        gamut,
        _taps(name, pixels),
        np.zeros((4, ROWS_UP, REMEMBERED + steps + LAG * WIDTH), np.float32),
        np.empty((pixels.height, pixels.width), np.uint8 if len(palette) <= 256 else np.uint16),
    )
    tops = range(0, pixels.height, WIDTH)
    blocks = MAX_BLOCKS_PER_CALL if threads == 1 else steps // (CALLS * BLOCK)
    per_call = BLOCK * min(max(blocks, MIN_BLOCKS_PER_CALL), MAX_BLOCKS_PER_CALL)
    progress: list[SimpleQueue[float]] = [SimpleQueue() for _ in tops]

    def sweep(number: int) -> None:
        try:
            strip = Strip(
                np.zeros((4, REMEMBERED, 2 * WIDTH), np.float32),
                np.empty((BLOCK, WIDTH), np.uint32),
                np.empty((BLOCK, WIDTH), np.float32),
                np.empty((BLOCK, WIDTH), np.int32),
                np.empty(WIDTH, np.uint32),
                np.empty(WIDTH, np.float32),
                empty_points(WIDTH, len(entries.columns)),
            )
            ready = 0 if number else np.inf
            for start in range(-REMEMBERED, steps, per_call):
                stop = min(start + per_call, steps)
                while ready < stop + LAG * WIDTH:
                    ready = progress[number - 1].get()
                _sweep(job, strip, tops[number], start, stop)
                progress[number].put(stop)
        finally:
            progress[number].put(np.inf)

    parallel_map(sweep, range(len(tops)), threads if steps > 3 * per_call else 1)
    return job.indices
