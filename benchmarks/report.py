"""`quantize report` against one run of pngquant, on each picture of a folder as a PNG."""

import tempfile
from functools import partial
from pathlib import Path

import click
from measure import machine, pictures_in, program, run, side_by_side, table
from PIL import Image

from quantize import read_image


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(True, False))
def main(folder):
    ratios, sizes = [], []
    with tempfile.TemporaryDirectory() as name:
        source, page, peer = (Path(name, part) for part in ("source.png", "page.html", "peer.png"))
        for path in pictures_in(folder):
            Image.fromarray(read_image(path)).save(source)
            us, them = side_by_side(
                partial(run, program("quantize"), "report", source, "-o", page, "--force", "-q"),
                partial(run, program("pngquant"), "--force", "-o", peer, source),
                repeats=2,
            )
            ratios.append(us / them)
            sizes.append(page.stat().st_size / 1e6)
    row = f"{min(ratios):.2f} to {max(ratios):.2f}", f"{min(sizes):.1f} to {max(sizes):.1f} MB"
    print(f"On {machine('pngquant-cli')}\n\n{table(['Time over that of pngquant', 'Size'], [row])}")


if __name__ == "__main__":
    main()
