"""The most similar of many texts. Rare words in common pick a few candidates, and edit distance ranks those."""

import numpy as np
from rapidfuzz import fuzz, process

from factored_nmt.shards import span_indices, starts_of
from factored_nmt.text.changes import Change, word_changes
from factored_nmt.text.characters import bare_words
from factored_nmt.text.words import Words

MIN_SIMILARITY = 70
_COMPARED_IN_FULL = 3_000
_POSTINGS, _CANDIDATES = 30_000, 200
_FEW_WORDS = 3  # with so few, one typing error can leave none in common
_MAX_CHARACTERS = 5_000


def _words(texts: list[str]) -> Words:
    bare = bare_words(texts)
    return Words(bare.split("\n")[:-1])


class NearIndex:
    def __init__(self, texts: list[str]) -> None:
        self._texts = sorted(texts, key=len)
        self._folded = [text.casefold() for text in self._texts]
        self._lengths = np.array(list(map(len, self._texts)))
        words = _words(self._texts)
        self._numbers = {word: number for number, word in enumerate(words.distinct)}
        owners = np.repeat(np.arange(len(texts)), np.diff(words.line_ends, prepend=0))
        # Sorted by word and then by text, and so by the text's length.
        self._postings = np.unique(words.numbers << 32 | owners)

    def nearest(self, text: str) -> tuple[str, int] | None:
        if len(text) > _MAX_CHARACTERS:
            return None
        # No text of another length can be similar enough.
        ratio = MIN_SIMILARITY / (200 - MIN_SIMILARITY)
        first, end = self._lengths.searchsorted([len(text) * ratio, len(text) / ratio + 1]).tolist()
        rows, words = range(first, end), _words([text]).distinct
        found = (
            self._best(text, self._sharing_words(text, words, first, end)) if len(rows) > _COMPARED_IN_FULL else None
        )
        if len(rows) <= _COMPARED_IN_FULL or (len(words) <= _FEW_WORDS and not found):
            found = self._best(text, rows)
        return found

    def _sharing_words(self, text: str, words: list[str], first: int, end: int) -> list[int]:
        numbers = np.array([self._numbers[word] for word in words if word in self._numbers], np.int64) << 32
        starts = self._postings.searchsorted(numbers | first)
        sizes = self._postings.searchsorted(numbers | end) - starts
        rarest = np.argsort(sizes, kind="stable")
        rarest = rarest[starts_of(sizes[rarest]) < _POSTINGS]
        sizes = sizes[rarest].clip(max=_POSTINGS)
        rows, places = np.unique(self._postings[span_indices(starts[rarest], sizes)] & 0xFFFFFFFF, return_inverse=True)
        shared = np.bincount(places, np.repeat(np.log((end - first + 1) / sizes.clip(min=1)), sizes), len(rows))
        shares = shared / (self._lengths[rows] + len(text))
        return rows[np.argpartition(-shares, _CANDIDATES)[:_CANDIDATES] if len(rows) > _CANDIDATES else ...].tolist()

    def _best(self, text: str, rows: range | list[int]) -> tuple[str, int] | None:
        choices = self._folded[rows.start : rows.stop] if isinstance(rows, range) else [self._folded[n] for n in rows]
        found = process.extractOne(text.casefold(), choices, scorer=fuzz.ratio, score_cutoff=MIN_SIMILARITY)
        return (self._texts[rows[found[2]]], int(found[1])) if found else None


def differences(old: str, new: str) -> str:
    forms = {Change.KEPT: "{}", Change.REMOVED: "[-{}-]", Change.ADDED: "{{+{}+}}"}
    return " ".join(forms[kind].format(" ".join(words)) for kind, words in word_changes(old.split(), new.split()))
