"""What the effort dial means: the one place where it turns into amounts of work."""

from typing import NamedTuple


class Effort(NamedTuple):
    samples: int  # pixels looked at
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
REFERENCE_COLORS = 256
REFERENCE_PIXELS = 400_000
MIN_CELLS, MIN_CELLS_PER_COLOR = 64, 4
# Past these, more work on a large picture no longer lowers its error.
MAX_PICTURE_SCALE, MAX_CYCLES_SCALE = 2, 1.5


def plan(level: int, k: int, pixels: int) -> Effort:
    """The work for one picture. The search stays in proportion to the cost of mapping it."""
    base = LEVELS[level]
    # A sample's and a cell's share of the error shrink as k grows, so both grow slower than k.
    palette_scale = k / REFERENCE_COLORS
    picture_scale = min((pixels / REFERENCE_PIXELS) ** 0.5, MAX_PICTURE_SCALE)
    return Effort(
        round(base.samples * palette_scale**0.7 * max(picture_scale, 1)),
        max(
            round(base.cells * palette_scale**0.6 * picture_scale**0.5),
            MIN_CELLS_PER_COLOR * k,
            MIN_CELLS,
        ),
        round(base.cycles * min(picture_scale, MAX_CYCLES_SCALE)),
        base.moves,
        base.final_moves,
    )
