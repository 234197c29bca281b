"""`quantize palette`: the colours alone."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from quantize.batch.plan import STREAM
from quantize.cli import DONE, FAILED, process, shared
from quantize.cli.output import explain, printable, say
from quantize.cli.shared import colors, files, running
from quantize.errors import QuantizeError
from quantize.files.find import find_pictures
from quantize.options import DEFAULT_SWATCHES, Options

if TYPE_CHECKING:
    from quantize.model import Palette

EXAMPLES = """\
Examples:
  quantize palette photo.jpg                      swatches, or plain hex in a pipe
  quantize palette brand/ -k 5 -o brand.css       one palette for a whole folder
  quantize palette photos/ --each --json          one for each picture
  quantize palette photo.jpg --palette threads.gpl -k 12
"""
SWATCH = " " * 8


def _for_people(palette: "Palette") -> str:
    lines = []
    for swatch in palette.swatches():
        red, green, blue, _ = swatch.color
        patch = (
            "" if os.environ.get("NO_COLOR") else click.style(SWATCH, bg=(red, green, blue)) + " "
        )
        lines.append(
            f"{patch}{swatch.hex:9} {swatch.share:6.1%}  {printable(swatch.name)}".rstrip()
        )
    return "\n".join(lines)


def _show(palette: "Palette", source: str | None, as_json: bool) -> None:
    if as_json:
        import json

        from quantize.swatches.native import as_content

        click.echo(
            json.dumps(as_content(palette.swatches()) | ({"source": source} if source else {}))
        )
    elif sys.stdout.isatty():
        click.echo((f"{printable(source)}\n" if source else "") + _for_people(palette))
    elif source:
        click.echo(f"{printable(source)}\t{' '.join(palette.hex())}")
    else:
        click.echo("\n".join(palette.hex()))


def _check(output: str | None, format: str | None, each: bool, as_json: bool) -> None:
    if each and (output or format):
        raise click.UsageError("--each prints its palettes, so it takes no -o and no --format")
    if format or output not in (None, STREAM):
        from quantize.swatches.formats import writer_for

        writer_for(format or Path(str(output)).suffix)
    if format and output in (None, STREAM):
        if as_json:
            raise click.UsageError("--json and --format cannot share standard output; give -o FILE")
        if format.lower() in ("act", "ase", "png") and sys.stdout.isatty():
            raise click.UsageError(f"will not write {format} to the terminal; give -o FILE")


@shared.new_command(epilog=EXAMPLES)
@shared.inputs
@colors(
    "-k",
    "--colors",
    "k",
    type=shared.ColorCount(),
    default=DEFAULT_SWATCHES,
    metavar="N|auto",
    help="Number of colours.",
)
@colors("--each", is_flag=True, help="A palette for each picture, not one for all.")
@colors("--alpha", is_flag=True, help="Let colours be transparent.")
@shared.coloring
@shared.constraining
@shared.searching
@files(
    "-o",
    "--output",
    metavar="FILE",
    help="Save as .gpl, .hex, .txt, .pal, .act, .ase, .json, .css or .png.",
)
@files("--format", metavar="NAME", help="One of those, for standard output.")
@shared.exclude
@shared.force
@shared.max_pixels
@shared.jobs
@running("--json", "as_json", is_flag=True, help="Each palette as a line of JSON, with its shares.")
@shared.quiet
def command(
    inputs: tuple[str, ...],
    output: str | None,
    format: str | None,
    each: bool,
    exclude: tuple[str, ...],
    force: bool,
    max_pixels: float,
    as_json: bool,
    quiet: bool,
    **settings: Any,
) -> None:
    """Print or save the main colours of pictures, the commonest first.

    INPUT is a file, a folder, a glob pattern, or - for standard input.
    """
    process.prepare(max_pixels, quiet)
    with shared.usage_errors():
        options = Options(**settings)
        _check(output, format, each, as_json)

    from quantize.pipeline.extract import measured_palette

    failures: list[QuantizeError] = []

    def report(error: QuantizeError) -> None:
        failures.append(error)
        say(f"quantize: {explain(error)}")

    sources: dict[str, Any] = {}
    saved = os.path.realpath(output) if output not in (None, STREAM) else None
    for item in find_pictures(list(inputs), exclude, set()):
        if item.error:
            item.error.source = item.path
            report(item.error)
        elif item.path == STREAM:
            sources[STREAM] = sys.stdin.buffer.read()
        elif item.named or os.path.realpath(item.path) != saved:
            sources[item.path] = (
                Path(item.path).read_bytes() if Path(item.path).is_fifo() else item.path
            )

    if each:
        for name, source in sources.items():
            if palette := measured_palette([source], options, report):
                _show(palette, name, as_json)
    elif palette := measured_palette(list(sources.values()), options, report):
        if saved and output:
            palette.save(output, format, force=force)
            if not (quiet or as_json):
                say(f"{len(palette)} colours -> {output}")
        if format and not saved:
            click.echo(palette.to_bytes(format), nl=False)
        elif as_json or not saved or (sys.stdout.isatty() and not quiet):
            _show(palette, None, as_json)
    click.get_current_context().exit(FAILED if failures else DONE)
