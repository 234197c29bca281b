"""Runs planned jobs: here, on threads, or on any executor."""

import math
import os
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from quantize import pipeline
from quantize.batch import work
from quantize.batch.outcome import Outcome, failure
from quantize.batch.plan import STREAM, Job
from quantize.batch.rules import Rules
from quantize.batch.schedule import run_bounded
from quantize.batch.work import Task
from quantize.errors import FileError, QuantizeError
from quantize.files.read import peek
from quantize.jit.pool import available_cores
from quantize.options import Options
from quantize.palettes.survey import merge_surveys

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
        may_have_pages = source.suffix.lower() in (".tif", ".tiff", ".heic", ".heif")
        names = [work.output_name(job, rules, pages) for pages in range(1, 2 + may_have_pages)]
        for name in [*names, *[work.kept_name(job)] * rules.only_smaller]:
            if name and os.path.isfile(name):
                return Outcome(source, Path(name), "skipped", reason="the output exists")
    if rules.dry_run:
        try:
            pages = 1 if job.source == STREAM else peek(job.source)[1]
        except QuantizeError as error:
            return failure(job.source, error)
        return Outcome(source, Path(work.output_name(job, rules, pages)), "planned")
    return None


def _groups(jobs: list[Job]) -> Iterator[tuple[list[Job], int]]:
    """Consecutive jobs, with the pixels of the largest. They depend on the files alone."""
    group: list[Job] = []
    sizes: list[int] = []
    for job in jobs:
        try:
            size = peek(job.source)[0] if os.path.isfile(job.source) else 0
        except QuantizeError:
            size = 0  # the worker will meet the same error, and report it
        if group and (len(group) == GROUP_FILES or sum(sizes) + size > GROUP_PIXELS):
            yield group, max(sizes)
            group, sizes = [], []
        group.append(job)
        sizes.append(size)
    if group:
        yield group, max(sizes)


class _Runner:
    def __init__(self, template: Task, executor: Executor, local: bool) -> None:
        self.template, self.executor, self.local = template, executor, local

    def each(
        self, function: Callable[[Task], Any], jobs: list[Job]
    ) -> Generator[tuple[Task, Any], None, None]:
        """Each task with its finished future."""
        options = self.template.options
        cores = options.threads or available_cores()

        def weighted() -> Iterator[tuple[Task, int]]:
            for group, pixels in _groups(jobs):
                # Cores that few or large pictures would leave idle go to work inside each.
                at_once = max(1, min(len(jobs), PIXEL_BUDGET // max(pixels, 1)))
                threads = max(1, cores // at_once) if self.local else options.threads or 1
                yield (
                    self.template._replace(jobs=group, options=replace(options, threads=threads)),
                    pixels,
                )

        limits = (
            (SLOTS_PER_WORKER * cores, PIXEL_BUDGET) if self.local else (REMOTE_SLOTS, math.inf)
        )
        return run_bounded(self.executor, function, weighted(), *limits)

    def share_palette(self, jobs: list[Job]) -> None:
        def surveys() -> Iterator[Any]:
            for _, future in self.each(work.survey, jobs):
                if error := future.exception():
                    raise _lost(error)
                yield from filter(None, [future.result()])

        if survey := merge_surveys(surveys()):
            self.template = self.template._replace(
                palette=pipeline.palette_for(survey, self.template.options)
            )

    def outcomes(self, jobs: list[Job]) -> Generator[Outcome, None, None]:
        with closing(self.each(work.produce, jobs)) as finished:
            for task, future in finished:
                error = future.exception()
                yield from (
                    [failure(job.source, _lost(error)) for job in task.jobs]
                    if error
                    else future.result()
                )


def _lost(cause: BaseException) -> FileError:
    detail = " ".join(f"{type(cause).__name__}: {cause}".split())
    return FileError(f"a worker failed ({detail}); run again to finish")


def run_jobs(
    jobs: list[Job],
    options: Options,
    rules: Rules,
    executor: Executor | None = None,
    *,
    local: bool = False,
) -> Generator[Outcome, None, None]:
    """An outcome for each job, in order. `local` says that `executor` uses this machine's cores."""
    template = Task([], options, rules, os.getcwd())
    settled = [_settled(job, rules) for job in jobs]
    waiting = [job for job, outcome in zip(jobs, settled, strict=True) if outcome is None]
    workers = (
        ThreadPoolExecutor(options.threads or available_cores())
        if executor is None
        else nullcontext(executor)
    )
    with workers as chosen:
        runner = _Runner(template, chosen, local or executor is None)
        if rules.shared_palette and waiting and len(jobs) > 1:
            # Existing outputs count too, so that a resumed run arrives at the same palette.
            runner.share_palette([job for job in jobs if not (job.error or job.skip)])
        alone = len(jobs) == 1 and executor is None
        made = (
            (outcome for outcome in work.produce(template._replace(jobs=waiting)))
            if alone
            else runner.outcomes(waiting)
        )
        with closing(made):
            for outcome in settled:
                yield outcome or next(made)
