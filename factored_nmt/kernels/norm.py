"""Dropout, the residual sum and layer normalisation in one pass over each row."""

import numpy as np
from numba import prange

from factored_nmt.kernels.compiling import inner_kernel, parallel_kernel
from factored_nmt.kernels.simd import dropout_factor, read, write
from factored_nmt.kernels.sums import centred_dot, row_sum

Array = np.ndarray
EPSILON = 1e-6  # Sockeye's
BLOCK_ROWS = 64
"""Parameter gradients are summed in fixed blocks of rows, so they do not depend on the number of threads."""


@inner_kernel
def moments(rows: Array, row: int) -> tuple[np.float32, np.float32]:
    """A row's mean, and the reciprocal of its standard deviation."""
    width = np.float32(rows.shape[1])
    mean = row_sum(rows, row) / width
    return mean, np.float32(1) / np.sqrt(centred_dot(rows, rows, row, mean, mean) / width + np.float32(EPSILON))


@inner_kernel
def _forward_block(block: int, inputs: tuple, dropout: tuple, outputs: tuple) -> None:
    stream, branch, weight, bias = inputs
    summed, normed, statistics = outputs
    seed, threshold, scale = dropout
    rows, width = stream.shape
    for row in range(block * BLOCK_ROWS, min(rows, (block + 1) * BLOCK_ROWS)):
        for column in range(width):
            kept = dropout_factor(seed + row * width + column, threshold, scale)
            write(summed, row, column, read(stream, row, column) + kept * read(branch, row, column))
        mean, spread = moments(summed, row)
        statistics[row, 0], statistics[row, 1] = mean, spread
        for column in range(width):
            write(normed, row, column, (read(summed, row, column) - mean) * spread * weight[column] + bias[column])


@inner_kernel
def _backward_block(block: int, saved: tuple, dropout: tuple, gradients: tuple) -> None:
    summed, statistics, weight = saved
    d_summed, d_normed, d_stream, d_branch, d_weight, d_bias = gradients
    seed, threshold, scale = dropout
    rows, width = summed.shape
    for row in range(block * BLOCK_ROWS, min(rows, (block + 1) * BLOCK_ROWS)):
        mean, spread = statistics[row, 0], statistics[row, 1]
        for column in range(width):
            standard, incoming = (read(summed, row, column) - mean) * spread, read(d_normed, row, column)
            write(d_weight, block, column, read(d_weight, block, column) + incoming * standard)
            write(d_bias, block, column, read(d_bias, block, column) + incoming)
        for column in range(width):
            write(d_stream, row, column, read(d_normed, row, column) * weight[column])
        shift = row_sum(d_stream, row) / np.float32(width)
        tilt = centred_dot(d_stream, summed, row, np.float32(0), mean) * spread / np.float32(width)
        for column in range(width):
            standard = (read(summed, row, column) - mean) * spread
            through_norm = (read(d_stream, row, column) - shift - standard * tilt) * spread
            write(d_stream, row, column, read(d_summed, row, column) + through_norm)
        for column in range(width):
            kept = dropout_factor(seed + row * width + column, threshold, scale)
            write(d_branch, row, column, kept * read(d_stream, row, column))


@parallel_kernel
def forward(inputs: tuple, dropout: tuple, outputs: tuple) -> None:
    for block in prange(-(-len(inputs[0]) // BLOCK_ROWS)):
        _forward_block(np.int64(block), inputs, dropout, outputs)


@parallel_kernel
def backward(saved: tuple, dropout: tuple, gradients: tuple) -> None:
    for block in prange(-(-len(saved[0]) // BLOCK_ROWS)):
        _backward_block(np.int64(block), saved, dropout, gradients)
