"""Moses tokenization that can be undone exactly.

A split that had no space is marked with GLUE, a control character that `normalize` turns into a space, so no text can
be mistaken for it and nothing needs escaping. Moses alters a few characters, so we take only its boundaries and slice
the original. Its rules look no further than the first character of the next word, which lets us cache word by word.
"""

import re
from functools import cached_property, lru_cache
from typing import Any

from factored_nmt.config.schema import TokenizerKind

GLUE = "\x1f"
_CACHED_WORDS = 1 << 18
_LONGEST_WORD = 1000  # beyond this a "word" is data, and not worth Moses' time
_WORD_WITH_SYMBOL = re.compile(r"(?<![^ ])[^\W_]*+[^ ]++")


class Tokenizer:
    """Works on normalised text."""

    def __init__(self, language: str, kind: TokenizerKind) -> None:
        self.language = language
        self.kind = kind
        self._split_word = lru_cache(_CACHED_WORDS)(self._split_word_uncached)

    def tokenize(self, line: str) -> str:
        if self.kind == "none":
            return line
        if self.kind == "moses":
            return self._moses.tokenize(line, escape=False, return_str=True)
        return _WORD_WITH_SYMBOL.sub(self._split_match, line)

    def detokenize(self, line: str) -> str:
        if self.kind == "moses":
            return self._moses_detokenizer.detokenize(line.split(), unescape=False)
        return line.replace(GLUE, "")

    def _split_match(self, match: re.Match[str]) -> str:
        word, (start, end) = match[0], match.span()
        if len(word) > _LONGEST_WORD:
            return word
        # Stand-ins for the neighbours: a full stop stays attached before a lower-case word, and some before a number.
        following = match.string[end + 1 : end + 2]
        if following:
            following = " a" if following.islower() else " 0" if following.isdigit() else " A"
        return self._split_word("A " if start else "", word, following)

    def _split_word_uncached(self, before: str, word: str, after: str) -> str:
        tokens = self._moses.tokenize(before + word + after, escape=False)
        cuts, position = {0, len(word)}, 0
        for token in tokens[bool(before) : len(tokens) - bool(after)]:
            if (start := word.find(token, position)) >= 0:
                position = start + len(token)
                cuts |= {start, position}
        ordered = sorted(cuts)
        return GLUE.join(map(word.__getitem__, map(slice, ordered, ordered[1:])))

    @cached_property
    def _moses(self) -> Any:
        from sacremoses import MosesTokenizer  # takes 0.3 s

        return MosesTokenizer(self.language)

    @cached_property
    def _moses_detokenizer(self) -> Any:
        from sacremoses import MosesDetokenizer

        return MosesDetokenizer(self.language)
