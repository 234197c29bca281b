"""PNG output: a few chunks around libdeflate's stream, indexed at the smallest bit depth."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import deflate
import numpy as np

from quantize.encoding.splice import PIECE_BYTES, zlib_stream
from quantize.files.chunks import SIGNATURE, png_chunk
from quantize.jit.lanes import Array
from quantize.limits import MAX_INDEXED
from quantize.model import IndexedImage

RGB, INDEXED, RGBA = 2, 3, 6
NO_FILTER, SUB, UP = 0, 1, 2
INCHES_PER_METER = 1 / 0.0254
MAX_CHUNK_BYTES = 1 << 30
# libdeflate's level by effort. Packed rows are short and repetitive, so a deeper search pays
# sooner. From level 10 it looks for the best parse: 4 to 9% smaller, and several times slower.
PACKED_LEVELS = (2, 4, 5, 6, 7, 8, 9, 10, 11, 12)
BYTE_LEVELS = (2, 4, 5, 5, 6, 7, 7, 10, 11, 12)
# A deeper level pays for long packed rows, by 3%, and for small, sparse graphics, by a tenth.
MIDDLE_LEVELS, DEEP_LEVEL = range(6, 9), 9
SPARSE_RATIO, SPARSE_BYTES = 20, 1 << 19
# From this effort, layouts are tried on one band of rows in every few.
TRYING_EFFORT, TRIAL_ROWS, TRIAL_PIXELS, TRIAL_LEVEL = 7, 32, 100_000, 6
# Bands that pack smaller than this are mostly blank, and say little about the rest.
TRIAL_BYTES = 8000


class Layout(NamedTuple):
    depth: int
    filter: int = NO_FILTER  # indices seldom predict each other, unless the palette is a ramp


def bit_depth(entries: int) -> int:
    return next((bits for bits in (1, 2, 4) if entries <= 1 << bits), 8)


def _scanlines(samples: Array, layout: Layout) -> Array:
    """Packed rows, each behind its filter's number."""
    depth, per_byte = layout.depth, 8 // layout.depth
    lines = np.zeros((len(samples), 1 + -(-samples.shape[1] // per_byte)), np.uint8)
    if depth == 1:
        lines[:, 1:] = np.packbits(samples, axis=1)
    else:
        for place in range(per_byte):
            part = samples[:, place::per_byte]
            factor = 1 << 8 - depth * (place + 1)
            lines[:, 1 : 1 + part.shape[1]] |= part * np.uint8(factor) if factor > 1 else part
    if layout.filter == SUB:
        lines[:, 1:] -= lines[:, :-1]
    elif layout.filter == UP:
        lines[1:] -= lines[:-1]
    lines[:, 0] = layout.filter
    return lines


def _best_layout(indices: Array, depth: int) -> Layout:
    # At 8 bits a repeat is found at any distance, not only at whole bytes.
    layouts = [Layout(bits, kind) for bits in sorted({depth, 8}) for kind in (NO_FILTER, SUB, UP)]
    every = 1 + indices.size // TRIAL_PIXELS
    while True:
        sample = indices[np.arange(len(indices)) // TRIAL_ROWS % every == 0]
        lines = (_scanlines(sample, layout).data for layout in layouts)
        sizes = [len(deflate.deflate_compress(data, TRIAL_LEVEL)) for data in lines]
        if every == 1 or min(sizes) >= TRIAL_BYTES:
            return layouts[sizes.index(min(sizes))]
        every = max(every * min(sizes) // (2 * TRIAL_BYTES), 1)


def pieces(
    samples: Array, layout: Layout, effort: int, threads: int | None = 1
) -> Iterator[memoryview]:
    """The compressed rows, in pieces that each fit a chunk."""
    level = (BYTE_LEVELS if layout.depth == 8 else PACKED_LEVELS)[effort - 1]
    lines = _scanlines(samples.reshape(len(samples), -1), layout)
    if level in MIDDLE_LEVELS and layout.depth < 8 and lines.size > PIECE_BYTES:
        level = DEEP_LEVEL
    stream = memoryview(zlib_stream(lines.ravel().data, level, threads))
    if level in MIDDLE_LEVELS and SPARSE_RATIO * len(stream) < lines.size <= SPARSE_BYTES:
        again = zlib_stream(lines.ravel().data, DEEP_LEVEL, threads)
        stream = min(stream, memoryview(again), key=len)
    return (stream[at : at + MAX_CHUNK_BYTES] for at in range(0, len(stream), MAX_CHUNK_BYTES))


def assemble(image: IndexedImage, colors: Array, depth: int, data: list[bytes]) -> bytes:
    """The file around the chunks that hold the pixels."""
    kind = INDEXED if len(colors) <= MAX_INDEXED else RGB if colors.shape[1] == 3 else RGBA
    header = struct.pack(">IIBB3x", *image.indices.shape[::-1], depth, kind)
    chunks = [png_chunk(b"IHDR", header)]
    if kind == INDEXED:
        chunks.append(png_chunk(b"PLTE", colors[:, :3].tobytes()))
        if alphas := colors[:, 3:].tobytes().rstrip(b"\xff"):
            chunks.append(png_chunk(b"tRNS", alphas))
    if image.dpi:
        density = (round(value * INCHES_PER_METER) for value in image.dpi)
        chunks.append(png_chunk(b"pHYs", struct.pack(">IIB", *density, 1)))
    return b"".join([SIGNATURE, *chunks, *data, png_chunk(b"IEND", b"")])


def encode_png(image: IndexedImage, effort: int, threads: int | None = 1) -> bytes:
    colors = image.palette.colors
    layout, indexed = Layout(bit_depth(len(colors))), len(colors) <= MAX_INDEXED
    if indexed and effort >= TRYING_EFFORT:
        layout = _best_layout(image.indices, layout.depth)
    data = pieces(image.indices if indexed else image.to_array(), layout, effort, threads)
    return assemble(image, colors, layout.depth, [png_chunk(b"IDAT", piece) for piece in data])
