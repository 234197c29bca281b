"""From a kernel's Python to self-contained machine code. Only this path imports Numba.

Numba types and lowers each function, but neither optimises nor links it: that happens once,
here, after helpers and `Static` values are in place. Left to Numba, every helper would be
optimised and turned into machine code again for each function above it.
"""

import ctypes
from collections.abc import Iterator
from functools import cache, partial
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core import cgutils, compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.np.arrayobj import populate_array

from quantize.jit import machine
from quantize.jit.lowering import BUILTINS, Buffer, Call, define

POINTER = ir.IntType(8).as_pointer()
WORD = ctypes.sizeof(ctypes.c_void_p)
# Offsets in NumPy's PyArrayObject, which is part of its stable binary interface.
DATA_OFFSET = object.__basicsize__
SHAPE_OFFSET = DATA_OFFSET + 2 * WORD


class Unoptimized(JITCodeLibrary):
    """Collects the LLVM modules that Numba writes, and leaves them as they are."""

    def add_llvm_module(self, module: Any) -> None:
        self._final_module.link_in(module)

    def finalize(self) -> None:
        self._finalized = True

    def modules(self, seen: set[Any]) -> Iterator[Any]:
        """This function's code, and that of its helpers."""
        seen.add(self)
        yield self._final_module
        for library in self._linking_libraries:
            if library in seen:
                continue
            if isinstance(library, Unoptimized):
                yield from library.modules(seen)
            elif library.name != "nrt":  # an operation that Numba itself writes in Python
                seen.add(library)
                yield library._get_module_for_linking()


_helpers: set[FunctionType] = set()


@cache
def _lower(function: FunctionType, kinds: tuple[Any, ...], checked: bool) -> Any:
    for value in map(function.__globals__.get, function.__code__.co_names):
        if getattr(value, "is_helper", False) and value not in _helpers:
            _register_helper(value, checked)  # type: ignore[arg-type]
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.no_rewrites = flags.forceinline = True
    flags.nrt = False
    flags.error_model = "numpy"
    flags.boundscheck = checked
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = Unoptimized(target.codegen(), function.__name__)
    rebound = FunctionType(function.__code__, function.__globals__ | BUILTINS)
    return compiler.compile_extra(typing, target, rebound, kinds, None, flags, {}, library)


def _register_helper(function: FunctionType, checked: bool) -> None:
    def emit(call: Call) -> Any:
        lowered = _lower(function, tuple(call.kinds), checked)
        call.context.add_linking_libs([lowered.library])
        return call.context.call_internal(
            call.builder, lowered.fndesc, lowered.signature, call.values
        )

    _helpers.add(function)
    define(function, lambda *kinds: _lower(function, kinds, checked).signature.return_type)(emit)


def _numba_type(kind: Any) -> Any:
    """Numba's type for one entry of a signature that `dispatch` made."""
    if not isinstance(kind, tuple):
        return types.float64 if kind is float else types.int64
    if isinstance(kind[1], int):
        return Buffer(numba.from_dtype(kind[0]), kind[1], "C", name=f"buffer({kind[0]}, {kind[1]})")
    return types.BaseTuple.from_types([_numba_type(member) for member in kind[1]], kind[0])


def _parameters(kinds: tuple[Any, ...]) -> Iterator[Any]:
    for kind in kinds:
        if kind is int or kind is float:
            yield ir.IntType(64) if kind is int else ir.DoubleType()
        elif isinstance(kind, tuple):
            yield from [POINTER] if isinstance(kind[1], int) else _parameters(kind[1])


def _argument(context: Any, builder: Any, parameters: Iterator[Any], kind: Any) -> Any:
    """The value that Numba's function expects, built from the entry point's next parameters."""
    if isinstance(kind, int):
        return ir.IntType(64)(int(kind))
    if not isinstance(kind, tuple):
        return next(parameters)
    typed = _numba_type(kind)
    if not isinstance(kind[1], int):
        members = [_argument(context, builder, parameters, member) for member in kind[1]]
        return context.make_tuple(builder, typed, members)

    def field(base: Any, offset: int, holds: Any) -> Any:
        return builder.load(cgutils.pointer_add(builder, base, offset, holds.as_pointer()))

    source, array = next(parameters), context.make_array(typed)(context, builder)
    sizes = field(source, SHAPE_OFFSET, POINTER)
    shape = [field(sizes, axis * WORD, cgutils.intp_t) for axis in range(typed.ndim)]
    strides = [cgutils.intp_t(kind[0].itemsize)]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    data = field(source, DATA_OFFSET, array.data.type)
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


def _entry_point(function: Any, lowered: Any, kinds: Any, name: str, checked: bool) -> Any:
    """A C function that takes NumPy's array objects as they are, which keeps calls cheap."""
    context = lowered.target_context
    returns = {int: types.int64, float: types.float64}.get(function.__annotations__.get("return"))
    declared = ir.FunctionType(
        context.get_value_type(returns) if returns else ir.VoidType(),
        [*_parameters(kinds), *[POINTER] * checked],
    )
    module = context.create_module(name)
    entry = ir.Function(module, declared, name)
    builder = ir.IRBuilder(entry.append_basic_block())
    arguments = list(map(partial(_argument, context, builder, iter(entry.args)), kinds))
    status, result = context.call_internal_no_propagate(
        builder, lowered.fndesc, lowered.signature, arguments
    )
    if checked:
        builder.store(builder.zext(status.is_error, ir.IntType(8)), entry.args[-1])
    if returns:
        builder.ret(context.cast(builder, result, lowered.signature.return_type, returns))
    else:
        builder.ret_void()
    return llvm.parse_assembly(str(module))


def optimized_module(function: FunctionType, kinds: Any, name: str, checked: bool) -> Any:
    """One LLVM module whose only public function is `name`."""
    with global_compiler_lock:
        lowered = _lower(function, tuple(map(_numba_type, kinds)), checked)
        module = _entry_point(function, lowered, kinds, name, checked)
        for part in lowered.library.modules(set()):
            module.link_in(part, preserve=True)
    for symbol in [*module.functions, *module.global_variables]:
        if not symbol.is_declaration and symbol.name != name:
            symbol.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    # Kernels spell out their vectors, so LLVM's own attempts would only cost compile time.
    tuning.loop_vectorization = tuning.slp_vectorization = False
    passes = llvm.create_pass_builder(machine.target_machine(), tuning)
    passes.getModulePassManager().run(module, passes)
    return module


def compile_kernel(function: FunctionType, kinds: Any, name: str, checked: bool) -> bytes:
    """Machine code that defines the symbol `name`, and needs nothing from Numba or CPython."""
    module = optimized_module(function, kinds, name, checked)
    symbols = [*module.functions, *module.global_variables]
    needed = [s.name for s in symbols if s.is_declaration and not s.name.startswith("llvm.")]
    if needed:
        raise RuntimeError(f"kernel {function.__name__} needs outside symbols: {needed}")
    return machine.generate(module)
