"""A sentence as the estimators read it: the same tokens, whether or not its punctuation came split off."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import regex

from factored_nmt.records import Direction

_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|\w+(?:[-.,:]\w+)*|\.{2,}|\S")
_NO_SPACE_BEFORE, _NO_SPACE_AFTER = frozenset(".,;:!?)]%'’/"), frozenset("([„'’/")
_MOST_WORDS = 120


class Sentence(NamedTuple):
    words: list[str]
    """Between white space. Tags belong to these."""
    tokens: list[str]
    owners: list[int]
    """Each token's word."""

    @classmethod
    def of(cls, text: str) -> Self:
        words, tokens, owners = unicodedata.normalize("NFC", text).split(), list[str](), list[int]()
        for number, word in enumerate(words):
            own = (word,) if word.isascii() and word.isalpha() else _TOKEN.findall(word)
            tokens += own
            owners += [number] * len(own)
        return cls(words, tokens, owners)

    def spaced(self) -> list[str]:
        """The tokens, each after the space that ordinary writing gives it, as pretrained models know them."""
        spaced, is_quoting, is_glued = [], False, True
        for token in self.tokens:
            is_quoting ^= token == '"'
            is_glued |= token in _NO_SPACE_BEFORE or (token == '"' and not is_quoting)
            spaced.append(token if is_glued else f" {token}")
            is_glued = token in _NO_SPACE_AFTER or (token == '"' and is_quoting)
        return spaced


class Pair(NamedTuple):
    source: Sentence
    translation: Sentence
    direction: Direction

    @classmethod
    def of(cls, source: str, translation: str, direction: Direction) -> Self:
        return cls(Sentence.of(source), Sentence.of(translation), direction)

    def parts(self) -> list["Pair"]:
        """A paragraph is cut into equal parts of the length that the networks can read."""
        count = -(-max(len(self.source.words), len(self.translation.words)) // _MOST_WORDS)
        if count <= 1:
            return [self]
        sides = [_cut(side.words, count) for side in (self.source, self.translation)]
        return [Pair.of(source, translation, self.direction) for source, translation in zip(*sides, strict=True)]


def _cut(words: Sequence[str], count: int) -> list[str]:
    return [" ".join(words[first:end]) for first, end in pairwise(n * len(words) // count for n in range(count + 1))]
