"""Finds the best-looking result whose file fits in a number of bytes.

Size does not fall steadily with k, so nothing is taken on trust: every candidate is encoded. For
one k, the order from largest to smallest is dithered, plain, and mapped with ever more loss. Many
colours with some loss nearly always beat few without, so k is lowered only while that helps.
"""

import math
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import as_pixels
from quantize.dithering.lossy import SHORTEST
from quantize.encoding.encode import encode
from quantize.errors import OverBudgetError
from quantize.files.formats import Format
from quantize.options import MAX_EFFORT, Options
from quantize.pipeline.page import Page, reduce_page
from quantize.pipeline.quality import Jury, fewest_colors, most_colors
from quantize.pipeline.subject import Subject

# Packing effort: all there is where it is cheap, and else the least that tries PNG's layouts.
SMALL_PIXELS, LARGE_EFFORT = 100_000, 7
STRENGTHS = 1.0, 0.7, 0.4
# On photos, a file shrinks to 1 / (1 + x) at a loss of about TYPICAL_LOSS * x.
TYPICAL_LOSS, MIN_LOSS, MAX_LOSS = 5e-5, 1e-8, 0.02
FULL_ENOUGH, AIM, MAX_TRIALS = 0.98, 0.993, 8
# k falls by this factor, until so many steps in a row gain nothing.
STEP, PATIENCE = 0.6, 2
# A palette seldom scores more than this above its plain mapping.
GRAIN_GAIN = 1.0
# A large picture is searched on bands of its rows.
PROXY_PIXELS, PROXY_ROWS = 600_000, 32


class Trial(NamedTuple):
    pages: list[Page]
    data: bytes
    options: Options
    loss: float


