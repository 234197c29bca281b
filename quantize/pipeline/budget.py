"""Finds the best-looking result whose file fits in a number of bytes.

Size does not fall steadily with k, so nothing is taken on trust: every candidate is encoded. For
one k, the order from largest to smallest is dithered, plain, and mapped with ever more loss. On
photos, many colours with some loss beat few without; on graphics it is often the other way round.
So k is lowered for as long as a plain mapping could still beat the best so far.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from quantize.color.pixels import as_pixels
from quantize.dithering.lossy import SHORTEST
from quantize.encoding.encode import encode
from quantize.errors import OverBudgetError
from quantize.files.formats import PNG, Format
from quantize.options import MAX_EFFORT, Options
from quantize.pipeline.page import Page, reduce_page
from quantize.pipeline.quality import Jury, fewest_colors, most_colors
from quantize.pipeline.subject import Subject

# Packing effort is all there is where that is cheap, and at least enough to try PNG's layouts.
# A deep search saves a tenth below SPARSE bytes a pixel, and only a twentieth above.
QUICK_EFFORT, DEEP_EFFORT = 7, 9
SMALL_PIXELS, DEEP_PIXELS, SPARSE = 100_000, 5_000_000, 0.25
STRENGTHS = 1.0, 0.7, 0.4
# On photos, a file shrinks to 1 / (1 + x) at a loss of about TYPICAL_LOSS * x.
TYPICAL_LOSS, MIN_LOSS, MAX_LOSS = 5e-5, 1e-8, 0.02
FULL_ENOUGH, AIM, MAX_TRIALS, SAME_RATING = 0.98, 0.993, 8, 0.15
STEP, MAX_REFINEMENTS = 0.6, 3
# A palette seldom scores more than this above its plain mapping.
GRAIN_GAIN = 1.0
# A large picture is searched on bands of its rows.
PROXY_PIXELS, PROXY_ROWS = 600_000, 32
# A guide is asked again unless its size is this near, from where a change of loss will do.
MAX_ROUNDS, NEAR = 3, 0.15
# If that costs more than this score, fewer colours are tried on the whole.
COLLAPSE = 5


@dataclass
class Trial:
    pages: list[Page]
    data: bytes
    options: Options
    loss: float
    jury: Jury

    @cached_property
    def rating(self) -> float:
        return self.jury.rate(self.pages)


class _Search:
    def __init__(self, subjects: list[Subject], kind: Format, budget: float, effort: int) -> None:
        self.subjects, self.kind, self.budget, self.effort = subjects, kind, budget, effort
        self.jury, self.smallest = Jury(), math.inf
        self.found: Trial | None = None

    def _render(self, options: Options, loss: float, like: list[Page] | None) -> list[Page]:
        """`like` lends its palettes, which saves fitting them again."""
        choices = [page.scenes[0].choice if len(page.scenes) == 1 else None for page in like or []]
        pairs = zip_longest(self.subjects, choices)
        return [reduce_page(subject, options, choice, loss) for subject, choice in pairs]

    def plain(self, options: Options) -> list[Page]:
        return self._render(replace(options, dither=None, dither_strength=1.0), 0.0, None)

    def encoded(self, pages: list[Page], options: Options, loss: float = 0.0) -> Trial:
        data = encode([page.image for page in pages], self.kind, self.effort, options.threads)
        self.smallest = min(self.smallest, len(data))
        return Trial(pages, data, options, loss, self.jury)

    def attempt(self, options: Options, loss: float, like: list[Page] | None = None) -> Trial:
        return self.encoded(self._render(options, loss, like), options, loss)

    def fits(self, trial: Trial) -> bool:
        return len(trial.data) <= self.budget

    def fills(self, trial: Trial) -> bool:
        return FULL_ENOUGH * self.budget <= len(trial.data) <= self.budget

    def offer(self, trial: Trial | None) -> None:
        if trial and self.fits(trial) and not (self.found and self.found.rating >= trial.rating):
            self.found = trial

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
        """The least loss that fits, going on from a trial. Gives up once `found` looks better."""
        if max(subject.pixels.width for subject in self.subjects) < SHORTEST:  # no row holds a copy
            return start if self.fits(start) else None
        over, under = (None, start) if self.fits(start) else (start, None)
        trials = 0
        while not (under and (self.fills(under) or trials >= MAX_TRIALS)):
            if (under and under.loss <= MIN_LOSS) or (over and over.loss >= MAX_LOSS):
                break
            if over and over.loss and self.found and over.rating < self.found.rating:
                break
            if over and under and over.loss and abs(over.rating - under.rating) < SAME_RATING:
                break
            loss = self._next_loss(over, under) * (2**trials if not under and trials > 2 else 1)
            trial = self.attempt(start.options, min(max(loss, MIN_LOSS), MAX_LOSS), start.pages)
            over, under = (over, trial) if self.fits(trial) else (trial, under)
            trials += 1
        return under

    def _try_mappings(self, plain: Trial) -> None:
        """With the palettes of a plain trial. A dither that was asked for is weakened to fit."""
        pages, options = plain.pages, plain.options
        if not self.fits(plain):
            self.offer(self.with_loss(plain))
        elif options.dithers:
            strengths = (options.dither_strength * part for part in STRENGTHS)
            trials = (
                self.attempt(replace(options, dither_strength=s), 0.0, pages) for s in strengths
            )
            self.offer(next(filter(self.fits, trials), plain))
        else:
            self.offer(plain)
            if not (options.dither or options.palette or plain.rating == 100):
                dithered = self.attempt(replace(options, dither="fs"), 0.0, pages)
                fits = self.fits(dithered)
                self.offer(dithered if fits else self.with_loss(replace(dithered, options=options)))

    def best(self, plain: Trial) -> Trial | None:
        """Lowers k from that of a plain trial until no loss is needed, then closes in on that."""
        options = plain.options
        fewest = max(fewest_colors(self.subjects, options), 2)
        too_many = k = min(most_colors(plain.pages), options.colors)
        self._try_mappings(plain)
        if self.fits(plain) or (options.palette and not options.k):  # which is not to be cut
            return self.found
        enough, refinements = 0, 0
        while too_many > max(fewest, enough + 1) and refinements < MAX_REFINEMENTS:
            if enough:
                k, refinements = round((enough * too_many) ** 0.5), refinements + 1
            else:
                k = max(int(too_many * (STEP if self.found else STEP**2)), fewest)
            pages = self.plain(options := replace(options, k=k))
            if self.found and self.jury.rate(pages) + GRAIN_GAIN < self.found.rating:
                break
            self._try_mappings(plain := self.encoded(pages, options))
            if self.fills(plain):
                break
            enough, too_many = (k, too_many) if self.fits(plain) else (enough, k)
        return self.found


def some_bands(subject: Subject, size: int) -> Subject:
    """Evenly spread bands of a still picture's rows, with about `size` pixels; or all of it."""
    pixels = subject.pixels
    if (every := round(pixels.size / size)) < 2:
        return subject
    rows = np.arange(pixels.height) // PROXY_ROWS % every == 0
    return subject._replace(pixels=as_pixels(pixels.image[rows]))


