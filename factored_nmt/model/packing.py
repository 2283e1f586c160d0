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
            bounds = (np.append(side.starts, side.lengths.sum()) for side in (self, keys))
            return ops.WithinSentences(*bounds, causal=causal)  # type: ignore[call-arg, misc]
        own, other = self.sentences.view(self.rows, -1, 1), keys.sentences.view(self.rows, 1, -1)
        allowed = (own == other) | (own < 0)  # padding must attend to something, or its softmax is undefined
        return ops.WithinRows(allowed.tril() if causal else allowed)


@dataclass(frozen=True)
class Batch:
    source: Side
    target: Side

    def to(self, device: torch.device) -> Self:
        return type(self)(self.source.to(device), self.target.to(device))


def pack(pairs: Pairs, factors: np.ndarray, device: torch.device) -> Batch:
    """Lay out pairs, in host memory, as `device` wants them. `factors` is [B, 2]: target language and domain ids."""
    lengths = np.stack([pairs.index["source_length"], pairs.index["target_length"]]).astype(np.int64) + 1
    if ops.has_kernels(device):
        starts, rows = np.stack([starts_of(side) for side in lengths]), None
        sizes = [_round_up(side.sum(), _TOKEN_MULTIPLE) for side in lengths]
    else:
        row_length = _round_up(lengths.max(), _ROW_LENGTH_MULTIPLE)
        starts = _fit_into_rows(lengths, np.argsort(-lengths.sum(0), kind="stable"), row_length)
        rows = int(starts.max()) // row_length + 1
        sizes = [rows * row_length] * 2
    source, source_body, source_ends = _blank_table(5, sizes[0], starts[0], lengths[0])
    source[0, source_body] = pairs.sources()
    source[3:, source_body] = np.repeat(factors.T, lengths[0] - 1, axis=1)
    source[np.ix_([0, 3, 4], source_ends)] = EOS  # in Sockeye every source stream ends in </s>, factors too
    target, target_body, target_ends = _blank_table(4, sizes[1], starts[1], lengths[1])
    target[0, target_body + 1] = target[3, target_body] = pairs.targets()
    target[0, starts[1]], target[3, target_ends] = BOS, EOS
    tables = map(torch.from_numpy, (source, target))
    return Batch(*(Side(table, starts[n], lengths[n], rows) for n, table in enumerate(tables)))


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
