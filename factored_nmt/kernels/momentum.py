"""The element-wise halves of a Muon update, each in one pass over memory."""

import numpy as np
from numba import prange

from factored_nmt.kernels.compiling import inner_kernel, parallel_kernel
from factored_nmt.kernels.simd import read, write

Array = np.ndarray


@inner_kernel
def _look_ahead_row(row: int, gradient: Array, momentum: Array, decay: np.float32, direction: Array) -> None:
    for column in range(gradient.shape[1]):
        newest = read(gradient, row, column)
        mean = newest + decay * (read(momentum, row, column) - newest)
        write(momentum, row, column, mean)
        write(direction, row, column, newest + decay * (mean - newest))


@inner_kernel
def _descend_row(row: int, weight: Array, kept: np.float32, rate: np.float32, update: Array) -> None:
    for column in range(weight.shape[1]):
        write(weight, row, column, kept * read(weight, row, column) - rate * read(update, row, column))


@parallel_kernel
def look_ahead(gradient: Array, momentum: Array, decay: float, direction: Array) -> None:
    for row in prange(len(gradient)):
        _look_ahead_row(np.int64(row), gradient, momentum, np.float32(decay), direction)


@parallel_kernel
def descend(weight: Array, kept: float, rate: float, update: Array) -> None:
    for row in prange(len(weight)):
        _descend_row(np.int64(row), weight, np.float32(kept), np.float32(rate), update)
