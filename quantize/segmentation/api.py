"""The public functions for segmenting."""

import os
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from quantize.errors import check_integer
from quantize.files.read import ImageSource, rereadable
from quantize.limits import MAX_COLORS
from quantize.segmentation.fitting import fit_sample
from quantize.segmentation.model import SegmentModel
from quantize.segmentation.request import Request
from quantize.segmentation.result import Segmentation
from quantize.segmentation.sample import merge_samples
from quantize.segmentation.slic import DEFAULT_COMPACTNESS


def _request(arguments: dict[str, Any]) -> Request:
    return Request(
        **{
            field.name: arguments[field.name]
            for field in fields(Request)
            if field.name in arguments
        }
    )


def _run(arguments: dict[str, Any]) -> Segmentation:
    request = _request(arguments)
    return request.run(arguments["image"], request.options(arguments))


def segment(
    image: ImageSource,
    k: int | str | None = None,
    *,
    mask: ImageSource | None = None,
    smooth: float = 0,
    min_area: int = 0,
    model: SegmentModel | str | os.PathLike[str] | None = None,
    space: str | None = None,
    scale: bool = False,
    nodata: float | None = None,
    alpha: bool | None = None,
    method: Any = "lloyd",
    init: str = "k-means++",
    effort: int = 5,
    seed: int = 0,
    threads: int | None = None,
) -> Segmentation:
    """Sort pixels into `k` colour classes (5 by default, or "auto"), from dark to light.

    image: a picture, a TIFF or .npy file, or an (H, W) or (H, W, bands) array of any numbers.
    mask: where to work. Other pixels get label 0, as do alpha 0, NaN and the value `nodata`.
    smooth: how much a pixel follows its neighbours; 1 clears speckle.
    min_area: smaller connected pieces join their most similar neighbour.
    model: label with these classes instead of fitting new ones.
    space: "oklab", "lab", "rgb", or "bands" for values as they are. By default "oklab" for RGB.
    scale: give every band the same spread first.
    method: a name in `quantize.cluster.METHODS`, or an estimator, whose own labels count.
    alpha: whether the last band is alpha; by default if it is marked or looks like it.
    """
    return _run(locals())


def fit_model(
    images: ImageSource | Iterable[ImageSource],
    k: int | str | None = None,
    *,
    mask: ImageSource | None = None,
    space: str | None = None,
    scale: bool = False,
    nodata: float | None = None,
    alpha: bool | None = None,
    method: Any = "lloyd",
    init: str = "k-means++",
    effort: int = 5,
    seed: int = 0,
    threads: int | None = None,
) -> SegmentModel:
    """One set of classes for pictures or folders, to pass to `segment`. Options are its own."""
    request = _request(arguments := locals())
    options = request.options(arguments)
    sources = rereadable(images, arrays=True)
    sample = merge_samples(
        request.sample(request.field(source, threads), options) for source in sources
    )
    assert sample is not None
    return fit_sample(sample, options, scale)


def superpixels(
    image: ImageSource,
    n: int = 400,
    *,
    mask: ImageSource | None = None,
    compactness: float = DEFAULT_COMPACTNESS,
    space: str | None = None,
    nodata: float | None = None,
    alpha: bool | None = None,
    threads: int | None = None,
) -> Segmentation:
    """Cut a picture into about `n` small connected areas of like colour.

    A higher `compactness` makes them squarer. The other options are `segment`'s.
    """
    return _run(locals() | {"superpixels": check_integer("n", n, 1)})


def regions(
    image: ImageSource,
    n: int = 10,
    *,
    mask: ImageSource | None = None,
    space: str | None = None,
    nodata: float | None = None,
    alpha: bool | None = None,
    threads: int | None = None,
) -> Segmentation:
    """Cut a picture into exactly `n` connected regions, by colour, texture and edges.

    The options are `segment`'s.
    """
    return _run(locals() | {"regions": check_integer("n", n, 1, MAX_COLORS)})
