"""The output formats, and what each can hold. Imports nothing heavy."""

from pathlib import PurePath
from typing import NamedTuple

from quantize.errors import InvalidValueError


class Format(NamedTuple):
    name: str
    extensions: tuple[str, ...]
    alpha_levels: int  # 1: opaque only; 2: a pixel is opaque or invisible
    max_side: int = 2**31 - 1
    max_colors: int | None = None
    holds_pages: bool = False
    holds_frames: bool = False


PNG = Format("PNG", ("png", "apng"), 256, holds_frames=True)
GIF = Format("GIF", ("gif",), 2, max_side=65535, max_colors=256, holds_frames=True)
TIFF = Format("TIFF", ("tif", "tiff"), 256, holds_pages=True)
BMP = Format("BMP", ("bmp",), 1)
WEBP = Format("WebP", ("webp",), 256, max_side=16383, holds_frames=True)
FORMATS = {extension: kind for kind in (PNG, GIF, TIFF, BMP, WEBP) for extension in kind.extensions}
LOSSY = {"jpg": "JPEG", "jpeg": "JPEG", "jfif": "JPEG", "avif": "AVIF", "heic": "HEIC"}


def named_format(name: str) -> Format:
    """The format for an extension or a format's name."""
    name = name.lower().lstrip(".")
    if name in FORMATS:
        return FORMATS[name]
    remedy = "use .png, .gif, .tif, .bmp or .webp"
    if name in LOSSY:
        raise InvalidValueError(
            f"{LOSSY[name]} is lossy and would turn a few colours into thousands; {remedy}"
        )
    raise InvalidValueError(
        f"cannot write .{name} files; {remedy}" if name else f"the name has no extension; {remedy}"
    )


def natural_format(source_format: str | None, pages: int, animated: bool) -> Format:
    """What a file becomes if nobody says."""
    if animated:
        return {"GIF": GIF, "WEBP": WEBP}.get(source_format or "", PNG)
    return TIFF if pages > 1 else PNG


def format_of(path: PurePath) -> Format:
    try:
        return named_format(path.suffix)
    except InvalidValueError as error:
        error.source = str(path)
        raise
