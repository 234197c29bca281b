"""`quantize segment`: colour classes, regions or superpixels."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from quantize.batch.naming import folder_beside
from quantize.batch.outcome import Outcome
from quantize.batch.plan import STREAM, Job, plan_jobs
from quantize.batch.rules import Rules
from quantize.cli import DONE, FAILED, process, shared
from quantize.cli.help import option_group
from quantize.cli.output import say
from quantize.cli.runner import Runner
from quantize.cli.shared import WholeNumber
from quantize.limits import MAX_COLORS
from quantize.options import SPACES

EXAMPLES = """\
Examples:
  quantize segment photo.jpg -k 5 --smooth 1 --min-area 20     writes photo-segments.png
  quantize segment photo.jpg --regions 10 --overlay
  quantize segment logo.png -k 4 --min-area 10 -o logo.svg
  quantize segment slides/ -k 3 --save-model stain.json --table areas.csv
  quantize segment more/ --model stain.json --labels tiff --table
"""
TAG = "-segments"
ENDINGS = {
    "labels": ("png", "tif", "tiff"),
    "overlay": ("png", "tif", "tiff", "webp", "bmp"),
    "membership": ("tif", "tiff"),
    "svg": ("svg",),
    "table": ("csv", "json"),
}
FITTING = {"k", "space", "scale", "method", "init", "effort", "seed", "save_model", "shared_model"}
CLASSES_ONLY = (FITTING - {"space"}) | {"model", "smooth", "min_area", "membership"}
# What each way of working has no use for.
UNUSED = {
    "regions": CLASSES_ONLY | {"superpixels", "compactness"},
    "superpixels": CLASSES_ONLY,
    "model": FITTING | {"compactness"},
    "skip_existing": {"table"},
}

kinds, data, outputs = option_group("What to find"), option_group("Data"), option_group("Outputs")
optional_file = partial(outputs, is_flag=False, flag_value="", metavar="[FILE]")


def _check_combinations(context: click.Context) -> None:
    flags = {str(option.name): option.opts[0] for option in context.command.params}
    given = {
        name for name in flags if context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
    for name in given & set(UNUSED):
        if unused := sorted(given & UNUSED[name]):
            raise click.UsageError(f"{flags[unused[0]]} does not go with {flags[name]}")
    if "compactness" in given and "superpixels" not in given:
        raise click.UsageError("--compactness is for --superpixels")


def _check_files(named: dict[str, str], jobs: list[Job]) -> None:
    sources = {os.path.realpath(job.source) for job in jobs}
    wanted = [*named.values(), *(job.stem + job.extension for job in jobs if job.extension)]
    if len(paths := [os.path.realpath(name) for name in wanted if "." in name]) > len(set(paths)):
        raise click.UsageError("two outputs have the same name; give each its own")
    for kind, name in named.items():
        is_file, endings = "." in name, ENDINGS.get(kind, ())
        if name and name.rpartition(".")[2].lower() not in endings:
            raise click.UsageError(
                f"--{kind} takes a format or a file's name in {' or '.join(endings)}, "
                f"not {name!r}; put the inputs first"
            )
        if is_file and os.path.realpath(name) in sources:
            raise click.UsageError(f"--{kind} names an input, {name}")
        if is_file and len(jobs) > 1 and kind != "table":
            raise click.UsageError(
                f"--{kind} {name} is one file, but the input is many; give a format"
            )
        if not is_file and jobs and jobs[0].stem == STREAM:
            raise click.UsageError(
                f"with the picture on standard output, --{kind} needs a file's name"
            )


def _table_file(given: str, inputs: tuple[str, ...], output: str | None, jobs: list[Job]) -> Path:
    if "." in given:
        return Path(given)
    if len(jobs) == 1 and not os.path.isdir(inputs[0]):
        return Path(f"{jobs[0].stem}.{given or 'csv'}")
    folder = output or (folder_beside(inputs[0], TAG) if os.path.isdir(inputs[0]) else os.curdir)
    return Path(folder, f"segments.{given or 'csv'}")


@shared.new_command(epilog=EXAMPLES)
@shared.inputs
@kinds(
    "-k",
    "--colors",
    "k",
    type=shared.ColorCount(),
    metavar="N|auto",
    help="So many colour classes.  [default: 5]",
)
@kinds(
    "--smooth",
    type=float,
    default=0,
    metavar="X",
    help="How much a pixel follows its neighbours; 1 clears speckle.",
)
@kinds(
    "--min-area",
    type=WholeNumber(0),
    default=0,
    metavar="PIXELS",
    help="Smaller pieces join a neighbour.",
)
@kinds(
    "--regions",
    type=WholeNumber(1, MAX_COLORS),
    metavar="N",
    help="Instead, exactly so many connected regions.",
)
@kinds(
    "--superpixels", type=WholeNumber(1), metavar="N", help="Instead, about so many small areas."
)
@kinds(
    "--compactness", type=float, default=10, metavar="X", help="Higher makes superpixels squarer."
)
@kinds("--model", metavar="FILE", help="Use the classes of a saved model.")
@kinds("--shared-model", is_flag=True, help="Fit one set of classes to all inputs.")
@kinds("--save-model", metavar="FILE", help="The same, and save them as JSON.")
@data("--mask", metavar="FILE", help="Work only where this picture is white.")
@data(
    "--nodata",
    type=float,
    metavar="VALUE",
    help="Leave out pixels of this value.  [default: a GeoTIFF's own]",
)
@data(
    "--alpha/--no-alpha",
    default=None,
    show_default=False,
    help="Whether the last band is alpha.  [default: as the file says]",
)
@data(
    "--space",
    type=click.Choice([*SPACES, "bands"], False),
    help="[default: oklab for RGB, else bands]",
)
@data("--scale", is_flag=True, help="Give every band the same spread.")
@outputs(
    "-o",
    "--output",
    metavar="PATH",
    help=f"The mean-colour picture, or a folder.  [default: NAME{TAG}]",
)
@outputs("--format", metavar="NAME", help="png, gif, tiff, bmp or webp, for a folder or -.")
@optional_file("--labels", help="Each pixel's label, as png or tiff.")
@optional_file("--overlay", help="The picture with its boundaries.")
@optional_file("--membership", help="For a soft method, a float TIFF with a band for each class.")
@optional_file("--svg", help="Outlines, with a layer for each label.")
@optional_file("--table", help="Areas and places for all inputs, as csv or json.")
@outputs("--masks", "mask_files", is_flag=True, help="A black and white PNG for each label.")
@outputs("--layers", is_flag=True, help="A cut-out of the picture for each label.")
@shared.searching
@shared.exclude
@shared.force
@shared.skip_existing
@shared.dry_run
@shared.max_pixels
@shared.batch_running
def command(
    inputs: tuple[str, ...],
    output: str | None,
    max_pixels: float,
    shared_model: bool,
    save_model: str | None,
    **settings: Any,
) -> None:
    """Cut pictures, or data of any bands, into colour classes, regions or superpixels.

    INPUT is a picture, a TIFF or .npy file, a folder, a glob pattern, or - for standard input.
    """
    _check_combinations(context := click.get_current_context())
    process.prepare(max_pixels, settings["quiet"])

    from quantize.batch.segmenting import Segmenting
    from quantize.files.write import write_file
    from quantize.segmentation.request import Request
    from quantize.segmentation.table import encode_table

    named = {kind: name for kind in ENDINGS if (name := settings.pop(kind)) is not None}
    named |= {
        kind: ""
        for kind, flag in (("mask", "mask_files"), ("layer", "layers"))
        if settings.pop(flag)
    }
    if only_svg := output is not None and output.lower().endswith(".svg"):
        named["svg"], output = str(output), str(output)[:-3] + "png"
    with shared.usage_errors():
        runner, request = shared.taken(Runner, settings), shared.taken(Request, settings)
        rules, options = (
            replace(shared.taken(Rules, settings), takes_arrays=True),
            request.options(settings),
        )
        jobs = plan_jobs(list(inputs), output, TAG, rules)
    _check_files(named, jobs)

    table, rows = named.pop("table", None), list[dict[str, Any]]()

    def collect(outcome: Outcome) -> Outcome:
        if table is not None:
            rows.extend({"file": str(outcome.source)} | row for row in outcome.table or [])
        return outcome

    learns = shared_model or save_model is not None
    recipe = Segmenting(request, learns, named, not only_svg, save_model, rules.force)
    succeeded = runner.run(jobs, recipe, options, rules, collect)
    if rows and table is not None:
        path = _table_file(table, inputs, output, jobs)
        write_file(path, encode_table(rows, path.suffix[1:].lower()), rules.force)
        if not (runner.quiet or runner.as_json):
            say(f"{len(rows)} rows -> {path}")
    context.exit(DONE if succeeded else FAILED)
