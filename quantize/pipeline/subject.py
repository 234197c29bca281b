"""A picture as the later stages take it."""

from typing import NamedTuple

from quantize.color.background import flatten
from quantize.color.pixels import Pixels, as_pixels, is_soft, pack, with_hard_alpha
from quantize.errors import check_same_size
from quantize.files.animation import Timing
from quantize.files.formats import GIF, Format, named_format, natural_format
from quantize.files.read import Picture
from quantize.options import Options


class Subject(NamedTuple):
    pixels: Pixels  # an animation's frames lie one below the other
    dpi: tuple[float, float] | None
    timing: Timing | None
    format: Format  # that it is meant for, if it is the only page
    uncut: Pixels  # with any soft alpha that `pixels` lost, which counts as error too

    @property
    def height(self) -> int:
        """Of one frame."""
        return self.pixels.height // (len(self.timing.durations) if self.timing else 1)


def prepare(picture: Picture, options: Options) -> Subject:
    """With only such transparency as the palette and the format can hold."""
    image, animated = picture.pixels, picture.timing is not None
    if options.background is not None and image.shape[2] == 4:
        image = flatten(image, options.background)
    pixels = uncut = as_pixels(image, options.threads)
    kind = (
        named_format(options.format)
        if options.format
        else natural_format(picture.format, 1, animated)
    )
    hard_palette = options.palette and not is_soft(pack(options.palette.colors)).any()
    if hard_palette or not options.alpha or (animated and kind == GIF):
        pixels = with_hard_alpha(pixels)
    subject = Subject(pixels, picture.dpi, picture.timing, kind, uncut)
    if options.weights is not None:
        check_same_size("the weights are", options.weights.shape, (subject.height, pixels.width))
    return subject
