"""The TIFF tags that say where on Earth a raster lies, and which value means no data."""

from typing import Any

import numpy as np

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


def for_labels(tags: Tags) -> list[tuple[Any, ...]]:
    return [*tags, (GDAL_NODATA, "s", 0, "0", True)] if tags else []
