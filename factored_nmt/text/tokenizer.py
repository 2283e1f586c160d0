"""Moses tokenization that can be undone exactly.

A split that had no space is marked with GLUE, a control character that `normalize` turns into a space, so no text can
be mistaken for it and nothing needs escaping. Moses itself alters a few characters and is slow, so its rules are stated
here as boundaries, and tests compare them with sacremoses. They look no further than the first character of the next
word, which lets us cache word by word.
"""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import regex

from factored_nmt.config.schema import TokenizerKind
from factored_nmt.text.characters import LF
from factored_nmt.text.words import Words

GLUE = "\x1f"
_FOLLOWERS = ("", "a", "1")
_CACHED_WORDS = 1 << 18
_WORD_WITH_SYMBOL = regex.compile(r"(?<![^ ])[\p{Alnum}\p{M}]*+[^ ]++")
_LETTER = regex.compile(r"\p{Alpha}")
# Any other symbol, a run of full stops, and a comma outside a number.
_ALWAYS_ALONE = r"[^\p{Alnum}\p{M}.'`,\-]|\.{2,}|(?<!\p{N}),|,(?!\p{N})"
_ELISION = r"(?<=\p{Alpha}')(?=\p{Alpha})|(?<!\p{Alpha})'|'(?!\p{Alpha})"
_APOSTROPHES = {
    "en": r"(?<=\p{Alpha})(?='\p{Alpha})|(?<=\p{N})(?='s)|'(?!\p{Alpha})|(?<![\p{Alpha}\p{N}])'",
    "fr": _ELISION,
    "it": _ELISION,
}


class Abbreviations(NamedTuple):
    """Words that keep their full stop. A model stores its own, so that no library update can change its input."""

    always: frozenset[str] = frozenset()
    before_numbers: frozenset[str] = frozenset()

    @classmethod
    def from_moses(cls, language: str) -> "Abbreviations":
        moses = _moses_tokenizer(language)
        numeric = frozenset(moses.NUMERIC_ONLY_PREFIXES)
        return cls(frozenset(word for word in moses.NONBREAKING_PREFIXES if "#" not in word) - numeric, numeric)

    def keep_full_stop(self, word: str, following: str) -> bool:
        """`word` is without its full stop, and `following` is the first character of the next token, if any."""
        return (
            word in self.always
            or following.islower()
            or (word in self.before_numbers and following.isdigit())
            or ("." in word and bool(_LETTER.search(word)))
        )


def _moses_tokenizer(language: str) -> Any:
    from sacremoses import MosesTokenizer  # takes 0.3 s

    return MosesTokenizer(language)


class Tokenizer:
    """Works on normalised text."""

    def __init__(self, language: str, kind: TokenizerKind, abbreviations: Abbreviations | None = None) -> None:
        self.language, self.kind = language, kind
        self.abbreviations = Abbreviations.from_moses(language) if abbreviations is None else abbreviations
        self._cuts = regex.compile(f"""({_ALWAYS_ALONE}|{_APOSTROPHES.get(language, "'")})""")
        self._split_word = lru_cache(_CACHED_WORDS)(self._split_word_uncached)

    def tokenize(self, line: str) -> str:
        if self.kind == "none":
            return line
        if self.kind == "moses":
            return self._moses.tokenize(line, escape=False, return_str=True)
        return _WORD_WITH_SYMBOL.sub(self._split_match, line)

    def tokenize_all(self, lines: list[str]) -> list[str]:
        """The same as `tokenize` for each line, at a cost for each distinct word."""
        if self.kind != "reversible":
            return list(map(self.tokenize, lines))
        words = Words(lines)
        # All that a word's full stop depends on is whether a small letter, a digit or something else follows.
        kinds = np.array([word[0].islower() or 2 * word[0].isdigit() for word in words.distinct], np.int64)
        following = np.append(kinds[words.numbers[1:]], 0)[: len(words.numbers)]
        following[words.line_ends[words.line_ends > 0] - 1] = 0
        following *= np.array(["." in word for word in words.distinct], bool)[words.numbers]
        in_context = words.numbers + len(kinds) * following
        cases = np.flatnonzero(np.bincount(in_context))
        numbers = np.zeros(3 * len(kinds), np.int64)
        numbers[cases] = np.arange(len(cases))
        split = [
            word if (word := words.distinct[number]).isalpha() else self._split_word(word, _FOLLOWERS[kind])
            for kind, number in zip(*(each.tolist() for each in np.divmod(cases, max(len(kinds), 1))), strict=True)
        ]
        text, ends = words.replaced([f"{word} ".encode() for word in split], numbers[in_context])
        return np.insert(text, ends, LF).tobytes().decode().replace(" \n", "\n").split("\n")[:-1]

    def detokenize(self, line: str) -> str:
        if self.kind == "moses":
            return self._moses_detokenizer.detokenize(line.split(), unescape=False)
        return line.replace(GLUE, "")

    def _split_match(self, match: regex.Match[str]) -> str:
        word, end = match[0], match.end()
        return self._split_word(word, match.string[end + 1 : end + 2] if "." in word else "")

    def _split_word_uncached(self, word: str, following: str) -> str:
        tokens = list(filter(None, self._cuts.split(word)))
        for index in reversed(range(len(tokens))):
            token = tokens[index]
            if token[-1] == "." and token.strip(".") and not self.abbreviations.keep_full_stop(token[:-1], following):
                tokens[index] = f"{token[:-1]}{GLUE}."
            following = following if token.isspace() else token[0]
        return GLUE.join(tokens)

    @cached_property
    def _moses(self) -> Any:
        return _moses_tokenizer(self.language)

    @cached_property
    def _moses_detokenizer(self) -> Any:
        from sacremoses import MosesDetokenizer

        return MosesDetokenizer(self.language)
