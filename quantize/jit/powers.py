"""Logarithms and powers of float32 vectors, since kernels cannot call the C library."""

import math

import numpy as np

from quantize.jit import helper
from quantize.jit.lanes import (
    Lanes,
    convert,
    maximum,
    minimum,
    multiply_add,
    reinterpret,
    select,
    splat,
)

LN_2 = math.log(2)
HALF_ROOT_BITS = 0x3F3504F3  # of the square root of a half
MANTISSA_BITS, BIAS = 23, 127
# Smaller results are zero, so that later products do not become slow denormal numbers.
LOWEST_EXPONENT = -80


@helper
def log2(value: Lanes) -> Lanes:
    """Of positive numbers. Zero gives about -127."""
    word = reinterpret(value, np.int32)
    exponent = (word - HALF_ROOT_BITS) >> MANTISSA_BITS
    mantissa = reinterpret(word - (exponent << MANTISSA_BITS), np.float32)
    ratio, series = (mantissa - 1) / (mantissa + 1), splat(1 / 9, np.float32)
    for odd in range(7, 0, -2):
        series = multiply_add(series, ratio * ratio, 1 / odd)
    return multiply_add(series * ratio, 2 / LN_2, convert(exponent, np.float32))


@helper
def exp2(exponent: Lanes) -> Lanes:
    bounded = minimum(maximum(exponent, LOWEST_EXPONENT), BIAS - 1)
    whole = convert(bounded + (BIAS + 0.5), np.int32)
    rest, series = (bounded - convert(whole - BIAS, np.float32)) * LN_2, splat(1, np.float32)
    for term in range(7, 0, -1):
        series = multiply_add(series, rest * (1 / term), 1)
    return select(
        exponent > LOWEST_EXPONENT, series * reinterpret(whole << MANTISSA_BITS, np.float32), 0
    )


@helper
def power(base: Lanes, exponent: float) -> Lanes:
    """Of numbers that are not negative."""
    if exponent == 0:
        return splat(1, np.float32)
    if exponent == 1:
        return base
    return base * base if exponent == 2 else select(base > 0, exp2(log2(base) * exponent), 0)
