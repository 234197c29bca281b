"""Sets up a dither for a palette that was fitted to the picture, or for one that was given."""

from collections.abc import Callable
from functools import partial

import numpy as np

from quantize.color.pixels import BLACK, VISIBLE, WHITE, Pixels, as_pixels
from quantize.color.spaces import named_space, with_glare
from quantize.dithering.diffusion import FILTERS, diffuse
from quantize.dithering.flats import flat_colors
from quantize.dithering.gains import Gains, as_bits
from quantize.dithering.gamut import gamut_grid
from quantize.jit.lanes import WIDTH, Array
from quantize.options import Options

# A fitted palette is close to begin with, so repaying all of the error adds more noise than it
# removes. The part that is forgiven nears the first number as k grows, and is almost none at 2.
MOST_FORGIVEN, SCARCITY = 0.23, 0.3
# How many times as much is forgiven again in texture, and the share below which dots are strays.
DIFFUSED_TEXTURE, ORDERED_TEXTURE, STRAY_SHARE = 1.5, 3.0, 0.7
# Between far-apart entries, only choices made in nearly linear light settle on the right mix.
# As the strength falls, so does this glare, until the choice is that of no dithering.
FULL_GLARE = 2.0
# Errors too small to see would only cost bytes.
TOLERANCE = 0.015
# Text and paper get one ink each, even where those are not quite black or white.
SOLID = np.array([BLACK, WHITE], np.uint32)
LOSSY_STRENGTH = 0.65


def _widthwise(
    sweep: Callable[[Pixels, int | None], Array], pixels: Pixels, threads: int | None
) -> Array:
    """A narrow strip is swept along its length, or most of each vector would lie outside it."""
    if pixels.width >= WIDTH or pixels.height <= WIDTH * pixels.width:
        return sweep(pixels, threads)
    return sweep(as_pixels(pixels.image.swapaxes(0, 1)), threads).T.copy()


def ditherer(
    pixels: Pixels, palette: Array, options: Options, *, fitted: bool
) -> Callable[[Pixels, int | None], Array]:
    """A function from the picture, or any of its frames, and a thread count to (H, W) indices."""
    name, strength = str(options.dither), options.dither_strength
    forgiven = max(MOST_FORGIVEN - SCARCITY / len(palette) ** 0.5, 0.0) if fitted else 0.0
    held = as_bits(flat_colors(pixels) if fitted else np.append(palette, SOLID))
    within_reach = fitted or palette.max() < VISIBLE
    gamut = np.empty(0, np.uint32) if within_reach else gamut_grid(palette.tobytes())
    if name not in FILTERS:
        from quantize.dithering.ordered import pattern

        gains = Gains(held, strength, 1 - ORDERED_TEXTURE * forgiven)
        return partial(
            pattern, palette, named_space(options.space), name, gains, gamut, STRAY_SHARE * forgiven
        )

    gains = Gains(held, strength * (1 - forgiven), 1 - DIFFUSED_TEXTURE * forgiven)
    space = with_glare(options.space, 0 if fitted else FULL_GLARE * strength**4)
    return partial(
        _widthwise, partial(diffuse, palette, space, name, gains, gamut, TOLERANCE * forgiven)
    )


def lossy_mapper(
    pixels: Pixels, palette: Array, options: Options, loss: float
) -> Callable[[Pixels, int | None], Array]:
    """The same for a mapping that compresses well. It has a fine grain, unless that is refused."""
    from quantize.dithering.lossy import map_lossily

    strength = LOSSY_STRENGTH * options.dither_strength * (options.dither != "none")
    gains = Gains(as_bits(flat_colors(pixels)), strength, 1.0)
    return partial(map_lossily, palette, loss, gains, options.weights)
