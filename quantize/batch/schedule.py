"""Feeds an executor so that every worker is busy and the pixels in flight are bounded."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Finished work waits for earlier work, so that results come in order. This bounds the wait.
RESULTS_PER_SLOT = 8


def run_bounded(
    executor: Executor,
    function: Callable[[Item], Result],
    weighted: Iterable[tuple[Item, int]],
    slots: int,
    budget: float,
) -> Generator[tuple[Item, Future[Result]], None, None]:
    """Each item with its finished future, in order.

    At most `slots` items are unfinished, and their weights add up to at most `budget`, unless
    one alone is heavier.
    """
    ordered: deque[tuple[Item, Future[Result]]] = deque()
    unfinished: dict[Future[Result], int] = {}
    try:
        for item, weight in weighted:
            while True:
                while ordered and ordered[0][1].done():
                    yield ordered.popleft()
                unfinished = {
                    future: load for future, load in unfinished.items() if not future.done()
                }
                room = len(unfinished) < slots and len(ordered) < slots * RESULTS_PER_SLOT
                if not unfinished or (room and sum(unfinished.values()) + weight <= budget):
                    break
                wait(unfinished, return_when=FIRST_COMPLETED)
            try:
                future = executor.submit(function, item)
            except BrokenExecutor as error:
                future = Future()
                future.set_exception(error)
            ordered.append((item, future))
            unfinished[future] = weight
        while ordered:
            wait([ordered[0][1]])
            yield ordered.popleft()
    finally:
        for _, future in ordered:
            future.cancel()
