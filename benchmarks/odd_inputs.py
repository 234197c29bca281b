"""Every feature on inputs that nobody tuned for, in ns a pixel; for the tiny one, in ms."""

from functools import partial

import click
import numpy as np
from measure import machine, side_by_side, table
from PIL import Image

from quantize import extract_palette, quantize, read_image, regions, remap, segment, superpixels

WIDTH, HEIGHT = 1500, 1000
INKS = "000 fff d02010 e8d020 2040a0 308040"
FEATURES = {
    "reading the pixels once": lambda picture: picture.sum(dtype=np.uint32),
    "k=2": lambda picture: quantize(picture, 2),
    "k=256": quantize,
    "k=4096": lambda picture: quantize(picture, 4096),
    "k=256 to PNG": lambda picture: quantize(picture).to_bytes(),
    "palette": extract_palette,
    "fs": lambda picture: quantize(picture, dither="fs"),
    "fs, six inks": lambda picture: remap(picture, INKS, dither="fs"),
    "blue noise": lambda picture: quantize(picture, dither="blue-noise"),
    "blue noise, six inks": lambda picture: remap(picture, INKS, dither="blue-noise"),
    "bits=565": lambda picture: quantize(picture, bits=565),
    "quality=70": lambda picture: quantize(picture, quality=70),
    "max_bytes": lambda picture: quantize(picture, max_bytes=picture[..., 0].size // 4 + 300),
    "segment": segment,
    "segment, cleaned": lambda picture: segment(picture, smooth=1, min_area=20),
    "superpixels": superpixels,
    "regions": regions,
}


def inputs(photo):
    image = Image.fromarray(read_image(photo)).convert("RGB")
    usual = np.asarray(image.resize((WIDTH, HEIGHT)))
    sticker = np.dstack([usual, np.zeros((HEIGHT, WIDTH), np.uint8)])
    sticker[400:600, 600:900, 3] = 255
    return {
        "photo": usual,
        "tiny": np.asarray(image.resize((16, 16))),
        "huge": np.tile(usual, (4, 4, 1)),
        "gray": usual[..., 1:2].copy(),
        "flat": np.full_like(usual, 99),
        "noise": np.random.default_rng(0).integers(0, 256, usual.shape, np.uint8),
        "one wide": usual.reshape(-1, 1, 3)[:200_000],
        "mostly clear": sticker,
    }


@click.command(help=__doc__)
@click.argument("photo", type=click.Path(True, dir_okay=False))
@click.option("--only", multiple=True, type=click.Choice(list(FEATURES)), help="Run just these.")
def main(photo, only):
    pictures, rows = inputs(photo), []
    for name in only or FEATURES:
        rows.append([name])
        for kind, picture in pictures.items():
            (seconds,) = side_by_side(
                partial(FEATURES[name], picture), repeats=1 if kind == "huge" else 3
            )
            figure = seconds * 1e3 if kind == "tiny" else seconds * 1e9 / picture[..., 0].size
            rows[-1].append(f"{figure:.1f}" if figure < 10 else f"{figure:,.0f}")
    print(f"On {machine('numpy')}\n\n{table(['', *pictures], rows)}")


if __name__ == "__main__":
    main()
