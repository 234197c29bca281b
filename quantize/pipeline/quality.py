"""Rates results, and finds the fewest colours that reach a quality."""

from dataclasses import replace

from quantize.color.pixels import TRANSPARENT
from quantize.mapping.score import Judge, score
from quantize.options import Options
from quantize.pipeline.page import Page, reduce_page
from quantize.pipeline.subject import Subject

BEST_INEXACT = 99.9


class Jury:
    """Rates results for some pages, and remembers what it learned of their scenes."""

    def __init__(self) -> None:
        self._judges: dict[tuple[int, int, int], Judge] = {}

    def rate(self, pages: list[Page]) -> float:
        """The score of the worst page. Only an exact result gets 100."""
        damages = []
        for number, page in enumerate(pages):
            damage, rows = 0.0, 0
            for pixels, indices, choice, _ in page.scenes:
                if (key := (number, rows, pixels.height)) not in self._judges:
                    self._judges[key] = Judge(pixels)
                damage += pixels.height * self._judges[key].damage(indices, choice.matched)
                rows += pixels.height
            damages.append(damage / rows)
        rating = score(max(damages))
        if rating > BEST_INEXACT and any(page.mse(1) for page in pages):
            return BEST_INEXACT
        return rating


def fewest_colors(subjects: list[Subject], options: Options) -> int:
    """The least k that the promises allow."""
    see_through = any(subject.pixels.faintest == TRANSPARENT for subject in subjects)
    return min(max(len(options.keep), 1) + see_through, options.colors)


def most_colors(pages: list[Page]) -> int:
    return max(len(scene.palette) for page in pages for scene in page.scenes)


def reach_quality(subject: Subject, options: Options) -> Page:
    """By bisection: k reaches it and k - 1 does not. If the most colours do not, those."""
    assert options.quality is not None
    jury, best = Jury(), reduce_page(subject, options)
    too_few, enough = (
        fewest_colors([subject], options) - 1,
        min(most_colors([best]), options.colors),
    )
    rating = jury.rate([best])
    if max(rating, 0) < options.quality or (options.spare_reduced and rating == 100):
        return best
    while enough - too_few > 1:
        k = min(max(round((enough * max(too_few, 1)) ** 0.5), too_few + 1), enough - 1)
        page = reduce_page(subject, replace(options, k=k))
        if max(jury.rate([page]), 0) >= options.quality:
            best, enough = page, k
        else:
            too_few = k
    return best
