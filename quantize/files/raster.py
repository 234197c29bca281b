"""Any source at its own precision and with all its bands, for measuring rather than showing."""

import math
import os
from contextlib import ExitStack
from io import BytesIO
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image

from quantize.errors import BadImageError, InvalidTypeError, InvalidValueError
from quantize.files import geotiff, tiff
from quantize.files.chunks import DEPTH_AT
from quantize.files.limits import check_pages
from quantize.files.pillow import DEEP_MODES, ORIENTATION, TURNS, WHITE_IS_ZERO
from quantize.files.read import ImageSource, content_of, explained, is_array, peek, read_pages
from quantize.jit.lanes import Array

NUMPY_SIGNATURE = b"\x93NUMPY"
MIN_IS_BLACK, RGB, PALETTE, CMYK = 1, 2, 3, 5
# A first axis this short, before a last one of over twice that, holds the bands.
FEW_BANDS = 16
PROBES = 256


class Raster(NamedTuple):
    values: Array  # (H, W, bands), of any number type and with any strides
    hidden: Array | None = None  # (H, W): where alpha is 0, or the array is masked
    is_picture: bool = True  # whether three bands are red, green and blue
    nodata: float | None = None
    georeference: geotiff.Tags = ()
    dpi: tuple[float, float] | None = None


def full_scale(dtype: np.dtype) -> int | None:
    """The value of white in a picture of this type, if pictures come in it."""
    if dtype.kind == "f":
        return 1
    return 256**dtype.itemsize - 1 if dtype.kind == "u" and dtype.itemsize <= 2 else None


