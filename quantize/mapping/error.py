"""How far a result is from its source, in sRGB levels."""

import numpy as np

from quantize.color.pixels import Pixels, load_colors
from quantize.color.spaces import opacity
from quantize.jit import kernel
from quantize.jit.lanes import WIDTH, Array, convert, gather, load, positions, select, splat, total
from quantize.jit.pool import parallel_map, spans

CHUNK_PIXELS = 1 << 20
# Pixels whose errors are added in float32 before they join the float64 sum.
BLOCK = 64 * WIDTH


@kernel
def _squared_error(pixels: Pixels, indices: Array, palette: Array, start: int, stop: int) -> float:
    result, at = 0.0, start
    while at < stop:
        errors, end = splat(0, np.float32), min(at + BLOCK, stop)
        while at < end:
            first = min(at, len(indices) - WIDTH)
            source, shown = load_colors(pixels, first), gather(palette, load(indices, first))
            source_alpha, shown_alpha = opacity(source), opacity(shown)
            # The errors over black and over white lie this far to either side of that over gray.
            spread = (source_alpha - shown_alpha) * 127.5
            error = 3 * spread * spread
            for shift in range(0, 24, 8):
                offset = (convert(source >> shift & 255, np.float32) - 127.5) * source_alpha
                offset -= (convert(shown >> shift & 255, np.float32) - 127.5) * shown_alpha
                error += offset * offset
            errors += select((positions() >= at - first) & (positions() < stop - first), error, 0)
            at += WIDTH
        result += total(errors)
    return result


def mean_squared_error(
    pixels: Pixels, indices: Array, palette: Array, threads: int | None
) -> float:
    """Summed over R, G and B, and averaged over pixels and over a black and a white background."""
    flat = indices.ravel() if pixels.size >= WIDTH else np.resize(indices, WIDTH)
    chunks = spans(pixels.size, CHUNK_PIXELS)
    return (
        sum(
            parallel_map(lambda span: _squared_error(pixels, flat, palette, *span), chunks, threads)
        )
        / pixels.size
    )
