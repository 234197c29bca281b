"""`quantize palette` against colorthief, Pylette, and only importing and decoding."""

import subprocess
import sys
from functools import partial

import click
from measure import machine, mean, milliseconds, pictures_in, program, run, side_by_side, table

FLOOR = "import numpy, click, PIL.Image as I; I.open(sys.argv[1]).load()"
PEERS = {
    "colorthief": "import colorthief; colorthief.ColorThief(sys.argv[1]).get_palette(8)",
    "Pylette": "import pylette; pylette.extract_colors(sys.argv[1], 8)",
}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(True, False))
@click.option("--peer-python", default=sys.executable, help="An interpreter that has the peers.")
def main(folder, peer_python):
    def times(file):
        scripts = [(sys.executable, FLOOR), *((peer_python, code) for code in PEERS.values())]
        return side_by_side(
            partial(run, program("quantize"), "palette", file, stdout=subprocess.DEVNULL),
            *(partial(run, python, "-c", f"import sys; {code}", file) for python, code in scripts),
        )

    us, *others = map(mean, zip(*map(times, pictures_in(folder)), strict=True))
    row = [milliseconds(us), *(f"{milliseconds(time)} ({time / us:.2f}x)" for time in others)]
    print(f"On {machine('pillow')}\n\n{table(['quantize', 'Import and decode', *PEERS], [row])}")


if __name__ == "__main__":
    main()
