"""Reports a run while it goes: a line per file, a bar on a terminal, and a summary."""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator

import click

from quantize.batch.outcome import Outcome
from quantize.cli.output import human_line, json_line, say, size_text

CLEAR_LINE = "\r\033[K"


class Reporter:
    def __init__(self, total: int, as_json: bool, quiet: bool, verbose: bool) -> None:
        self.total, self.as_json, self.quiet, self.verbose = total, as_json, quiet, verbose
        self.statuses: Counter[str] = Counter()
        self.before = self.after = 0
        self.start = time.monotonic()

    def _rate(self, _item: object) -> str:
        return f"{self.statuses.total() / max(time.monotonic() - self.start, 1e-3):.1f} files/s"

    def _tell(self, outcome: Outcome) -> None:
        if self.as_json:
            click.echo(json_line(outcome))
        routine = outcome.status == "skipped" and self.total > 1
        if outcome.error or self.verbose or not (self.quiet or self.as_json or routine):
            say(human_line(outcome))
        self.statuses[outcome.status] += 1
        self.before += outcome.source_bytes or 0
        self.after += outcome.output_bytes or 0

    def _with_bar(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        with click.progressbar(
            length=self.total, file=sys.stderr, show_pos=True, item_show_func=self._rate
        ) as bar:
            for outcome in outcomes:
                sys.stderr.write(CLEAR_LINE)
                sys.stderr.flush()
                yield outcome
                bar.update(1)

    def follow(self, outcomes: Iterable[Outcome]) -> None:
        if self.total > 1 and sys.stderr.isatty() and not self.quiet:
            outcomes = self._with_bar(outcomes)
        for outcome in outcomes:
            self._tell(outcome)

    def summarize(self) -> None:
        if self.total == 1 or self.quiet:
            return
        counts = [
            f"{count} {status}" for status, count in self.statuses.items() if status != "failed"
        ]
        counts.append(f"{self.statuses['failed']} failed")
        if left := self.total - self.statuses.total():
            counts.append(f"{left} left for the next run")
        saved = self.before - self.after
        change = f"{size_text(abs(saved))} {'saved' if saved >= 0 else 'more'}"
        sizes = f"; {size_text(self.before)} -> {size_text(self.after)}, {change}" * bool(
            self.before
        )
        say(
            f"{self.total} files: {', '.join(counts)}{sizes}; {time.monotonic() - self.start:.1f} s"
        )
