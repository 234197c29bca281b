"""Where the command's work runs: threads, processes of this machine, or a Dask cluster."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from quantize.errors import FileError

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Threads share one interpreter, which small pictures keep busy. From here, processes pay off.
MIN_JOBS_FOR_PROCESSES = 24
CONNECT_SECONDS = 10


def _serve_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it even if it is killed."""
    from multiprocessing import current_process, parent_process

    from quantize.jit.dispatch import compile_listeners

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    if not current_process().name.endswith("-1"):  # one of them is enough to explain a compile
        compile_listeners.clear()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def local_workers(cores: int, jobs: int) -> Iterator["Executor | None"]:
    """Forked processes, or None where threads are the better choice."""
    if cores == 1 or jobs < MIN_JOBS_FOR_PROCESSES or sys.platform != "linux":
        yield None
        return
    from concurrent.futures.process import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(min(cores, jobs), get_context("fork"), _serve_parent) as executor:
        yield executor


@contextmanager
def dask_workers(address: str) -> Iterator["Executor | None"]:
    try:
        from distributed import Client
    except ImportError:
        raise FileError("--scheduler needs the dask extra; run: pip install distributed") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise FileError(f"no Dask scheduler answers at {address}; check the address") from None
    with client, client.get_executor(pure=False) as executor:
        yield executor
