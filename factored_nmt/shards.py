"""The training data on disk: shards of sentence pairs as piece ids, read through memory maps.

A shard is two `.npy` files. `tokens` holds each pair's source and then its target, with no special symbols. `index`
holds the two lengths and a group number for each pair; the manifest maps a group to its corpus and route, so the
factors cost two bytes a sentence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from factored_nmt.records import Route
from factored_nmt.storage import check_format, read_json, write_array, write_json

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
INDEX_TYPE = np.dtype([("source_length", "<u2"), ("target_length", "<u2"), ("group", "<u2")])
_GATHER_SPANS = 1 << 15


def token_type(vocab_size: int) -> np.dtype:
    return np.dtype("<u2" if vocab_size <= 1 << 16 else "<u4")


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where each span begins when spans of these lengths lie end to end."""
    return np.cumsum(lengths, dtype=np.int64) - lengths


def span_indices(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges `start … start + length`, end to end."""
    return np.repeat(starts - starts_of(lengths), lengths) + np.arange(lengths.sum(dtype=np.int64))


def gather_spans(tokens: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    # In blocks, since the indices are four times the size of the tokens.
    blocks = (slice(first, first + _GATHER_SPANS) for first in range(0, len(starts), _GATHER_SPANS))
    return np.concatenate([tokens[:0], *(tokens[span_indices(starts[block], lengths[block])] for block in blocks)])


@dataclass(frozen=True)
class Pairs:
    index: np.ndarray
    tokens: np.ndarray

    @classmethod
    def open(cls, stem: Path) -> Self:
        return cls(*(np.asarray(np.load(f"{stem}.{part}.npy", mmap_mode="r")) for part in ("index", "tokens")))

    @classmethod
    def concatenate(cls, parts: Sequence["Pairs"]) -> Self:
        return cls(np.concatenate([part.index for part in parts]), np.concatenate([part.tokens for part in parts]))

    @classmethod
    def from_ids(cls, pairs: Sequence[tuple[Sequence[int], Sequence[int]]], group: int) -> Self:
        index = np.array([(len(source), len(target), group) for source, target in pairs], INDEX_TYPE)
        return cls(index, np.array([id_ for pair in pairs for side in pair for id_ in side], np.uint32))

    def save(self, stem: Path) -> None:
        write_array(Path(f"{stem}.index.npy"), self.index)
        write_array(Path(f"{stem}.tokens.npy"), self.tokens)

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.index["source_length"].astype(np.int32) + self.index["target_length"]

    @cached_property
    def starts(self) -> np.ndarray:
        return starts_of(self.lengths)

    def take(self, rows: np.ndarray | slice) -> "Pairs":
        return Pairs(self.index[rows].copy(), gather_spans(self.tokens, self.starts[rows], self.lengths[rows]))

    def with_last_source_piece(self, piece: int) -> "Pairs":
        index = self.index.copy()
        index["source_length"] += 1
        return Pairs(index, np.insert(self.tokens, self.starts + self.index["source_length"], piece))

    def sources(self) -> np.ndarray:
        return gather_spans(self.tokens, self.starts, self.index["source_length"])

    def targets(self) -> np.ndarray:
        return gather_spans(self.tokens, self.starts + self.index["source_length"], self.index["target_length"])


class Group(BaseModel):
    corpus: str
    route: Route
    pairs: int


class Manifest(BaseModel):
    recipe: dict[str, Any]
    """The settings and input checksums that made the shards."""
    groups: list[Group]
    shard_pairs: list[int]
    longest_source: int

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / MANIFEST_FILE)
        check_format(folder / MANIFEST_FILE, stored, FORMAT_VERSION)
        return cls(**stored)

    def save(self, folder: Path) -> None:
        write_json(folder / MANIFEST_FILE, {"format_version": FORMAT_VERSION, **self.model_dump()})


def shard_stem(folder: Path, number: int) -> Path:
    return folder / f"{number:05d}"


class ShardFolder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.manifest = Manifest.load(folder)

    def __len__(self) -> int:
        return len(self.manifest.shard_pairs)

    def open(self, number: int) -> Pairs:
        return Pairs.open(shard_stem(self._folder, number))
