"""The settings that a report compares, each with its size, its quality and its pictures."""

import math
from base64 import b64encode
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from quantize.color.pixels import as_pixels
from quantize.encoding.png import encode_png
from quantize.jit.pool import parallel_map
from quantize.options import AUTO_QUALITY, Options
from quantize.pipeline.budget import some_bands
from quantize.pipeline.page import Page, reduce_page
from quantize.pipeline.quality import Jury, reach_quality
from quantize.pipeline.subject import Subject

KS, DITHERS = (2, 4, 8, 16, 32, 64, 128, 256), ("none", "fs", "bayer")
# Of a larger picture, dithered sizes and errors come from about this many pixels.
MEASURED_PIXELS = 1_200_000
DETAIL_SHARE, DETAIL_PLACES = 0.4, 6
SHOWN_EFFORT = 5


class View(NamedTuple):
    title: str
    subject: Subject


def data_url(png: bytes) -> str:
    return "data:image/png;base64," + b64encode(png).decode()


def as_image(subject: Subject) -> Image.Image:
    image = subject.pixels.image
    return Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)


def _detail(subject: Subject, area: int) -> Subject:
    """The part with the most contrast, among some that are evenly spread."""
    image = subject.pixels.image
    height = min(len(image), max(math.isqrt(area * 2 // 3), area // image.shape[1]))
    width = min(image.shape[1], area // height)
    tops, lefts = (
        np.linspace(0, whole - part, DETAIL_PLACES, dtype=int)
        for whole, part in zip(image.shape, (height, width), strict=False)
    )
    parts = (image[top : top + height, left : left + width] for top in tops for left in lefts)
    return subject._replace(
        pixels=as_pixels(max(parts, key=lambda part: part[::8, ::8].std((0, 1)).sum()))
    )


def views_of(subject: Subject, area: int) -> list[View]:
    """What the page shows, in `area` pixels together: the picture, or a small copy and a detail."""
    pixels = subject.pixels
    if pixels.size <= area:
        return [View("Whole picture", subject)]
    (small := as_image(subject)).thumbnail(
        tuple(
            max(side * math.sqrt((1 - DETAIL_SHARE) * area / pixels.size), 1)
            for side in (pixels.width, pixels.height)
        ),  # type: ignore[arg-type]
        reducing_gap=2,
    )
    whole = subject._replace(pixels=as_pixels(np.atleast_3d(np.asarray(small))))
    return [
        View("Whole picture, scaled down", whole),
        View("Detail, pixel for pixel", _detail(subject, int(DETAIL_SHARE * area))),
    ]


class Comparison:
    """Palettes are those that the command would use, fitted to the whole picture."""

    def __init__(self, subject: Subject, options: Options) -> None:
        self.options, self.subject = options, subject
        self.measured = some_bands(subject, MEASURED_PIXELS)
        best = reach_quality(subject, replace(options, quality=AUTO_QUALITY))
        self.suggested = len(best.image.palette)
        self.scenes, self.ratings, jury = {}, {}, Jury()
        for k in sorted({*KS, self.suggested}):
            (scene,) = (page := reduce_page(subject, replace(options, k=k))).scenes
            self.ratings[len(scene.palette)] = jury.rate([page])
            self.scenes[len(scene.palette)] = scene.choice, scene.palette
            if len(scene.palette) < k:  # the picture has no more colours
                break

    def _reduced(self, subject: Subject, k: int, dither: str) -> Page:
        return reduce_page(
            subject, replace(self.options, k=k, dither=dither, threads=1), self.scenes[k][0]
        )

    def _each(self, describe: Any) -> list[Any]:
        settings = [(k, dither) for k in self.scenes for dither in DITHERS]
        return parallel_map(lambda setting: describe(*setting), settings, self.options.threads)

    def figures(self) -> list[dict[str, Any]]:
        jury, scale = Jury(), self.subject.pixels.size / self.measured.pixels.size

        def describe(k: int, dither: str) -> dict[str, Any]:
            page = self._reduced(self.measured, k, dither)
            size = round(len(encode_png(page.image, self.options.effort)) * scale)
            return {
                "k": k,
                "dither": dither,
                "bytes": size,
                "quality": jury.rate([page]),
                "mse": page.mse(1),
            }

        # Bands can score apart from the whole, which decided the suggestion.
        figures = self._each(describe)
        plain = {row["k"]: row["quality"] for row in figures if row["dither"] == "none"}
        for row in figures:
            rating = self.ratings[row["k"]] + (row["quality"] - plain[row["k"]])
            row["quality"] = round(min(rating, 100), 1)
        return figures

    def pictures(self, views: list[View]) -> list[list[str]]:
        """For each of `figures`, one for each view."""
        return self._each(
            lambda k, dither: [
                data_url(encode_png(self._reduced(view.subject, k, dither).image, SHOWN_EFFORT))
                for view in views
            ]
        )
