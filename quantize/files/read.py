"""The one reader behind every entry point: any source to upright 8-bit sRGB pictures."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO, TextIOBase
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image

from quantize.errors import (
    BadImageError,
    InvalidTypeError,
    InvalidValueError,
    QuantizeError,
    file_error,
)
from quantize.files import containers, pillow
from quantize.files.animation import Timing, read_frames
from quantize.files.arrays import from_array
from quantize.files.find import find_pictures
from quantize.files.formats import Format, natural_format
from quantize.files.limits import too_large
from quantize.files.resolution import stated_dpi
from quantize.jit.lanes import Array

ImageSource = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image | Array
)


class Picture(NamedTuple):
    pixels: Array  # (H, W, 1, 3 or 4) uint8
    dpi: tuple[float, float] | None = None
    format: str | None = None  # Pillow's name for it
    timing: Timing | None = None  # of an animation, whose frames lie one below the other


@contextmanager
def explained(name: str | None) -> Iterator[None]:
    """Turn whatever a decoder raises into one of our errors, with the file's name."""
    try:
        try:
            yield
        except (QuantizeError, MemoryError):
            raise
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            raise too_large("it has") from None
        except Exception as error:  # decoders raise many kinds on damaged data
            if isinstance(error, OSError) and error.errno:
                raise file_error(error, "cannot be read") from error
            detail = " ".join(str(error).split())
            raise BadImageError(
                f"cannot be decoded; it may be cut off or damaged ({detail})"
            ) from error
    except QuantizeError as error:
        error.source = name
        raise


def content_of(file: Any) -> bytes:
    if isinstance(file, TextIOBase):
        raise InvalidTypeError("the file is open in text mode; open it with 'rb'")
    if getattr(file, "seekable", bool)():  # as Pillow does, so a file that was just written works
        file.seek(0)
    return bytes(file.read())


def _open(source: Any, cleanup: ExitStack) -> containers.Contents:
    if isinstance(source, Image.Image):
        if 0 in source.size:
            raise InvalidValueError(f"the picture is empty: its size is {source.size}")
        cleanup.callback(source.seek, source.tell())
        return containers.image_contents(source)
    if isinstance(source, str | os.PathLike):
        file = cleanup.enter_context(open(path := source, "rb"))  # noqa: SIM115
        if file.seekable():
            # Given a name, Pillow imports only the plugin that the extension suggests.
            return containers.file_contents(file, lambda: cleanup.enter_context(Image.open(path)))
        source = file
    if hasattr(source, "read"):
        source = content_of(source)
    if not isinstance(source, bytes | bytearray | memoryview):
        raise InvalidTypeError(
            "a picture is a path, bytes, a binary file, a Pillow image or an array, "
            f"not {type(source).__name__}"
        )
    memory = BytesIO(source)
    return containers.file_contents(memory, lambda: Image.open(memory))


def is_array(source: object) -> bool:
    return hasattr(source, "__array__") and not isinstance(source, Image.Image)


def read_pages(
    source: ImageSource, threads: int | None, frame: int | None = None
) -> Iterator[Picture]:
    """Each page in turn, or only number `frame`. A whole animation is one page."""
    if is_array(source):
        if frame:
            raise InvalidValueError(f"there is no frame {frame}: an array is one picture")
        yield Picture(from_array(np.asarray(source)))
        return
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    with explained(name), ExitStack() as cleanup:
        contents = _open(source, cleanup)
        frames = contents.frames
        if frame is not None:
            if frame >= len(frames):
                raise InvalidValueError(f"there is no frame {frame}: the last is {len(frames) - 1}")
            frames = [frames[frame]]
        elif contents.animated:
            pixels, dpi, timing = read_frames(contents, threads)
            cleanup.close()
            yield Picture(pixels, dpi, contents.format, timing)
            return
        while frames:
            image = frames.pop(0)()
            if (quick := contents.shortcut()) is None:
                pixels, swapped = pillow.to_array(
                    image, contents.tags, image is not source, threads
                )
            else:
                pixels, swapped = quick, False
            picture = Picture(pixels, stated_dpi(image, swapped), contents.format)
            if not frames:
                # Let go of the decoder's own copy before the caller starts to work.
                if image is not source:
                    image.close()
                cleanup.close()
            yield picture


def peek(path: str) -> tuple[int, Format]:
    """The pixels that a file needs at once, and its output's default format, from its headers."""
    with explained(path), ExitStack() as cleanup:
        contents = _open(path, cleanup)
        count, animated = len(contents.frames), contents.animated
        kind = natural_format(contents.format, count, animated)
        return contents.pixels * (count if animated else 1), kind


def _listed(source: Any, arrays: bool) -> Iterator[ImageSource]:
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        for found in find_pictures([os.fspath(source)], (), set(), arrays):
            with explained(found.path):
                if found.error:
                    raise found.error
            yield found.path
    else:
        yield content_of(source) if hasattr(source, "read") else source


def rereadable(sources: Any, *, arrays: bool = False) -> list[ImageSource]:
    """One source or folder, or many, as sources that can each be read more than once."""
    single = isinstance(sources, str | bytes | bytearray | memoryview) or hasattr(sources, "read")
    if single or is_array(sources) or not isinstance(sources, Iterable):
        sources = [sources]
    listed = [item for source in sources for item in _listed(source, arrays)]
    if not listed:
        raise InvalidValueError("there are no pictures to fit colours to")
    return listed
