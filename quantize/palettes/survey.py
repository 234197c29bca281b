"""Everything that fitting a palette needs to know about some images, gathered from their pixels."""

from typing import NamedTuple

import numpy as np

from quantize.color.pixels import (
    BLACK,
    OPAQUE,
    TRANSPARENT,
    WHITE,
    Pixels,
    as_pixels,
    unpack,
)
from quantize.palettes.effort import plan
from quantize.palettes.histogram import Histogram, count_colors, merge
from quantize.palettes.landmarks import Landmarks, find_landmarks, join

# With fewer sampled colours per entry, those that the sample missed could deserve an entry.
MIN_COLORS_PER_ENTRY = 4
# Pure white or black with this share of the picture counts as flat in any shape, as in text.
FLAT_SHARE = 0.02
BLACK_CODE = 0x88888888  # in Morton order: only the alpha bits are set


class Survey(NamedTuple):
    histogram: Histogram  # holds every colour, or else more than the palette can
    landmarks: Landmarks
    pixels: int


def _with_alpha_extremes(histogram: Histogram, pixels: Pixels) -> Histogram:
    """Add a transparent or an opaque pixel, if the image has one and the sample does not."""
    missed = []
    if pixels.faintest == TRANSPARENT != histogram.colors[0]:
        missed.append(pixels.faintest)
    if pixels.faintest < OPAQUE <= pixels.strongest and histogram.colors.max() < OPAQUE:
        missed.append(pixels.strongest)
    if not missed:
        return histogram
    return merge([histogram, count_colors(as_pixels(unpack(np.array(missed, np.uint32))[None]))])


def _sample(pixels: Pixels, samples: int, k: int, threads: int | None) -> Histogram:
    stride = max(1, pixels.size // samples)
    histogram = count_colors(pixels, stride, threads)
    if stride == 1:
        return histogram
    # A plain or empty background leaves few samples for the subject, so look closer.
    subject = 1 - histogram.counts.max() / pixels.size
    if subject < 0.5:
        stride = max(1, int(stride * subject))
        histogram = count_colors(pixels, stride, threads)
    if stride > 1 and len(histogram.colors) <= MIN_COLORS_PER_ENTRY * k:
        return count_colors(pixels, 1, threads)
    return _with_alpha_extremes(histogram, pixels)


def _landmarks(pixels: Pixels, histogram: Histogram, threads: int | None) -> Landmarks:
    _, colors, counts = histogram
    found = find_landmarks(pixels, threads)
    enough = FLAT_SHARE * (pixels.size - (counts[0] if colors[0] == TRANSPARENT else 0))
    for pure, code in (BLACK, BLACK_CODE), (WHITE, WHITE):
        at = min(int(histogram.codes.searchsorted(code)), len(colors) - 1)
        if colors[at] == pure and counts[at] >= enough:
            found = Landmarks(
                np.append(found.colors, colors[at]), np.append(found.areas, counts[at])
            )
    return found


def survey_image(pixels: Pixels, k: int, effort: int, protect: bool, threads: int | None) -> Survey:
    histogram = _sample(pixels, plan(effort, k, pixels.size).samples, k, threads)
    none = Landmarks(histogram.colors[:0], histogram.counts[:0])
    return Survey(
        histogram, _landmarks(pixels, histogram, threads) if protect else none, pixels.size
    )


def merge_surveys(first: Survey, second: Survey) -> Survey:
    histogram = merge([first.histogram, second.histogram])
    return Survey(
        histogram, join([first.landmarks, second.landmarks]), first.pixels + second.pixels
    )
