"""The stages in order: survey the pixels, fit a palette, map the pixels to it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np

from quantize.color.background import flatten
from quantize.color.pixels import TRANSPARENT, Pixels, as_pixels, pack, unpack
from quantize.color.spaces import named_space
from quantize.files.read import ImageSource, Picture, read_pages
from quantize.jit.lanes import Array
from quantize.mapping.error import mean_squared_error
from quantize.mapping.given import map_to_given
from quantize.mapping.nearest import map_pixels
from quantize.model import IndexedImage, Palette
from quantize.options import Options
from quantize.palettes.fit import fit_palette
from quantize.palettes.repair import use_every_entry
from quantize.palettes.survey import Survey, merge_surveys, survey_image

Mapped = TypeVar("Mapped")


def _pixels(picture: Picture, options: Options) -> Pixels:
    image = picture.pixels
    if options.background is not None and image.shape[2] == 4:
        image = flatten(image, options.background)
    return as_pixels(image, options.threads)


def _fit_and_map(
    survey: Survey, options: Options, map_to: Callable[[Array], tuple[Mapped, Array]]
) -> tuple[Array, Mapped, Array]:
    """The packed palette, what `map_to` makes with it, and the pixels that each entry got."""
    palette = fit_palette(survey, options)
    mapped, counts = map_to(palette)
    if not counts.all():
        palette = use_every_entry(palette, survey.histogram, named_space(options.space))
        del mapped
        mapped, counts = map_to(palette)
    return palette, mapped, counts


def _shares(palette: Array, counts: Array) -> Array:
    visible = counts * (palette != TRANSPARENT)
    return visible / max(visible.sum(), 1)


def _reduce(pixels: Pixels, options: Options, palette: Array | None) -> tuple[Array, Palette]:
    map_to = partial(map_pixels, pixels, space=named_space(options.space), threads=options.threads)
    if palette is None:
        palette, indices, counts = _fit_and_map(
            survey_image(pixels, options, alone=True), options, map_to
        )
    else:
        indices, counts = map_to(palette)
    result = Palette(unpack(palette), _shares(palette, counts))
    if options.transparent_color is not None:
        result.colors[palette == TRANSPARENT, :3] = options.transparent_color
    return indices, result


def reduce(picture: Picture, options: Options) -> IndexedImage:
    """A picture in a palette that is fitted to it."""
    return IndexedImage(*_reduce(_pixels(picture, options), options, None), picture.dpi)


def reduce_and_measure(
    picture: Picture, options: Options, shared: Array | None = None
) -> tuple[IndexedImage, float]:
    """The same, or in a `shared` palette from `palette_for`, with the mean squared error."""
    pixels = _pixels(picture, options)
    indices, palette = _reduce(pixels, options, shared)
    error = mean_squared_error(pixels, indices, pack(palette.colors), options.threads)
    return IndexedImage(indices, palette, picture.dpi), error


def survey_of(picture: Picture, options: Options) -> Survey:
    """What a picture adds to a shared palette."""
    return survey_image(_pixels(picture, options), options, alone=False)


def palette_for(survey: Survey, options: Options) -> Array:
    """A packed palette for the surveyed pictures, which between them use every entry."""
    return use_every_entry(
        fit_palette(survey, options), survey.histogram, named_space(options.space)
    )


def apply(picture: Picture, palette: Palette, options: Options) -> IndexedImage:
    """A picture in a given palette."""
    pixels = _pixels(picture, options)
    colors, indices, counts = map_to_given(
        pixels, palette.colors, named_space(options.space), options.threads
    )
    return IndexedImage(indices, Palette(colors, _shares(pack(colors), counts)), picture.dpi)


def measured_palette(sources: list[ImageSource], options: Options) -> Palette:
    """One palette for all sources. Many are read twice, so that only one is in memory at a time."""
    space = named_space(options.space)
    only: list[Pixels] = []

    def every_page() -> Iterator[Pixels]:
        pages = (page for source in sources for page in read_pages(source, options.threads))
        for number, page in enumerate(pages):
            pixels = _pixels(page, options)
            only[:] = [] if number else [pixels]
            yield pixels

    def count(palette: Array) -> tuple[None, Array]:
        mapped = (
            map_pixels(pixels, palette, space, options.threads) for pixels in only or every_page()
        )
        return None, np.sum([counts for _, counts in mapped], 0)

    survey = merge_surveys(survey_image(pixels, options, alone=False) for pixels in every_page())
    assert survey is not None
    palette, _, counts = _fit_and_map(survey, options, count)
    shares = _shares(palette, counts)
    order = np.argsort(-shares, kind="stable")
    return Palette(unpack(palette[order]), shares[order])
