"""Lossless WebP output. Pillow codes each picture; an animation's chunks are put around them."""

import struct
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from quantize.color.pixels import OPAQUE, TRANSPARENT
from quantize.encoding.changes import Patch, patches
from quantize.files.resolution import as_exif
from quantize.jit.pool import parallel_map
from quantize.model import Animation, IndexedImage

HEADER_BYTES = 12
ANIMATED, HAS_ALPHA, NO_BLENDING = 0x02, 0x10, 0x02
MAX_DURATION, MAX_PLAYS = 2**24 - 1, 2**16 - 1
MIN_UNCHANGED_SHARE = 0.5


def _chunk(kind: bytes, content: bytes) -> bytes:
    return kind + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


def _triples(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def _lossless(pixels: Any, **settings: Any) -> bytes:
    Image.fromarray(pixels).save(buffer := BytesIO(), "WEBP", lossless=True, exact=True, **settings)
    return buffer.getvalue()


def _frame(patch: Patch, duration: float) -> tuple[bytes, bool]:
    """Its chunk, and whether it has any transparency."""
    pixels, (height, width) = patch.colors[patch.indices], patch.indices.shape
    if blends := patch.unchanged.mean() >= MIN_UNCHANGED_SHARE and patch.can_overlay():
        pixels[patch.unchanged] = TRANSPARENT
    place = patch.left // 2, patch.top // 2, width - 1, height - 1
    head = _triples(*place, min(round(duration), MAX_DURATION)) + bytes(
        [0 if blends else NO_BLENDING]
    )
    picture = _lossless(pixels.view(np.uint8).reshape(height, width, 4))[HEADER_BYTES:]
    return _chunk(b"ANMF", head + picture), pixels.min() < OPAQUE


def encode_webp(image: IndexedImage, threads: int | None) -> bytes:
    if not isinstance(image, Animation):
        return _lossless(image.to_array(), **({"exif": as_exif(image.dpi)} if image.dpi else {}))
    jobs = list(zip(patches(image.frames, align=2), image.durations, strict=True))
    frames, alphas = zip(*parallel_map(lambda job: _frame(*job), jobs, threads), strict=True)
    height, width = image.indices.shape
    flags = struct.pack("<I", ANIMATED | HAS_ALPHA * any(alphas))
    parts = [
        _chunk(b"VP8X", flags + _triples(width - 1, height - 1)),
        _chunk(b"ANIM", struct.pack("<IH", 0, min(image.plays, MAX_PLAYS))),
    ]
    return _chunk(b"RIFF", b"".join([b"WEBP", *parts, *frames]))
