"""What became of one input."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from quantize.errors import QuantizeError

Status = Literal["written", "unchanged", "kept", "skipped", "planned", "failed"]


@dataclass(frozen=True)
class Outcome:
    """`status` is one of:

    written: the output is new. unchanged: it already had these bytes. kept: the result was no
    smaller, so the original bytes stand. skipped: see `reason`. planned: a dry run.
    failed: see `error`.
    """

    source: Path
    output: Path | None = None
    status: Status = "failed"
    error: QuantizeError | None = None
    reason: str | None = None
    colors: int | None = None
    width: int | None = None
    height: int | None = None
    pages: int | None = None
    source_bytes: int | None = None
    output_bytes: int | None = None
    mse: float | None = None
    frames: int | None = None
    quality: float | None = None
    table: list[dict[str, Any]] | None = field(default=None, repr=False)  # of a segmentation


def failure(source: str, error: QuantizeError) -> Outcome:
    error.source = error.source or source
    return Outcome(Path(source), error=error)
