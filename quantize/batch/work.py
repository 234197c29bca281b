"""One input file to one output file."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from quantize import pipeline
from quantize.batch.plan import STREAM, Job
from quantize.errors import FileError, QuantizeError, file_error
from quantize.files.encode import encode
from quantize.files.formats import PNG, TIFF
from quantize.files.read import read_pages
from quantize.files.write import write_file
from quantize.options import Options


@dataclass(frozen=True)
class Outcome:
    source: str
    output: str | None = None
    status: str = "failed"
    error: QuantizeError | None = None
    colors: int | None = None
    width: int | None = None
    height: int | None = None
    pages: int | None = None
    source_bytes: int | None = None
    output_bytes: int | None = None
    mse: float | None = None


def _produce(job: Job, options: Options, force: bool) -> Outcome:
    source = sys.stdin.buffer.read() if job.source == STREAM else job.source
    pages, errors = [], []
    for picture in read_pages(source, options.threads):
        pages.append(pipeline.reduce(picture, options))
        errors.append(pipeline.error_of(picture, pages[-1], options))
    del picture
    size = len(source) if isinstance(source, bytes) else os.path.getsize(source)
    kind = job.format or (TIFF if len(pages) > 1 else PNG)
    data = encode(pages, kind, options.effort)
    output = job.stem + (f".{kind.extensions[0]}" if job.extension is None else job.extension)
    if output == STREAM:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        written = True
    else:
        written = write_file(Path(output), data, force)
    height, width = pages[0].indices.shape
    colors = max(len(page.palette) for page in pages)
    status = "written" if written else "unchanged"
    return Outcome(
        job.source,
        output,
        status,
        None,
        colors,
        width,
        height,
        len(pages),
        size,
        len(data),
        sum(errors) / len(errors),
    )


def run_job(job: Job, options: Options, force: bool) -> Outcome:
    """Never raises for bad input or a failed write: the outcome has the error."""
    try:
        return _produce(job, options, force)
    except QuantizeError as failure:
        error = failure
    except OSError as cause:  # of the standard streams; files have explained theirs
        error = file_error(cause, "cannot be passed on")
    except MemoryError:
        error = FileError("there is not enough memory for this picture; free some, or shrink it")
    error.source = error.source or job.source
    return Outcome(job.source, error=error)
