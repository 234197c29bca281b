"""How the cost grows with a picture's size, and with transparency."""

import tempfile
from functools import partial
from pathlib import Path

import click
import numpy as np
from measure import mean, milliseconds, peak_bytes, pictures_in, program, run, side_by_side, table
from PIL import Image

from quantize import quantize, read_image


def by_size(photo, scratch):
    rows, tile = [], Image.fromarray(read_image(photo)[..., :3])
    for megapixels in 20, 200:
        side = round((megapixels * 1e6) ** 0.5)
        image = Image.new("RGB", (side, side))
        for x, y in np.ndindex(-(-side // tile.width), -(-side // tile.height)):
            image.paste(tile, (x * tile.width, y * tile.height))
        image.save(source := scratch / "source.jpg", quality=90)
        words = program("quantize"), source, "-q", "--force"
        seconds = side_by_side(partial(run, *words))[0]
        rows.append(
            [
                megapixels,
                milliseconds(seconds),
                f"{seconds * 1e9 / side**2:.1f}",
                f"{peak_bytes(*words) / side**2:.1f}",
            ]
        )
    return table(["MP", "Command", "ns a pixel", "Peak bytes a pixel"], rows)


def by_alpha(photos):
    def ratios(photo, k):
        rgb = read_image(photo)[..., :3].copy()
        y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in rgb.shape[:2]), indexing="ij")
        alphas = np.ones_like(x), (1 - np.hypot(x, y)) * 12, (x + 1) / 2
        variants = [np.dstack([rgb, (255 * a.clip(0, 1)).astype(np.uint8)]) for a in alphas]
        times = side_by_side(*(partial(quantize, p, k) for p in (rgb, *variants)), repeats=7)
        return times[1:] / times[0]

    rows = [
        [k, *(f"{mean(r):.2f}" for r in np.transpose([ratios(p, k) for p in photos]))]
        for k in (16, 256)
    ]
    return table(
        ["RGBA over RGB time, k", "Opaque", "Cut-out with a soft edge", "Fade across the picture"],
        rows,
    )


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(True, False))
def main(folder):
    photos = pictures_in(folder)
    print(by_alpha(photos))
    with tempfile.TemporaryDirectory() as scratch:
        print(by_size(photos[0], Path(scratch)))


if __name__ == "__main__":
    main()
