"""Whole-folder runs against pngquant under xargs, made from a folder of photos."""

import itertools
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import click
from measure import milliseconds, peak_bytes, pictures_in, program, run, side_by_side, table
from PIL import Image

from quantize import read_image


def fill(folder, photos, count, side=None):
    folder.mkdir()
    for number, photo in enumerate(photos[:count]):
        image = Image.fromarray(read_image(photo))
        (image.resize((side, side)) if side else image).save(folder / f"{number}.png")
    for number, original in zip(range(len(photos), count), itertools.cycle(range(len(photos)))):
        shutil.copy(folder / f"{original}.png", folder / f"{number}.png")
    return folder


def ours(folder, k, *options):
    output = tempfile.mkdtemp(dir=folder.parent)
    return program("quantize"), folder, "-k", k, "-o", output, "-q", *options


def race(folder, k):
    theirs = shutil.copytree(folder, folder.with_name(f"{folder.name}-{k}"))
    names = "\n".join(map(str, theirs.iterdir())).encode()
    pipeline = "xargs", "-P", os.cpu_count(), "-n", 25, program("pngquant"), "--nofs", "--force", k
    every, one, peer = side_by_side(
        lambda: run(*ours(folder, k)),
        lambda: run(*ours(folder, k, "-j", 1)),
        partial(run, *pipeline, input=names),
        repeats=5,
    )
    return [
        folder.name,
        k,
        milliseconds(every),
        *(f"{milliseconds(t)} ({t / every:.2f}x)" for t in (one, peer)),
    ]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(True, False))
def main(folder):
    photos = pictures_in(folder)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        sets = (
            fill(scratch / "100-photos", photos, 100),
            fill(scratch / "2000-icons", photos, 2000, 64),
        )
        rows = [race(files, k) for files in sets for k in (16, 256)]
        print(table(["Files", "k", "quantize", "quantize -j 1", "pngquant under xargs"], rows))
        many = {count: fill(scratch / str(count), photos, count, 64) for count in (1000, 10000)}
        peaks = [
            [
                count,
                f"{peak_bytes(*ours(files, 16)) / 1e6:.0f} MB",
            ]
            for count, files in many.items()
        ]
        print(table(["Icons", "Peak memory of the largest process"], peaks))


if __name__ == "__main__":
    main()
