"""Which pieces belong to a language, judged by how often it used them in training beside the other languages."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from factored_nmt.text.codec import TextCodec

Array = np.ndarray
LOOSE = 0.001
"""Admits all but the pieces that a language has only through stray foreign lines."""


class Shortlist(NamedTuple):
    pieces: Array
    """True for each piece that the language may use."""
    copied: Sequence[int]
    """Pieces of the source, which are allowed too."""


class Shortlists:
    def __init__(self, codec: TextCodec) -> None:
        self._names = codec.subwords.target.names
        self._rates = {language: counts / max(counts.sum(), 1) for language, counts in codec.piece_counts.items()}
        self._tables: dict[tuple[str, float], Array] = {}

    def of(self, language: str, source: Sequence[int], share: float = LOOSE) -> Shortlist | None:
        """Pieces that the language uses at least `share` times as often as any other does. None without counts."""
        if language not in self._rates:
            return None
        if (table := self._tables.get((language, share))) is None:
            own = self._rates[language] >= share * np.max(list(self._rates.values()), axis=0)
            table = self._tables[language, share] = own | self._neutral
            if share == LOOSE:  # any word can still be spelt
                table |= [len(name.lstrip("▁")) == 1 or name.startswith("<0x") for name in self._names]
        return Shortlist(table, source if share == LOOSE else self._names_in(source))

    @cached_property
    def _neutral(self) -> Array:
        """Digits, punctuation and symbols such as `</s>`."""
        return np.array(
            [not any(map(str.isalpha, name)) or (name[0] == "<" and name[1:3] != "0x") for name in self._names]
        )

    def _names_in(self, source: Sequence[int]) -> list[int]:
        """The pieces of capitalised words. The others could only help to copy the source."""
        kept, in_name = [], False
        for id_ in source:
            if (name := self._names[id_]).startswith("▁"):
                in_name = not name[1:2].islower()
            if in_name:
                kept.append(id_)
        return kept
