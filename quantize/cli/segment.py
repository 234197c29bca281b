"""`quantize segment`: colour classes, regions or superpixels."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from quantize.batch.naming import RealPaths, folder_beside
from quantize.batch.outcome import Outcome
from quantize.batch.plan import SIDE_OUTPUT, STREAM, Job, plan_jobs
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


def _check_clashes(
    named: dict[str, str], files: list[Any], jobs: list[Job], settings_files: list[Any]
) -> None:
    """Not even --force lets an output replace another, or something that the run reads."""
    real, jobs = RealPaths(), [job for job in jobs if job.stem]
    chosen = [*files, *(name for name in named.values() if "." in name)]
    chosen += [job.stem + job.extension for job in jobs if job.extension]
    paths = [os.path.realpath(name) for name in chosen if name]
    stems = {real(job.stem) for job in jobs}
    read = {os.path.realpath(name) for name in [*settings_files, *(j.source for j in jobs)] if name}

    def is_beside(path: str) -> bool:
        found = SIDE_OUTPUT.search(path)
        return bool(
            found
            and "." not in named.get(found[2] or found[1], ".")
            and path[: found.start()] in stems
        )

    if len(paths) > len(set(paths)) or any(is_beside(f"{stem}.png") for stem in stems):
        raise click.UsageError("two outputs have the same name; rename an input or an output")
    if clash := next((path for path in read if path in paths or is_beside(path)), None):
        raise click.UsageError(f"an output names an input, {os.path.relpath(clash)}")


def _check_names(named: dict[str, str], jobs: list[Job]) -> None:
    for kind, name in named.items():
        is_file, endings = "." in name, ENDINGS.get(kind, ())
        if name and name.rpartition(".")[2].lower() not in endings:
            raise click.UsageError(
                f"--{kind} takes a format or a file's name in {' or '.join(endings)}, "
                f"not {name!r}; put the inputs first"
            )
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
    settings_files = [settings["mask"], settings["model"]]
    with shared.usage_errors():
        runner, request = shared.taken(Runner, settings), shared.taken(Request, settings)
        rules, options = (
            replace(shared.taken(Rules, settings), takes_arrays=True),
            request.options(settings),
        )
        jobs = plan_jobs(list(inputs), output, TAG, rules)
    _check_names(named, jobs)
    table = _table_file(named.pop("table"), inputs, output, jobs) if "table" in named else None
    _check_clashes(named, [table, save_model], jobs, settings_files)
    rows = list[dict[str, Any]]()

    def collect(outcome: Outcome) -> Outcome:
        if table is not None:
            rows.extend({"file": str(outcome.source)} | row for row in outcome.table or [])
        return outcome

    learns = shared_model or save_model is not None
    recipe = Segmenting(request, learns, named, not only_svg, save_model, rules.force)
    succeeded = runner.run(jobs, recipe, options, rules, collect)
    if rows and table is not None:
        write_file(table, encode_table(rows, table.suffix[1:].lower()), rules.force)
        if not (runner.quiet or runner.as_json):
            say(f"{len(rows)} rows -> {table}")
    context.exit(DONE if succeeded else FAILED)
