"""Times each stage of the real pipeline on a folder of pictures."""

from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pkgutil import resolve_name
from unittest.mock import patch

import click
import numpy as np
from measure import milliseconds, pictures_in, table, timed

from quantize import quantize

STAGES = {
    "inflate": "quantize.files.inflate.reopened",
    "decode": "quantize.files.pillow.to_array",
    "histogram": "quantize.palettes.survey.sampled",
    "landmarks": "quantize.palettes.survey.find_landmarks",
    "seeding": "quantize.palettes.fit.seed",
    "Lloyd and breathing": "quantize.palettes.fit._lloyd",
    "protection": "quantize.palettes.fit.protect",
    "whole fit": "quantize.pipeline.choice.fit_palette",
    "mapping": "quantize.pipeline.scene.map_pixels",
    "PNG": "quantize.encoding.encode.encode_png",
}


def stage_times(file, k, threads):
    spent = defaultdict(float)

    def record(stage, function, *arguments, **settings):
        seconds, result = timed(function, *arguments, **settings)
        spent[stage] += seconds
        return result

    with ExitStack() as patches:
        for stage, name in STAGES.items():
            patches.enter_context(patch(name, partial(record, stage, resolve_name(name))))
        quantize(file, k, threads=threads).to_bytes()
    return [spent[stage] for stage in STAGES]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(True, False))
@click.option("-j", "--jobs", type=int, help="Threads.")
def main(folder, jobs):
    sizes, columns = (16, 64, 256), []
    for k in sizes:
        times = [[stage_times(file, k, jobs) for _ in range(5)] for file in pictures_in(folder)]
        columns.append(map(milliseconds, np.median(times, axis=1).mean(0)))
    print(table(["Stage", *(f"k={k}" for k in sizes)], zip(STAGES, *columns, strict=True)))


if __name__ == "__main__":
    main()
