"""Results as file bytes, built afresh so that nothing of the source but its resolution remains."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from quantize.errors import InvalidValueError
from quantize.files.formats import BMP, GIF, PNG, TIFF, Format
from quantize.files.png import encode_png
from quantize.files.resolution import as_exif
from quantize.model import IndexedImage


def _check(image: IndexedImage, kind: Format) -> None:
    colors = image.palette.colors
    if kind.max_colors and len(colors) > kind.max_colors:
        raise InvalidValueError(
            f"{kind.name} holds {kind.max_colors} colours, not {len(colors)}; lower k, or write PNG"
        )
    if max(image.indices.shape) > kind.max_side:
        raise InvalidValueError(
            f"{kind.name} holds at most {kind.max_side} pixels a side; write PNG"
        )
    if colors.shape[1] == 4 and kind.alpha_levels < 256:
        alphas = colors[np.flatnonzero(np.bincount(image.indices.ravel())), 3]
        if not np.isin(alphas, (255, 0)[: kind.alpha_levels]).all():
            what = "soft transparency" if kind.alpha_levels > 1 else "transparency"
            raise InvalidValueError(
                f"{kind.name} cannot hold {what}; write PNG or WebP, "
                "or flatten it with --background (background=)"
            )


def _for_pillow(image: IndexedImage, kind: Format) -> tuple[Image.Image, dict[str, Any]]:
    """The image and the settings with which Pillow stores it exactly."""
    colors, picture = image.palette.colors, image.to_pil()
    has_alpha = colors.shape[1] == 4
    if kind is GIF:
        invisible = np.flatnonzero(colors[:, 3:] == 0)
        key = {"transparency": int(invisible[0])} if len(invisible) else {}
        # Without optimize=False, Pillow would drop unused entries and renumber the rest.
        return picture, {"optimize": False, "interlace": False, **key}
    resolution = {"dpi": image.dpi} if image.dpi else {}
    if kind is BMP:
        return picture.convert("RGB") if picture.mode == "RGBA" else picture, resolution
    if kind is TIFF:
        # A TIFF palette has no alpha.
        picture = picture.convert("RGBA") if has_alpha else picture
        return picture, {"compression": "tiff_adobe_deflate", **resolution}
    settings: dict[str, Any] = {"lossless": True, "exact": True}
    if image.dpi:
        settings["exif"] = as_exif(image.dpi)
    return picture.convert("RGBA" if has_alpha else "RGB"), settings


def encode(pages: Sequence[IndexedImage], kind: Format, effort: int) -> bytes:
    """The file's bytes, or an error if the format cannot hold the result."""
    if len(pages) > 1 and not kind.holds_pages:
        raise InvalidValueError(
            f"{kind.name} holds one picture, not {len(pages)} pages; write TIFF"
        )
    for page in pages:
        _check(page, kind)
    if kind is PNG:
        return encode_png(pages[0], effort)
    buffer = BytesIO()
    if len(pages) == 1:
        picture, settings = _for_pillow(pages[0], kind)
        picture.save(buffer, kind.name, **settings)
        return buffer.getvalue()
    from PIL.TiffImagePlugin import AppendingTiffWriter

    # Page by page, so that each has its own resolution and only one is expanded at a time.
    with AppendingTiffWriter(buffer) as writer:
        for page in pages:
            picture, settings = _for_pillow(page, kind)
            picture.save(writer, kind.name, **settings)
            writer.newFrame()
        return buffer.getvalue()
