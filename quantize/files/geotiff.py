"""The TIFF tags that say where on Earth a raster lies, and where it has no data."""

from io import BytesIO
from typing import Any

import numpy as np

from quantize.jit.lanes import Array

# Pixel scale, tie points, transformation, the three of the key directory, and RPC coefficients.
PLACE_CODES = 33550, 33922, 34264, 34735, 34736, 34737, 50844
GDAL_NODATA = 42113

Tags = tuple[tuple[Any, ...], ...]  # as tifffile takes extra tags


def georeference(page: Any) -> Tags:
    tags = [page.tags[code] for code in PLACE_CODES if code in page.tags]
    return tuple(
        (tag.code, "s", 0, tag.value.encode(), True)
        if isinstance(tag.value, str)
        else (tag.code, int(tag.dtype), tag.count, np.ravel(tag.value).tolist(), True)
        for tag in tags
    )


def nodata(page: Any) -> float | None:
    text = page.tags.valueof(GDAL_NODATA)
    return float(text.replace(",", ".")) if text else None


def masked(file: Any, page: Any) -> Array | None:
    """Where a TIFF's own mask page, as GDAL writes it, says that there is no data."""
    for other in file.pages:
        if getattr(other, "is_mask", False) and other.shape == (page.imagelength, page.imagewidth):
            return np.asarray(other.asarray() == 0)
    return None


def encode(values: Array, tags: Tags, nodata: str) -> bytes:
    """A TIFF of (H, W) or (H, W, bands) values, at the place that `tags` give, if any."""
    import tifffile

    values = values[..., 0] if values.shape[2:] == (1,) else values
    tifffile.imwrite(
        buffer := BytesIO(),
        values,
        photometric="minisblack",
        planarconfig="contig" if values.ndim == 3 else None,
        compression="zlib",
        metadata=None,
        extratags=[*tags, (GDAL_NODATA, "s", 0, nodata, True)] if tags else [],
    )
    return buffer.getvalue()
