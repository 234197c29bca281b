"""Teaches Numba the vector type of `lanes`, and the LLVM instructions for each operation."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import models, register_model

from quantize.jit import lanes
from quantize.jit.lanes import WIDTH

INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


class Buffer(types.Array):
    """An array whose indices are never negative, which spares a test on every access."""


register_model(Buffer)(models.ArrayModel)


class Call:
    """One use of an operation, while its instructions are written."""

    def __init__(self, context: Any, builder: Any, typed: Any, values: Sequence[Any]) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.result = typed.args, typed.return_type

    def vector(self, position: int, dtype: Any) -> Any:
        """An argument as a vector of `dtype`; a scalar is repeated."""
        kind, value = self.kinds[position], self.values[position]
        if isinstance(kind, Vector):
            return self.converted(value, kind.dtype, dtype)
        return self.repeated(self.context.cast(self.builder, value, kind, dtype))

    def repeated(self, scalar: Any) -> Any:
        empty = ir.Constant(ir.VectorType(scalar.type, WIDTH), None)
        return self.shuffle(self.builder.insert_element(empty, scalar, INT32(0)), [0] * WIDTH)

    def shuffle(self, vector: Any, order: Sequence[int]) -> Any:
        """The lanes named by `order`; a number past the last lane gives zero."""
        zeros = ir.Constant(vector.type, None)
        return self.builder.shuffle_vector(vector, zeros, _integers(order))

    def converted(self, value: Any, source: Any, target: Any) -> Any:
        wanted = self.context.get_value_type(Vector(target))
        if value.type == wanted:
            return value
        if _is_float(source) and _is_float(target):
            name = "fpext" if target.bitwidth > source.bitwidth else "fptrunc"
        elif _is_float(source):
            name = "fptosi" if target.signed else "fptoui"
        elif _is_float(target):
            name = "sitofp" if source.signed else "uitofp"
        elif target.bitwidth < source.bitwidth:
            name = "trunc"
        else:
            name = "sext" if source.signed else "zext"
        return getattr(self.builder, name)(value, wanted)

    def compare(self, symbol: str, dtype: Any, left: Any, right: Any) -> Any:
        if _is_float(dtype):
            return self.builder.fcmp_ordered(symbol, left, right)
        compare = self.builder.icmp_signed if dtype.signed else self.builder.icmp_unsigned
        return compare(symbol, left, right)

    def pick(self, symbol: str, dtype: Any, left: Any, right: Any) -> Any:
        return self.builder.select(self.compare(symbol, dtype, left, right), left, right)

    def intrinsic(self, name: str, returns: Any, arguments: list[Any]) -> Any:
        declared = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, declared, name)
        return self.builder.call(function, arguments)

    def array(self) -> Any:
        return self.context.make_array(self.kinds[0])(self.context, self.builder, self.values[0])

    def pointer(self, length: int) -> Any:
        """The address of `length` elements of the first argument, at the index in the second."""
        context, builder, array = self.context, self.builder, self.array()
        if isinstance(self.kinds[1], types.BaseTuple):
            parts = list(
                zip(cgutils.unpack_tuple(builder, self.values[1]), self.kinds[1], strict=True)
            )
        else:
            parts = [(self.values[1], self.kinds[1])]
        index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
        if context.enable_boundscheck:
            shape = cgutils.unpack_tuple(builder, array.shape)
            end = builder.add(index[-1], index[-1].type(length - 1))
            for position, size in zip([*index, end], [*shape, shape[-1]], strict=True):
                cgutils.do_boundscheck(context, builder, position, size)
        address = cgutils.get_item_pointer(context, builder, self.kinds[0], array, index)
        element = context.get_data_type(self.kinds[0].dtype)
        wanted = ir.VectorType(element, length) if length > 1 else element
        return builder.bitcast(address, wanted.as_pointer())


def _is_float(dtype: Any) -> bool:
    return isinstance(dtype, types.Float)


def _integers(values: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(INT32, len(values)), list(values))


def _suffix(dtype: Any) -> str:
    return f"v{WIDTH}{'f' if _is_float(dtype) else 'i'}{dtype.bitwidth}"


def _common(*kinds: Any) -> Vector | None:
    """The one vector type among some operands."""
    vectors = {kind for kind in kinds if isinstance(kind, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _named(dtype: Any) -> Any:
    """The element type that `np.float32` or `array.dtype` stands for."""
    return dtype.instance_type if isinstance(dtype, types.NumberClass) else dtype.dtype


Emit = Callable[[Call], Any]
ANY_ARGUMENTS = ((types.VarArg(types.Any),),)
VECTOR_OPERANDS = ((Vector, Vector), (Vector, types.Number), (types.Number, Vector))


def define(
    function: Any, returns: Callable[..., Any], patterns: Any = ANY_ARGUMENTS
) -> Callable[[Emit], Emit]:
    """Compile calls to `function` with the decorated emitter; `returns` gives their type."""

    def register(emit: Emit) -> Emit:
        class Template(AbstractTemplate):
            key = function

            def generic(self, kinds: Any, _keywords: Any) -> Any:
                kinds = [types.unliteral(kind) for kind in kinds]
                result = returns(*kinds)
                return None if result is None else signature(result, *kinds)

        infer_global(function)(Template)
        for pattern in patterns:
            lower_builtin(function, *pattern)(lambda *parts: emit(Call(*parts)))
        return emit

    return register


def _arithmetic(instructions: tuple[str, ...], call: Call) -> Any:
    dtype = call.result.dtype
    name = instructions[2 if _is_float(dtype) else getattr(dtype, "signed", False)]
    return getattr(call.builder, name)(call.vector(0, dtype), call.vector(1, dtype))


def _comparison(symbol: str, call: Call) -> Any:
    dtype = next(kind.dtype for kind in call.kinds if isinstance(kind, Vector))
    return call.compare(symbol, dtype, call.vector(0, dtype), call.vector(1, dtype))


def _mask_of(*kinds: Any) -> Vector | None:
    return _common(*kinds) and Vector(types.boolean)


# Instructions for unsigned, signed and floating-point lanes.
for _name, _instructions in {
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "mul": ("mul", "mul", "fmul"),
    "truediv": ("", "", "fdiv"),
    "and": ("and_", "and_"),
    "or": ("or_", "or_"),
    "xor": ("xor", "xor"),
    "lshift": ("shl", "shl"),
    "rshift": ("lshr", "ashr"),
}.items():
    for _operator in (getattr(operator, f"__{_name}__"), getattr(operator, f"__i{_name}__")):
        define(_operator, _common, VECTOR_OPERANDS)(partial(_arithmetic, _instructions))

for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    define(getattr(operator, _name), _mask_of, VECTOR_OPERANDS)(partial(_comparison, _symbol))


@lower_builtin(operator.getitem, Buffer, types.Integer)
@lower_builtin(operator.getitem, Buffer, types.BaseTuple)
def _get_element(context: Any, builder: Any, typed: Any, values: Any) -> Any:
    address = Call(context, builder, typed, values).pointer(1)
    return context.unpack_value(builder, typed.args[0].dtype, address)


@lower_builtin(operator.setitem, Buffer, types.Integer, types.Any)
@lower_builtin(operator.setitem, Buffer, types.BaseTuple, types.Any)
def _set_element(context: Any, builder: Any, typed: Any, values: Any) -> None:
    dtype, address = typed.args[0].dtype, Call(context, builder, typed, values).pointer(1)
    context.pack_value(
        builder, dtype, context.cast(builder, values[2], typed.args[2], dtype), address
    )


def _lane_type(vector: Any, position: Any) -> Any:
    return vector.dtype if isinstance(vector, Vector) else None


@define(operator.getitem, _lane_type, [(Vector, types.Integer)])
def _lane(call: Call) -> Any:
    return call.builder.extract_element(*call.values)


@define(lanes.load, lambda array, index: Vector(array.dtype))
def _load(call: Call) -> Any:
    return call.builder.load(call.pointer(WIDTH), align=1)


@define(lanes.load_triples, lambda array, index: Vector(types.uint32))
def _load_triples(call: Call) -> Any:
    packed = call.builder.load(call.pointer(3 * WIDTH), align=1)
    order = [
        i for first in range(0, 3 * WIDTH, 3) for i in (first, first + 1, first + 2, 3 * WIDTH)
    ]
    return call.builder.bitcast(call.shuffle(packed, order), ir.VectorType(INT32, WIDTH))


@define(lanes.load_quads, lambda array, index: Vector(types.uint32))
def _load_quads(call: Call) -> Any:
    packed = call.builder.load(call.pointer(4 * WIDTH), align=1)
    return call.builder.bitcast(packed, ir.VectorType(INT32, WIDTH))


@define(lanes.store, lambda array, index, vector: types.none)
def _store(call: Call) -> Any:
    call.builder.store(call.vector(2, call.kinds[0].dtype), call.pointer(WIDTH), align=1)
    return call.context.get_dummy_value()


@define(lanes.prefetch, lambda array, index: types.none)
def _prefetch(call: Call) -> Any:
    address = call.builder.gep(call.array().data, [call.values[1]])
    for_reading, keep_close, as_data = INT32(0), INT32(3), INT32(1)
    call.intrinsic("llvm.prefetch.p0", ir.VoidType(), [address, for_reading, keep_close, as_data])
    return call.context.get_dummy_value()


@define(lanes.gather, lambda table, indices: Vector(table.dtype))
def _gather(call: Call) -> Any:
    context, builder, table = call.context, call.builder, call.array()
    indices = call.vector(1, types.int32)
    if context.enable_boundscheck:
        highest = _fold(call, indices, partial(call.pick, ">", types.uint32))
        cgutils.do_boundscheck(
            context, builder, builder.zext(highest, table.nitems.type), table.nitems
        )
    # llvmlite's builder cannot type a vector of addresses, so the instruction's type is set here.
    addresses = builder.gep(table.data, [indices], source_etype=table.data.type.pointee)
    addresses.type = ir.VectorType(table.data.type, WIDTH)
    returns = context.get_value_type(call.result)
    every_lane = ir.Constant(ir.VectorType(ir.IntType(1), WIDTH), 1)
    arguments = [addresses, INT32(1), every_lane, ir.Constant(returns, None)]
    name = f"llvm.masked.gather.{_suffix(call.result.dtype)}.v{WIDTH}p0"
    return call.intrinsic(name, returns, arguments)


@define(lanes.splat, lambda value, dtype: Vector(_named(dtype)))
@define(lanes.convert, lambda vector, dtype: Vector(_named(dtype)))
def _convert(call: Call) -> Any:
    return call.vector(0, call.result.dtype)


@define(lanes.positions, lambda: Vector(types.int32), [()])
def _positions(call: Call) -> Any:
    return _integers(range(WIDTH))


@define(lanes.reinterpret, lambda vector, dtype: Vector(_named(dtype)))
def _reinterpret(call: Call) -> Any:
    return call.builder.bitcast(call.values[0], call.context.get_value_type(call.result))


@define(lanes.select, lambda mask, chosen, otherwise: _common(chosen, otherwise))
def _select(call: Call) -> Any:
    dtype = call.result.dtype
    return call.builder.select(call.values[0], call.vector(1, dtype), call.vector(2, dtype))


def _extreme(symbol: str, call: Call) -> Any:
    dtype = call.result.dtype
    return call.pick(symbol, dtype, call.vector(0, dtype), call.vector(1, dtype))


define(lanes.minimum, _common)(partial(_extreme, "<"))
define(lanes.maximum, _common)(partial(_extreme, ">"))


def _elementwise(name: str, call: Call) -> Any:
    dtype = call.result.dtype
    operands = [call.vector(position, dtype) for position in range(len(call.values))]
    return call.intrinsic(f"llvm.{name}.{_suffix(dtype)}", operands[0].type, operands)


define(lanes.multiply_add, _common)(partial(_elementwise, "fmuladd"))
define(lanes.square_root, _common)(partial(_elementwise, "sqrt"))


def _fold(call: Call, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Combine the halves of a vector until one lane is left."""
    while (half := vector.type.count // 2) > 0:
        halves = call.shuffle(vector, range(half)), call.shuffle(vector, range(half, 2 * half))
        vector = combine(*halves)
    return call.builder.extract_element(vector, INT32(0))


@define(lanes.total, lambda vector: vector.dtype)
def _total(call: Call) -> Any:
    add = call.builder.fadd if _is_float(call.result) else call.builder.add
    return _fold(call, call.values[0], add)


def _extreme_lane(symbol: str, call: Call) -> Any:
    return _fold(call, call.values[0], partial(call.pick, symbol, call.result))


define(lanes.smallest, lambda vector: vector.dtype)(partial(_extreme_lane, "<"))
define(lanes.largest, lambda vector: vector.dtype)(partial(_extreme_lane, ">"))


@define(lanes.bits, lambda mask: types.int64)
def _bits(call: Call) -> Any:
    return call.builder.zext(
        call.builder.bitcast(call.values[0], ir.IntType(WIDTH)), ir.IntType(64)
    )


@define(lanes.lowest_bit, lambda number: types.int64)
def _lowest_bit(call: Call) -> Any:
    number = call.context.cast(call.builder, call.values[0], call.kinds[0], types.int64)
    return call.builder.cttz(number, cgutils.true_bit)


@define(lanes.highest_bit, lambda number: types.int64)
def _highest_bit(call: Call) -> Any:
    number = call.context.cast(call.builder, call.values[0], call.kinds[0], types.int64)
    return call.builder.sub(number.type(63), call.builder.ctlz(number, cgutils.true_bit))


def _scalars(call: Call) -> list[Any]:
    pairs = zip(call.values, call.kinds, strict=True)
    return [call.context.cast(call.builder, value, kind, call.result) for value, kind in pairs]


def _min(first: Any, second: Any) -> Any:
    return min(first, second)


def _max(first: Any, second: Any) -> Any:
    return max(first, second)


def _int(number: Any) -> int:
    return int(number)


# Numba's own versions of these are compiled by its dispatcher, which NUMBA_DISABLE_JIT turns off.
BUILTINS = {"min": _min, "max": _max, "int": _int}
_unified = cpu_target.typing_context.unify_types
define(_min, _unified)(lambda call: call.pick("<", call.result, *_scalars(call)))
define(_max, _unified)(lambda call: call.pick(">", call.result, *_scalars(call)))
define(_int, lambda number: types.int64)(lambda call: _scalars(call)[0])
