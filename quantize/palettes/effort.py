"""What the effort dial means: the one place where it turns into amounts of work."""

import math
from typing import NamedTuple


class Effort(NamedTuple):
    samples: int  # pixels looked at, before `sample_size` scales them
    cells: int  # points that the search runs on
    cycles: int  # of breathing
    moves: int  # Lloyd passes in each half of a cycle
    final_moves: int  # Lloyd passes on every sampled colour


# For a palette of 256 entries and a picture of REFERENCE_PIXELS.
LEVELS = {
    1: Effort(16_000, 1_500, 0, 3, 1),
    2: Effort(32_000, 2_000, 1, 3, 2),
    3: Effort(56_000, 2_500, 2, 3, 2),
    4: Effort(96_000, 3_000, 4, 3, 3),
    5: Effort(144_000, 3_500, 7, 3, 6),
    6: Effort(256_000, 5_000, 11, 4, 8),
    7: Effort(400_000, 8_000, 16, 6, 10),
    8: Effort(512_000, 16_000, 25, 8, 12),
    9: Effort(1_000_000, 32_000, 40, 10, 20),
    10: Effort(4_000_000, 64_000, 100, 12, 40),
}
DEFAULT_LEVEL = 5
REFERENCE_COLORS = 256
REFERENCE_PIXELS = 400_000
# For the same relative error, samples and cells can grow more slowly than k.
SAMPLES_EXPONENT, CELLS_EXPONENT = 0.75, 0.65
# A photo's sample has up to this many pixels for each distinct colour; graphics have far more.
SAMPLES_PER_COLOR = 8
MIN_CELLS, MIN_CELLS_PER_COLOR = 64, 4
# Past these, more work on a large picture no longer lowers its error.
MAX_PICTURE_SCALE, MAX_CYCLES_SCALE = 2, 1.5


def _picture_scale(pixels: int) -> float:
    """The search stays in proportion to the cost of mapping the picture."""
    return min((pixels / REFERENCE_PIXELS) ** 0.5, MAX_PICTURE_SCALE)


def sample_size(level: int, k: int, pixels: int) -> int:
    growth = (k / REFERENCE_COLORS) ** SAMPLES_EXPONENT * max(_picture_scale(pixels), 1)
    return round(LEVELS[level].samples * growth)


def plan(level: int, k: int, pixels: int, colors: int) -> Effort:
    """The work for a picture in whose sample there are so many distinct `colors`."""
    base, scale, entries = LEVELS[level], _picture_scale(pixels), k / REFERENCE_COLORS
    variety = (colors * SAMPLES_PER_COLOR / sample_size(DEFAULT_LEVEL, k, 0)) ** 0.5
    cells = base.cells * entries**CELLS_EXPONENT * scale**0.5
    cycles = base.cycles * min(scale, variety, MAX_CYCLES_SCALE)
    return Effort(
        base.samples,
        max(round(cells), MIN_CELLS_PER_COLOR * k, MIN_CELLS),
        int(cycles),
        base.moves,
        math.ceil(base.final_moves * min(scale, 1) ** 0.5),
    )
