"""Reduces a still picture, or frames that share a palette."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from quantize.color.pixels import Pixels
from quantize.color.spaces import named_space
from quantize.jit.lanes import Array
from quantize.jit.pool import parallel_map
from quantize.mapping.nearest import count_entries, map_pixels
from quantize.model import Palette
from quantize.options import Options
from quantize.palettes.survey import survey_image
from quantize.pipeline.choice import Choice, choose, choose_and_map, whole_palette

# A pixel that stays as it was saves about this many bits.
BITS_PER_HELD_PIXEL = 6


class Scene(NamedTuple):
    pixels: Pixels
    indices: Array  # (frames * H, W)
    choice: Choice
    palette: Palette


def _frame_mapper(
    pixels: Pixels, choice: Choice, options: Options, loss: float
) -> Callable[[Pixels, int | None], Array]:
    from quantize.dithering.dither import ditherer, lossy_mapper

    if loss:
        return lossy_mapper(pixels, choice.matched, options, loss)
    return ditherer(pixels, choice.matched, options, fitted=choice.given is None)


def _map_frames(
    pixels: Pixels, height: int, choice: Choice, options: Options, loss: float
) -> Array:
    """For mappings in which a pixel's entry depends on its surroundings."""
    map_frame = _frame_mapper(pixels, choice, options, loss)
    if height == pixels.height:
        return map_frame(pixels, options.threads)
    from quantize.mapping.hold import hold_still

    frames = [pixels.rows(top, top + height) for top in range(0, pixels.height, height)]
    indices = np.stack(
        parallel_map(lambda frame: map_frame(frame, 1).ravel(), frames, options.threads)
    )
    hold_still(frames, indices, choice.matched, loss * BITS_PER_HELD_PIXEL)
    return indices.reshape(pixels.height, pixels.width)


def reduce_scene(
    pixels: Pixels, height: int, options: Options, choice: Choice | None = None, loss: float = 0.0
) -> Scene:
    """In the palette `choice`, if there is one. `loss` is what a saved bit may cost in error."""

    def map_nearest(choice: Choice) -> tuple[Array, Array]:
        matched = choice.for_pixels(pixels).matched
        return map_pixels(pixels, matched, named_space(options.space), options.threads)

    choice, nearest, indices = choice or whole_palette(options), not (loss or options.dithers), None
    if choice is None:
        survey = survey_image(pixels, options, alone=True)
        fits = len(survey.histogram.colors) + len(options.keep) <= options.colors
        if nearest or (fits and not (loss or options.restricted)):
            choice, indices, counts = choose_and_map(survey, options, map_nearest)
        else:
            choice = choose(survey, options, repair=False)
        options.tick()
    choice = choice.for_pixels(pixels)
    if indices is None and nearest:
        indices, counts = map_nearest(choice)
    elif indices is None:
        indices = _map_frames(pixels, height, choice, options, loss)
        counts = count_entries(indices, len(choice.matched), options.threads)
    options.tick()
    return Scene(pixels, indices, choice, choice.written(counts, options))
