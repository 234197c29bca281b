"""Compiled vector operations against their NumPy definitions, and against Numba's dispatcher."""

import numpy as np
import pytest

from quantize.jit import Static, compiler, dispatch, kernel, machine
from quantize.jit.lanes import (
    WIDTH,
    bits,
    convert,
    gather,
    highest_bit,
    largest,
    load,
    load_quads,
    load_triples,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    positions,
    reinterpret,
    select,
    smallest,
    splat,
    square_root,
    store,
    total,
)


def float_operations(values, out):
    a, b = load(values, (0, 0)), load(values, (1, 3))
    store(out, (0, 0), (a + b) * 2 - 1 / b)
    store(out, (1, 0), multiply_add(a, b, 3) + square_root(a * a))
    store(out, (2, 0), minimum(a, b) - maximum(a, 0.5))
    store(out, (3, 0), select((a < b) & (a >= 0) | (b > 1), a, -2))
    store(out, (4, 0), convert(convert(a * 100, np.int32), np.float32))
    store(out, (5, 0), splat(total(a) + smallest(b) * largest(b) + b[7], values.dtype))


def integer_operations(data, table, out):
    words = load_quads(data, 1)
    store(out, (0, 0), load_triples(data, 5))
    store(out, (1, 0), (words * 0x9E3779B1 >> 7 ^ words << 3) & 0xFFFF0FFF | 16)
    store(out, (2, 0), gather(table, words >> 24))
    store(out, (3, 0), (reinterpret(words, np.int32) >> 4) + positions())
    store(out, (4, 0), convert(load(data, 9), np.int64) - largest(words) + smallest(words))
    mask = bits(words > 0x80000000)
    out[5, 0], out[5, 1], out[5, 2] = mask, lowest_bit(mask), highest_bit(mask)


def scalar_work(grid, steps, scale, repeats) -> float:
    result = 0.0
    for row in range(grid.shape[0]):
        for _ in range(repeats):
            grid[row, steps[row], 1] += scale
            result += grid[row, 2, 0] * max(steps[row], 1)
    return result


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_operations_match_their_definitions(dtype):
    values = np.random.default_rng(0).normal(size=(2, WIDTH + 3)).astype(dtype)
    compiled, plain = np.zeros((2, 6, WIDTH), dtype)
    kernel(float_operations)(values, compiled)
    float_operations(values, plain)
    np.testing.assert_allclose(compiled, plain, rtol=200 * np.finfo(dtype).eps)


def test_integer_operations_match_their_definitions():
    rng = np.random.default_rng(1)
    data, table = rng.integers(0, 256, 200, np.uint8), rng.integers(0, 999, 256, np.int32)
    compiled, plain = np.zeros((2, 6, WIDTH), np.int64)
    kernel(integer_operations)(data, table, compiled)
    integer_operations(data, table, plain)
    np.testing.assert_array_equal(compiled, plain)


def test_stored_code_agrees_with_numbas_own_dispatcher():
    import numba

    ours = np.random.default_rng(2).random((5, 4, 3))
    theirs, steps = ours.copy(), np.array([3, 0, 1, 2, 3], np.uint8)
    assert kernel(scalar_work)(ours, steps, 0.5, Static(2)) == numba.njit(scalar_work)(
        theirs, steps, 0.5, 2
    )
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    "wrong", [np.zeros((5, 4, 6))[..., ::2], np.zeros((5, 4, 3), ">f8"), [1.0]]
)
def test_arguments_that_a_kernel_would_misread_are_refused(wrong):
    call, steps = kernel(scalar_work), np.zeros(5, np.uint8)
    call(np.zeros((5, 4, 3)), steps, 0.5, Static(2))
    with pytest.raises(TypeError):
        call(wrong, steps, 0.5, Static(2))


def test_the_bounds_switch_catches_a_vector_past_the_end(monkeypatch):
    monkeypatch.setattr(dispatch, "BOUNDS_CHECKED", True)
    checked, out = kernel(float_operations), np.zeros((6, WIDTH))
    checked(np.ones((2, WIDTH + 3)), out)
    with pytest.raises(IndexError):
        checked(np.ones((2, WIDTH + 2)), out)


def test_a_kernel_that_needs_the_runtime_is_refused():
    def prints(values):
        print(values[0])  # noqa: T201

    with pytest.raises(RuntimeError, match="outside symbols"):
        kernel(prints)(np.ones(1))


def test_the_search_loop_is_vector_code():
    from quantize.cluster import nearest
    from quantize.cluster.points import empty_points

    rows = np.zeros((WIDTH, 3), np.float32)
    arguments = rows, rows, 1, empty_points(WIDTH, 3), np.zeros(1, np.int32), rows[0]
    kinds = tuple(map(dispatch.describe, arguments))
    module = compiler.optimized_module(
        nearest._nearest_rows.__wrapped__, kinds, "entry", dispatch.BOUNDS_CHECKED
    )
    assert [function.name for function in module.functions if not function.is_declaration] == [
        "entry"
    ]
    assert str(module).count(f"call <{WIDTH} x float> @llvm.fmuladd") >= 6
    assert any(name in machine.target_machine().emit_assembly(module) for name in ("subps", "fsub"))
