"""One palette for any number of pictures, with each colour's share."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from quantize.color.pixels import TRANSPARENT, Pixels
from quantize.color.spaces import named_space, to_space
from quantize.errors import InvalidValueError, QuantizeError
from quantize.files.read import ImageSource, read_pages
from quantize.jit.lanes import Array
from quantize.limits import MAX_COLORS
from quantize.mapping.nearest import map_pixels
from quantize.model import Palette
from quantize.options import Options
from quantize.palettes.survey import Survey, merge_surveys, survey_image
from quantize.pipeline.choice import Choice, choose_and_map, whole_palette
from quantize.pipeline.subject import prepare

Report = Callable[[QuantizeError], None]


class _Pictures:
    """The pages of many sources, read anew on each pass, so that only one is in memory."""

    def __init__(self, sources: list[ImageSource], options: Options, report: Report | None) -> None:
        self.sources, self.options, self.report = sources, options, report
        self.only: list[Pixels] = []
        self.extremes = Pixels(np.empty(0), 4, 0, 0)  # of alpha, over all pages

    def _read(self) -> Iterator[Pixels]:
        sources, self.sources = self.sources, []
        for source in sources:
            try:
                for page in read_pages(source, self.options.threads):
                    yield prepare(page, self.options).pixels
                self.sources.append(source)
            except QuantizeError as error:
                error.source = error.source or (source if isinstance(source, str) else None)
                if self.report is None:
                    raise
                self.report(error)

    def __iter__(self) -> Iterator[Pixels]:
        for number, pixels in enumerate(self.only or self._read()):
            self.only = [] if number else [pixels]
            if pixels.faintest < self.extremes.faintest:
                self.extremes = self.extremes._replace(faintest=pixels.faintest)
            yield pixels


def _natural_k(survey: Survey, options: Options) -> int:
    from quantize.cluster.choosing import natural_k

    _, colors, counts = survey.histogram
    if not (visible := colors != TRANSPARENT).any():
        return 1
    rows = to_space(colors[visible], named_space(options.space), 4)
    return natural_k(rows, counts[visible], options.seed) + (options.alpha and not visible.all())


def measured_palette(
    sources: list[ImageSource], options: Options, report: Report | None = None
) -> Palette | None:
    """Commonest first. With `report`, a bad source goes there and is left out."""
    pictures, space = _Pictures(sources, options, report), named_space(options.space)

    def count(choice: Choice) -> tuple[None, Array]:
        matched = choice.for_pixels(pictures.extremes).matched
        return None, reduce(
            np.add, (map_pixels(pixels, matched, space, options.threads)[1] for pixels in pictures)
        )

    survey = merge_surveys(survey_image(pixels, options, alone=False) for pixels in pictures)
    if survey is None:
        return None
    if not options.alpha and survey.histogram.colors.max() == TRANSPARENT:
        error = InvalidValueError("nothing is visible, so there are no colours")
        error.source = sources[0] if isinstance(sources[0], str) else None
        if report is None:
            raise error
        report(error)
        return None
    if options.auto:
        options = replace(options, k=max(_natural_k(survey, options), len(options.keep)))
    if choice := whole_palette(options):
        _, counts = count(choice)
    else:
        # Without alpha, the entry for invisible pixels comes on top of the k, and is dropped.
        extra = not options.alpha and pictures.extremes.faintest == TRANSPARENT
        k = min(options.colors + extra, MAX_COLORS)
        choice, _, counts = choose_and_map(
            survey, replace(options, k=k), count, true_colors=options.protect
        )
    choice = choice.for_pixels(pictures.extremes)
    palette = choice.written(counts, options)
    assert palette.shares is not None
    order = np.argsort(-palette.shares, kind="stable")
    order = order if options.alpha else order[choice.matched[order] != TRANSPARENT]
    return Palette(palette.colors[order], palette.shares[order], [palette.names[n] for n in order])