def _guided(search: _Search, guide: _Search, whole: Trial) -> Trial | None:
    """The settings that a cheaper search finds, with its budget scaled by how its sizes compare."""
    options = whole.options
    hint = plain = guide.encoded(guide.plain(options), options)
    for _ in range(MAX_ROUNDS):
        guide.budget, guide.found = search.budget * len(hint.data) / len(whole.data), None
        if (better := guide.best(plain)) is None:
            return None
        if better.data == hint.data:
            break
        hint = better
        if guide.subjects is search.subjects:
            whole = search.encoded(hint.pages, hint.options, hint.loss)
        else:
            whole = search.attempt(hint.options, hint.loss)
        search.offer(whole)
        if search.fills(whole) or (whole.loss and abs(len(whole.data) / search.budget - 1) < NEAR):
            break
    search.offer(whole)
    if whole.loss or not search.fits(whole):
        search.offer(search.with_loss(whole))
    if search.found and search.found.rating >= whole.rating - COLLAPSE:
        return search.found
    return search.best(search.encoded(search.plain(whole.options), whole.options))


def _packing_effort(pixels: int, budget: int) -> int:
    if pixels <= SMALL_PIXELS:
        return MAX_EFFORT
    return DEEP_EFFORT if pixels <= DEEP_PIXELS and budget < SPARSE * pixels else QUICK_EFFORT


def within_budget(subjects: list[Subject], options: Options, kind: Format) -> Trial:
    assert options.max_bytes is not None
    size, budget = sum(subject.pixels.size for subject in subjects), options.max_bytes
    search = _Search(subjects, kind, budget, max(options.effort, _packing_effort(size, budget)))
    plain, parts, found = search.encoded(search.plain(options), options), subjects, None
    still = len(subjects) == 1 and not subjects[0].timing
    if size > 2 * PROXY_PIXELS and still and options.weights is None:
        parts = [some_bands(subjects[0], PROXY_PIXELS)]
    if parts is not subjects or (
        kind == PNG and search.effort > QUICK_EFFORT and size > SMALL_PIXELS
    ):
        found = _guided(search, _Search(parts, kind, budget, QUICK_EFFORT), plain)
    if found := found or search.best(plain):
        return found
    raise OverBudgetError(
        f"no {kind.name} of it fits in {budget:,} bytes, and the smallest takes "
        f"{search.smallest:,}; allow more, or shrink the picture"
    )
