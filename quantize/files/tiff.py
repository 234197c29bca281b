"""TIFF pages that Pillow cannot read faithfully, such as float colour, through tifffile."""

from collections.abc import Callable
from functools import partial
from typing import IO, Any

import numpy as np
from PIL import Image

from quantize.errors import BadImageError
from quantize.files.arrays import check_unit_range, to_8_bits
from quantize.files.limits import check_pages
from quantize.files.pillow import BITS_PER_SAMPLE, ORIENTATION, WHITE_IS_ZERO
from quantize.files.resolution import INCH, UNITS_PER_INCH

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
SUBFILE_TYPE, PLANAR = 254, 284
PREVIEW_OR_MASK = 0b101
SEPARATE_PLANES = 2
PREMULTIPLIED, STRAIGHT = 1, 2
MODES = {0: "L", 1: "L", 2: "RGB", 5: "CMYK"}


def is_page(image: Any) -> bool:
    return not image.tag_v2.get(SUBFILE_TYPE, 0) & PREVIEW_OR_MASK


def pillow_misreads(image: Any) -> bool:
    """Pillow takes deep samples in separate planes for bytes."""
    tags = image.tag_v2
    return tags.get(PLANAR) == SEPARATE_PLANES and tags.get(BITS_PER_SAMPLE, (1,))[0] > 8


def _as_image(page: Any) -> Image.Image:
    mode = MODES.get(page.photometric)
    alpha = page.extrasamples[:1] in ((PREMULTIPLIED,), (STRAIGHT,))
    bands = Image.getmodebands(mode or "L")
    if mode is None or page.imagedepth > 1 or page.samplesperpixel != bands + alpha:
        raise BadImageError(
            f"its {page.samplesperpixel} bands are not a gray, RGB or CMYK picture; export one"
        )
    samples = np.moveaxis(page.asarray(squeeze=False, maxworkers=1)[:, 0], 0, -1)
    samples = samples.reshape(page.imagelength, page.imagewidth, -1)
    if samples.dtype.kind == "f":
        check_unit_range(samples.min(), samples.max())
        levels = to_8_bits(samples, 1)
    elif samples.min() >= 0:
        levels = to_8_bits(samples, 2 ** (page.bitspersample - (samples.dtype.kind == "i")) - 1)
    else:
        raise BadImageError("it has negative samples; convert it to 8 or 16 unsigned bits")
    if page.photometric == WHITE_IS_ZERO:
        levels[..., 0] ^= 255
    if alpha:
        mode += "a" if page.extrasamples[0] == PREMULTIPLIED else "A"
    image = Image.frombytes(mode, (page.imagewidth, page.imagelength), levels)
    image.info["icc_profile"] = page.iccprofile
    if "XResolution" in page.tags and page.resolutionunit in UNITS_PER_INCH:
        image.info["dpi"] = page.get_resolution(INCH)
    image.getexif()[ORIENTATION] = int(page.tags.valueof(ORIENTATION, 1))
    return image


def pages(file: IO[bytes]) -> tuple[list[Callable[[], Image.Image]], int]:
    """For each page, a function that reads it as an 8-bit image; and the largest's pixels."""
    import tifffile

    file.seek(0)
    found = [
        page for page in tifffile.TiffFile(file).pages if not page.subfiletype & PREVIEW_OR_MASK
    ]
    if not found:
        raise BadImageError("the TIFF file is cut off or damaged")
    pixels = check_pages([(page.imagewidth, page.imagelength) for page in found])
    return [partial(_as_image, page) for page in found], pixels
