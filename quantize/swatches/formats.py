"""Picks a palette file's reader by its content, and its writer by its extension."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from quantize.errors import BadPaletteError, InvalidValueError, QuantizeError, file_error
from quantize.limits import MAX_COLORS
from quantize.swatches import binary, native, picture, text
from quantize.swatches.swatch import Swatch

MAX_FILE_BYTES = 4_000_000
PICTURE_SIGNATURES = b"\x89PNG", b"GIF8", b"RIFF", b"\xff\xd8", b"II*\0", b"MM\0*"


class Writer(NamedTuple):
    write: Callable[[list[Swatch]], bytes]
    holds_alpha: bool


WRITERS = {
    "gpl": Writer(text.write_gimp, False),
    "hex": Writer(partial(text.write_list, prefix=""), True),
    "txt": Writer(partial(text.write_list, prefix="#"), True),
    "pal": Writer(text.write_jasc, False),
    "act": Writer(binary.write_act, False),
    "ase": Writer(binary.write_ase, False),
    "json": Writer(native.write_json, True),
    "css": Writer(text.write_css, True),
    "png": Writer(picture.write_picture, True),
}


def _parse(data: bytes, extension: str) -> list[Swatch]:
    if extension == "act":  # it has no signature, and may start like any other
        return binary.read_act(data)
    if data.startswith(b"ASEF"):
        return binary.read_ase(data)
    if data.startswith(b"RIFF") and data[8:12] == b"PAL ":
        return binary.read_riff(data)
    if data.startswith((b"\0\1", b"\0\2")) and extension != "pal":
        return binary.read_aco(data)
    if data.startswith(PICTURE_SIGNATURES) or extension in ("bmp", "tga", "pcx"):
        return picture.read_picture(data)
    content = data.decode(json.detect_encoding(data), "replace")
    if extension == "json" or content.lstrip().startswith("{"):
        return native.read_json(content)
    if "\0" in content:
        if len(data) in binary.ACT_SIZES:
            return binary.read_act(data)
        raise BadPaletteError("it is not a palette in a known format")
    return text.read_text(content, extension)


def read_swatches(path: Path) -> list[Swatch]:
    try:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except OSError as cause:
            raise file_error(cause, "cannot be read") from None
        if len(data) > MAX_FILE_BYTES:
            raise BadPaletteError(f"a palette file has at most {MAX_FILE_BYTES / 1e6:g} MB")
        swatches = _parse(data, path.suffix[1:].lower())
        if not 0 < len(swatches) <= MAX_COLORS:
            raise BadPaletteError(f"it has {len(swatches)} colours, not 1 to {MAX_COLORS}")
        return swatches
    except QuantizeError as error:
        error.source = str(path)
        raise


def writer_for(name: str) -> Writer:
    """The writer for an extension."""
    if (writer := WRITERS.get(name.lower().lstrip("."))) is None:
        raise InvalidValueError(f"a palette is saved as .{', .'.join(WRITERS)}, not {name!r}")
    return writer


def encode_swatches(swatches: list[Swatch], name: str) -> bytes:
    write, holds_alpha = writer_for(name)
    if not holds_alpha and any(swatch.color[3] < 255 for swatch in swatches):
        raise InvalidValueError(
            f"{name} cannot hold the palette's transparent colours; write .json, .hex, .css or "
            ".png, or extract it with alpha=False"
        )
    return write(swatches)