def probed(values: Array) -> Array:
    """A coarse lattice of the pixels."""
    return values[:: 1 + len(values) // PROBES, :: 1 + values.shape[1] // PROBES]


def _ends_in_alpha(values: Array) -> bool:
    """Always in 8 bits. Deeper data can have four real bands, so there it must look like alpha."""
    if values.shape[2] not in (2, 4) or (white := full_scale(values.dtype)) is None:
        return False
    last = probed(values)[..., -1]
    return white == 255 or (last.max() == white and np.isin(last, (0, white)).mean() >= 0.5)


def _either(first: Array | None, second: Array | None) -> Array | None:
    return second if first is None else first if second is None else first | second


def _from_array(array: Any, alpha: bool | None, is_picture: bool = True) -> Raster:
    values = np.asarray(array)
    if values.dtype.kind not in "biuf":
        raise InvalidTypeError(f"a picture holds real numbers, not {values.dtype}")
    if values.ndim not in (2, 3) or not values.size:
        raise InvalidValueError(f"a picture's shape is (H, W) or (H, W, bands), not {values.shape}")
    values = np.atleast_3d(values.astype(np.float32) if values.dtype == bool else values)
    if (
        len(values) <= FEW_BANDS
        and values.shape[2] > 2 * FEW_BANDS
        and len(values) < values.shape[1]
    ):
        raise InvalidValueError(
            f"the shape {values.shape} has its bands first; pass np.moveaxis(image, 0, -1)"
        )
    mask = getattr(array, "mask", None)
    hidden: Any = np.atleast_3d(mask).any(2) if isinstance(mask, np.ndarray) and mask.ndim else None
    if values.shape[2] > 1 and (_ends_in_alpha(values) if alpha is None else alpha):
        values, hidden = values[..., :-1], _either(hidden, values[..., -1] == 0)
    return Raster(values, hidden, is_picture)


def _from_picture(source: ImageSource, alpha: bool | None, threads: int | None) -> Raster:
    picture = next(pages := read_pages(source, threads))
    if picture.timing or next(pages, None):
        raise BadImageError("it has several frames or pages; save each as a file of its own")
    pixels = picture.pixels
    if pixels.shape[2] == 4 and (alpha is not False or pixels[..., 3].min() == 255):
        hidden = pixels[..., 3] == 0 if pixels[..., 3].min() == 0 else None
        return Raster(pixels[..., :3], hidden, dpi=picture.dpi)
    return Raster(pixels, dpi=picture.dpi)


def _marks_alpha(page: Any) -> bool:
    return page.extrasamples[-1:] in ((tiff.PREMULTIPLIED,), (tiff.STRAIGHT,))


def _is_plain_picture(page: Any, alpha: bool | None) -> bool:
    """Whether a TIFF page is to be shown as a viewer would, rather than measured as stored."""
    if page.photometric not in (WHITE_IS_ZERO, MIN_IS_BLACK, RGB, CMYK):
        return True
    if page.dtype not in (np.uint8, bool):
        return False
    if page.photometric in (RGB, CMYK):
        colors = 3 + (page.photometric == CMYK)
        return page.samplesperpixel == colors + _marks_alpha(page) and alpha is None
    turned = page.tags.valueof(ORIENTATION, 1) in TURNS
    return page.samplesperpixel == 1 and (page.photometric == WHITE_IS_ZERO or turned)


def _from_tiff(file: IO[bytes], alpha: bool | None, threads: int | None) -> Raster:
    import tifffile

    whole = tifffile.TiffFile(file)
    found = [s for s in whole.series if not s.keyframe.subfiletype & tiff.PREVIEW_OR_MASK]
    if not found:
        raise BadImageError("the TIFF file is cut off or damaged")
    series, page = found[0], found[0].keyframe
    axes = series.axes.replace("Y", "").replace("X", "")
    if len(found) > 1 or axes not in ("", "S", "C", "Q"):
        raise BadImageError("it has several pages or slices; save each as a file of its own")
    check_pages([(page.imagewidth, page.imagelength)] * len(series.pages))
    nodata, hidden = geotiff.nodata(page), geotiff.masked(whole, page)
    if page.photometric == PALETTE and nodata is not None:  # which is an index, not a colour
        nodata, hidden = None, _either(hidden, page.asarray() == nodata)
    if _is_plain_picture(page, alpha):
        raster = _from_picture(file, alpha, threads)
        if hidden is not None and (turn := TURNS.get(page.tags.valueof(ORIENTATION, 1))):
            hidden = hidden[:: turn[1], :: turn[2]].T if turn[0] else hidden[:: turn[1], :: turn[2]]
    else:
        raster = _from_bands(series, axes, alpha, threads)
    return raster._replace(
        hidden=_either(raster.hidden, hidden),
        nodata=nodata,
        georeference=geotiff.georeference(page),
    )


def _from_bands(series: Any, axes: str, alpha: bool | None, threads: int | None) -> Raster:
    page, values = series.keyframe, series.asarray(maxworkers=threads)
    # An array that was saved as it is may have had its bands at either end.
    if axes and series.axes[0] == axes and (axes != "Q" or len(values) <= values.shape[2]):
        values = np.moveaxis(values, 0, -1)
    if alpha is None:
        # tifffile marks any array's fourth band as alpha.
        alpha = _marks_alpha(page) and (
            series.kind != "shaped" or _ends_in_alpha(np.atleast_3d(values))
        )
    return _from_array(values, alpha, is_picture=page.photometric == RGB)


def _deep_samples(image: Any, head: bytes, file: IO[bytes]) -> Array | None:
    """Those of more than 8 bits, in formats of which Pillow would drop bits or stretch values."""
    if image.format == "PNG" and head[DEPTH_AT:] == b"\x10" and not image.is_animated:
        from imagecodecs import png_decode

        return np.asarray(png_decode(content_of(file)))
    if image.format == "JPEG2000":
        from imagecodecs import jpeg2k_decode

        samples = np.asarray(jpeg2k_decode(content_of(file)))
        return samples if samples.itemsize > 1 else None
    tile = image.tile[0] if head.startswith((b"P5", b"P6")) else None
    if tile and tile.codec_name == "ppm" and tile.args[-1] > 255:
        shape = image.height, image.width, len(image.getbands())
        samples = np.frombuffer(content_of(file), ">u2", math.prod(shape), tile.offset)
        return samples.reshape(shape).astype(np.uint16)
    return None


def _from_file(file: IO[bytes], alpha: bool | None, threads: int | None) -> Raster:
    head = file.read(DEPTH_AT + 1)
    file.seek(0)
    if head.startswith(NUMPY_SIGNATURE):
        try:
            return _from_array(np.load(file, allow_pickle=False), alpha)
        except MemoryError:
            raise BadImageError("its header states more data than there is memory for") from None
    if head.startswith(tiff.SIGNATURES):
        return _from_tiff(file, alpha, threads)
    try:
        image = Image.open(file)
    except OSError:  # the picture reader knows more formats, and better words
        return _from_picture(file, alpha, threads)
    if (values := _deep_samples(image, head, file)) is not None:
        return _from_array(
            values,
            values.shape[2:] in ((2,), (4,))
            and (image.format == "PNG" if alpha is None else alpha),
        )
    return (
        _from_array(image, alpha)
        if image.mode in DEEP_MODES
        else _from_picture(file, alpha, threads)
    )


def read_raster(
    source: ImageSource, alpha: bool | None = None, threads: int | None = None
) -> Raster:
    """8-bit pictures are made upright and sRGB. `alpha` says if the last band is alpha."""
    if is_array(source) or (isinstance(source, Image.Image) and source.mode in DEEP_MODES):
        return _from_array(source, alpha)
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    with explained(name), ExitStack() as cleanup:
        file: Any = source if name is None else cleanup.enter_context(open(name, "rb"))
        if hasattr(file, "read") and not (name and file.seekable()):
            file = content_of(file)
        if isinstance(file, bytes | bytearray | memoryview):
            file = BytesIO(file)
        return (
            _from_file(file, alpha, threads)
            if hasattr(file, "read")
            else _from_picture(file, alpha, threads)
        )


def peek_raster(path: str) -> int:
    """About as many pixels as would take the same memory, without reading the data."""
    with explained(path), open(path, "rb") as file:
        head = file.read(len(NUMPY_SIGNATURE))
        if head.startswith(tiff.SIGNATURES):
            import tifffile

            return (
                max(
                    (series.nbytes for series in tifffile.TiffFile(file, offset=0).series),
                    default=0,
                )
                // 3
            )
        return os.path.getsize(path) // 3 if head == NUMPY_SIGNATURE else peek(path)[0]