class _Search:
    def __init__(self, subjects: list[Subject], kind: Format, budget: float, effort: int) -> None:
        self.subjects, self.kind, self.budget, self.effort = subjects, kind, budget, effort
        self.jury, self.smallest = Jury(), math.inf

    def _render(self, options: Options, loss: float, like: list[Page] | None) -> list[Page]:
        """`like` lends its palettes, which saves fitting them again."""
        choices = [page.scenes[0].choice if len(page.scenes) == 1 else None for page in like or []]
        pairs = zip_longest(self.subjects, choices)
        return [reduce_page(subject, options, choice, loss) for subject, choice in pairs]

    def _encoded(self, pages: list[Page], options: Options, loss: float) -> Trial:
        data = encode([page.image for page in pages], self.kind, self.effort, options.threads)
        self.smallest = min(self.smallest, len(data))
        return Trial(pages, data, options, loss)

    def attempt(self, options: Options, loss: float, like: list[Page] | None = None) -> Trial:
        return self._encoded(self._render(options, loss, like), options, loss)

    def fits(self, trial: Trial) -> bool:
        return len(trial.data) <= self.budget

    def rating(self, trial: Trial) -> float:
        return self.jury.rate(trial.pages)

    def _next_loss(self, over: Trial | None, under: Trial | None) -> float:
        aim = AIM * self.budget
        if over and under and over.loss:
            part = math.log(len(over.data) / aim) / math.log(len(over.data) / len(under.data))
            return over.loss * (under.loss / over.loss) ** min(max(part, 0.1), 0.9)
        last = under or over
        assert last is not None
        ratio = len(last.data) / aim
        guess = (last.loss + TYPICAL_LOSS) * ratio**1.5 - TYPICAL_LOSS
        # Graphics respond far less than photos, so a miss at least calls for a clear step.
        bold = last.loss * ratio**5
        return (
            max(min(guess, bold), last.loss / 8)
            if under
            else max(guess, min(bold, 30 * last.loss), 1.05 * last.loss)
        )

    def with_loss(self, start: Trial) -> Trial | None:
        """The least loss that fits, going on from a trial."""
        if max(subject.pixels.width for subject in self.subjects) < SHORTEST:  # no row holds a copy
            return start if self.fits(start) else None
        over, under = (None, start) if self.fits(start) else (start, None)
        trials = 0
        while not (
            under and (len(under.data) >= FULL_ENOUGH * self.budget or trials >= MAX_TRIALS)
        ):
            if (under and under.loss <= MIN_LOSS) or (over and over.loss >= MAX_LOSS):
                break
            loss = self._next_loss(over, under) * (2**trials if not under and trials > 2 else 1)
            trial = self.attempt(start.options, min(max(loss, MIN_LOSS), MAX_LOSS), start.pages)
            over, under = (over, trial) if self.fits(trial) else (trial, under)
            trials += 1
        return under

    def _best_with(self, pages: list[Page], options: Options) -> Trial | None:
        """For the palettes of plain `pages`. A dither that was asked for is weakened to fit."""
        plain = self._encoded(pages, options, 0.0)
        if not self.fits(plain):
            return self.with_loss(plain)
        if options.dithers:
            strengths = (options.dither_strength * part for part in STRENGTHS)
            trials = (
                self.attempt(replace(options, dither_strength=s), 0.0, pages) for s in strengths
            )
            return next(filter(self.fits, trials), plain)
        if options.dither or options.palette or self.rating(plain) == 100:
            return plain
        dithered = self.attempt(replace(options, dither="fs"), 0.0, pages)
        if self.fits(dithered):
            return max(plain, dithered, key=self.rating)
        return max(
            plain, self.with_loss(dithered._replace(options=options)) or plain, key=self.rating
        )

    def best(self, options: Options) -> Trial | None:
        fewest = max(fewest_colors(self.subjects, options), 2)
        found, highest, misses = None, -math.inf, 0
        while misses < PATIENCE:
            pages = self._render(replace(options, dither=None, dither_strength=1.0), 0.0, None)
            if found and self.jury.rate(pages) + GRAIN_GAIN < highest:
                break
            trial = self._best_with(pages, options)
            misses += bool(found)
            if trial and (rating := self.rating(trial)) > highest:
                found, highest, misses = trial, rating, 0
            k = min(most_colors(pages), options.colors)
            # A palette that was given without k is not to be cut.
            if k <= fewest or (trial and not trial.loss) or (options.palette and not options.k):
                break
            options = replace(options, k=max(int(k * (STEP if found else STEP**2)), fewest))
        return found


def some_bands(subject: Subject, size: int) -> Subject:
    """Evenly spread bands of a still picture's rows, with about `size` pixels; or all of it."""
    pixels = subject.pixels
    if (every := round(pixels.size / size)) < 2:
        return subject
    rows = np.arange(pixels.height) // PROXY_ROWS % every == 0
    return subject._replace(pixels=as_pixels(pixels.image[rows]))


def _guided(search: _Search, options: Options) -> Trial | None:
    """For one large picture: the settings that suit a part of it, corrected on the whole."""
    (subject,) = search.subjects
    part = some_bands(subject, PROXY_PIXELS)
    budget = search.budget * part.pixels.size / subject.pixels.size
    hint = _Search([part], search.kind, budget, search.effort).best(options)
    if hint is None or not hint.loss:
        return None
    return search.with_loss(search.attempt(hint.options, hint.loss))


def within_budget(subjects: list[Subject], options: Options, kind: Format) -> Trial:
    assert options.max_bytes is not None
    size = sum(subject.pixels.size for subject in subjects)
    effort = max(options.effort, MAX_EFFORT if size <= SMALL_PIXELS else LARGE_EFFORT)
    search = _Search(subjects, kind, options.max_bytes, effort)
    large = size > 2 * PROXY_PIXELS and len(subjects) == 1 and not subjects[0].timing
    found = _guided(search, options) if large and options.weights is None else None
    if found := found or search.best(options):
        return found
    raise OverBudgetError(
        f"no {kind.name} of it fits in {options.max_bytes:,} bytes, and the smallest takes "
        f"{search.smallest:,}; allow more, or shrink the picture"
    )
