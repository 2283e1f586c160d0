"""Laying sentences out for the network with almost no padding, so a batch need not hold sentences of one length.

For the CPU kernels, sentences lie end to end. For a GPU, they are fitted into rows of equal length, and a mask keeps
attention within each. Either way the network sees a flat list of N tokens, in a few recurring sizes.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from factored_nmt.kernels.compiling import kernel
from factored_nmt.model import ops
from factored_nmt.records import BOS, EOS, PAD
from factored_nmt.shards import Pairs, span_indices, starts_of

_TOKEN_MULTIPLE = 32  # oneDNN builds and caches a routine for each shape
_ROW_LENGTH_MULTIPLE = 128


@dataclass(frozen=True)
class Side:
    table: Tensor
    """[field, N]: piece, position and sentence number (-1 for padding), then the factors or the label."""
    starts: np.ndarray
    lengths: np.ndarray
    rows: int | None

    @property
    def ids(self) -> Tensor:
        return self.table[0]

    @property
    def positions(self) -> Tensor:
        return self.table[1]

    @property
    def sentences(self) -> Tensor:
        return self.table[2]

    @property
    def factors(self) -> Tensor:
        return self.table[3:]

    @property
    def labels(self) -> Tensor:
        return self.table[3]

    def to(self, device: torch.device) -> Self:
        table = self.table.pin_memory() if device.type == "cuda" else self.table
        return replace(self, table=table.to(device, non_blocking=True))

    def attending_to(self, keys: "Side", causal: bool = False) -> ops.WithinSentences | ops.WithinRows:
        if self.rows is None:
            query_bounds, key_bounds = (np.append(side.starts, side.lengths.sum()) for side in (self, keys))
            return ops.WithinSentences(query_bounds, key_bounds, causal)
        own, other = self.sentences.view(self.rows, -1, 1), keys.sentences.view(self.rows, 1, -1)
        allowed = (own == other) | (own < 0)  # padding must attend to something, or its softmax is undefined
        return ops.WithinRows(self.rows, allowed.tril() if causal else allowed)


@dataclass(frozen=True)
class Batch:
    source: Side
    target: Side

    def to(self, device: torch.device) -> Self:
        return type(self)(self.source.to(device), self.target.to(device))


def pack(pairs: Pairs, factors: np.ndarray, device: torch.device) -> Batch:
    """Lay out pairs, in host memory, as `device` wants them. `factors` is [B, factor]."""
    lengths = np.stack([pairs.index["source_length"], pairs.index["target_length"]]).astype(np.int64) + 1
    starts, sizes, rows = _arrange(lengths, device)
    by_token = np.repeat(factors.T, lengths[0] - 1, axis=1)
    target, body, ends = _blank_table(4, sizes[1], starts[1], lengths[1])
    target[0, body + 1] = target[3, body] = pairs.targets()
    target[0, starts[1]], target[3, ends] = BOS, EOS
    return Batch(
        _source_side(pairs.sources(), by_token, sizes[0], starts[0], lengths[0], rows),
        Side(torch.from_numpy(target), starts[1], lengths[1], rows),
    )


def pack_sources(ids: np.ndarray, factors: np.ndarray, lengths: np.ndarray, device: torch.device) -> Side:
    """`ids`, [N], and `factors`, [factor, N], are those of sentences of these lengths, end to end."""
    starts, sizes, rows = _arrange(np.stack([lengths + 1] * 2), device)
    return _source_side(ids, factors, sizes[0], starts[0], lengths + 1, rows)


def _arrange(lengths: np.ndarray, device: torch.device) -> tuple[np.ndarray, list[int], int | None]:
    """From [side, B] lengths: where each sentence starts, each side's size, and the number of rows, if any."""
    if ops.has_kernels(device):
        sizes = [_round_up(side.sum(), _TOKEN_MULTIPLE) for side in lengths]
        return np.stack([starts_of(side) for side in lengths]), sizes, None
    row_length = _round_up(lengths.max(), _ROW_LENGTH_MULTIPLE)
    starts = _fit_into_rows(lengths, np.argsort(-lengths.sum(0), kind="stable"), row_length)
    rows = int(starts.max()) // row_length + 1
    return starts, [rows * row_length] * 2, rows


def _source_side(
    ids: np.ndarray, factors: np.ndarray, size: int, starts: np.ndarray, lengths: np.ndarray, rows: int | None
) -> Side:
    table, body, ends = _blank_table(3 + len(factors), size, starts, lengths)
    table[0, body], table[3:, body] = ids, factors
    table[0, ends] = table[3:, ends] = EOS  # in Sockeye every source stream ends in </s>, factors too
    return Side(torch.from_numpy(table), starts, lengths, rows)


def _round_up(number: int, multiple: int) -> int:
    return int(number + -number % multiple)


def _blank_table(fields: int, size: int, starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, ...]:
    """A table with positions and sentence numbers; the places of all but each sentence's last token; and of those."""
    table = np.full((fields, size), PAD, np.int64)
    places = span_indices(starts, lengths)
    table[1, places] = places - np.repeat(starts, lengths)
    table[2] = -1
    table[2, places] = np.repeat(np.arange(len(starts)), lengths)
    return table, span_indices(starts, lengths - 1), starts + lengths - 1


@kernel
def _fit_into_rows(lengths: np.ndarray, order: np.ndarray, row_length: int) -> np.ndarray:
    """Put each pair into the first row with room on both sides."""
    starts, used = np.zeros_like(lengths), np.zeros_like(lengths)
    for pair in order:
        row = 0
        while max(used[0, row] + lengths[0, pair], used[1, row] + lengths[1, pair]) > row_length:
            row += 1
        for side in range(2):
            starts[side, pair] = row * row_length + used[side, row]
            used[side, row] += lengths[side, pair]
    return starts
