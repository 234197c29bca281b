"""32-bit BMP files whose channel masks are not among the few that Pillow knows."""

import struct
from io import BytesIO
from typing import IO

import numpy as np
from PIL import Image

from quantize.files.arrays import to_8_bits

DEPTH_AT, MASKS_AT = 28, 54
BITFIELDS_32 = struct.pack("<HI", 32, 3)
# Headers of at least this size have a fourth mask, for alpha.
ALPHA_HEADER_SIZE = 56


def has_masks(head: bytes) -> bool:
    return head.startswith(b"BM") and head[DEPTH_AT:].startswith(BITFIELDS_32)


def read_masked(file: IO[bytes]) -> Image.Image:
    """Have Pillow fetch each pixel's four bytes as they are, then cut the channels out."""
    file.seek(0)
    data = bytearray(file.read())
    count = 4 if data[14] >= ALPHA_HEADER_SIZE else 3
    masks = [mask for mask in struct.unpack_from(f"<{count}I", data, MASKS_AT) if mask]
    data[DEPTH_AT + 2] = 0  # declared uncompressed, which has no masks
    plain = Image.open(BytesIO(data))
    plain._mode = "RGBA"
    plain.tile = [tile._replace(args=("RGBA", *tile.args[1:])) for tile in plain.tile]  # type: ignore[index]
    words = np.asarray(plain).view("<u4")
    image = Image.fromarray(np.dstack([to_8_bits(words & mask, mask) for mask in masks]))
    image.info["dpi"] = plain.info.get("dpi")
    return image
