"""The command line: the only code that prints or exits."""

import gc
import os
import sys

DONE, FAILED, WRONG_USAGE, INTERRUPTED = 0, 1, 2, 130


def main() -> None:
    """The `quantize` program. On a small picture, starting and stopping are most of its time."""
    # BLAS is not used, and would start a thread per core when NumPy loads.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Imports make many objects and no garbage.
    gc.set_threshold(200_000)
    try:
        from quantize.cli.dispatch import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        # Every file is closed by now; tearing down NumPy and LLVM would only take time.
        os._exit(status)
