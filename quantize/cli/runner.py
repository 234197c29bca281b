"""Runs a command's jobs on the workers that it asked for, and reports on them."""

import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from quantize.batch.outcome import Outcome
from quantize.batch.plan import STREAM, Job
from quantize.batch.rules import Rules
from quantize.cli.progress import Reporter
from quantize.cli.workers import dask_workers, local_workers
from quantize.options import Options

if TYPE_CHECKING:
    from quantize.batch.work import Recipe


def _check_streams(to_output: bool, as_json: bool, scheduler: str | None) -> None:
    if scheduler:
        raise click.UsageError("a cluster cannot reach standard input or output; use files")
    if to_output and sys.stdout.isatty():
        raise click.UsageError(
            "will not write a picture to the terminal; redirect it, or give -o FILE"
        )
    if to_output and as_json:
        raise click.UsageError("--json and the picture cannot share standard output; give -o FILE")


@dataclass(frozen=True)
class Runner:
    scheduler: str | None
    as_json: bool
    quiet: bool
    verbose: bool

    def run(
        self,
        jobs: list[Job],
        recipe: "Recipe",
        options: Options,
        rules: Rules,
        note: Callable[[Outcome], Outcome] = lambda outcome: outcome,
    ) -> bool:
        """Whether no file failed. `note` sees each outcome first."""
        from quantize.batch.run import run_jobs
        from quantize.jit.pool import available_cores

        if jobs and STREAM in (jobs[0].source, jobs[0].stem):
            _check_streams(jobs[0].stem == STREAM, self.as_json, self.scheduler)
        reporter = Reporter(len(jobs), self.as_json, self.quiet, self.verbose)
        cores, local = options.threads or available_cores(), not self.scheduler
        workers = (
            dask_workers(self.scheduler) if self.scheduler else local_workers(cores, len(jobs))
        )
        with (
            workers as executor,
            closing(run_jobs(jobs, recipe, options, rules, executor, local=local)) as outcomes,
        ):
            try:
                reporter.follow(map(note, outcomes))
            finally:
                reporter.summarize()
        return not reporter.statuses["failed"]
