"""How kernels are compiled: once, on first use, and then read from numba's cache."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning, so a diverged model is noticed.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"cache": True, "nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    return njit(**_OPTIONS)(function)


def inner_kernel(function: Callable[..., Any]) -> Any:
    """For a short function that makes no arrays. Counting references to its arguments would cost more than its work."""
    return njit(_nrt=False, **_OPTIONS)(function)


def parallel_kernel(function: Callable[..., Any]) -> Any:
    """Only explicit `prange` loops are parallel. They should do no more than call a `kernel`, which compiles faster."""
    return njit(parallel=True, **_OPTIONS)(function)
