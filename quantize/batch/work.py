"""What a worker does with its files. Everything here pickles, and may run on another machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from quantize.batch.outcome import Outcome, failure
from quantize.batch.plan import NOT_IN_PLACE, STREAM, Job
from quantize.batch.rules import Rules
from quantize.errors import AccessError, FileError, InvalidValueError, QuantizeError, file_error
from quantize.files.formats import Format, named_format
from quantize.files.read import read_pages
from quantize.files.write import write_file
from quantize.model import Animation
from quantize.options import Options
from quantize.palettes.survey import Survey, merge_surveys, survey_image
from quantize.pipeline.choice import Choice
from quantize.pipeline.document import reduce_document
from quantize.pipeline.subject import prepare


class Task(NamedTuple):
    jobs: list[Job]
    options: Options
    rules: Rules
    folder: str  # that relative paths start from; a worker has a current folder of its own
    palette: Choice | None = None

    def path(self, name: str) -> Path:
        return Path(self.folder, name)


def output_name(job: Job, rules: Rules, natural: Format) -> str:
    if job.extension is not None:
        return job.stem + job.extension
    return f"{job.stem}.{(named_format(rules.format) if rules.format else natural).extensions[0]}"


def kept_name(job: Job) -> str | None:
    """Where the original bytes go. Not under a chosen name that would misstate their format."""
    own = os.path.splitext(job.source)[1]
    if job.extension is None:
        return job.stem + own
    return job.stem + job.extension if job.extension.lower() in ("", own.lower()) else None


def _deliver(name: str, data: bytes, task: Task) -> bool:
    if name != STREAM:
        in_place = task.rules.in_place
        return write_file(task.path(name), data, task.rules.force or in_place, durable=in_place)
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
    return True


def _source(job: Job, path: Path) -> bytes | Path:
    """A pipe can be read only once, and its size and bytes may be needed later."""
    if job.source == STREAM:
        return sys.stdin.buffer.read()
    return path.read_bytes() if path.is_fifo() else path


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError as cause:
        raise file_error(cause, "cannot be read") from None


def _produce(job: Job, task: Task) -> Outcome:
    options, rules, path = task.options, task.rules, task.path(job.source)
    source = _source(job, path)
    size = len(source) if isinstance(source, bytes) else _size(path)
    if (
        rules.in_place
        and options.max_bytes
        and options.quality is None
        and size <= options.max_bytes
    ):
        return Outcome(Path(job.source), status="skipped", reason="it is within the size already")
    options = replace(options, format=job.extension or rules.format, spare_reduced=rules.in_place)
    document = reduce_document(
        read_pages(source, options.threads), options, task.palette, measure=True
    )
    pages, kind = document.pages, document.format
    if rules.in_place and document.source_format != kind.name.upper():
        raise InvalidValueError(f"it is really a {document.source_format} file, and {NOT_IN_PLACE}")
    data = document.to_bytes(kind)
    frames = pages[0].frames if isinstance(pages[0], Animation) else pages[:1]
    height, width = pages[0].indices.shape
    outcome = Outcome(
        Path(job.source),
        None,
        "kept",
        width=width,
        height=height,
        pages=len(pages),
        frames=len(frames),
        source_bytes=size,
        output_bytes=size,
    )

    if (rules.only_smaller or rules.in_place) and len(data) >= size:
        name = kept_name(job)
        if name and not rules.in_place:
            _deliver(name, source if isinstance(source, bytes) else path.read_bytes(), task)
        return replace(outcome, output=Path(name) if name else None, mse=0.0)
    if rules.in_place and not os.access(path, os.W_OK):
        raise AccessError("is read-only; make it writable, or leave out --in-place")
    name = output_name(job, rules, kind)
    return replace(
        outcome,
        output=Path(name),
        status="written" if _deliver(name, data, task) else "unchanged",
        colors=max(len(page.palette) for page in [*pages, *frames]),
        output_bytes=len(data),
        mse=sum(document.errors) / len(pages),
        quality=document.quality,
    )


def _attempt(job: Job, task: Task) -> Outcome:
    try:
        return _produce(job, task)
    except QuantizeError as raised:
        # A fresh copy, since the traceback would keep the picture in memory.
        error = type(raised)(*raised.args)
        error.source = raised.source and raised.source.removeprefix(os.path.join(task.folder, ""))
    except OSError as cause:  # of a stream; files have explained theirs
        error = file_error(cause, "cannot be passed on")
    except MemoryError:
        error = FileError("there is not enough memory for this picture; free some, or shrink it")
    return failure(job.source, error)


def produce(task: Task) -> list[Outcome]:
    """Make each job's output. Bad input or a failed write is an outcome, not an exception."""
    return [
        failure(job.source, job.error) if job.error else _attempt(job, task) for job in task.jobs
    ]


def survey(task: Task) -> Survey | None:
    """The colours of the jobs' pictures. One that cannot be read will be reported by `produce`."""

    def surveys() -> Iterator[Survey]:
        for job in (job for job in task.jobs if not job.error):
            with suppress(QuantizeError):
                pages = read_pages(task.path(job.source), task.options.threads)
                prepared = (prepare(page, task.options).pixels for page in pages)
                yield from [survey_image(pixels, task.options, alone=False) for pixels in prepared]

    return merge_surveys(surveys())
