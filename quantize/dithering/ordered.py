"""Ordered dithering: a fixed table of thresholds picks one entry from each pixel's mix."""

import numpy as np

from quantize.color.pixels import Pixels, load_colors
from quantize.color.spaces import Space, linear_light, to_space
from quantize.dithering.gains import Gains, gains_at
from quantize.dithering.gamut import within_gamut
from quantize.dithering.mixing import Mixer, mix, new_mixer
from quantize.dithering.neighbors import neighbors_of
from quantize.dithering.thresholds import SIDE, thresholds
from quantize.jit import helper, kernel
from quantize.jit.lanes import (
    WIDTH,
    Array,
    bits,
    convert,
    gather,
    load,
    lowest_bit,
    padded,
    positions,
    select,
    splat,
    store,
)
from quantize.jit.pool import parallel_map, spans
from quantize.mapping.nearest import as_entries, map_pixels

CHUNK_PIXELS = 1 << 16
# Up to here any entry can join a mix. In larger palettes the neighbours are enough.
FEW_ENTRIES = 16
EXACT_STEPS, ROUGH_STEPS = 16, 3
# With this, the axes have like ranges, and a mix settles in few steps.
EVEN_CHROMA = 2.0


@helper
def _shortlist(nearest: Array, first: int, partners: Array, marks: Array, chosen: Array) -> int:
    """List the partners of a tile's nearest entries, in order. Returns their number."""
    start = load(nearest, first)
    waiting, count = bits(start == start), 0
    while waiting:
        entry = nearest[first + lowest_bit(waiting)]
        waiting &= bits(start != entry)
        for partner in range(partners.shape[1]):
            marks[partners[entry, partner]] = 1
    for block in range(0, len(marks), WIDTH):
        marked = bits(load(marks, block) != 0)
        store(marks, block, splat(0, np.uint8))
        while marked:
            chosen[count] = block + lowest_bit(marked)
            marked, count = marked & marked - 1, count + 1
    return count


@kernel
def _pick(
    pixels: Pixels,
    start: int,
    stop: int,
    nearest: Array,
    gains: Gains,
    gamut: Array,
    mixer: Mixer,
    partners: Array,
    marks: Array,
    steps: int,
    table: Array,
    indices: Array,
) -> None:
    few, count = len(mixer.chosen) <= FEW_ENTRIES, 0
    mixed_colors, mixed_gain = splat(0, np.uint32), splat(0, np.float32)
    for at in range(start, stop, WIDTH):
        first = min(at, stop - WIDTH)
        colors, picked = load_colors(pixels, first), convert(load(nearest, first), np.int32)
        gain = gains_at(pixels, first, colors, gains)
        if bits(gain > 0):
            if bits((colors != mixed_colors) | (gain != mixed_gain)):  # else the last mix holds
                mixed_colors, mixed_gain = colors, gain
                colors = within_gamut(colors, gamut) if len(gamut) else colors
                count = (
                    len(mixer.chosen)
                    if few
                    else _shortlist(nearest, first, partners, marks, mixer.chosen)
                )
                mix(mixer, count, colors, picked, gain, steps)
            x, y = positions() + first % pixels.width, splat(first // pixels.width % SIDE, np.int32)
            while bits(x >= pixels.width):
                x, y = (
                    select(x >= pixels.width, x - pixels.width, x),
                    select(x >= pixels.width, y + 1, y),
                )
            left = gather(table, (y & SIDE - 1) * SIDE + (x & SIDE - 1))
            for slot in range(count):
                share = load(mixer.shares, (slot, 0))
                picked = select((left > 0) & (share > 0), mixer.chosen[slot], picked)
                left -= share
        store(indices, first, picked)


def pattern(
    palette: Array,
    space: Space,
    name: str,
    gains: Gains,
    gamut: Array,
    least: float,
    pixels: Pixels,
    threads: int | None,
) -> Array:
    """(H, W) indices. An entry that would have less than about the share `least` is left out."""
    rough = least or len(palette) > FEW_ENTRIES
    steps, light = (
        (ROUGH_STEPS, linear_light()) if rough else (EXACT_STEPS, linear_light(EVEN_CHROMA))
    )
    # Mixes are laid out from dark to light, or the pattern would flip where the nearest changes.
    order = to_space(palette, linear_light(), 4)[:, 0].argsort(kind="stable")
    ranked, size = palette[order], max(pixels.size, WIDTH)
    nearest = map_pixels(pixels, ranked, space, threads)[0].ravel()
    nearest = nearest if pixels.size == size else np.resize(nearest, size)
    neighbors = neighbors_of(as_entries(ranked, pixels, space).columns, len(palette))
    partners = np.vstack([np.arange(len(palette)), neighbors]).T.copy()
    table, indices = thresholds(name).ravel(), np.empty_like(nearest)
    renumbered = order.astype(indices.dtype)

    def pick(span: tuple[int, int]) -> None:
        mixer, marks = (
            new_mixer(ranked, light, least=least),
            np.zeros(padded(len(palette)), np.uint8),
        )
        _pick(pixels, *span, nearest, gains, gamut, mixer, partners, marks, steps, table, indices)
        indices[slice(*span)] = renumbered.take(indices[slice(*span)])

    parallel_map(pick, spans(size, CHUNK_PIXELS), threads)
    return indices[: pixels.size].reshape(pixels.height, pixels.width)
