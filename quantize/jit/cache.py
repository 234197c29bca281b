"""Machine code on disk, named by a digest of everything that went into it.

Any trouble with the folder only costs a compile: a missing, damaged or foreign entry reads as
absent, and an entry that cannot be written is used from memory.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType

import llvmlite
import numpy as np

from quantize.atomic import write_atomically
from quantize.jit import loader

DIGEST_SIZE = 16


@cache
def _usual_folder() -> Path:
    from platformdirs import user_cache_path

    try:
        return user_cache_path("quantize", appauthor=False)
    except RuntimeError:  # a user without a home, as in many containers: nothing can be stored
        return Path(os.devnull)


def folder() -> Path:
    """Where this user's compiled kernels are kept."""
    return Path(chosen) if (chosen := os.environ.get("QUANTIZE_CACHE_DIR")) else _usual_folder()


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=DIGEST_SIZE).digest()


@cache
def _toolchain() -> bytes:
    """A digest of the CPU, the interpreter and the compiler, found without importing Numba."""
    numba = find_spec("numba")
    sources = sorted(Path(__file__).parent.glob("*.py"))
    if numba and numba.origin:
        sources.append(Path(numba.origin).with_name("_version.py"))
    facts = (
        loader.cpu_identity(),
        llvmlite.__version__,
        np.__version__,
        sys.version,
        object.__basicsize__,
    )
    return _digest(repr(facts).encode() + b"".join(path.read_bytes() for path in sources))


def _ingredients(function: FunctionType, seen: set[FunctionType]) -> Iterator[object]:
    """A function's loaded code, with the helpers and constants that it names."""
    seen.add(function)
    code: CodeType = function.__code__
    yield code.co_code, code.co_consts, code.co_names
    for value in map(function.__globals__.get, code.co_names):
        if isinstance(value, int | float | tuple):
            yield value
        elif isinstance(value, FunctionType) and value not in seen:
            yield from _ingredients(value, seen)


def entry_name(function: FunctionType, signature: object) -> str:
    """The name of both the file and the symbol for one compiled form of a kernel."""
    recipe = repr((signature, *_ingredients(function, set()))).encode()
    return f"{function.__name__.lstrip('_')}_{_digest(_toolchain() + recipe).hex()}"


def read(name: str) -> bytes | None:
    """The stored code, if it is whole and no other user could have put it there."""
    try:
        with open(folder() / name, "rb") as file:
            status, stored = os.fstat(file.fileno()), file.read()
    except OSError:
        return None
    if os.name == "posix" and (status.st_uid not in (0, os.geteuid()) or status.st_mode & 0o022):
        return None
    code = stored[DIGEST_SIZE:]
    return code if stored[:DIGEST_SIZE] == _digest(name.encode() + code) else None


def write(name: str, code: bytes) -> None:
    """Store code for later processes, if the folder allows it."""
    with suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True, mode=0o755)
        write_atomically(folder() / name, _digest(name.encode() + code) + code, mode=0o644)
