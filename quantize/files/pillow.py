"""One frame of a Pillow image as an upright 8-bit sRGB array.

The work goes band by band, so the only full-size memory is the source and the result.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from quantize.color.pixels import OPAQUE
from quantize.errors import BadImageError
from quantize.files import cicp, profiles
from quantize.files.arrays import check_unit_range, to_8_bits
from quantize.files.limits import check_avif
from quantize.jit.lanes import Array
from quantize.jit.pool import bands, parallel_map

BAND_PIXELS = 1 << 18
ORIENTATION, BITS_PER_SAMPLE, PHOTOMETRIC, SAMPLE_FORMAT = 274, 258, 262, 339
WHITE_IS_ZERO, SIGNED = 0, 2
DEEP_MODES = ("I;16", "I;16L", "I;16B", "I;16N", "I", "F")
GRAY_MODES = ("1", "L", "LA", "La", *DEEP_MODES)
KEYED_MODES = ("1", "L", "RGB", *DEEP_MODES)
# Pillow scales these PNG samples to 8 bits, but not always the transparent colour that goes with
# them. Scaling up repeats the bits, so the lowest are the file's own either way.
KEY_SCALERS: dict[str, Callable[[Array], Array]] = {
    "L;2": lambda key: key % 4 * 85,
    "L;4": lambda key: key % 16 * 17,
    "RGB;16B": lambda key: key >> 8,
}
# For each EXIF orientation: whether stored rows are upright columns, then the row and column steps.
TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, -1, 1),
    7: (True, -1, -1),
    8: (True, 1, -1),
}


def _room(size: tuple[int, int], mode: str) -> tuple[Array, Any]:
    """A new array in Pillow's own layout, and Pillow's handle on the same memory."""
    array = np.zeros((size[1], size[0], 1 if mode == "L" else 4), np.uint8)
    return array, Image.core.map_buffer(array, size, "raw", 0, (mode, 0, 1))  # type: ignore[attr-defined]


def _load(image: Image.Image, owned: bool) -> Array | None:
    """Decode. The common formats go straight into an array, which saves a copy and its memory."""
    array = None
    direct = image.format in ("PNG", "JPEG", "MPO") and image.mode in ("L", "RGB", "RGBA")
    if owned and direct and getattr(image, "n_frames", 1) == 1:
        array, image.im = _room(image.size, image.mode)
    # Pillow maps a file whose name it knows into memory, and then scrambles a rotated TIFF.
    if name := vars(image).get("filename"):
        vars(image)["filename"] = ""
    try:
        image.load()
    except RuntimeError:
        if image.format == "AVIF":
            check_avif(image.width * image.height)
        raise
    finally:
        if name:
            vars(image)["filename"] = name
    return array


def _stored_mode(image: Any) -> str:
    """How a PNG holds its samples. Once it is loaded, only a large transparent colour tells."""
    if image.format != "PNG" or not getattr(image, "tile", None):
        key = image.info.get("transparency")
        return "RGB;16B" if isinstance(key, tuple) and max(key) > 255 else ""
    args = image.tile[0].args
    return args if isinstance(args, str) else args[0]


def _depth_scaler(image: Image.Image) -> Callable[[Array], Array]:
    """A function from the samples of a gray picture deeper than 8 bits to uint8."""
    tags = getattr(image, "tag_v2", {})
    full_scale = 2 ** tags.get(BITS_PER_SAMPLE, (16,))[0] - 1
    unsigned = tags and tags.get(SAMPLE_FORMAT, (1,))[0] != SIGNED
    if image.mode == "I" and not unsigned:
        low, high = image.getextrema()
        full_scale //= 2 if tags else 1
        if low < 0 or high > full_scale or (high <= 255 and not image.format):  # type: ignore[operator]
            raise BadImageError(
                f"its integer samples run from {low} to {high}, which has no single right scaling; "
                "convert it to 8 or 16 unsigned bits"
            )

    def scale(samples: Array) -> Array:
        if image.mode == "F":
            check_unit_range(samples.min(), samples.max())
        elif image.mode == "I":
            samples = samples.view(np.uint32)
        levels = to_8_bits(samples, 1 if image.mode == "F" else full_scale)
        return ~levels if tags.get(PHOTOMETRIC) == WHITE_IS_ZERO else levels

    return scale


def _color_converter(
    image: Image.Image, mode: str, tags: cicp.Tags | None
) -> profiles.Convert | None:
    profile = image.info.get("icc_profile")
    cicp.refuse_hdr(tags)
    if profile and isinstance(profile, bytes) and not (tags and image.format == "PNG"):
        cicp.refuse_hdr(cicp.profile_tags(profile))
        return profiles.converter(profile, mode)
    if convert := tags and cicp.converter(tags):
        return lambda band: Image.fromarray(convert(np.asarray(band.convert("RGB"))))
    return None


def to_array(
    image: Image.Image, tags: cicp.Tags | None, owned: bool, threads: int | None
) -> tuple[Array, bool]:
    """The (H, W, 1 or 4) pixels, and whether rows and columns were swapped to make them upright.

    An image that is not `owned` is the caller's, and is loaded but never changed.
    """
    scale_key = KEY_SCALERS.get(_stored_mode(image), np.asarray)
    decoded = _load(image, owned)
    turn = TURNS.get(image.getexif().get(ORIENTATION, 1))
    has_alpha = image.has_transparency_data
    key = image.info.get("transparency") if image.mode in KEYED_MODES else None
    if image.mode == "1" and key:
        key = 1
    mode = "L" if image.mode in GRAY_MODES else "CMYK" if image.mode == "CMYK" else "RGB"
    convert = _color_converter(image, mode, tags)
    scale = _depth_scaler(image) if image.mode in DEEP_MODES else None
    gray = mode == "L" and not has_alpha

    if not (turn or convert or key is not None) and image.mode in ("L", "RGB", "RGBA"):
        if decoded is None:
            decoded, handle = _room(image.size, image.mode)
            handle.paste(image.im, (0, 0, *image.size))
            if image.mode == "RGB":  # its fourth byte can hold anything
                decoded.view(np.uint32)[:] |= OPAQUE
        return decoded, False

    swapped, row_step, column_step = turn or (False, 1, 1)
    shape = image.size if swapped else image.size[::-1]
    upright = np.empty(shape, np.uint8 if gray else np.uint32)
    stored = (upright.T if swapped else upright)[::row_step, ::column_step]

    def convert_band(rows: tuple[int, int]) -> None:
        band, alpha = image._new(image.im.crop((0, rows[0], image.width, rows[1]))), None
        if key is not None:
            differs = np.asarray(band) != scale_key(np.array(key))
            alpha = Image.fromarray(differs.any(2) if differs.ndim == 3 else differs)
        elif has_alpha:
            band = band.convert("LA" if mode == "L" else "RGBA")
            alpha = band.getchannel("A")
        if scale:
            band = Image.fromarray(scale(np.asarray(band)))
        band.info = {}
        if band.mode != mode:
            band = band.convert(mode)
        band = (convert(band) if convert else band).convert("L" if gray else "RGBA")
        if alpha is not None:
            band.putalpha(alpha)
        stored[rows[0] : rows[1]] = np.asarray(band).view(stored.dtype).reshape(-1, image.width)

    parallel_map(convert_band, bands(image.height, image.width, BAND_PIXELS), threads)
    return upright.view(np.uint8).reshape(*shape, -1), swapped
