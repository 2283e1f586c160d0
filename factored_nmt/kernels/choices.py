"""From the logits of one model or several to each row's best pieces."""

import numpy as np

from factored_nmt.kernels.compiling import inner_kernel, kernel
from factored_nmt.kernels.simd import add_scaled, dot, exp, filled, larger, load, read, write
from factored_nmt.records import EOS, PAD

Array = np.ndarray
_LANES, _BLOCK = 16, 64
IMPOSSIBLE = -1e30
"""The logit of the padding beyond the vocabulary."""


@inner_kernel
def _log_sum_exp(logits: Array, row: int) -> np.float32:
    """The row's length must be a multiple of `_LANES`, as the int8 product makes it."""
    top, sums = np.float32(IMPOSSIBLE), filled(0.0, _LANES)
    for column in range(logits.shape[1]):
        top = larger(top, read(logits, row, column))
    for column in range(0, logits.shape[1], _LANES):
        sums = add_scaled(sums, 1.0, exp(add_scaled(filled(-top, _LANES), 1.0, load(logits, row, column, _LANES))))
    return top + np.log(dot(sums, filled(1.0, _LANES)))


@kernel
def combine(logits: Array, shares: Array, linear: bool) -> Array:
    """Merge [model, row, piece] into `logits[0]`. Returns what to subtract from each row for log probabilities."""
    members, rows, size = logits.shape
    merged, normalisers = logits[0], np.zeros(rows, np.float32)
    for row in range(rows):
        if members > 1:
            for member in range(members):
                own, share, earlier = logits[member], shares[member], np.float32(member > 0)
                if linear:
                    normaliser = _log_sum_exp(own, row)
                    for column in range(size):
                        term = share * exp(read(own, row, column) - normaliser)
                        write(merged, row, column, earlier * read(merged, row, column) + term)
                else:
                    for column in range(size):
                        term = share * read(own, row, column)
                        write(merged, row, column, earlier * read(merged, row, column) + term)
        if members == 1 or not linear:
            normalisers[row] = _log_sum_exp(merged, row)
    return normalisers


@kernel
def best_columns(values: Array, size: int, count: int, allowed: Array, sentences: Array) -> tuple[Array, Array]:
    """Each row's `count` largest values and their ids. With `allowed` empty, only padding is ruled out."""
    scores = np.full((len(values), count), -np.inf, np.float32)
    ids = np.full((len(values), count), EOS, np.int64)
    for row in range(len(values)):
        for first in range(0, size, _BLOCK):
            end = min(first + _BLOCK, size)
            if end - first == _BLOCK:  # most blocks hold nothing of interest, which a vector maximum shows at once
                top = np.float32(IMPOSSIBLE)
                for column in range(_BLOCK):
                    top = larger(top, read(values, row, first + column))
                if top <= scores[row, count - 1]:
                    continue
            for column in range(max(first, PAD + 1), end):
                value, place = read(values, row, column), count - 1
                if value > scores[row, place] and (not len(allowed) or allowed[sentences[row], column]):
                    while place and scores[row, place - 1] < value:
                        scores[row, place], ids[row, place] = scores[row, place - 1], ids[row, place - 1]
                        place -= 1
                    scores[row, place], ids[row, place] = value, column
    return scores, ids
