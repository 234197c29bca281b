"""A picture's colours as the user's weights count them."""

import numpy as np

from quantize.color.pixels import Pixels, as_pixels, color_at, copy_channels, unpack
from quantize.jit import kernel
from quantize.jit.lanes import Array
from quantize.palettes.histogram import GOLDEN, LOW_HALF, Histogram, count_colors, merge

# What has no weight still gets the entries that nothing else needs.
LEFTOVER_WEIGHT = 1e-6


@kernel
def _draw(pixels: Pixels, weights: Array, step: float, drawn: Array) -> int:
    """A pixel from each `step` of the running weight. An animation's frames share the weights."""
    count, running, due = 0, 0.0, step / 2
    for frame in range(0, pixels.height * pixels.width, len(weights)):
        for at in range(len(weights)):
            running += weights[at]
            while due < running and count < len(drawn):
                drawn[count] = color_at(pixels, frame + at)
                count += 1
                due = (count + (count * GOLDEN & LOW_HALF) / LOW_HALF) * step
    return count


def weighted(plain: Histogram, pixels: Pixels, weights: Array, samples: int) -> Histogram:
    step = float(weights.sum(dtype=np.float64)) * (pixels.size // weights.size) / samples
    drawn = np.empty(samples, np.uint32)
    sample = count_colors(
        as_pixels(unpack(drawn[: _draw(pixels, weights.ravel(), step, drawn)])[None])
    )
    return merge(
        [
            sample._replace(counts=sample.counts * (pixels.size / samples)),
            plain._replace(
                counts=plain.counts * (LEFTOVER_WEIGHT * pixels.size / plain.counts.sum())
            ),
        ]
    )


def without_unweighted(pixels: Pixels, weights: Array, threads: int | None) -> Pixels:
    """The picture, invisible wherever it has no weight."""
    if weights.min() > 0:
        return pixels
    rgba = copy_channels(pixels.image, 4, threads)
    alpha = rgba.reshape(-1, *weights.shape, 4)[..., 3]
    if pixels.channels < 4:
        alpha[:] = 255
    alpha *= weights > 0
    return as_pixels(rgba, threads)
