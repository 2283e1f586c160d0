"""The n-grams that lines share, counted for a whole text at once. sacreBLEU spends most of its time on this."""

from collections.abc import Sequence
from functools import reduce
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

Array = np.ndarray
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class _Counts(NamedTuple):
    keys: Array
    """Sorted. A key is a line's number, and below it as much of an n-gram's hash as fits."""
    counts: Array


class Ngrams(NamedTuple):
    lengths: Array
    by_order: list[_Counts]

    @classmethod
    def of_characters(cls, lines: Sequence[str], orders: int) -> Self:
        codes = np.frombuffer("".join(lines).encode("utf-32-le", "surrogatepass"), np.uint32)
        return cls._of(codes.astype(np.uint64), np.array(list(map(len, lines))), orders)

    @classmethod
    def of_words(cls, lines: Sequence[Sequence[str]], orders: int) -> Self:
        """Comparable within one process."""
        hashes = np.fromiter(map(hash, chain.from_iterable(lines)), np.int64)
        return cls._of(hashes.view(np.uint64), np.array(list(map(len, lines))), orders)

    @classmethod
    def _of(cls, symbols: Array, lengths: Array, orders: int) -> Self:
        lines, bits = np.repeat(np.arange(len(lengths), dtype=np.uint64), lengths), len(lengths).bit_length()
        hashes, by_order = np.zeros(len(symbols), np.uint64), []
        for extra in range(orders):
            size = max(len(symbols) - extra, 0)
            hashes = ((hashes[:size] ^ hashes[:size] >> 29) + symbols[extra:]) * _ODD_MULTIPLIER
            keys = (lines[:size] << 64 - bits | hashes >> bits)[lines[:size] == lines[extra:]]
            by_order.append(_Counts(*np.unique(keys, return_counts=True)))
        return cls(lengths, by_order)

    @property
    def totals(self) -> Array:
        """[line, order]."""
        return np.maximum(self.lengths[:, None] - np.arange(len(self.by_order)), 0)

    def matches(self, references: Sequence["Ngrams"]) -> Array:
        """[line, order]. An n-gram counts at most as often as any one reference has it."""
        columns = []
        for order, (keys, counts) in enumerate(self.by_order):
            allowed = reduce(np.maximum, (_counts_of(keys, each.by_order[order]) for each in references))
            lines = (keys >> 64 - len(self.lengths).bit_length()).astype(np.int64)
            columns.append(np.bincount(lines, np.minimum(counts, allowed), len(self.lengths)))
        return np.stack(columns, axis=1).astype(np.int64)


def _counts_of(keys: Array, known: _Counts) -> Array:
    if not len(known.keys):
        return np.zeros(len(keys), np.int64)
    places = known.keys.searchsorted(keys).clip(max=len(known.keys) - 1)
    return np.where(known.keys[places] == keys, known.counts[places], 0)
