"""Cross-entropy and its gradient in one visit to each row of logits, while the row is in the nearest cache."""

import numpy as np
from numba import prange

from factored_nmt.kernels.compiling import kernel, parallel_kernel
from factored_nmt.kernels.simd import exp, larger, read, write
from factored_nmt.kernels.sums import row_sum
from factored_nmt.records import PAD

Array = np.ndarray
BLOCK_ROWS = 32


@kernel
def _block(block: int, logits: Array, bias: Array, labels: Array, smoothing: float, outputs: tuple) -> None:
    losses, d_bias = outputs
    rows, size = logits.shape
    as_row = np.empty((1, size), np.float32)
    scratch = as_row[0]
    for row in range(block * BLOCK_ROWS, min(rows, (block + 1) * BLOCK_ROWS)):
        label = labels[row]
        if label == PAD:
            for column in range(size):
                write(logits, row, column, 0.0)
            continue
        top = np.float32(-1e30)
        for column in range(size):
            scratch[column] = read(logits, row, column) + bias[column]
            top = larger(top, scratch[column])
        label_logit, logit_sum = scratch[label], row_sum(as_row, 0)
        for column in range(size):
            scratch[column] = exp(scratch[column] - top)
        total = row_sum(as_row, 0)
        normaliser = top + np.log(total)
        losses[row, 0] = normaliser - label_logit
        losses[row, 1] = normaliser - (1 - smoothing) * label_logit - smoothing * logit_sum / size
        scratch[label] -= (1 - smoothing) * total
        share, floor = np.float32(1) / total, np.float32(smoothing / size)
        for column in range(size):
            gradient = scratch[column] * share - floor
            write(logits, row, column, gradient)
            write(d_bias, block, column, read(d_bias, block, column) + gradient)


@parallel_kernel
def replace_with_gradient(logits: Array, bias: Array, labels: Array, smoothing: float, outputs: tuple) -> None:
    """`outputs`, both zeroed, get each row's plain and smoothed loss, and each block's gradient of the bias."""
    for block in prange(-(-len(logits) // BLOCK_ROWS)):
        _block(np.int64(block), logits, bias, labels, smoothing, outputs)
