"""Compiles ahead of time what a first run would, for images that are built once and run often."""

import numpy as np

from quantize.encoding.splice import PIECE_BYTES, zlib_stream
from quantize.files.read import Picture
from quantize.options import Options
from quantize.pipeline.document import reduce_document

SIDE = 640  # large enough to be sampled at k=16, and small enough to be counted at k=1024


def warm_up() -> None:
    """Run gray, colour and transparent pictures through every stage, at both index sizes."""
    noise = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, 4), np.uint8)
    opaque = noise | np.array([0, 0, 0, 255], np.uint8)
    for pixels in noise[..., :1], noise[..., :3], opaque, noise:
        for options in (
            Options(16),
            Options(1024),
            Options(16, method="minibatch"),
            Options(dither="fs"),
        ):
            reduce_document([Picture(pixels)], options, measure=True)
    zlib_stream(bytes(2 * PIECE_BYTES), 1, 1)
