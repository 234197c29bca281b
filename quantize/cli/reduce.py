"""The default command, which reduces colours."""

import os
from typing import Any

import click

from quantize import __version__
from quantize.batch.plan import plan_jobs
from quantize.batch.rules import Rules
from quantize.cli import DONE, FAILED, process, shared
from quantize.cli.help import option_group
from quantize.cli.output import say
from quantize.cli.runner import Runner
from quantize.cli.shared import colors, constraints, files, running
from quantize.limits import MAX_COLORS
from quantize.options import DEFAULT_COLORS, DITHERS, Options

EXAMPLES = """\
Examples:
  quantize photo.jpg -k 16                writes photo-k16.png
  quantize logo.png -k 32 -o small.webp   the extension picks the format
  quantize photos/ -k 64                  mirrors the tree in photos-k64/
  quantize site/ --in-place               shrinks a site's pictures where they are
  quantize photo.jpg --max-size 200k      the best-looking file of that size
  quantize photo.jpg --palette inks.gpl --dither fs
  cat photo.jpg | quantize - > out.png    in a pipe

Other commands, each with its own --help:
  quantize palette INPUT...               print or save the colours alone
  quantize segment INPUT...               colour classes, regions or superpixels
  quantize report INPUT                   a web page for choosing settings
"""

goals = option_group("Letting it choose k")


def _warm_up(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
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


@shared.new_command(epilog=EXAMPLES)
@shared.inputs
@colors(
    "-k",
    "--colors",
    "k",
    type=shared.ColorCount(),
    metavar="N|auto",
    help=f"Number of colours, 1 to {MAX_COLORS}.  [default: {DEFAULT_COLORS}]",
)
@colors(
    "--dither", type=click.Choice(DITHERS, False), help="Mix colours from dots.  [default: none]"
)
@colors(
    "--dither-strength",
    type=click.FloatRange(0, 1),
    default=Options.dither_strength,
    metavar="X",
    help="0 to 1.",
)
@shared.coloring
@colors("--transparent-color", metavar="COLOUR", help="The colour under alpha 0.  [default: black]")
@shared.constraining
@constraints(
    "--measured",
    metavar="FILE|COLOURS",
    help="How each colour of --palette really looks on the display.",
)
@constraints(
    "--shared-palette", is_flag=True, help="One palette, and the same indices, for all files."
)
@goals(
    "--quality",
    type=click.FloatRange(0, 100),
    metavar="Q",
    help="The fewest colours that score this: 70 is good, 90 hard to tell apart.",
)
@goals(
    "--max-size", "max_bytes", metavar="SIZE", help="The best-looking file within this, like 200k."
)
@shared.searching
@files(
    "-o",
    "--output",
    metavar="PATH",
    help="A file, a folder, or - for standard output.  [default: NAME-kN beside the input]",
)
@files("--format", metavar="NAME", help="png, gif, tiff, bmp or webp, for a folder or -.")
@shared.exclude
@shared.force
@shared.skip_existing
@files("--only-smaller", is_flag=True, help="Keep the original bytes unless the result is smaller.")
@files("--in-place", is_flag=True, help="Replace each input, if that makes it smaller.")
@shared.dry_run
@shared.max_pixels
@shared.batch_running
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
    inputs: tuple[str, ...], output: str | None, max_pixels: float, **settings: Any
) -> None:
    """Reduce pictures and animations to a few well-chosen colours.

    INPUT is a file, a folder, a glob pattern, or - for standard input.
    """
    process.prepare(max_pixels, settings["quiet"])
    with shared.usage_errors():
        runner, rules = shared.taken(Runner, settings), shared.taken(Rules, settings)
        rules.check_against(options := Options(**settings))
        jobs = plan_jobs(list(inputs), output, options.tag, rules)

    from quantize.batch.reduction import Reduction

    succeeded = runner.run(jobs, Reduction(rules.shared_palette), options, rules)
    click.get_current_context().exit(DONE if succeeded else FAILED)
