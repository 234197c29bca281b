"""Finds the colours of a picture's flat areas, which dithering would only soil.

A band of a slow gradient is flat too, but has bands of like colour beside it. So a colour counts
only if its solid patches outnumber all pixels of the colours around it.
"""

import math

import numpy as np

from quantize.color.pixels import Pixels, color_at
from quantize.jit import kernel
from quantize.jit.lanes import WIDTH, Array, load, padded, select, splat, total

PROBES, PATCH_SIDE = 16_000, 4
MAX_FLAT_COLORS = 256
ALIKE_LEVELS = 2


@kernel
def _probe(pixels: Pixels, step: int, colors: Array, solid: Array) -> int:
    count, last = 0, pixels.height * pixels.width - 1
    for y in range(0, pixels.height, step):
        for x in range(y // step % min(step, pixels.width), pixels.width, step):
            colors[count] = color = color_at(pixels, y * pixels.width + x)
            same = 1
            while same < PATCH_SIDE * PATCH_SIDE:
                at = (y + same // PATCH_SIDE) * pixels.width + x + same % PATCH_SIDE
                if color_at(pixels, min(at, last)) != color:
                    break
                same += 1
            solid[count] = same == PATCH_SIDE * PATCH_SIDE
            count += 1
    return count


@kernel
def _count_alike(colors: Array, candidates: Array, counts: Array) -> None:
    for number in range(len(candidates)):
        found = splat(0, np.int32)
        for first in range(0, len(colors), WIDTH):
            others = load(colors, first)
            alike = others != candidates[number]
            for shift in range(0, 32, 8):
                # Unsigned, so anything too low wraps around and is too high.
                offset = (others >> shift & 255) - (candidates[number] >> shift & 255)
                alike &= offset + ALIKE_LEVELS <= 2 * ALIKE_LEVELS
            found += select(alike, splat(1, np.int32), 0)
        counts[number] = total(found)


def flat_colors(pixels: Pixels) -> Array:
    """Packed colours."""
    step = 1 + math.isqrt(pixels.size // PROBES)
    room = padded(-(-pixels.height // step) * -(-pixels.width // step))
    colors, solid = np.zeros(room, np.uint32), np.zeros(room, bool)
    probed = _probe(pixels, step, colors, solid)
    candidates, patches = np.unique(colors[solid], return_counts=True)
    most = np.argsort(-patches, kind="stable")[:MAX_FLAT_COLORS]
    _count_alike(colors[: padded(probed)], candidates[most], alike := np.empty(len(most), np.int64))
    return candidates[most][patches[most] > alike]
