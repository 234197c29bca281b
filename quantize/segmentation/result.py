"""What the three ways of segmenting return."""

import os
from collections.abc import Iterable
from functools import cached_property
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from quantize.color.names import opaque_color
from quantize.encoding.encode import encode
from quantize.errors import InvalidValueError, check_integer
from quantize.files import geotiff
from quantize.files.formats import PNG, TIFF, named_format
from quantize.files.write import as_path, write_file
from quantize.jit.lanes import Array
from quantize.limits import MAX_COLORS
from quantize.model import IndexedImage, Palette, png_for_notebook
from quantize.options import Color, Options
from quantize.segmentation.classes import memberships
from quantize.segmentation.display import label_colors, preview
from quantize.segmentation.field import Field
from quantize.segmentation.measure import centroids_and_boxes, means_and_areas
from quantize.segmentation.model import SegmentModel
from quantize.segmentation.table import TABLE_FORMATS, Row, encode_table

PathLike = str | os.PathLike[str]
MAX_PNG_LABEL = 65535
# An overlay's lines grow by a pixel for each so many along the picture's longer side.
PIXELS_PER_THICKNESS = 1500


def picture_bytes(picture: Array, format: str) -> bytes:
    """Any 8-bit picture, in one of the lossless formats."""
    kind = named_format(format)
    if kind.max_colors or (picture.shape[2:] == (4,) and kind.alpha_levels == 1):
        raise InvalidValueError(f"{kind.name} cannot hold this picture; write PNG, TIFF or WebP")
    settings: dict[str, Any] = {
        "PNG": {"compress_level": 1},
        "TIFF": {"compression": "tiff_adobe_deflate"},
    }
    Image.fromarray(picture).save(
        buffer := BytesIO(), kind.name, lossless=True, **settings.get(kind.name, {})
    )
    return buffer.getvalue()


