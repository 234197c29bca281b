"""Vectors of WIDTH numbers, for kernels that must vectorise.

Compiled, a vector is an LLVM vector, which becomes AVX-512, AVX2, SSE or NEON registers as the
CPU allows (see `lowering`). The NumPy bodies here define what each operation means, and let a
kernel run as plain Python. Vectors also take the arithmetic, bitwise and comparison operators;
a scalar operand is converted to the vector's type.
"""

from typing import Any

import numpy as np

WIDTH = 32

Array = np.ndarray[Any, np.dtype[Any]]
Lanes = Any
Index = int | tuple[int, ...]


def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return -(-count // WIDTH) * WIDTH


def _span(array: Array, index: Index, length: int = WIDTH) -> Array:
    *outer, start = index if isinstance(index, tuple) else (index,)
    return array[tuple(outer)][int(start) : int(start) + length].reshape(length)


def load(array: Array, index: Index) -> Lanes:
    """The WIDTH elements that start at `index`, along the last axis."""
    return _span(array, index).copy()


def load_triples(array: Array, index: Index) -> Lanes:
    """WIDTH three-byte groups as uint32, first byte lowest and the top byte zero."""
    groups = _span(array, index, 3 * WIDTH).reshape(WIDTH, 3).astype(np.uint32)
    return groups[:, 0] | groups[:, 1] << 8 | groups[:, 2] << 16


def load_quads(array: Array, index: Index) -> Lanes:
    """WIDTH four-byte groups as uint32, first byte lowest."""
    return _span(array, index, 4 * WIDTH).view(np.uint32).copy()


def store(array: Array, index: Index, vector: Lanes) -> None:
    """Write a vector at `index`, converted to the array's type."""
    _span(array, index)[:] = vector


def prefetch(array: Array, index: int) -> None:
    """A hint to start loading this element. It has no effect on results, so any index will do."""


def gather(table: Array, indices: Lanes) -> Lanes:
    """`table[i]` for each lane's i."""
    return table[indices]


def splat(value: Any, dtype: Any) -> Lanes:
    """`value` in every lane."""
    return np.full(WIDTH, value, dtype)


def positions() -> Lanes:
    """0, 1, ... WIDTH - 1, as int32."""
    return np.arange(WIDTH, dtype=np.int32)


def convert(vector: Lanes, dtype: Any) -> Lanes:
    """The same values in another type."""
    return vector.astype(dtype)


def reinterpret(vector: Lanes, dtype: Any) -> Lanes:
    """The same bits as another type of the same size."""
    return vector.view(dtype)


def select(mask: Lanes, chosen: Lanes, otherwise: Lanes) -> Lanes:
    """`chosen` where `mask` is true, else `otherwise`. One of the two may be a scalar."""
    like = chosen if np.ndim(chosen) else otherwise
    return np.asarray(np.where(mask, chosen, otherwise), like.dtype)


def minimum(first: Lanes, second: Lanes) -> Lanes:
    """The smaller value of each lane."""
    return select(first < second, first, second)


def maximum(first: Lanes, second: Lanes) -> Lanes:
    """The larger value of each lane."""
    return select(first > second, first, second)


def multiply_add(first: Lanes, second: Lanes, addend: Lanes) -> Lanes:
    """`first * second + addend` on floats, fused where the CPU can."""
    return first * second + addend


def square_root(vector: Lanes) -> Lanes:
    """The square root of each lane."""
    return np.sqrt(vector)


def total(vector: Lanes) -> Any:
    """The sum of the lanes, in a fixed order."""
    return vector.sum(dtype=vector.dtype)


def smallest(vector: Lanes) -> Any:
    """The smallest lane."""
    return vector.min()


def largest(vector: Lanes) -> Any:
    """The largest lane."""
    return vector.max()


def bits(mask: Lanes) -> int:
    """A mask as an integer whose bit i is lane i."""
    return int(mask @ (1 << np.arange(WIDTH)))


def lowest_bit(number: int) -> int:
    """The position of the lowest set bit of a positive integer."""
    return (int(number) & -int(number)).bit_length() - 1


def highest_bit(number: int) -> int:
    """The position of the highest set bit of a positive integer."""
    return int(number).bit_length() - 1
