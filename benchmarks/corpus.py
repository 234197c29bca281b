"""Checks the reader against a folder of files with reference decodings.

The folder has `files/`, `expected/` and a `manifest.csv` whose columns `file` and `expected`
pair them. A reference may be a whole number of times smaller than its file.
"""

import csv
import sys
from pathlib import Path

import click
import numpy as np
from measure import over_black_and_white
from PIL import Image

from quantize import QuantizeError, read_image

MAX_MEAN_ERROR = 2


def mean_error(file, reference):
    actual, expected = read_image(file), np.asarray(Image.open(reference).convert("RGBA"))
    if (factor := len(actual) // len(expected)) > 1:
        actual = np.asarray(Image.fromarray(actual).reduce(factor))
    if actual.shape[:2] != expected.shape[:2]:
        return np.inf
    pairs = zip(over_black_and_white(actual), over_black_and_white(expected), strict=True)
    return max(np.abs(a - b).mean() for a, b in pairs)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(True, False, path_type=Path))
def main(folder):
    errors = {}
    for row in csv.DictReader((folder / "manifest.csv").read_text("utf-8").splitlines()):
        try:
            errors[row["file"]] = mean_error(
                folder / "files" / row["file"], folder / "expected" / row["expected"]
            )
        except QuantizeError as error:
            print(error)
            errors[row["file"]] = np.inf
    wrong = {name: error for name, error in errors.items() if not error < MAX_MEAN_ERROR}
    for name, error in wrong.items():
        print(f"{name}: mean error {error:.2f}")
    print(
        f"{len(errors) - len(wrong)} of {len(errors)} right; worst error {max(errors.values()):.2f}"
    )
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
