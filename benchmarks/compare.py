"""Runs quantize and its peers side by side on folders of pictures, and writes Markdown tables."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import imagequant
import numpy as np
from measure import (
    machine,
    mean,
    milliseconds,
    peak_bytes,
    pictures_in,
    program,
    run,
    side_by_side,
    squared_error,
    table,
    timed,
)
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab
from sklearn.cluster import KMeans
from ssimulacra2 import compute_ssimulacra2

from quantize import quantize, read_image, remap

PALETTE_SIZES = 16, 64, 256
plain = partial(quantize, space="rgb", protect=False)


def ours(source, k, output):
    return program("quantize"), source, "-k", k, "-o", output, "--force", "-q"


def pngquant(source, k, output):
    return program("pngquant"), "--nofs", "--force", "-o", output, k, source


def library(files, _scratch):
    """Library call, default settings"""

    def times(file, k):
        pixels = read_image(file)
        image = Image.fromarray(pixels)
        rgba, icon = image.convert("RGBA").tobytes(), np.asarray(image.resize((64, 64)))
        theirs = partial(imagequant.quantize_raw_rgba_bytes, dithering_level=0, max_colors=k)
        us = partial(quantize, pixels, k)
        peers = (
            partial(theirs, rgba, *image.size),
            partial(image.quantize, k, Image.Quantize.FASTOCTREE),
        )
        whole, small = side_by_side(us, partial(quantize, icon, k), repeats=9)
        return *side_by_side(us, *peers, repeats=5), whole, small / whole

    rows = []
    for k in PALETTE_SIZES:
        us, imagequant_time, octree, repeated, icon = map(
            mean, zip(*(times(f, k) for f in files), strict=True)
        )
        peers = [f"{milliseconds(peer)} ({peer / us:.1f}x)" for peer in (imagequant_time, octree)]
        rows.append([k, milliseconds(us), *peers, milliseconds(repeated), f"{icon:.2f}"])
    return table(
        [
            "k",
            "quantize",
            "libimagequant",
            "Pillow octree",
            "quantize in a loop",
            "64x64 over that",
        ],
        rows,
    )


def scikit_learn(files, _scratch):
    """Plain k-means in RGB"""

    def results(file, k):
        pixels = read_image(file)[..., :3].copy()
        seconds, model = timed(KMeans(k, random_state=0).fit, pixels.reshape(-1, 3).astype("f4"))
        palette = model.cluster_centers_.round().astype(np.uint8)
        runs = [(seconds, remap(pixels, palette, space="rgb"))]
        runs += [timed(plain, pixels, k, effort=effort) for effort in (5, 10)]
        return [
            x for time, result in runs for x in (time, squared_error(pixels, result.to_array()))
        ]

    rows = []
    for k in PALETTE_SIZES:
        time, error, *efforts = map(mean, zip(*(results(file, k) for file in files), strict=True))
        rows.append([k, f"{milliseconds(time)}, MSE {error:.4g}"])
        for our_time, our_error in efforts[:2], efforts[2:]:
            rows[-1].append(f"{time / our_time:,.0f}x, MSE {our_error / error - 1:+.1%}")
    return table(["k", "scikit-learn", "quantize", "quantize, effort 10"], rows)


def looks(files, scratch):
    """Default output against `pngquant --nofs`"""
    output = scratch / "output.png"

    def scores(command, file, k):
        run(*command(file, k, output))
        pair = [read_image(path)[..., :3].reshape(-1, 3) for path in (file, output)]
        difference = deltaE_ciede2000(*(rgb2lab(rows[:: 1 + len(rows) // 10**6]) for rows in pair))
        return compute_ssimulacra2(file, output), difference.mean(), output.stat().st_size

    rows = []
    for k in 16, 256:
        us, peer = (np.array([scores(tool, f, k) for f in files]).T for tool in (ours, pngquant))
        ratios = [f"{mean(us[n] / peer[n]) - 1:+.1%}" for n in (1, 2)]
        rows.append([k, f"{us[0].mean() - peer[0].mean():+.1f} ({us[0].mean():.1f})", *ratios])
    return table(["k", "SSIMULACRA2 (ours)", "Mean ΔE2000", "File size"], rows)


def error(files, scratch):
    """Squared error over black and white against `pngquant --nofs`, plain k-means in RGB"""

    def errors(file, k):
        run(*pngquant(file, k, scratch / "output.png"))
        pixels, theirs = read_image(file), read_image(scratch / "output.png")
        return squared_error(pixels, plain(pixels, k).to_array()), squared_error(pixels, theirs)

    rows = []
    for k in 16, 256:
        ratios = [us / peer for us, peer in (errors(file, k) for file in files) if us and peer]
        rows.append([k, f"{mean(ratios) - 1:+.0%}", f"{max(ratios) - 1:+.0%}", len(ratios)])
    return table(["k", "Mean", "Worst", "Pictures that neither reproduces exactly"], rows)


def command(files, scratch):
    """Whole command on a PNG, against `pngquant --nofs`"""
    output, tiny = scratch / "output.png", scratch / "tiny.png"
    Image.open(files[0]).resize((64, 64)).save(tiny)

    def costs(file, k):
        runs = [partial(run, *tool(file, k, output)) for tool in (ours, pngquant)]
        memory = peak_bytes(*ours(file, k, output)) - peak_bytes(*ours(tiny, k, output))
        return *side_by_side(*runs), memory / np.prod(Image.open(file).size)

    rows = []
    for k in PALETTE_SIZES:
        us, peer, memory = zip(*(costs(file, k) for file in files), strict=True)
        ratio = f"{milliseconds(mean(peer))} ({mean(peer) / mean(us):.2f}x)"
        rows.append([k, milliseconds(mean(us)), ratio, f"{max(memory):.1f}"])
    return table(["k", "quantize", "pngquant", "Extra bytes a pixel, at most"], rows)


def first_run(files, scratch):
    """First command, with nothing compiled"""

    def cold():
        environment = os.environ | {"QUANTIZE_CACHE_DIR": tempfile.mkdtemp(dir=scratch)}
        run(*ours(files[0], 16, scratch / "output.png"), env=environment)

    us, numba = side_by_side(cold, partial(run, sys.executable, "-c", "import numba"))
    return table(
        ["quantize", "`import numba`", "Ratio"],
        [[milliseconds(us), milliseconds(numba), f"{us / numba:.1f}"]],
    )


SECTIONS = {f.__name__: f for f in (library, scikit_learn, looks, error, command, first_run)}


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(True, False, path_type=Path))
@click.option("--only", multiple=True, type=click.Choice(list(SECTIONS)), help="Run just these.")
@click.option("-o", "--output", type=click.File("w", "utf-8"), default="-")
def main(folders, only, output):
    peers = "numpy", "numba", "pillow", "imagequant", "pngquant-cli", "scikit-learn"
    print(f"Written by `benchmarks/compare.py` on {machine(*peers)}\n", file=output)
    run(program("quantize"), "--warm-up", stderr=sys.stderr)
    for folder in folders:
        with tempfile.TemporaryDirectory() as name:
            # pngquant reads only PNG, so everyone gets the same plain sRGB PNG.
            scratch, files, areas = Path(name), [], []
            for number, path in enumerate(pictures_in(folder)):
                image = Image.fromarray(read_image(path))
                image.save(file := scratch / f"{number}.png")
                files.append(file)
                areas.append(image.width * image.height)
            print(
                f"## {folder.name}: {len(files)} pictures of about {mean(areas) / 1e6:.2g} MP\n",
                file=output,
            )
            for section in map(SECTIONS.get, only or SECTIONS):
                print(f"{section.__doc__}:\n\n{section(files, scratch)}", file=output, flush=True)


if __name__ == "__main__":
    main()
