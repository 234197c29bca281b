"""The settings of a segmentation, checked once, and carrying them out on a picture."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quantize.cluster.methods import class_name
from quantize.errors import (
    InvalidTypeError,
    InvalidValueError,
    check_choice,
    check_integer,
    check_number,
)
from quantize.files.raster import read_raster
from quantize.files.read import ImageSource
from quantize.jit.lanes import Array
from quantize.limits import MAX_COLORS
from quantize.options import SPACES, Options
from quantize.segmentation.classes import classify
from quantize.segmentation.features import space_for
from quantize.segmentation.field import Field, as_field, as_mask
from quantize.segmentation.fitting import fit_sample
from quantize.segmentation.model import SegmentModel
from quantize.segmentation.pieces import Patchwork
from quantize.segmentation.result import Segmentation
from quantize.segmentation.sample import Sample, sample_of
from quantize.segmentation.slic import DEFAULT_COMPACTNESS, find_superpixels

DEFAULT_CLASSES = 5
MAX_SMOOTH = 100
FITTING = "method", "init", "effort", "seed"


@dataclass(frozen=True, eq=False)
class Request:
    """Regions or superpixels if their number is given, and else colour classes."""

    k: Any = None  # or "auto"
    regions: int | None = None
    superpixels: int | None = None
    model: SegmentModel | None = None
    mask: Array | None = None
    nodata: float | None = None
    alpha: bool | None = None
    space: str | None = None
    scale: bool = False
    smooth: float = 0
    min_area: int = 0
    compactness: float = DEFAULT_COMPACTNESS

    def __post_init__(self) -> None:
        for name, most in ("k", MAX_COLORS), ("regions", MAX_COLORS), ("superpixels", None):
            if (count := getattr(self, name)) is not None and not (
                name == "k" and isinstance(count, str)
            ):
                vars(self)[name] = check_integer(name, count, 1, most)
        vars(self).update(
            smooth=check_number("smooth", self.smooth, 0, MAX_SMOOTH),
            min_area=check_integer("min_area", self.min_area, 0),
            compactness=check_number("compactness", self.compactness, 0.01, 1e4),
            mask=None if self.mask is None else as_mask(self.mask),
        )
        if self.nodata is not None and self.nodata == self.nodata:
            check_number("nodata", self.nodata, -np.inf, np.inf)
        check_choice("space", self.space, (None, *SPACES, "bands"))
        if self.scale and self.space not in (None, "bands"):
            raise InvalidValueError("scale is for bands as they are, not for a colour space")
        if isinstance(self.model, str | os.PathLike):
            vars(self)["model"] = SegmentModel.load(self.model)
        elif not isinstance(self.model, SegmentModel | None):
            raise InvalidTypeError("model must be a SegmentModel, or the path of a saved one")
        if self.model and (self.k not in (None, len(self.model)) or self.space or self.scale):
            raise InvalidValueError("a model has its own k, space and scale; leave those out")

    def options(self, arguments: dict[str, Any]) -> Options:
        """The quantizer's options for the clustering, from a function's other arguments."""
        names = {*FITTING, "threads"} & set(arguments)
        options = Options(self.k, **{name: arguments[name] for name in names})
        if self.model and (
            given := [n for n in FITTING if getattr(options, n) != getattr(Options, n)]
        ):
            raise InvalidValueError(f"a model is fitted already; leave out {given[0]}")
        return options if options.k or options.auto else replace(options, k=DEFAULT_CLASSES)

    def field(self, source: ImageSource, threads: int | None) -> Field:
        return as_field(read_raster(source, self.alpha, threads), self.mask, self.nodata, threads)

    def _space(self, field: Field) -> str | None:
        return space_for(field, "bands" if self.scale else self.space)

    def sample(self, field: Field, options: Options) -> Sample:
        space = self._space(field)
        if space and not self.space and class_name(options.method) == "SphericalKMeans":
            space = "rgb"  # in which shading scales all axes alike
        return sample_of(field, space, options)

    def _classes(self, field: Field, options: Options) -> Segmentation:
        model = self.model or fit_sample(self.sample(field, options), options, self.scale)
        labels = classify(field, model, self.smooth, options.threads)
        if self.min_area > 1:
            patchwork, centers = Patchwork(labels), model.frame.values_of(model.centers, field)
            small = patchwork.pieces.sizes < self.min_area
            patchwork.absorb(
                small, min(self.min_area, labels.size + 1), field, np.vstack([centers[:1], centers])
            )
            labels = patchwork.paint(patchwork.pieces.labels)
        return Segmentation(field, labels, len(model), options.threads, model)

    def run(self, source: ImageSource, options: Options) -> Segmentation:
        field, threads = self.field(source, options.threads), options.threads
        if not (self.regions or self.superpixels):
            return self._classes(field, options)
        if not field.area:
            raise InvalidValueError("no pixel is left: all are masked, invisible or without data")
        if self.regions:
            from quantize.segmentation.merging import find_regions

            found = find_regions(field, self.regions, self._space(field), threads)
        else:
            found = find_superpixels(
                field, self.superpixels or 1, self._space(field), self.compactness, threads
            )
        return Segmentation(field, *found, threads)
