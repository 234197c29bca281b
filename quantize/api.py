"""The public functions."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import IO, Any

from PIL import Image

from quantize.color.pixels import copy_channels
from quantize.encoding.encode import encode
from quantize.errors import InvalidTypeError, check_integer
from quantize.files.formats import PNG, format_of, named_format
from quantize.files.read import ImageSource, is_array, read_pages, rereadable
from quantize.files.write import write_file
from quantize.inputs import as_palette
from quantize.jit.lanes import Array
from quantize.model import Animation, IndexedImage, Palette
from quantize.options import Color, Options
from quantize.pipeline.document import Document, reduce_document
from quantize.pipeline.extract import measured_palette

Colors = Palette | Array | Iterable[Any] | str | os.PathLike[str]
Progress = Callable[[float], object]

# Nobody knows how many stages a search will take, so each covers this part of what is left.
PROGRESS_STEP = 0.25


class Result(IndexedImage):
    """A reduced picture. Of several `pages`, or of an animation's `frames`, it is the first.

    `durations` are the frames' in milliseconds, and `plays` is how often they run, or 0 for ever.
    `quality` is the score that a search for `quality` or `max_bytes` arrived at.
    """

    def __init__(self, document: Document) -> None:
        first = document.pages[0]
        super().__init__(first.indices, first.palette, first.dpi)
        movie = first if isinstance(first, Animation) else Animation([first], [0.0], 1)
        self.frames, self.durations, self.plays = movie.frames, movie.durations, movie.plays
        self.quality, self._document = document.quality, document

    @property
    def pages(self) -> tuple[IndexedImage, ...]:
        return (self, *self._document.pages[1:])

    def to_bytes(self, format: str | None = None) -> bytes:
        """The bytes of a PNG, GIF, TIFF, BMP or lossless WebP file.

        By default in the `format` that was asked for, or else as the command would write it.
        """
        document = self._document
        if not isinstance(document.pages[0], Animation) and document.data is None:
            # The caller may have given this object another palette.
            document = replace(document, pages=list(self.pages))
        return document.to_bytes(named_format(format) if format else document.format)

    def save(
        self,
        file: str | os.PathLike[str] | IO[bytes],
        format: str | None = None,
        *,
        force: bool = False,
    ) -> None:
        """Write to a path, atomically, or to a binary file. The extension picks the format.

        A file that exists with other content is only replaced with `force=True`.
        """
        if isinstance(file, str | os.PathLike):
            write_file(Path(file), self.to_bytes(format or format_of(Path(file)).name), force)
        elif hasattr(file, "write"):
            name = getattr(file, "name", None)
            file.write(
                self.to_bytes(format or (Path(name).suffix if isinstance(name, str) else ""))
            )
        else:
            raise InvalidTypeError(f"save needs a path or a binary file, not {type(file).__name__}")

    def _repr_png_(self) -> bytes:
        movie = self._document.pages[0]
        return encode([movie], PNG, 1) if isinstance(movie, Animation) else super()._repr_png_()


def _ticker(progress: Progress) -> Callable[[], object]:
    if not callable(progress):
        raise InvalidTypeError(f"progress must be a function of one number, not {progress!r}")
    stages = count(1)
    return lambda: progress(min(1 - (1 - PROGRESS_STEP) ** next(stages), 0.99))


def _reduced(image: ImageSource, arguments: dict[str, Any]) -> Result:
    progress = arguments["progress"]
    options = Options.among(arguments, tick=Options.tick if progress is None else _ticker(progress))
    result = Result(reduce_document(read_pages(image, options.threads), options))
    if progress is not None:
        progress(1.0)
    return result


def quantize(
    image: ImageSource,
    k: int | str | None = None,
    *,
    space: str = "oklab",
    method: Any = "lloyd",
    init: str = "k-means++",
    effort: int = 5,
    protect: bool = True,
    dither: str | None = None,
    dither_strength: float = 1.0,
    palette: Colors | None = None,
    measured: Colors | None = None,
    keep: Color | Iterable[Color] | None = None,
    bits: int | str | tuple[int, int, int] | None = None,
    weights: ImageSource | None = None,
    quality: float | None = None,
    max_bytes: int | str | None = None,
    format: str | None = None,
    background: Color | None = None,
    transparent_color: Color | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Reduce a picture or an animation to `k` colours, or to its own if it has fewer.

    image: a path, bytes, a binary file, a Pillow image or an array.
    k: 256 by default, or all of `palette`. With `quality` or `max_bytes` it is the most allowed.
        "auto" is the fewest that reach a quality of 70.
    space: where colours are compared: "oklab" (looks best), "lab" or "rgb" (lowest MSE).
    method: a name in `quantize.cluster.METHODS`, or an estimator, which is copied.
    init: "k-means++", "forgy" or "random-partition".
    effort: from 1 (fastest) to 10 (lowest error, smallest file).
    protect: keep flat white, flat black and small vivid areas, at a small cost in error.
    dither: "fs", "atkinson", "bayer" or "blue-noise", at a `dither_strength` from 0 to 1.
    palette: the colours to use, as `remap` takes them; with `k`, the best k of them.
    measured: how each colour of `palette` really looks on the display.
    keep: colours that the palette must have. bits: a hardware's depth, such as 565.
    weights: how much each pixel matters, as (H, W) numbers or as a picture.
    quality: use the fewest colours that score this much, from 0 to 100.
    max_bytes: the best-looking result whose file in `format` fits.
    background: flatten transparency onto this colour first.
    transparent_color: the colour stored under alpha 0; black by default.
    threads: every core by default. The result does not depend on it.
    progress: is called with a rising estimate of the part that is done, and last with 1.
    """
    return _reduced(image, locals())


def extract_palette(
    images: ImageSource | Iterable[ImageSource],
    k: int | str = 8,
    *,
    space: str = "oklab",
    method: Any = "lloyd",
    init: str = "k-means++",
    effort: int = 5,
    protect: bool = True,
    palette: Colors | None = None,
    keep: Color | Iterable[Color] | None = None,
    bits: int | str | tuple[int, int, int] | None = None,
    weights: ImageSource | None = None,
    alpha: bool = True,
    background: Color | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Palette:
    """One palette for one picture or many, the commonest colour first. Options are `quantize`'s.

    With `alpha=False` all k colours are opaque, and pixels under half alpha are left out.
    """
    options = Options.among(locals())
    found = measured_palette(rereadable(images), options)
    assert found is not None
    return found


def remap(
    image: ImageSource,
    palette: Colors,
    *,
    dither: str | None = None,
    dither_strength: float = 1.0,
    measured: Colors | None = None,
    space: str = "oklab",
    background: Color | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Put a picture in a palette, whose order and unused entries are kept.

    `palette` is a Palette, a palette file, an (n, 3 or 4) array, or hex strings. A transparent
    entry is added at its end if the picture needs one. The other options are `quantize`'s.
    """
    return _reduced(image, locals() | {"palette": as_palette(palette)})


def read_image(image: ImageSource, frame: int | None = None) -> Array:
    """A picture as upright 8-bit sRGB: (H, W, 3), or (H, W, 4) if anything is transparent.

    Of an animation or a file with pages it returns one `frame`: by default the first, or the one
    that a Pillow image is at.
    """
    if frame is None and isinstance(image, Image.Image) and image.tell():
        image = image.copy()
    (picture,) = read_pages(image, None, 0 if frame is None else check_integer("frame", frame, 0))
    pixels = picture.pixels
    if pixels.shape[2] == 4 and pixels[..., 3].min() < 255:
        return pixels.copy() if is_array(image) else pixels
    return copy_channels(pixels, 3, None)
