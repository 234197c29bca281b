"""Results as file bytes, built afresh so that nothing of the source but its resolution remains."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from quantize.encoding.png import encode_png
from quantize.errors import InvalidValueError
from quantize.files.formats import BMP, GIF, PNG, WEBP, Format
from quantize.model import Animation, IndexedImage


def _check(image: IndexedImage, kind: Format) -> None:
    colors, frames = image.palette.colors, image.frames if isinstance(image, Animation) else ()
    if frames and not kind.holds_frames:
        raise InvalidValueError(f"{kind.name} cannot hold an animation; write GIF, PNG or WebP")
    most = max(len(frame.palette) for frame in frames or [image])
    if kind.max_colors and most > kind.max_colors:
        raise InvalidValueError(
            f"{kind.name} holds {kind.max_colors} colours, not {most}; lower k, or write PNG"
        )
    if max(image.indices.shape) > kind.max_side:
        raise InvalidValueError(
            f"{kind.name} holds at most {kind.max_side} pixels a side; write PNG"
        )
    if colors.shape[1] == 4 and kind.alpha_levels < 256 and not frames:
        alphas = colors[np.flatnonzero(np.bincount(image.indices.ravel())), 3]
        if not np.isin(alphas, (255, 0)[: kind.alpha_levels]).all():
            what = "soft transparency" if kind.alpha_levels > 1 else "transparency"
            raise InvalidValueError(
                f"{kind.name} cannot hold {what}; write PNG or WebP, "
                "or flatten it with --background (background=)"
            )


def _for_pillow(image: IndexedImage, kind: Format) -> tuple[Image.Image, dict[str, Any]]:
    """The image and the settings with which Pillow stores it exactly, as BMP or TIFF."""
    picture, resolution = image.to_pil(), {"dpi": image.dpi} if image.dpi else {}
    if kind == BMP:
        return picture.convert("RGB") if picture.mode == "RGBA" else picture, resolution
    # A TIFF palette has no alpha.
    picture = picture.convert("RGBA") if image.palette.colors.shape[1] == 4 else picture
    return picture, {"compression": "tiff_adobe_deflate", **resolution}


def _with_pillow(pages: Sequence[IndexedImage], kind: Format) -> bytes:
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


def encode(
    pages: Sequence[IndexedImage], kind: Format, effort: int, threads: int | None = 1
) -> bytes:
    """The file's bytes, or an error if the format cannot hold the result."""
    if len(pages) > 1 and not kind.holds_pages:
        raise InvalidValueError(
            f"{kind.name} holds one picture, not {len(pages)} pages; write TIFF"
        )
    for page in pages:
        _check(page, kind)
    if kind == GIF:
        from quantize.encoding.gif import encode_gif

        return encode_gif(pages[0], threads)
    if kind == WEBP:
        from quantize.encoding.webp import encode_webp

        return encode_webp(pages[0], threads)
    if isinstance(pages[0], Animation):
        from quantize.encoding.apng import encode_apng

        return encode_apng(pages[0], effort, threads)
    return encode_png(pages[0], effort, threads) if kind == PNG else _with_pillow(pages, kind)
