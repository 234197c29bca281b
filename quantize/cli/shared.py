"""The options that several commands have."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from typing import Any, TypeVar

import click

from quantize.cli.help import Decorated, GroupedCommand, option_group
from quantize.cli.output import explain
from quantize.cluster import INITS, METHODS
from quantize.errors import QuantizeError
from quantize.limits import MAX_COLORS
from quantize.options import AUTO, MAX_EFFORT, SPACES, Options

MAX_MEGAPIXELS = 300

Settings = TypeVar("Settings")

colors = option_group("Colours")
constraints = option_group("Constraints")
search = option_group("Search")
files = option_group("Files")
running = option_group("Running")

new_command = partial(
    click.command,
    cls=GroupedCommand,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
inputs = click.argument(
    "inputs", nargs=-1, required=True, metavar="INPUT...", type=click.Path(readable=False)
)


class WholeNumber(click.IntRange):
    name = "whole number"


class ColorCount(WholeNumber):
    def __init__(self) -> None:
        super().__init__(1, MAX_COLORS)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return AUTO if str(value).lower() == AUTO else super().convert(value, param, ctx)


def together(*options: Callable[[Any], Any]) -> Callable[[Decorated], Decorated]:
    def apply(function: Decorated) -> Decorated:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


def taken(kind: type[Settings], settings: dict[str, Any]) -> Settings:
    """A dataclass from those of the settings that are its fields, which are removed."""
    names = [field.name for field in fields(kind) if field.name in settings]  # type: ignore[arg-type]
    return kind(**{name: settings.pop(name) for name in names})


@contextmanager
def usage_errors() -> Iterator[None]:
    """While a request is checked, whatever is wrong is wrong usage."""
    try:
        yield
    except QuantizeError as error:
        raise click.UsageError(explain(error)) from None


space = colors(
    "--space",
    type=click.Choice(SPACES, False),
    default=Options.space,
    help="Where colours are compared. oklab looks best; rgb has the lowest MSE.",
)
coloring = together(
    space,
    colors(
        "--no-protect",
        "protect",
        is_flag=True,
        callback=lambda _context, _option, refused: not refused,
        help="Plain k-means: do not keep flat white, flat black and small vivid areas.",
    ),
    colors("--background", metavar="COLOUR", help="Flatten transparency onto this colour."),
)
constraining = together(
    constraints(
        "--palette",
        metavar="FILE|COLOURS",
        help="Use these colours, in this order. With -k, the best k of them.",
    ),
    constraints(
        "--keep",
        metavar="COLOUR",
        multiple=True,
        help="Have this colour, and fit the rest around it.",
    ),
    constraints("--bits", metavar="RGB", help="Fit on a hardware's grid, such as 565 or 444."),
    constraints(
        "--weights", metavar="FILE", help="A picture of the same size, bright where colour matters."
    ),
)
effort = search(
    "--effort",
    type=WholeNumber(1, MAX_EFFORT),
    default=Options.effort,
    metavar="N",
    help=f"1 (fastest) to {MAX_EFFORT} (least error, smallest file).",
)
searching = together(
    effort,
    search(
        "--method",
        type=click.Choice(list(METHODS), False),
        default=Options.method,
        metavar="NAME",
        help=f"Kind of k-means: {', '.join(METHODS)}.",
    ),
    search("--init", type=click.Choice(INITS, False), default=Options.init, help="How it starts."),
    search(
        "--seed",
        type=WholeNumber(0),
        default=Options.seed,
        metavar="N",
        help="The same seed gives the same file.",
    ),
)
exclude = files(
    "--exclude", metavar="GLOB", multiple=True, help="Leave out matching files and folders."
)
force = files("--force", is_flag=True, help="Replace an output that has other content.")
skip_existing = files(
    "--skip-existing", is_flag=True, help="Leave an input alone if its output exists."
)
dry_run = files("--dry-run", is_flag=True, help="Say what would be written, and write nothing.")
max_pixels = files(
    "--max-pixels",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=MAX_MEGAPIXELS,
    metavar="MP",
    help="Refuse pictures of more megapixels.",
)
jobs = running(
    "-j",
    "--jobs",
    "threads",
    type=WholeNumber(1),
    metavar="N",
    help="Cores to use.  [default: every core]",
)
quiet = running("-q", "--quiet", is_flag=True, help="Print only errors.")
batch_running = together(
    jobs,
    running("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    running("--json", "as_json", is_flag=True, help="One JSON object per file on standard output."),
    quiet,
    running("-v", "--verbose", is_flag=True, help="Also list skipped files."),
)
