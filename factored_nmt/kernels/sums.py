"""Sums over a row, in vectors and in a fixed order. A compiler may not vectorise a plain loop of additions."""

import numpy as np

from factored_nmt.kernels.compiling import inner_kernel
from factored_nmt.kernels.simd import add_scaled, dot, filled, load, read

Array = np.ndarray
_LANES = 64


@inner_kernel
def row_sum(rows: Array, row: int) -> np.float32:
    whole, sums = rows.shape[1] // _LANES * _LANES, filled(0.0, _LANES)
    for column in range(0, whole, _LANES):
        sums = add_scaled(sums, 1.0, load(rows, row, column, _LANES))
    total = dot(sums, filled(1.0, _LANES))
    for column in range(whole, rows.shape[1]):
        total += read(rows, row, column)
    return total


@inner_kernel
def centred_dot(one: Array, other: Array, row: int, one_mean: np.float32, other_mean: np.float32) -> np.float32:
    """The sum of `(one[row] - one_mean) * (other[row] - other_mean)`."""
    whole, total = one.shape[1] // _LANES * _LANES, np.float32(0)
    for column in range(0, whole, _LANES):
        left = add_scaled(filled(-one_mean, _LANES), 1.0, load(one, row, column, _LANES))
        total += dot(left, add_scaled(filled(-other_mean, _LANES), 1.0, load(other, row, column, _LANES)))
    for column in range(whole, one.shape[1]):
        total += (read(one, row, column) - one_mean) * (read(other, row, column) - other_mean)
    return total
