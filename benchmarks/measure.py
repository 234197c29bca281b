"""Timing, memory and tables, shared by the benchmarks."""

import os
import platform
import shutil
import statistics
import subprocess
import sys
import sysconfig
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np

# Some machines set these, which slows the BLAS that peers use. It reads them as it loads.
if any([os.environ.pop(name, None) for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")]):  # noqa: C419
    os.execv(sys.executable, sys.orig_argv)

# A child's peak memory starts at its parent's, so it is started from a small process.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak if sys.platform == "darwin" else peak * 1024)
"""
PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff"}

mean = statistics.geometric_mean


def pictures_in(folder):
    found = sorted(p for p in Path(folder).iterdir() if p.suffix.lower() in PICTURE_SUFFIXES)
    return found or sys.exit(f"{folder} has no pictures")


def program(name):
    """The program that is installed beside this interpreter."""
    found = shutil.which(name, path=sysconfig.get_path("scripts"))
    return found or sys.exit(f'{name} is not installed; run: pip install ".[bench]"')


def run(*words, **settings):
    subprocess.run(list(map(str, words)), check=True, **settings)


def timed(function, *arguments, **settings):
    """Seconds, and the result."""
    start = time.perf_counter()
    result = function(*arguments, **settings)
    return time.perf_counter() - start, result


def side_by_side(*functions, repeats=3):
    """Each function's median seconds. They take turns, so a busy spell hits all alike."""
    rounds = [[timed(function)[0] for function in functions] for _ in range(repeats)]
    return np.median(rounds, axis=0)


def peak_bytes(*words):
    return int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *map(str, words)]))


def over_black_and_white(picture):
    alpha = picture[..., 3:] / np.float32(255) if picture.shape[-1] == 4 else np.float32(1)
    return (picture[..., :3] * alpha + backdrop * (1 - alpha) for backdrop in (0, 255))


def squared_error(first, second):
    """Summed over R, G and B; averaged over pixels, and over a black and a white background."""
    pairs = zip(over_black_and_white(first), over_black_and_white(second), strict=True)
    return np.mean([3 * np.square(a - b).mean(dtype=float) for a, b in pairs])


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def milliseconds(seconds):
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def machine(*packages):
    import llvmlite.binding as llvm

    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return (
        f"{os.cpu_count()} cores of {llvm.get_host_cpu_name()} ({platform.machine()}), "
        f"Python {platform.python_version()}, {versions}."
    )
