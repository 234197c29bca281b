"""The `kernel` and `helper` decorators: from a Python call to stored machine code.

A kernel takes C-contiguous arrays, ints, floats, `Static` ints and named tuples of these, and
returns a number or nothing. It allocates nothing, raises nothing and runs without the GIL.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

BOUNDS_CHECKED = os.environ.get("QUANTIZE_BOUNDSCHECK") == "1"

# Called before each compile, so that a command can explain the wait.
compile_listeners: list[Callable[[], None]] = []

# LLVM is not thread-safe, and a child forked in mid-compile would inherit its locks held.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock._at_fork_reinit
    )

_addresses: dict[str, int] = {}


class Static(int):
    """An integer argument that is compiled into the kernel, which unrolls loops over it."""


def helper(function: Function) -> Function:
    """Mark a function that kernels call. It is inlined, and stays plain Python elsewhere."""
    vars(function)["is_helper"] = True
    return function


def _describe(arguments: tuple[Any, ...], flat: list[Any]) -> tuple[Any, ...]:
    """The types that select the compiled code. Fills `flat` with the values to pass."""
    kinds: list[Any] = []
    for value in arguments:
        kind = type(value)
        if kind is np.ndarray:
            if not value.flags.c_contiguous:
                raise TypeError("kernels take C-contiguous arrays")
            kinds.append((value.dtype, value.ndim))
            flat.append(value)
        elif kind is int or kind is float:
            kinds.append(kind)
            flat.append(value)
        elif kind is Static:
            kinds.append(value)
        elif isinstance(value, tuple):
            kinds.append((kind, _describe(value, flat)))
        else:
            raise TypeError(f"kernels cannot take {kind.__name__}")
    return tuple(kinds)


def _link(function: FunctionType, kinds: tuple[Any, ...], flat: list[Any]) -> Callable[..., Any]:
    with _lock:
        from quantize.jit import cache, machine

        name = cache.entry_name(function, (kinds, BOUNDS_CHECKED))
        if name not in _addresses:
            code = cache.read(name)
            if code is None:
                for listener in compile_listeners:
                    listener()
                from quantize.jit.compiler import compile_kernel

                code = compile_kernel(function, kinds, name, BOUNDS_CHECKED)
                cache.write(name, code)
            _addresses[name] = machine.load(code, name)
    scalars = {int: ctypes.c_int64, float: ctypes.c_double}
    returns = scalars.get(function.__annotations__.get("return"))  # type: ignore[arg-type]
    takes = [scalars.get(type(value), ctypes.py_object) for value in flat]
    if not BOUNDS_CHECKED:
        return ctypes.CFUNCTYPE(returns, *takes)(_addresses[name])
    entry = ctypes.CFUNCTYPE(returns, *takes, ctypes.c_void_p)(_addresses[name])

    def checked(*values: Any) -> Any:
        failed = ctypes.c_bool()
        result = entry(*values, ctypes.byref(failed))
        if failed:
            raise IndexError(f"{function.__name__} went out of bounds")
        return result

    return checked


def kernel(function: Function) -> Function:
    """Run `function` as machine code, compiled on first use for each set of argument types."""
    linked: dict[tuple[Any, ...], Callable[..., Any]] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        flat: list[Any] = []
        kinds = _describe(arguments, flat)
        entry = linked.get(kinds)
        if entry is None:
            entry = linked[kinds] = _link(cast(FunctionType, function), kinds, flat)
        return entry(*flat)

    return cast(Function, call)
