"""Opens a file, and finds the pages or frames in it without decoding them."""

import os
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import IO, Any, NamedTuple

from PIL import Image, UnidentifiedImageError

from quantize.errors import BadImageError
from quantize.files import apng, bmp, cicp, inflate, spng, tiff
from quantize.files.limits import check_pages
from quantize.jit.lanes import Array

ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF", "FLI")
# Other formats' extra frames are previews, gain maps, layers or other sizes of one picture.
PAGED_FORMATS = ("TIFF", "HEIF", "DCX")
HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
TAG_READERS = {"PNG": cicp.png_tags, "AVIF": cicp.avif_tags}


class Contents(NamedTuple):
    frames: list[Callable[[], Image.Image]]
    format: str | None
    pixels: int  # of the largest frame
    animated: bool = False
    tags: cicp.Tags | None = None
    stand_ins: int = 0  # an APNG may open with a picture that is no part of the animation
    # A quicker way to the finished pixels of a single frame, if it gives any.
    shortcut: Callable[[], Array | None] = lambda: None


def _open_heif(file: IO[bytes]) -> Image.Image:
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise BadImageError("HEIC needs the heic extra; run: pip install pillow-heif") from None
    # Opened directly: registering the plugin would change Pillow for the whole program.
    file.seek(0)
    image: Image.Image = HeifImageFile(file)
    return image


def _seek(image: Image.Image, frame: int) -> Image.Image:
    if frame != image.tell():
        if image.format == "TIFF":
            image.info.clear()  # or a page would inherit the profile of the one before
        image.seek(frame)
    return image


def _color_tags(image: Any, file: IO[bytes] | None) -> cicp.Tags | None:
    if tags := image.info.get("nclx_profile"):
        return tags["color_primaries"], tags["transfer_characteristics"]
    read, name = TAG_READERS.get(image.format), getattr(image, "filename", "")
    if read is None or (file is None and not os.path.isfile(name)):
        return None
    with open(name, "rb") if file is None else nullcontext(file) as source:
        position = source.tell()
        source.seek(0)
        tags = read(source)
        source.seek(position)
    return tags


def image_contents(image: Any, file: IO[bytes] | None = None) -> Contents:
    """The frames of an open Pillow image."""
    if image.format == "EPS":
        raise BadImageError("PostScript is a program, not a picture; export it as PNG")
    frames, current, pixels = [image.tell()], image.tell(), image.width * image.height
    if image.format in PAGED_FORMATS and image.n_frames > 1:
        every = range(image.n_frames)
        frames = [
            n for n in every if image.format != "TIFF" or tiff.is_page(_seek(image, n))
        ] or frames
        if image.format == "HEIF":  # it opens at its main picture, which need not be stored first
            frames.sort(key=lambda frame: frame != current)
        pixels = check_pages([_seek(image, frame).size for frame in frames])
        _seek(image, current)
    animated = False
    with suppress(ValueError):  # a GIF whose file is closed holds just the frame that was loaded
        animated = image.format in ANIMATED_FORMATS and image.is_animated
    if animated:
        frames = list(range(image.n_frames))
    stand_ins = int(animated and bool(getattr(image, "default_image", False)))
    if file is None and not getattr(getattr(image, "fp", None), "closed", True):
        file = image.fp
    if (
        file
        and image.format == "TIFF"
        and image.tile  # once loaded, the caller may have changed it
        and any(tiff.pillow_misreads(_seek(image, n)) for n in frames)
    ):
        return _tiff_contents(file)
    blends = animated and image.format == "PNG" and image.has_transparency_data
    show = apng.Canvas(image, stand_ins).show if blends else partial(_seek, image)
    return Contents(
        [partial(_seek, image, n) if n < stand_ins else partial(show, n) for n in frames],
        image.format,
        pixels,
        animated,
        _color_tags(image, file),
        stand_ins,
    )


def _tiff_contents(file: IO[bytes]) -> Contents:
    frames, pixels = tiff.pages(file)
    return Contents(frames, "TIFF", pixels)


def file_contents(file: IO[bytes], open_image: Callable[[], Image.Image]) -> Contents:
    """The frames of a file, which `open_image` has Pillow open."""
    head = file.read(64)
    file.seek(0)
    if not head:
        raise BadImageError("the file is empty")
    is_tiff = head.startswith(tiff.SIGNATURES)
    try:
        image = open_image()
        contents = image_contents(image, file)
        if image.format == "PNG" and not contents.animated and contents.pixels in inflate.PIXELS:
            return contents._replace(frames=[lambda: inflate.reopened(file) or image])
        if image.format == "PNG" and not contents.animated:
            return contents._replace(shortcut=partial(spng.decoded, image, file))
        return contents
    except (OSError, SyntaxError) as error:
        if isinstance(error, BadImageError):
            raise
        if is_tiff:
            return _tiff_contents(file)
        if bmp.has_masks(head):
            return Contents([partial(bmp.read_masked, file)], "BMP", file.seek(0, os.SEEK_END) // 4)
        if head[4:8] == b"ftyp" and head[8:12] in HEIF_BRANDS:
            image = _open_heif(file)
            check_pages([image.size])
            return image_contents(image)
        if isinstance(error, UnidentifiedImageError):
            raise BadImageError(
                "not a picture in a known format, or its header is damaged"
            ) from None
        raise
