"""What a worker does with its files. Everything here pickles, and may run on another machine."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from quantize.batch.outcome import Outcome, failure
from quantize.batch.plan import STREAM, Job
from quantize.batch.rules import Rules
from quantize.errors import FileError, QuantizeError, file_error
from quantize.files.formats import Format, named_format
from quantize.files.write import write_file
from quantize.options import Options


class Recipe(ABC):
    """What to make of each file, perhaps after learning something from all of them."""

    learns: bool

    @abstractmethod
    def peek(self, path: str) -> tuple[int, Format]:
        """A file's size in pixels, and its output's default format."""

    @abstractmethod
    def produce(self, job: Job, task: "Task") -> Outcome: ...

    @abstractmethod
    def study(self, path: Path, options: Options) -> list[Any]:
        """Notes on one file."""

    @abstractmethod
    def merge(self, notes: Iterable[Any]) -> Any:
        """Any number of notes as one, in bounded memory; None if there are none."""

    @abstractmethod
    def taught(self, note: Any, options: Options) -> "Recipe":
        """The recipe to use, given the note on all files."""


class Task(NamedTuple):
    jobs: list[Job]
    recipe: Recipe
    options: Options
    rules: Rules
    folder: str  # that relative paths start from; a worker has a current folder of its own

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


def deliver(name: str, data: bytes, task: Task) -> bool:
    if name != STREAM:
        in_place = task.rules.in_place
        return write_file(task.path(name), data, task.rules.force or in_place, durable=in_place)
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
    return True


def source_of(job: Job, path: Path) -> bytes | Path:
    """A pipe can be read only once, and its size and bytes may be needed later."""
    if job.source == STREAM:
        return sys.stdin.buffer.read()
    return path.read_bytes() if path.is_fifo() else path


def size_of(source: bytes | Path) -> int:
    try:
        return len(source) if isinstance(source, bytes) else source.stat().st_size
    except OSError as cause:
        raise file_error(cause, "cannot be read") from None


def _attempt(job: Job, task: Task) -> Outcome:
    try:
        return task.recipe.produce(job, task)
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


def study(task: Task) -> Any:
    """The note on the jobs' files. One that cannot be read will be reported by `produce`."""

    def notes() -> Iterator[Any]:
        for job in (job for job in task.jobs if not job.error):
            with suppress(QuantizeError):
                yield from task.recipe.study(task.path(job.source), task.options)

    return task.recipe.merge(notes())
