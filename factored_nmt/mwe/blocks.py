"""One side of a few thousand sentence pairs, as arrays that the later passes read back from disk."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from xxhash import xxh3_64_intdigest

from factored_nmt.mwe.matching import Patterns
from factored_nmt.mwe.tagged import Sentence, written

Array = np.ndarray
_WEIGHTY = frozenset({"ADJ", "ADV", "NOUN", "NUM", "PROPN", "VERB"})


@lru_cache(1 << 18)
def key_of(text: str) -> int:
    return xxh3_64_intdigest(text.lower().encode())


class Side(NamedTuple):
    words: Array
    """The hash of each token's lemma."""
    weighty: Array
    bounds: Array
    spans: Array
    """[candidate, start and end], in its sentence."""
    span_bounds: Array
    keys: Array
    """Of each candidate's lemmas. A single word's is its own."""

    @classmethod
    def of(cls, sentences: Sequence[Sentence], patterns: Patterns, stem: Path) -> Self:
        """Also stores it, with the sentences' and the candidates' text."""
        bounds = np.cumsum([0, *map(len, sentences)])
        spans, starts = np.array(patterns.spans(sentences), np.int64).reshape(-1, 2), bounds + np.arange(len(bounds))
        rows = starts.searchsorted(spans[:, 0], "right") - 1
        spans -= starts[rows, None]
        candidates = [
            (sentences[row], start, end) for row, (start, end) in zip(rows.tolist(), spans.tolist(), strict=True)
        ]
        side = cls(
            np.array([key_of(token.lemma) for own in sentences for token in own], np.uint64),
            np.array([token.tag in _WEIGHTY for own in sentences for token in own], bool),
            bounds,
            spans,
            rows.searchsorted(np.arange(len(bounds))),
            np.array([key_of(" ".join([each.lemma for each in own[s:e]])) for own, s, e in candidates], np.uint64),
        )
        np.savez(stem.with_suffix(".npz"), *side)
        texts = list(map(written, sentences)), [_wording(*each) for each in candidates]
        stem.with_suffix(".json").write_bytes(json.dumps(texts).encode())
        return side

    @classmethod
    def load(cls, stem: Path) -> Self:
        with np.load(stem.with_suffix(".npz")) as arrays:
            return cls(*arrays.values())

    @staticmethod
    def texts(stem: Path) -> tuple[list[str], list[str]]:
        return json.loads(stem.with_suffix(".json").read_bytes())


def _wording(sentence: Sentence, start: int, end: int) -> str:
    """Without the capital that only the start of a sentence gave it."""
    text, first = written(sentence[start:end]), sentence[start]
    is_raised = not start and first.form.istitle() and first.lemma.islower() and first.tag != "PROPN"
    return text[0].lower() + text[1:] if is_raised else text


class Tally:
    """Counts of hashes. Merging waits until as much has come as is held, which keeps the time near linear."""

    def __init__(self) -> None:
        self._parts: list[tuple[Array, Array]] = [(np.zeros(0, np.uint64), np.zeros(0, np.int64))]

    def add(self, keys: Array, counts: Array) -> None:
        self._parts.append((keys, counts))
        if sum(len(each) for each, _ in self._parts[1:]) > len(self._parts[0][0]):
            self.merged()

    def merged(self) -> tuple[Array, Array]:
        keys, places = np.unique(np.concatenate([each for each, _ in self._parts]), return_inverse=True)
        self._parts = [(keys, np.bincount(places, np.concatenate([each for _, each in self._parts])).astype(np.int64))]
        return self._parts[0]
