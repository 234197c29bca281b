"""Runs planned jobs: here, on threads, or on any executor."""

import math
import os
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from quantize.batch import work
from quantize.batch.outcome import Outcome, failure
from quantize.batch.plan import STREAM, Job, likely_endings
from quantize.batch.rules import Rules
from quantize.batch.schedule import run_bounded
from quantize.batch.work import Recipe, Task
from quantize.errors import FileError, QuantizeError
from quantize.files.formats import PNG, named_format
from quantize.jit.pool import available_cores
from quantize.options import Options

# About 1.3 GB of pictures at once on this machine; a larger picture runs alone, on every core.
PIXEL_BUDGET = 160_000_000
# Small files travel in groups, so that handing them over costs little.
GROUP_PIXELS, GROUP_FILES = 1_000_000, 16
SLOTS_PER_WORKER = 2
# Someone else's executor has an unknown size, and its workers have their own memory.
REMOTE_SLOTS = 256


def _settled(job: Job, rules: Rules) -> Outcome | None:
    """The outcome of a job that needs no worker."""
    source = Path(job.source)
    if job.error:
        return failure(job.source, job.error)
    if job.skip:
        return Outcome(source, status="skipped", reason=job.skip)
    if rules.skip_existing and job.stem != STREAM:
        names = [
            work.output_name(job, rules, named_format(end)) for end in likely_endings(job.source)
        ]
        for name in [*names, *[work.kept_name(job)] * rules.only_smaller]:
            if name and os.path.isfile(name):
                return Outcome(source, Path(name), "skipped", reason="the output exists")
    return None


def _foreseen(job: Job, recipe: Recipe, rules: Rules) -> Outcome:
    try:
        kind = PNG if job.source == STREAM else recipe.peek(job.source)[1]
    except QuantizeError as error:
        return failure(job.source, error)
    return Outcome(Path(job.source), Path(work.output_name(job, rules, kind)), "planned")


def _groups(jobs: list[Job], recipe: Recipe) -> Iterator[tuple[list[Job], int]]:
    """Consecutive jobs, with the pixels of the largest. They depend on the files alone."""
    group: list[Job] = []
    sizes: list[int] = []
    for job in jobs:
        try:
            size = recipe.peek(job.source)[0] if os.path.isfile(job.source) else 0
        except QuantizeError as error:
            job, size = job._replace(error=error.with_traceback(None)), 0
        if group and (len(group) == GROUP_FILES or sum(sizes) + size > GROUP_PIXELS):
            yield group, max(sizes)
            group, sizes = [], []
        group.append(job)
        sizes.append(size)
    if group:
        yield group, max(sizes)


def _lost(cause: BaseException) -> FileError:
    detail = " ".join(f"{type(cause).__name__}: {cause}".split())
    return FileError(f"a worker failed ({detail}); run again to finish")


class _Runner(NamedTuple):
    executor: Executor
    local: bool

    def _tasks(self, whole: Task, cores: int) -> Iterator[tuple[Task, int]]:
        for group, pixels in _groups(whole.jobs, whole.recipe):
            # Cores that few or large pictures would leave idle go to work inside each.
            at_once = max(1, min(len(whole.jobs), PIXEL_BUDGET // max(pixels, 1)))
            threads = max(1, cores // at_once) if self.local else whole.options.threads or 1
            options = replace(whole.options, threads=threads)
            yield whole._replace(jobs=group, options=options), pixels

    def _finished(
        self, function: Callable[[Task], Any], whole: Task
    ) -> Generator[tuple[Task, Future[Any]], None, None]:
        cores = whole.options.threads or available_cores()
        slots = SLOTS_PER_WORKER * cores if self.local else REMOTE_SLOTS
        budget = PIXEL_BUDGET if self.local else math.inf
        return run_bounded(self.executor, function, self._tasks(whole, cores), slots, budget)

    def notes(self, whole: Task) -> Iterator[Any]:
        with closing(self._finished(work.study, whole)) as finished:
            for _, future in finished:
                if error := future.exception():
                    raise error if isinstance(error, QuantizeError) else _lost(error)
                if note := future.result():
                    yield note

    def outcomes(self, whole: Task) -> Generator[Outcome, None, None]:
        with closing(self._finished(work.produce, whole)) as finished:
            for task, future in finished:
                if error := future.exception():
                    yield from (failure(job.source, _lost(error)) for job in task.jobs)
                else:
                    yield from future.result()


def run_jobs(
    jobs: list[Job],
    recipe: Recipe,
    options: Options,
    rules: Rules,
    executor: Executor | None = None,
    *,
    local: bool = False,
) -> Generator[Outcome, None, None]:
    """An outcome for each job, in order. `local` says that `executor` uses this machine's cores."""
    if rules.dry_run:
        yield from (_settled(job, rules) or _foreseen(job, recipe, rules) for job in jobs)
        return
    settled = [_settled(job, rules) for job in jobs]
    waiting = [job for job, outcome in zip(jobs, settled, strict=True) if outcome is None]
    whole = Task(waiting, recipe, options, rules, os.getcwd())
    if len(jobs) == 1 and executor is None:
        yield settled[0] or work.produce(whole)[0]
        return
    with ExitStack() as cleanup:
        if executor is None:
            threads = ThreadPoolExecutor(options.threads or available_cores())
            executor, local = cleanup.enter_context(threads), True
        runner = _Runner(executor, local)
        if recipe.learns and waiting:
            # Files that are done count too, so that a resumed run arrives at the same palette.
            members = whole._replace(jobs=[job for job in jobs if not (job.error or job.skip)])
            if note := recipe.merge(runner.notes(members)):
                whole = whole._replace(recipe=recipe.taught(note, options))
        made = cleanup.enter_context(closing(runner.outcomes(whole)))
        for outcome in settled:
            yield outcome or next(made)
