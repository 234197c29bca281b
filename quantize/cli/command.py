"""The `quantize` command: its options, and its exit status."""

import os
import sys
from contextlib import closing
from dataclasses import fields
from typing import Any

import click

from quantize import __version__
from quantize.batch.plan import STREAM, plan_jobs
from quantize.batch.rules import Rules
from quantize.cli import DONE, FAILED, WRONG_USAGE, process
from quantize.cli.help import GroupedCommand, option_group
from quantize.cli.output import say
from quantize.cli.progress import Reporter
from quantize.cli.workers import dask_workers, local_workers
from quantize.cluster import INITS
from quantize.errors import QuantizeError
from quantize.options import MAX_COLORS, MAX_EFFORT, METHODS, SPACES, Options

MAX_MEGAPIXELS = 300

EXAMPLES = """\
Examples:
  quantize photo.jpg -k 16                writes photo-k16.png
  quantize logo.png -k 32 -o small.webp   the extension picks the format
  quantize photos/ -k 64                  mirrors the tree in photos-k64/
  quantize site/ --in-place               shrinks a site's pictures where they are
  quantize photo.jpg --effort 10          lowest error and smallest file
  cat photo.jpg | quantize - > out.png    in a pipe
"""

colors = option_group("Colours")
search = option_group("Search")
files = option_group("Files")
running = option_group("Running")


class WholeNumber(click.IntRange):
    name = "whole number"


def _warm_up(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted:
        from quantize.jit.cache import folder
        from quantize.warmup import warm_up

        warm_up()
        stored = folder().is_dir() and os.access(folder(), os.W_OK)
        say(
            f"The compiled code is in {folder()}"
            if stored
            else f"quantize: {folder()} is not writable; set QUANTIZE_CACHE_DIR"
        )
        context.exit(DONE if stored else FAILED)


def _check_streams(to_output: bool, as_json: bool, scheduler: str | None) -> None:
    if scheduler:
        raise click.UsageError("a cluster cannot reach standard input or output; use files")
    if to_output and sys.stdout.isatty():
        raise click.UsageError(
            "will not write a picture to the terminal; redirect it, or give -o FILE"
        )
    if to_output and as_json:
        raise click.UsageError("--json and the picture cannot share standard output; give -o FILE")


@click.command(
    cls=GroupedCommand,
    epilog=EXAMPLES,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@colors(
    "-k",
    "--colors",
    "k",
    type=WholeNumber(1, MAX_COLORS),
    default=Options.k,
    metavar="N",
    help=f"Number of colours, 1 to {MAX_COLORS}.",
)
@colors(
    "--space",
    type=click.Choice(SPACES, False),
    default=Options.space,
    help="Where colours are compared. oklab looks best; rgb has the lowest MSE.",
)
@colors(
    "--no-protect",
    is_flag=True,
    help="Plain k-means: do not keep flat white, flat black and small vivid areas.",
)
@colors("--shared-palette", is_flag=True, help="One palette, and the same indices, for all files.")
@colors("--background", metavar="COLOUR", help="Flatten transparency onto this colour.")
@colors("--transparent-color", metavar="COLOUR", help="The colour under alpha 0.  [default: black]")
@search(
    "--effort",
    type=WholeNumber(1, MAX_EFFORT),
    default=Options.effort,
    metavar="N",
    help=f"1 (fastest) to {MAX_EFFORT} (least error, smallest file).",
)
@search(
    "--method", type=click.Choice(METHODS, False), default=Options.method, help="Kind of k-means."
)
@search("--init", type=click.Choice(INITS, False), default=Options.init, help="How it starts.")
@search(
    "--seed",
    type=WholeNumber(0),
    default=Options.seed,
    metavar="N",
    help="The same seed gives the same file.",
)
@files(
    "-o",
    "--output",
    metavar="PATH",
    help="A file, a folder, or - for standard output.  [default: NAME-kN beside the input]",
)
@files("--format", metavar="NAME", help="png, gif, tiff, bmp or webp, for a folder or -.")
@files("--exclude", metavar="GLOB", multiple=True, help="Leave out matching files and folders.")
@files("--force", is_flag=True, help="Replace an output that has other content.")
@files("--skip-existing", is_flag=True, help="Leave an input alone if its output exists.")
@files("--only-smaller", is_flag=True, help="Keep the original bytes unless the result is smaller.")
@files("--in-place", is_flag=True, help="Replace each input, if that makes it smaller.")
@files("--dry-run", is_flag=True, help="Say what would be written, and write nothing.")
@files(
    "--max-pixels",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=MAX_MEGAPIXELS,
    metavar="MP",
    help="Refuse pictures of more megapixels.",
)
@running(
    "-j",
    "--jobs",
    "threads",
    type=WholeNumber(1),
    metavar="N",
    help="Cores to use.  [default: every core]",
)
@running("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@running("--json", "as_json", is_flag=True, help="One JSON object per file on standard output.")
@running("-q", "--quiet", is_flag=True, help="Print only errors.")
@running("-v", "--verbose", is_flag=True, help="Also list skipped files.")
@running(
    "--warm-up",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_warm_up,
    help="Compile for this CPU now, and exit.",
)
@click.version_option(__version__, prog_name="quantize", message="%(prog)s %(version)s")
def command(
    inputs: tuple[str, ...],
    output: str | None,
    max_pixels: float,
    scheduler: str | None,
    as_json: bool,
    quiet: bool,
    verbose: bool,
    no_protect: bool,
    **settings: Any,
) -> None:
    """Reduce pictures to a few well-chosen colours.

    INPUT is a file, a folder, a glob pattern, or - for standard input.
    """
    try:
        rules = Rules(**{field.name: settings.pop(field.name) for field in fields(Rules)})
        options = Options(protect=not no_protect, **settings)
        jobs = plan_jobs(list(inputs), output, options.k, rules)
    except QuantizeError as error:
        raise click.UsageError(str(error)) from None
    if output == STREAM or STREAM in inputs:
        _check_streams(jobs[0].stem == STREAM, as_json, scheduler)

    from quantize.batch.run import run_jobs
    from quantize.jit.pool import available_cores

    process.prepare(max_pixels, quiet)
    reporter = Reporter(len(jobs), as_json, quiet, verbose)
    cores = options.threads or available_cores()
    workers = dask_workers(scheduler) if scheduler else local_workers(cores, len(jobs))
    with (
        workers as executor,
        closing(run_jobs(jobs, options, rules, executor, local=not scheduler)) as outcomes,
    ):
        try:
            reporter.follow(outcomes)
        finally:
            reporter.summarize()
    click.get_current_context().exit(FAILED if reporter.statuses["failed"] else DONE)


def run(arguments: list[str]) -> int:
    """The exit status. Errors are one line, without click's usage text."""
    try:
        with command.make_context("quantize", arguments) as context:
            command.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return WRONG_USAGE
    except click.UsageError as error:
        say(f"quantize: {error.format_message()}")
        return WRONG_USAGE
    except QuantizeError as error:
        say(f"quantize: {error}")
        return FAILED
    except BrokenPipeError:
        return FAILED
    return DONE
