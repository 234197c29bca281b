"""The stages in order: survey the pixels, fit a palette, map the pixels to it."""

from collections.abc import Callable, Iterator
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


def reduce(picture: Picture, options: Options) -> IndexedImage:
    """A picture in a palette that is fitted to it."""
    pixels, space = _pixels(picture, options), named_space(options.space)
    palette, indices, counts = _fit_and_map(
        survey_image(pixels, options, alone=True),
        options,
        lambda palette: map_pixels(pixels, palette, space, options.threads),
    )
    result = Palette(unpack(palette), _shares(palette, counts))
    if options.transparent_color is not None:
        result.colors[palette == TRANSPARENT, :3] = options.transparent_color
    return IndexedImage(indices, result, picture.dpi)


def apply(picture: Picture, palette: Palette, options: Options) -> IndexedImage:
    """A picture in a given palette."""
    pixels = _pixels(picture, options)
    colors, indices, counts = map_to_given(
        pixels, palette.colors, named_space(options.space), options.threads
    )
    return IndexedImage(indices, Palette(colors, _shares(pack(colors), counts)), picture.dpi)


def shared_palette(sources: list[ImageSource], options: Options) -> Palette:
    """One palette for all sources. Many are read twice, so that only one is in memory at a time."""

    def every_page() -> Iterator[Pixels]:
        for source in sources:
            for picture in read_pages(source, options.threads):
                yield _pixels(picture, options)

    survey, only = None, []
    for pixels in every_page():
        only = [pixels] if survey is None else []
        surveyed = survey_image(pixels, options, alone=False)
        survey = surveyed if survey is None else merge_surveys(survey, surveyed)
    assert survey is not None

    def count(palette: Array) -> tuple[None, Array]:
        space = named_space(options.space)
        return None, np.sum(
            [map_pixels(page, palette, space, options.threads)[1] for page in only or every_page()],
            0,
        )

    palette, _, counts = _fit_and_map(survey, options, count)
    shares = _shares(palette, counts)
    order = np.argsort(-shares, kind="stable")
    return Palette(unpack(palette[order]), shares[order])


def error_of(picture: Picture, image: IndexedImage, options: Options) -> float:
    """The mean squared error of `image`, which was made from `picture` with these options."""
    return mean_squared_error(
        _pixels(picture, options), image.indices, pack(image.palette.colors), options.threads
    )
