"""Kernels: compiled by Numba once for this CPU, then loaded without Numba."""

from quantize.jit.dispatch import Static, helper, kernel

__all__ = ["Static", "helper", "kernel"]
