"""Puts stored code into this process.

Code comes in two forms. An object file works everywhere, but needs LLVM's linker, whose import
is a fifth of a small command's time. Where the compiler could resolve every address itself, it
stores bare instructions instead, which only need executable memory.
"""

import ctypes
import mmap
import os
import sys
from contextlib import suppress
from functools import cache

from numpy._core._multiarray_umath import __cpu_features__

BARE, OBJECT = b"B", b"O"

_mappings: list[mmap.mmap] = []


def takes_bare_code() -> bool:
    """Other CPUs need their instruction cache flushed, which LLVM's linker sees to."""
    return sys.platform == "linux" and os.uname().machine == "x86_64" and sys.maxsize > 2**32


def has_wide_vectors() -> bool:
    """Whether the registers hold 16 vectors of float32, as with AVX-512. Other CPUs hold 4."""
    return bool(__cpu_features__.get("AVX512F"))


def cpu_identity() -> object:
    """Equal only on CPUs that can run each other's code."""
    if takes_bare_code():
        # NumPy asks the CPU itself, so it sees through an emulator; the system lists more features.
        with suppress(OSError), open("/proc/cpuinfo", "rb") as lines:
            for line in lines:
                if line.startswith(b"flags"):
                    return line, __cpu_features__, os.environ.get("QUANTIZE_CPU")
    from quantize.jit import machine

    return machine.describe()


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def load(code: bytes, symbol: str) -> int:
    """The address of the function `symbol` in `code`, whose first byte names its form."""
    form, body = code[:1], code[1:]
    if form == OBJECT:
        from quantize.jit import machine

        return machine.link(body, symbol)
    memory = mmap.mmap(-1, len(body), flags=mmap.MAP_PRIVATE)
    memory.write(body)
    _mappings.append(memory)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    if _libc().mprotect(
        ctypes.c_void_p(address), ctypes.c_size_t(len(body)), mmap.PROT_READ | mmap.PROT_EXEC
    ):
        raise OSError(ctypes.get_errno(), "this system does not allow compiled code to run")
    return address
