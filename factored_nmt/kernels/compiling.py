"""How kernels are compiled: once, on first use, and then read from numba's cache."""

from collections.abc import Callable
from typing import Any

from numba import njit

# No fastmath: with it, a kernel rounds differently in the process that compiles it than in those that load it from the
# cache, and a resumed run drifts from an unbroken one. Sums state their order instead; see `sums`.
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    return njit(**_OPTIONS)(function)


def inner_kernel(function: Callable[..., Any]) -> Any:
    """For a short function that makes no arrays. Counting references to its arguments would cost more than its work."""
    return njit(_nrt=False, **_OPTIONS)(function)


def parallel_kernel(function: Callable[..., Any]) -> Any:
    """Only explicit `prange` loops are parallel. They should do no more than call a `kernel`, which compiles faster."""
    return njit(parallel=True, **_OPTIONS)(function)
