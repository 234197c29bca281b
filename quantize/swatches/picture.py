"""Swatch pictures: a palette as its distinct colours, in order of appearance."""

from io import BytesIO

import numpy as np
from PIL import Image

from quantize.color.pixels import pack, unpack
from quantize.errors import BadPaletteError
from quantize.files.read import read_pages
from quantize.limits import MAX_COLORS
from quantize.swatches.swatch import Swatch

SIDE, PER_ROW = 32, 16


def read_picture(data: bytes) -> list[Swatch]:
    (picture,) = read_pages(data, None, 0)
    rows = picture.pixels.reshape(-1, picture.pixels.shape[2])
    packed = pack(rows)
    colors, first = np.unique(packed[np.append(True, packed[1:] != packed[:-1])], return_index=True)
    if len(colors) > MAX_COLORS or picture.format in ("JPEG", "MPO"):
        raise BadPaletteError(
            "it is a photo or a lossy picture, not a set of swatches; "
            "take its palette first, with `quantize palette`"
        )
    return [Swatch(tuple(color)) for color in unpack(colors[first.argsort()]).tolist()]


def write_picture(swatches: list[Swatch]) -> bytes:
    colors, across = [swatch.color for swatch in swatches], min(len(swatches), PER_ROW)
    colors += colors[-1:] * (-len(colors) % across)  # any other filler would read as a colour
    grid = np.array(colors, np.uint8).reshape(-1, across, 4).repeat(SIDE, 0).repeat(SIDE, 1)
    Image.fromarray(grid).save(buffer := BytesIO(), "PNG")
    return buffer.getvalue()
