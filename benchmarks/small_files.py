"""Dithering and `max_bytes` against pngquant with its default dithering, at 256 colours."""

import tempfile
from functools import partial
from pathlib import Path

import click
import imagequant
import numpy as np
from measure import machine, mean, milliseconds, pictures_in, program, run, side_by_side, table
from PIL import Image
from ssimulacra2 import compute_ssimulacra2

from quantize import quantize, read_image

BUDGET = 0.75


def measurements(file, scratch, repeats, judged):
    """Times of the two library calls and three commands, then the commands' sizes and scores."""
    outputs = [scratch / f"{name}.png" for name in ("peer", "dithered", "budget")]
    peer = partial(run, program("pngquant"), "--force", "-o", outputs[0], 256, file)
    ours = partial(run, program("quantize"), file, "--force", "-q", "-o")
    peer()
    budget = int(BUDGET * outputs[0].stat().st_size)
    pixels, image = read_image(file), Image.open(file).convert("RGBA")
    times = side_by_side(
        partial(imagequant.quantize_raw_rgba_bytes, image.tobytes(), *image.size, 1.0, 256),
        partial(quantize, pixels, dither="fs"),
        partial(quantize, pixels, max_bytes=budget),
        peer,
        partial(ours, outputs[1], "--dither", "fs"),
        partial(ours, outputs[2], "--max-size", budget),
        repeats=repeats,
    )
    sizes = [output.stat().st_size for output in outputs]
    return (
        times,
        sizes,
        [compute_ssimulacra2(file, output) if judged else np.nan for output in outputs],
    )


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(True, False, path_type=Path))
@click.option("--repeats", default=3)
@click.option(
    "--scores/--no-scores", "judged", default=True, help="They take minutes for a large photo."
)
def main(folders, repeats, judged):
    print(f"On {machine('imagequant', 'pngquant-cli')}\n")
    rows = []
    for folder in folders:
        with tempfile.TemporaryDirectory() as name:
            results, file = [], Path(name, "source.png")
            for path in pictures_in(folder):
                Image.fromarray(read_image(path)).save(file)
                results.append(measurements(file, Path(name), repeats, judged))
        times, sizes, scores = (np.array(part).T for part in zip(*results, strict=True))
        library, dithered, budgeted, peer, *commands = map(mean, times)
        calls = [f"{library / dithered:.1f}x libimagequant", f"{peer / budgeted:.2f}x pngquant"]
        for n, mode in enumerate(["`--dither fs`", f"`--max-size` at {BUDGET:.0%}"], 1):
            gains, ratios = scores[n] - scores[0], sizes[n] / sizes[0]
            rows.append(
                [
                    f"{folder.name}, {mode}",
                    f"{gains.mean():+.1f} (worst {gains.min():+.1f})",
                    f"{mean(ratios):.1%} (most {ratios.max():.1%})",
                    f"{milliseconds([dithered, budgeted][n - 1])}, {calls[n - 1]}",
                    f"{milliseconds(commands[n - 1])}, {peer / commands[n - 1]:.2f}x pngquant",
                ]
            )
    print(table(["", "SSIMULACRA2", "Size", "Library call", "Command"], rows))


if __name__ == "__main__":
    main()
