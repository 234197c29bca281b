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

from numpy import ndarray

from quantize.jit import cache, loader

Function = TypeVar("Function", bound=Callable[..., Any])

BOUNDS_CHECKED = os.environ.get("QUANTIZE_BOUNDSCHECK") == "1"

# Called before each compile, so that a command can explain the wait.
compile_listeners: list[Callable[[], None]] = []

# LLVM is not thread-safe, and a child forked in mid-compile would inherit its locks held.
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )

_addresses: dict[str, int] = {}


class Static(int):
    """An integer argument that is compiled into the kernel, which unrolls loops over it."""


def helper(function: Function) -> Function:
    """Mark a function that kernels call. It is inlined, and stays plain Python elsewhere."""
    vars(function)["is_helper"] = True
    return function


def _flatten(arguments: tuple[Any, ...], flat: list[Any], key: list[Any]) -> None:
    """Collect the values to pass, and a key that selects the compiled code. Runs on every call."""
    for value in arguments:
        kind = type(value)
        if kind is ndarray:
            key += value.dtype, value.ndim, value.flags.c_contiguous
            flat.append(value)
        elif kind is int or kind is float:
            key.append(kind)
            flat.append(value)
        elif isinstance(value, tuple):
            _flatten(value, flat, key)
        else:
            key.append(value if kind is Static else kind)


def describe(value: Any) -> Any:
    """What the compiler needs to know about an argument."""
    kind = type(value)
    if kind is ndarray and value.flags.c_contiguous and value.dtype.isnative:
        return value.dtype, value.ndim
    if isinstance(value, tuple):
        return kind, tuple(map(describe, value))
    if kind not in (int, float, Static):
        raise TypeError(
            f"kernels take C-contiguous arrays and plain numbers, not this {kind.__name__}"
        )
    return value if kind is Static else kind


def _link(function: FunctionType, kinds: tuple[Any, ...], flat: list[Any]) -> Callable[..., Any]:
    with _lock:
        name = cache.entry_name(function, (kinds, BOUNDS_CHECKED))
        if name not in _addresses:
            code = cache.read(name)
            if code is None:
                for listener in compile_listeners:
                    listener()
                from quantize.jit.compiler import compile_kernel

                code = compile_kernel(function, kinds, name, BOUNDS_CHECKED)
                cache.write(name, code)
            _addresses[name] = loader.load(code, name)
    scalars: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double}
    returns = scalars.get(function.__annotations__.get("return"))
    takes: list[Any] = [scalars.get(type(value), ctypes.py_object) for value in flat]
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
        key: list[Any] = []
        _flatten(arguments, flat, key)
        entry = linked.get(tuple(key))
        if entry is None:
            kinds = tuple(map(describe, arguments))
            entry = linked[tuple(key)] = _link(cast(FunctionType, function), kinds, flat)
        return entry(*flat)

    return cast(Function, call)
