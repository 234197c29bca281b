"""Puts the report's data, style and script into one file."""

import html
import json
import shlex
from importlib.resources import files
from pathlib import PurePath
from string import Template

from quantize.errors import BadImageError
from quantize.files.read import ImageSource, read_pages
from quantize.model import png_for_notebook
from quantize.options import AUTO_QUALITY, Options
from quantize.pipeline.subject import prepare
from quantize.report.choices import Comparison, as_image, data_url, views_of
from quantize.report.cloud import Cloud

SHOWN_PIXELS, MAX_PICTURE_BYTES = 450_000, 9_000_000


def build_page(source: ImageSource, name: str, options: Options, flags: list[str]) -> bytes:
    """`name` and `flags` are for the command lines that it shows."""
    picture = next(pages := read_pages(source, options.threads))
    if picture.timing or next(pages, None):
        error = BadImageError("a report is of one still picture; save a frame or page by itself")
        error.source = name
        raise error
    subject, name = prepare(picture, options), PurePath(name).name.encode(errors="replace").decode()
    comparison, cloud, area = (
        Comparison(subject, options),
        Cloud(subject.pixels, options),
        SHOWN_PIXELS,
    )
    while True:
        pictures = comparison.pictures(views := views_of(subject, area))
        originals = [data_url(png_for_notebook(as_image(view.subject))) for view in views]
        if (
            size := sum(len(url) for urls in [originals, *pictures] for url in urls)
        ) <= MAX_PICTURE_BYTES:
            break
        area = int(0.9 * min(area, subject.pixels.size) * MAX_PICTURE_BYTES / size)

    choices = comparison.figures()
    for choice, urls in zip(choices, pictures, strict=True):
        words = [
            "quantize",
            f"./{name}" if name[:1] == "-" or "." not in name else name,
            "-k",
            str(choice["k"]),
        ]
        words += ["--dither", choice["dither"]] * (choice["dither"] != "none") + flags
        choice |= {"command": shlex.join(words), "pictures": urls}
    data = {
        "size": [subject.pixels.width, subject.pixels.height],
        "estimated": comparison.measured is not subject,
        "suggested": comparison.suggested,
        "goal": AUTO_QUALITY,
        "views": [
            {"title": view.title, "original": url}
            for view, url in zip(views, originals, strict=True)
        ],
        "choices": choices,
        "cloud": cloud.points(),
        "palettes": {
            k: {
                "colors": palette.hex(),
                "shares": [s.share for s in palette.swatches()],
                "places": cloud.places_of(choice.matched),
                "passes": cloud.passes(k),
            }
            for k, (choice, palette) in comparison.scenes.items()
        },
    }
    template, style, script = (
        files(__package__).joinpath(f"page.{end}").read_text("utf-8")
        for end in ("html", "css", "js")
    )
    # Without a "<", nothing in the data can end its element.
    content = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return (
        Template(template)
        .substitute(name=html.escape(name), style=style, script=script, data=content)
        .encode()
    )
