"""Decodes large, plain PNGs with libspng: a quarter less time and memory than Pillow."""

from typing import IO

from PIL import Image

from quantize.files.chunks import DEPTH_AT, chunks_of
from quantize.jit.lanes import Array

MIN_PIXELS = 4_000_000  # below it, `inflate` does as well without a further import
# Whatever could change the colours or the orientation, wherever in the file it stands.
SPECIAL = b"iCCP", b"cICP", b"tRNS", b"eXIf", b"profile type exif", b"tiff:Orientation"


def decoded(image: Image.Image, file: IO[bytes]) -> Array | None:
    """(H, W, 3 or 4) pixels. None if it is not that simple, or damaged, so that Pillow says how."""
    if image.mode not in ("RGB", "RGBA") or image.width * image.height < MIN_PIXELS:
        return None
    file.seek(0)
    data = file.read()
    notes = b"".join(
        kind + data[start:stop] for kind, start, stop in chunks_of(data) if kind != b"IDAT"
    )
    if data[DEPTH_AT] != 8 or any(mark in notes for mark in SPECIAL):
        return None
    from imagecodecs import spng_decode

    try:
        pixels = spng_decode(data)
    except RuntimeError:
        return None
    image.info["exif"] = (
        b""  # or Pillow would decode it all again, to look for that behind the pixels
    )
    return pixels
