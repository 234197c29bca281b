"""What the command says about each file."""

import math

import click

from quantize.batch.outcome import Outcome
from quantize.errors import QuantizeError, TooLargeError

MAX_LISTED_SHARES = 12
CONTROL_CHARACTERS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}


def printable(text: str) -> str:
    """So that a file's name cannot add lines or steer the terminal."""
    return text.translate(CONTROL_CHARACTERS).encode(errors="backslashreplace").decode()


def say(line: str) -> None:
    """One line on standard error."""
    click.echo(printable(line), err=True)


def explain(error: QuantizeError) -> str:
    if isinstance(error, TooLargeError):
        error.remedy = "raise --max-pixels"
    return str(error)


def size_text(size: float) -> str:
    for unit in ("B", "kB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.2f} GB"


def _psnr(mse: float | None) -> float | None:
    return 10 * math.log10(3 * 255**2 / mse) if mse else None


def human_line(outcome: Outcome) -> str:
    if outcome.error:
        return f"quantize: {explain(outcome.error)}"
    if outcome.status == "skipped":
        return f"{outcome.source}: skipped, since {outcome.reason}"
    if outcome.status == "planned":
        return f"{outcome.source} -> {outcome.output} (dry run)"
    if outcome.status == "kept":
        copy = f" -> {outcome.output}" if outcome.output not in (None, outcome.source) else ""
        return f"{outcome.source}{copy}: kept the original, since the result is no smaller"
    note = " (already up to date)" if outcome.status == "unchanged" else ""
    if outcome.table is not None:
        shares = [f"{row['share']:.1%}" for row in outcome.table]
        listed = f" ({', '.join(shares)})" if len(shares) <= MAX_LISTED_SHARES else ""
        count = f"{len(shares)} label{'s' * (len(shares) != 1)}"
        return f"{outcome.source} -> {outcome.output}: {count}{listed}{note}"
    before, after = outcome.source_bytes or 0, outcome.output_bytes or 0
    psnr = _psnr(outcome.mse)
    facts = [
        *([f"{outcome.pages} pages"] if outcome.pages != 1 else []),
        *([f"{outcome.frames} frames"] if outcome.frames != 1 else []),
        f"{outcome.colors} colour{'s' * (outcome.colors != 1)}",
        f"{size_text(before)} -> {size_text(after)}"
        + (f" ({after / before - 1:+.0%})" if before else ""),
        f"MSE {outcome.mse or 0:.1f} " + (f"(PSNR {psnr:.1f} dB)" if psnr else "(exact)"),
        *([f"quality {outcome.quality:.1f}"] if outcome.quality is not None else []),
    ]
    return f"{outcome.source} -> {outcome.output}: {', '.join(facts)}{note}"


def json_line(outcome: Outcome) -> str:
    import json

    error = outcome.error and explain(outcome.error)
    return json.dumps(vars(outcome) | {"error": error, "psnr": _psnr(outcome.mse)}, default=str)
