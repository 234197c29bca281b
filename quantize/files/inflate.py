"""Has libdeflate unpack a PNG's data for Pillow, which saves a fifth of the decoding time."""

from io import BytesIO
from itertools import dropwhile, takewhile
from typing import IO

import deflate
from PIL import Image

from quantize.files.chunks import CHECKSUM_BYTES, DEPTH_AT, HEAD_BYTES, chunks_of, png_chunk

# Smaller pictures gain nothing, and for larger ones the extra copies would set the peak memory.
PIXELS = range(50_000, 4_000_000)
MAX_BYTES_PER_PIXEL = 8


def reopened(file: IO[bytes]) -> Image.Image | None:
    """The same PNG with its data stored uncompressed. None if it is damaged, so Pillow says how."""
    from PIL.PngImagePlugin import PngImageFile

    file.seek(0)
    chunks = dropwhile(lambda chunk: chunk[0] != b"IDAT", chunks_of(data := file.read()))
    if not (run := list(takewhile(lambda chunk: chunk[0] == b"IDAT", chunks))):
        return None
    stream = [memoryview(data)[start:stop] for _, start, stop in run]
    start, stop = run[0][1] - HEAD_BYTES, run[-1][2] + CHECKSUM_BYTES
    width, height = int.from_bytes(data[16:20]), int.from_bytes(data[20:24])
    bytes_per_pixel = MAX_BYTES_PER_PIXEL if data[DEPTH_AT] > 8 else MAX_BYTES_PER_PIXEL // 2
    try:
        rows = deflate.zlib_decompress(b"".join(stream), (width * bytes_per_pixel + 2) * height)
    except deflate.DeflateError:
        return None
    chunk = png_chunk(b"IDAT", deflate.zlib_compress(rows, 0))
    return PngImageFile(BytesIO(b"".join([data[:start], chunk, data[stop:]])))
