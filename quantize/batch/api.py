"""The public function for runs over files."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import Any

from quantize.api import Colors
from quantize.batch.outcome import Outcome
from quantize.batch.plan import STREAM, plan_jobs
from quantize.batch.reduction import Reduction
from quantize.batch.rules import Rules
from quantize.batch.run import run_jobs
from quantize.errors import InvalidTypeError
from quantize.files.read import ImageSource
from quantize.options import Color, Options

PathLike = str | os.PathLike[str]


def _name(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InvalidTypeError(f"inputs and output are paths, not {type(path).__name__}")
    name = os.fsdecode(path)
    return os.path.join(os.curdir, name) if name == STREAM else name


def quantize_files(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    k: int | str | None = None,
    *,
    space: str = "oklab",
    method: Any = "lloyd",
    init: str = "k-means++",
    effort: int = 5,
    protect: bool = True,
    dither: str | None = None,
    dither_strength: float = 1.0,
    palette: Colors | None = None,
    measured: Colors | None = None,
    keep: Color | Iterable[Color] | None = None,
    bits: int | str | tuple[int, int, int] | None = None,
    weights: ImageSource | None = None,
    quality: float | None = None,
    max_bytes: int | str | None = None,
    background: Color | None = None,
    transparent_color: Color | None = None,
    seed: int = 0,
    threads: int | None = None,
    format: str | None = None,
    exclude: str | Iterable[str] = (),
    force: bool = False,
    skip_existing: bool = False,
    dry_run: bool = False,
    only_smaller: bool = False,
    in_place: bool = False,
    shared_palette: bool = False,
    executor: Executor | None = None,
) -> Iterator[Outcome]:
    """Reduce files, folders and glob patterns as the command does, yielding an Outcome for each.

    Outputs are planned at once; the work is done as you iterate. A file that fails has its
    `error` set and stops nothing. Work runs on `executor`, or else on `threads` threads.
    """
    options = Options.among(locals())
    patterns = (exclude,) if isinstance(exclude, str) else tuple(exclude)
    rules = Rules(
        format, patterns, force, skip_existing, dry_run, only_smaller, in_place, shared_palette
    )
    rules.check_against(options)
    if executor is not None and not isinstance(executor, Executor):
        raise InvalidTypeError(
            "executor must be a concurrent.futures.Executor; "
            "for Dask, pass client.get_executor(pure=False)"
        )
    many = isinstance(inputs, Iterable) and not isinstance(inputs, str)
    names = list(map(_name, inputs if many else [inputs]))  # type: ignore[arg-type]
    jobs = plan_jobs(names, None if output is None else _name(output), options.tag, rules)
    return run_jobs(jobs, Reduction(shared_palette), options, rules, executor)
