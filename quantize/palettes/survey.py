"""Everything that fitting a palette needs to know about some images, gathered from their pixels."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import (
    BLACK,
    OPAQUE,
    TRANSPARENT,
    WHITE,
    Pixels,
    as_pixels,
    is_gray,
    load_colors,
    unpack,
)
from quantize.jit import kernel
from quantize.jit.lanes import WIDTH, select, splat, total
from quantize.options import Options
from quantize.palettes.effort import sample_size
from quantize.palettes.histogram import GOLDEN, LOW_HALF, Histogram, count_colors, merge, thinned
from quantize.palettes.landmarks import Landmarks, find_landmarks, join

# With fewer sampled colours per entry, those that the sample missed could deserve an entry.
MIN_COLORS_PER_ENTRY = 4
# Pure white or black with this share of the picture counts as flat in any shape, as in text.
FLAT_SHARE = 0.02
# Smooth areas get more weight the fewer entries there are. With many, bands no longer show.
MIN_MASKING, MASKING_PER_ENTRY, MAX_BANDING_ENTRIES = 32, 2, 128
# A picture in which fewer pixels differ from the next is mostly flat.
PLAIN_BUSY_SHARE, PROBES = 0.25, 128
FLAT_COST = 0.015  # of passing over a pixel, in samples
# Pictures' histograms are merged, and thinned to this size, whenever they outgrow twice that.
MERGED_COLORS, MAX_UNMERGED = 150_000, 256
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


@kernel
def _busy_share(pixels: Pixels, probes: int) -> float:
    """The part of some evenly spread pixels that differ from the next one."""
    busy, last_start = 0, pixels.height * pixels.width - WIDTH - 1
    for probe in range(probes):
        at = int((probe * GOLDEN & LOW_HALF) / LOW_HALF * last_start)
        busy += total(
            select(load_colors(pixels, at) != load_colors(pixels, at + 1), splat(1, np.int32), 0)
        )
    return busy / (probes * WIDTH)


def _masking(options: Options) -> int:
    if options.protect and options.space == "oklab" and options.colors <= MAX_BANDING_ENTRIES:
        return max(MIN_MASKING, MASKING_PER_ENTRY * options.colors)
    return 0


def sampled(pixels: Pixels, options: Options, samples: int) -> Histogram:
    """The histogram of about so many pixels, or of more where that is needed or as cheap."""
    count = partial(count_colors, pixels, threads=options.threads, masking=_masking(options))
    stride = round(pixels.size / samples)
    if stride <= 1:
        return count(1)
    busy = _busy_share(pixels, PROBES)
    # A plain or empty background leaves few samples for the subject, so look closer.
    stride = int(stride * min(busy / PLAIN_BUSY_SHARE, 1))
    # Counting every pixel takes a step for each change and little else, which can be less work.
    if stride * (busy + FLAT_COST) <= 1 or stride <= 1:
        return count(1)
    histogram = count(stride)
    # The best grays are found exactly, which calls for exact counts unless they are weighted.
    exact = not _masking(options) and is_gray(histogram.colors)
    if exact or len(histogram.colors) <= MIN_COLORS_PER_ENTRY * options.colors:
        return count(1)
    return _with_alpha_extremes(histogram, pixels)


def _with_common_extremes(found: Landmarks, histogram: Histogram, pixels: int) -> Landmarks:
    """Add pure black and white where they are common, in whatever shape."""
    codes, colors, counts = histogram
    for pure, at in (BLACK, int(codes.searchsorted(BLACK_CODE))), (WHITE, len(codes) - 1):
        if at < len(codes) and colors[at] == pure:
            share = counts[at] / counts[int(colors[0] == TRANSPARENT) :].sum()
            if share >= FLAT_SHARE:
                found = Landmarks(
                    np.append(found.colors, colors[at]), np.append(found.areas, share * pixels)
                )
    return found


def survey_image(pixels: Pixels, options: Options, *, alone: bool) -> Survey:
    """`alone` says that no other picture will share the palette."""
    samples = sample_size(options.effort, options.colors, pixels.size)
    histogram = sampled(pixels, options, samples)
    if options.weights is not None:
        from quantize.palettes.weights import weighted, without_unweighted

        histogram = weighted(histogram, pixels, options.weights, samples)
        pixels = without_unweighted(pixels, options.weights, options.threads)
    if options.protect and not (
        alone and len(histogram.colors) + len(options.keep) <= options.colors
    ):
        found = _with_common_extremes(
            find_landmarks(pixels, options.threads), histogram, pixels.size
        )
    else:
        found = Landmarks(histogram.colors[:0], histogram.counts[:0])
    return Survey(histogram, found, pixels.size)


def _merged(surveys: list[Survey]) -> Survey:
    histogram = merge([survey.histogram for survey in surveys])
    if len(histogram.colors) > 2 * MERGED_COLORS:
        # However rare, a transparent or an opaque colour must stay on record.
        ends = [histogram.colors.argmin(), histogram.colors.argmax()]
        histogram = merge(
            [thinned(histogram, MERGED_COLORS), Histogram(*(part[ends] for part in histogram))]
        )
    return Survey(
        histogram,
        join(survey.landmarks for survey in surveys),
        sum(survey.pixels for survey in surveys),
    )


def merge_surveys(surveys: Iterable[Survey]) -> Survey | None:
    """One survey for any number of pictures, in bounded memory."""
    held: list[Survey] = []
    new_colors = 0
    for survey in surveys:
        held.append(survey)
        new_colors += len(survey.histogram.colors)
        if len(held) > 1 and (new_colors > 2 * MERGED_COLORS or len(held) > MAX_UNMERGED):
            held, new_colors = [_merged(held)], 0
    return _merged(held) if len(held) > 1 else next(iter(held), None)
