"""The Transformer's layers in int8, a whole pass in one call. Tests hold them to `model.transformer`.

The cache of keys and values is never reordered. Each step appends its rows, and a hypothesis carries the row numbers
of its ancestors.
"""

from typing import NamedTuple

import numpy as np

from factored_nmt.kernels.attention import SOFTMAX_LANES, attend_one
from factored_nmt.kernels.compiling import kernel
from factored_nmt.kernels.int8 import Matrices, Rows, multiply, multiply_into, quantize
from factored_nmt.kernels.norm import moments
from factored_nmt.kernels.simd import read, write

Array = np.ndarray


class Stack(NamedTuple):
    """What the encoder and the decoder have in common."""

    norms: Array  # [norm in order of use, weight or bias, D]
    query_key_value: Matrices
    attention_output: Matrices
    expand: Matrices
    contract: Matrices
    inner_width: int


class SourceAttention(NamedTuple):
    query: Matrices
    output: Matrices


@kernel
def _add(stream: Array, branch: Array) -> None:
    for row in range(len(stream)):
        for column in range(stream.shape[1]):
            write(stream, row, column, read(stream, row, column) + read(branch, row, column))


@kernel
def _normalized(stream: Array, norm: Array) -> Rows:
    normed = np.empty_like(stream)
    for row in range(len(stream)):
        mean, spread = moments(stream, row)
        for column in range(stream.shape[1]):
            standard = (read(stream, row, column) - mean) * spread
            write(normed, row, column, standard * read(norm, 0, column) + read(norm, 1, column))
    return quantize(normed, stream.shape[1], np.bool_(False))


@kernel
def _feed_forward(stream: Array, stack: Stack, layer: int, norm: int) -> None:
    inner = multiply(_normalized(stream, stack.norms[norm]), stack.expand, layer)
    _add(stream, multiply(quantize(inner, stack.inner_width, np.bool_(True)), stack.contract, layer))


@kernel
def _attend(
    queries: Array, width: int, memory: Array, rows: Array, counts: Array, head: Array, attention: Array
) -> Rows:
    """Query n attends to the keys and values in `memory[rows[n, :counts[n]]]`, and adds its weights to `attention`."""
    mixed = np.empty((len(queries), width), np.float32)
    weights = np.zeros((1, rows.shape[1] + SOFTMAX_LANES), np.float32)
    keys, values = memory[:, :width], memory[:, width:]
    for row in range(len(queries)):
        own, count = rows[row], counts[row]
        for column in range(0, width, head.itemsize):
            attend_one(queries, row, keys, values, own, count, column, head, weights, np.int64(0), mixed)
            if len(attention):
                for key in range(count):
                    attention[row, key] += weights[0, key]
    return quantize(mixed, width, np.bool_(False))


@kernel
def _attend_to_self(
    stream: Array, stack: Stack, layer: int, norm: int, cache: Array, used: int, rows: Array, counts: Array, head: Array
) -> None:
    width = stream.shape[1]
    projected = multiply(_normalized(stream, stack.norms[norm]), stack.query_key_value, layer)
    for row in range(len(stream)):
        for column in range(2 * width):
            write(cache, used + row, column, read(projected, row, width + column))
    mixed = _attend(projected, width, cache, rows, counts, head, np.empty((0, 0), np.float32))
    _add(stream, multiply(mixed, stack.attention_output, layer))


@kernel
def encode(stream: Array, rows: Array, counts: Array, stack: Stack, head: Array, key_value: Matrices) -> Array:
    """From embedded tokens to each decoder layer's keys and values, in bf16."""
    cache = np.empty((len(stream), 2 * stream.shape[1]), np.int16)
    for layer in range(len(stack.expand.panels)):
        _attend_to_self(stream, stack, layer, 2 * layer, cache, np.int64(0), rows, counts, head)
        _feed_forward(stream, stack, layer, 2 * layer + 1)
    encoded = _normalized(stream, stack.norms[-1])
    memories = np.empty((len(key_value.panels), len(stream), key_value.scales.shape[1]), np.int16)
    for layer in range(len(memories)):
        multiply_into(encoded, key_value, layer, memories[layer])
    return memories


@kernel
def decode_step(
    stream: Array,
    network: tuple[Stack, SourceAttention, Matrices, Array],
    source: tuple[Array, Array, Array],
    history: tuple[Array, int, Array],
    logits: Array,
    attention: Array,
) -> None:
    """From the embedded newest tokens to their logits. `attention`, unless empty, gets the source's summed weights."""
    stack, source_attention, output, head = network
    memories, source_rows, source_counts = source
    caches, used, ancestors = history
    counts, width = np.full(len(stream), ancestors.shape[1]), stream.shape[1]
    for layer in range(len(caches)):
        _attend_to_self(stream, stack, layer, 3 * layer, caches[layer], used, ancestors, counts, head)
        queries = multiply(_normalized(stream, stack.norms[3 * layer + 1]), source_attention.query, layer)
        mixed = _attend(queries, width, memories[layer], source_rows, source_counts, head, attention)
        _add(stream, multiply(mixed, source_attention.output, layer))
        _feed_forward(stream, stack, layer, 3 * layer + 2)
    multiply_into(_normalized(stream, stack.norms[-1]), output, np.int64(0), logits)
