"""Runs GIL-free kernels on several cores."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _executor() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="quantize")


if hasattr(os, "register_at_fork"):
    # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_executor.cache_clear)


def spans(count: int, size: int) -> list[tuple[int, int]]:
    """Split range(count) evenly into (start, stop) pairs of at most about `size`."""
    parts = max(1, -(-count // size))
    return [(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def bands(height: int, width: int, size: int) -> list[tuple[int, int]]:
    """Split rows of `width` elements into (start, stop) pairs of about `size` elements."""
    return spans(height, 1 + size // width)


def parallel_map(
    task: Callable[[Item], Result], items: Sequence[Item], threads: int | None
) -> list[Result]:
    """`[task(item) for item in items]` on up to `threads` threads, the caller's included.

    The caller never waits for a thread that has not started, so nested and concurrent calls
    cannot deadlock on the shared pool.
    """
    if len(items) == 1 or threads == 1:
        return [task(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = list(enumerate(items))[::-1]

    def work() -> None:
        try:
            while True:
                try:
                    position, item = waiting.pop()
                except IndexError:
                    return
                results[position] = task(item)
        finally:
            waiting.clear()  # an error or Ctrl-C stops the other threads too

    helpers = []
    try:
        for _ in range(min(threads or available_cores(), len(items)) - 1):
            helpers.append(_executor().submit(work))
    except RuntimeError:  # no new threads while the interpreter shuts down
        pass
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results
