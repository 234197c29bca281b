"""Settings of the whole process, which the command may change and the library may not."""

import os
import sys
import warnings

from quantize.cli.output import say

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def _mute_c_libraries() -> None:
    """libtiff reports damage on descriptor 2 itself, on top of the one line that we print."""
    sys.stderr.flush()
    sys.stderr = os.fdopen(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _keep_freed_memory() -> None:
    """By default glibc returns each picture's buffers to the system, and faults them in again."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 4 << 20)
        mallopt(M_TRIM_THRESHOLD, 32 << 20)


def prepare(max_megapixels: float, quiet: bool) -> None:
    import logging

    from PIL import Image

    from quantize.jit import dispatch

    # Pillow warns at its limit and refuses at twice that. Its other warnings are about metadata.
    Image.MAX_IMAGE_PIXELS = round(max_megapixels * 1e6 / 2)
    warnings.simplefilter("ignore")
    logging.disable()
    if sys.platform == "linux":
        _keep_freed_memory()
    if os.name == "posix" and not sys._xoptions:  # -X importtime and its like write there too
        _mute_c_libraries()

    def announce() -> None:
        dispatch.compile_listeners.clear()
        say("Compiling for this CPU. This takes a few seconds, once.")

    if sys.stderr.isatty() and not quiet:
        dispatch.compile_listeners.append(announce)