class Segmentation:
    """`labels` is (H, W): 1 to n, and 0 where pixels are masked, invisible or without data.

    Row i of `centers` is the mean of label i + 1 in the data's own units, and `areas` has its
    pixels. `model` is what `segment` labelled with, and None otherwise.
    """

    def __init__(
        self,
        field: Field,
        labels: Array,
        count: int,
        threads: int | None,
        model: SegmentModel | None = None,
    ) -> None:
        self.labels, self.model, self._field = labels, model, field
        self.centers, self.areas = means_and_areas(field, labels, count, threads)
        if model and not self.areas.all():
            absent = self.areas == 0
            self.centers[absent] = model.frame.values_of(model.centers[absent], field)

    def __len__(self) -> int:
        return len(self.centers)

    def __repr__(self) -> str:
        height, width = self.labels.shape
        return f"<Segmentation {width}x{height}, {len(self)} labels>"

    @property
    def is_georeferenced(self) -> bool:
        return bool(self._field.raster.georeference)

    @cached_property
    def colors(self) -> Array:
        """(n, 3) uint8: how each label is shown."""
        return label_colors(self._field, self.centers)

    @cached_property
    def _places(self) -> tuple[Array, Array]:
        return centroids_and_boxes(self.labels, self.areas)

    def _hex(self) -> list[str]:
        return ["#" + color.tobytes().hex() for color in self.colors]

    def mask(self, label: int) -> Array:
        """(H, W) bool."""
        return self.labels == check_integer("label", label, 0, len(self))

    def layer(self, label: int) -> Array:
        """(H, W, 4) uint8: the picture, transparent but for one label."""
        mask = self.mask(label)[..., None]
        return np.dstack([preview(self._field), np.full(mask.shape, 255, np.uint8)]) * mask

    def mean_image(self) -> Array:
        """Each pixel as its label's mean, in the data's type and bands. Label 0 is 0, or NaN."""
        dtype = self._field.values.dtype
        table = np.vstack(
            [np.full(self._field.bands, np.nan if dtype.kind == "f" else 0), self.centers]
        )
        table = (table if dtype.kind == "f" else np.rint(table)).astype(dtype)
        return (table[:, 0] if self._field.bands == 1 else table)[self.labels]

    def membership(self) -> Array:
        """(H, W, n) float32: how much each pixel belongs to each class, by a soft method."""
        return memberships(self._field, self.model)

    def membership_bytes(self) -> bytes:
        """The same as a TIFF with a band for each class."""
        return geotiff.encode(self.membership(), self._field.raster.georeference, "nan")

    def overlay(self, color: Color = "yellow") -> Array:
        """(H, W, 3) uint8: the picture with the boundaries drawn on it."""
        lines = np.zeros(self.labels.shape, bool)
        np.not_equal(self.labels[1:], self.labels[:-1], out=lines[1:])
        lines[:, 1:] |= self.labels[:, 1:] != self.labels[:, :-1]
        for _ in range(max(lines.shape) // PIXELS_PER_THICKNESS):
            lines[:-1] |= lines[1:]
            lines[:, :-1] |= lines[:, 1:]
        picture = preview(self._field)
        picture[lines] = opaque_color("color", color)
        return picture

    def table(self, properties: Iterable[str] = ()) -> list[Row]:
        """A row for each label. `properties` adds any of scikit-image's, such as "perimeter"."""
        (centroids, boxes), rows = self._places, list[Row]()
        shares, centers = self.areas / max(self.areas.sum(), 1), self.centers.tolist()
        names = "centroid_row", "centroid_col", "min_row", "min_col", "max_row", "max_col"
        for at, (area, color) in enumerate(zip(self.areas.tolist(), self._hex(), strict=True)):
            place = [*centroids[at].tolist(), *boxes[at].tolist()] if area else [None] * len(names)
            means = {
                f"mean_{band}": mean if area else None for band, mean in enumerate(centers[at], 1)
            }
            facts = {"label": at + 1, "pixels": area, "share": float(shares[at]), "color": color}
            rows.append(facts | dict(zip(names, place, strict=True)) | means)
        if properties := [properties] if isinstance(properties, str) else list(properties):
            from skimage.measure import regionprops_table

            try:
                columns = regionprops_table(self.labels, self._field.values, ["label", *properties])
            except (AttributeError, KeyError) as error:
                raise InvalidValueError(f"scikit-image has no such property: {error}") from None
            for name, values in columns.items():
                for label, value in zip(columns["label"], values.tolist(), strict=True):
                    rows[label - 1][name] = value
        return rows

    def _shown_colors(self) -> Array:
        """A row for each label, and for label 0 a transparent one, if it occurs."""
        if self.areas.sum() == self.labels.size:
            return self.colors
        return np.vstack(
            [np.zeros(4, np.uint8), np.pad(self.colors, ((0, 0), (0, 1)), constant_values=255)]
        )

    def _indices(self, colors: Array) -> Array:
        indices = self.labels - 1 if len(colors) == len(self) else self.labels
        return indices.astype(np.min_scalar_type(len(colors) - 1), copy=False)

    def to_pil(self) -> Image.Image:
        """The labels in their `colors`, as RGB, or as RGBA with label 0 transparent."""
        colors = self._shown_colors()
        return Image.fromarray(colors[self._indices(colors)])

    def to_svg(self) -> str:
        from quantize.segmentation.svg import as_svg

        return as_svg(self.labels, self._hex(), self._places[1])

    def to_bytes(self, format: str = "png") -> bytes:
        """The picture as PNG, GIF, TIFF, BMP, WebP or SVG, or the table as CSV or JSON."""
        if (name := format.lower().lstrip(".")) == "svg":
            return self.to_svg().encode()
        if name in TABLE_FORMATS:
            return encode_table(self.table(), name)
        if len(colors := self._shown_colors()) > MAX_COLORS:
            return picture_bytes(np.asarray(self.to_pil()), name)
        image = IndexedImage(self._indices(colors), Palette(colors), self._field.raster.dpi)
        return encode([image], named_format(name), Options.effort)

    def label_bytes(self, format: str = "png") -> bytes:
        """The labels as the gray values of a PNG or a TIFF. A TIFF keeps a GeoTIFF's place."""
        buffer, kind = BytesIO(), named_format(format)
        if kind == TIFF:
            return geotiff.encode(self.labels, self._field.raster.georeference, "0")
        if kind == PNG and len(self) <= MAX_PNG_LABEL:
            labels: Any = self.labels.astype(np.min_scalar_type(len(self)), copy=False)
            Image.fromarray(labels).save(buffer, "PNG", compress_level=3)
        else:
            raise InvalidValueError(f"labels are saved as TIFF, or up to {MAX_PNG_LABEL} as PNG")
        return buffer.getvalue()

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write `to_bytes` for the extension, atomically. `force` replaces a file that differs."""
        write_file(as_path(path), self.to_bytes(as_path(path).suffix), force)

    def save_labels(self, path: PathLike, *, force: bool = False) -> None:
        """The same for `label_bytes`."""
        write_file(as_path(path), self.label_bytes(as_path(path).suffix), force)

    def _repr_png_(self) -> bytes:
        return png_for_notebook(self.to_pil())
