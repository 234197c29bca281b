"""Embedded ICC profiles, applied with the perceptual intent."""

from collections.abc import Callable
from functools import lru_cache, partial
from io import BytesIO

import numpy as np
from PIL import Image

Convert = Callable[[Image.Image], Image.Image]

# The profile's colour space, at this offset of its header, and the Pillow mode that holds it.
SPACE_FIELD = slice(16, 20)
MODES = {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}


def _changes_nothing(convert: Convert) -> bool:
    """Most profiles are some maker's sRGB, and applying one would only cost time and a level."""
    steps = np.arange(0, 256, 15, dtype=np.uint8)
    probe = np.stack(np.meshgrid(steps, steps, steps), -1).reshape(1, -1, 3)
    return bool(np.abs(np.asarray(convert(Image.fromarray(probe)), int) - probe).max() <= 1)


@lru_cache(maxsize=16)
def converter(profile: bytes, mode: str) -> Convert | None:
    """A function from opaque images of `mode` (L, RGB or CMYK) to sRGB, if one is needed.

    As in browsers, a profile that is damaged or made for another kind of picture is passed over.
    """
    from PIL import ImageCms

    source = MODES.get(profile[SPACE_FIELD], "")
    if source != mode and (source, mode) != ("RGB", "L"):
        return None
    try:
        transform = ImageCms.buildTransform(
            BytesIO(profile), ImageCms.createProfile("sRGB"), source, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
    if mode == "L":
        ramp = Image.frombytes("L", (256, 1), bytes(range(256))).convert(source)
        levels = np.asarray(transform.apply(ramp))[0, :, 1]
        unchanged = np.abs(levels - np.arange(256)).max() <= 1
        return None if unchanged else partial(Image.Image.point, lut=levels.tolist())
    return None if mode == "RGB" and _changes_nothing(transform.apply) else transform.apply
