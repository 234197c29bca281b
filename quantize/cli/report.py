"""`quantize report`: one page that answers "which settings should I use?"."""

import sys
from pathlib import Path
from typing import Any

import click

from quantize.batch.plan import STREAM
from quantize.cli import process, shared
from quantize.cli.output import say, size_text
from quantize.cli.shared import files
from quantize.options import Options

EXAMPLES = """\
Example:
  quantize report photo.jpg     writes photo-report.html
"""


def _flags(settings: dict[str, Any]) -> list[str]:
    """The options that the page's command lines must repeat."""
    flags = []
    for option in click.get_current_context().command.params:
        if (
            (name := str(option.name)) in settings
            and name != "threads"
            and settings[name] != getattr(Options, name)
        ):
            flags += [option.opts[0], *([] if name == "protect" else [str(settings[name])])]
    return flags


@shared.new_command(epilog=EXAMPLES)
@click.argument("source", metavar="INPUT", type=click.Path(readable=False))
@shared.coloring
@shared.searching
@files(
    "-o",
    "--output",
    metavar="FILE",
    help="Or - for standard output.  [default: NAME-report.html beside the input]",
)
@shared.force
@shared.max_pixels
@shared.jobs
@shared.quiet
def command(
    source: str, output: str | None, force: bool, max_pixels: float, quiet: bool, **settings: Any
) -> None:
    """Compare numbers of colours and dithers for a picture, on one self-contained HTML page."""
    if output is None:
        output = (
            STREAM
            if source == STREAM
            else str(Path(source).parent / f"{Path(source).stem}-report.html")
        )
    if output != STREAM and Path(output).suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"the report is a web page, so {output} should end in .html")
    if output == STREAM and sys.stdout.isatty():
        raise click.UsageError("will not write the page to the terminal; give -o FILE")
    process.prepare(max_pixels, quiet)
    with shared.usage_errors():
        options = Options(**settings)

    from quantize.files.write import write_file
    from quantize.report.page import build_page

    picture = sys.stdin.buffer.read() if source == STREAM else source
    page = build_page(
        picture, "picture.png" if source == STREAM else source, options, _flags(settings)
    )
    if output == STREAM:
        click.echo(page, nl=False)
    else:
        write_file(Path(output), page, force)
        if not quiet:
            say(f"{source} -> {output}: {size_text(len(page))}")
