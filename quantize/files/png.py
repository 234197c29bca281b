"""PNG output: a few chunks around libdeflate's stream, indexed at the smallest bit depth."""

import struct

import deflate
import numpy as np

from quantize.jit.lanes import Array
from quantize.model import MAX_INDEXED, IndexedImage

SIGNATURE = b"\x89PNG\r\n\x1a\n"
RGB, INDEXED, RGBA = 2, 3, 6
INCHES_PER_METER = 1 / 0.0254
MAX_CHUNK_BYTES = 1 << 30
# libdeflate's level by effort. Packed rows are short and repetitive, so a deeper search pays
# sooner. From level 10 it looks for the best parse: 4 to 9% smaller, and several times slower.
PACKED_LEVELS = (2, 4, 5, 6, 7, 8, 9, 10, 11, 12)
BYTE_LEVELS = (2, 4, 5, 5, 6, 7, 7, 10, 11, 12)


def png_chunk(kind: bytes, content: bytes | memoryview) -> bytes:
    checksum = deflate.crc32(content, deflate.crc32(kind))
    return b"".join([struct.pack(">I", len(content)), kind, content, struct.pack(">I", checksum)])


def _scanlines(samples: Array, depth: int) -> Array:
    """Packed rows, each behind a zero that means "no filter": indices do not predict each other."""
    per_byte = 8 // depth
    lines = np.zeros((len(samples), 1 + -(-samples.shape[1] // per_byte)), np.uint8)
    if depth == 1:
        lines[:, 1:] = np.packbits(samples, axis=1)
        return lines
    for place in range(per_byte):
        part = samples[:, place::per_byte]
        factor = 1 << 8 - depth * (place + 1)
        lines[:, 1 : 1 + part.shape[1]] |= part * np.uint8(factor) if factor > 1 else part
    return lines


def encode_png(image: IndexedImage, effort: int) -> bytes:
    colors, (height, width) = image.palette.colors, image.indices.shape
    chunks = []
    if len(colors) <= MAX_INDEXED:
        kind, depth = INDEXED, next(bits for bits in (1, 2, 4, 8) if len(colors) <= 1 << bits)
        samples = image.indices
        chunks.append(png_chunk(b"PLTE", colors[:, :3].tobytes()))
        if colors.shape[1] == 4:
            chunks.append(png_chunk(b"tRNS", colors[:, 3].tobytes().rstrip(b"\xff")))
    else:
        kind, depth = RGB if colors.shape[1] == 3 else RGBA, 8
        samples = image.to_array().reshape(height, -1)
    if image.dpi:
        density = (round(value * INCHES_PER_METER) for value in image.dpi)
        chunks.append(png_chunk(b"pHYs", struct.pack(">IIB", *density, 1)))
    level = (BYTE_LEVELS if depth == 8 else PACKED_LEVELS)[effort - 1]
    stream = memoryview(deflate.zlib_compress(_scanlines(samples, depth).data, level))
    for start in range(0, len(stream), MAX_CHUNK_BYTES):
        chunks.append(png_chunk(b"IDAT", stream[start : start + MAX_CHUNK_BYTES]))
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0))
    return b"".join([SIGNATURE, header, *chunks, png_chunk(b"IEND", b"")])
