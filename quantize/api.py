"""The public functions."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

from PIL import Image

from quantize import pipeline
from quantize.color.pixels import copy_channels
from quantize.errors import InvalidTypeError, check_integer
from quantize.files.encode import encode
from quantize.files.formats import PNG, format_of, named_format
from quantize.files.read import ImageSource, is_array, read_pages, rereadable
from quantize.files.write import write_file
from quantize.jit.lanes import Array
from quantize.model import IndexedImage, Palette
from quantize.options import Color, Options


class Result(IndexedImage):
    """A reduced picture. For a file with several pages it is the first, and `pages` has all."""

    def __init__(self, pages: Sequence[IndexedImage], options: Options) -> None:
        super().__init__(pages[0].indices, pages[0].palette, pages[0].dpi)
        self._later_pages, self._options = tuple(pages[1:]), options

    @property
    def pages(self) -> tuple[IndexedImage, ...]:
        return (self, *self._later_pages)

    def to_bytes(self, format: str = "png") -> bytes:
        """The bytes of a PNG, GIF, TIFF, BMP or lossless WebP file."""
        return encode(self.pages, named_format(format), self._options.effort)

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
            suffix = Path(name).suffix if isinstance(name, str) else ""
            file.write(self.to_bytes(format or suffix or PNG.name))
        else:
            raise InvalidTypeError(f"save needs a path or a binary file, not {type(file).__name__}")


def quantize(
    image: ImageSource,
    k: int = 256,
    *,
    space: str = "oklab",
    method: str = "lloyd",
    init: str = "k-means++",
    effort: int = 5,
    protect: bool = True,
    background: Color | None = None,
    transparent_color: Color | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Result:
    """Reduce a picture to `k` colours, or to its own if it has fewer.

    image: a path, bytes, a binary file, a Pillow image or an array.
    space: where colours are compared: "oklab" (looks best), "lab" or "rgb" (lowest MSE).
    method, init: "lloyd" or "minibatch"; "k-means++", "forgy" or "random-partition".
    effort: from 1 (fastest) to 10 (lowest error, smallest file).
    protect: keep flat white, flat black and small vivid areas, at a small cost in error.
    background: flatten transparency onto this colour first.
    transparent_color: the colour stored under alpha 0; black by default.
    threads: every core by default. The result does not depend on it.
    """
    options = Options(
        k, space, method, init, effort, protect, background, transparent_color, seed, threads
    )
    return Result(
        [pipeline.reduce(page, options) for page in read_pages(image, options.threads)], options
    )


def extract_palette(
    images: ImageSource | Iterable[ImageSource],
    k: int = 8,
    *,
    space: str = "oklab",
    method: str = "lloyd",
    init: str = "k-means++",
    effort: int = 5,
    protect: bool = True,
    background: Color | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Palette:
    """One palette for one picture or many, the commonest colour first. Options are `quantize`'s."""
    options = Options(k, space, method, init, effort, protect, background, None, seed, threads)
    return pipeline.measured_palette(rereadable(images), options)


def remap(
    image: ImageSource,
    palette: Palette | Array | Iterable[Any],
    *,
    space: str = "oklab",
    background: Color | None = None,
    threads: int | None = None,
) -> Result:
    """Give each pixel the nearest colour of a palette, whose order and unused entries are kept.

    `palette` is a Palette, an (n, 3 or 4) array, or hex strings. A transparent entry is added at
    its end if the picture needs one.
    """
    options, given = Options(space=space, background=background, threads=threads), Palette(palette)
    return Result(
        [pipeline.apply(page, given, options) for page in read_pages(image, options.threads)],
        options,
    )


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
