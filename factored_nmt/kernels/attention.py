"""Attention within sentences that lie end to end, with no padding and no mask.

Sentences are short, so a matrix library spends its time on set-up. Here a head's vector stays in registers.
`query_bounds` and `key_bounds` hold each sentence's first row, and then the end. `weights` has a row for each query
and head.
"""

import numpy as np
from numba import prange

from factored_nmt.kernels.compiling import inner_kernel, kernel, parallel_kernel
from factored_nmt.kernels.simd import add_scaled, dot, exp, filled, larger, load, read, write

Array = np.ndarray
SOFTMAX_LANES = 16
"""The rows of `weights` must be a multiple of this long."""


@inner_kernel
def attend_one(
    queries: Array,
    row: int,
    keys: Array,
    values: Array,
    rows: Array,
    count: int,
    column: int,
    head: Array,
    weights: Array,
    slot: int,
    output: Array,
) -> None:
    """One head of one query, over the keys and values in `rows[:count]`."""
    query = load(queries, row, column, head)
    scale = np.float32(1) / np.sqrt(np.float32(head.itemsize))
    top = np.float32(-1e30)
    for key in range(count):
        score = dot(query, load(keys, rows[key], column, head)) * scale
        write(weights, slot, key, score)
        top = larger(top, score)
    for key in range(0, count, SOFTMAX_LANES):
        shifted = add_scaled(filled(-top, SOFTMAX_LANES), 1.0, load(weights, slot, key, SOFTMAX_LANES))
        write(weights, slot, key, exp(shifted))
    total, mixed = np.float32(0), filled(0.0, head)
    for key in range(count):
        total += read(weights, slot, key)
        mixed = add_scaled(mixed, read(weights, slot, key), load(values, rows[key], column, head))
    share = np.float32(1) / total
    for key in range(0, count, SOFTMAX_LANES):
        write(
            weights, slot, key, add_scaled(filled(0.0, SOFTMAX_LANES), share, load(weights, slot, key, SOFTMAX_LANES))
        )
    write(output, row, column, add_scaled(filled(0.0, head), share, mixed))


@kernel
def _forward_sentence(sentence: int, inputs: tuple, weights: Array, output: Array) -> None:
    queries, keys, values, query_bounds, key_bounds, causal, head = inputs
    heads = queries.shape[1] // head.itemsize
    first_row, key_rows = query_bounds[sentence], np.arange(key_bounds[sentence], key_bounds[sentence + 1])
    for number in range(heads):
        for row in range(first_row, query_bounds[sentence + 1]):
            count = row - first_row + 1 if causal else len(key_rows)
            column, slot = number * head.itemsize, row * heads + number
            attend_one(queries, row, keys, values, key_rows, count, column, head, weights, slot, output)


@inner_kernel
def _backward_sentence(sentence: int, inputs: tuple, weights: Array, gradients: tuple) -> None:
    queries, keys, values, query_bounds, key_bounds, causal, head = inputs
    d_output, d_scores, d_queries, d_keys, d_values = gradients
    heads, scale = queries.shape[1] // head.itemsize, np.float32(head.itemsize**-0.5)
    first_row, end_row = query_bounds[sentence], query_bounds[sentence + 1]
    first_key, key_count = key_bounds[sentence], key_bounds[sentence + 1] - key_bounds[sentence]
    for number in range(heads):
        column = number * head.itemsize
        for row in range(first_row, end_row):
            count, slot = row - first_row + 1 if causal else key_count, row * heads + number
            incoming, mean = load(d_output, row, column, head), np.float32(0)
            for key in range(count):
                d_weight = dot(incoming, load(values, first_key + key, column, head))
                write(d_scores, slot, key, d_weight)
                mean += d_weight * read(weights, slot, key)
            d_query = filled(0.0, head)
            for key in range(count):
                d_score = read(weights, slot, key) * (read(d_scores, slot, key) - mean) * scale
                write(d_scores, slot, key, d_score)
                d_query = add_scaled(d_query, d_score, load(keys, first_key + key, column, head))
            write(d_queries, row, column, d_query)
        for key in range(key_count):
            d_key, d_value = filled(0.0, head), filled(0.0, head)
            for row in range(first_row + key if causal else first_row, end_row):
                slot = row * heads + number
                d_key = add_scaled(d_key, read(d_scores, slot, key), load(queries, row, column, head))
                d_value = add_scaled(d_value, read(weights, slot, key), load(d_output, row, column, head))
            write(d_keys, first_key + key, column, d_key)
            write(d_values, first_key + key, column, d_value)


@parallel_kernel
def forward(inputs: tuple, weights: Array, output: Array) -> None:
    for sentence in prange(len(inputs[3]) - 1):
        _forward_sentence(np.int64(sentence), inputs, weights, output)


@parallel_kernel
def backward(inputs: tuple, weights: Array, gradients: tuple) -> None:
    for sentence in prange(len(inputs[3]) - 1):
        _backward_sentence(np.int64(sentence), inputs, weights, gradients)
