"""Truecasing that can be undone exactly.

As in Moses, a line's first word gets the form that is most frequent inside sentences. Unlike there, other words keep
their case, a line in capitals is cased like ordinary text, and `Casing` records how to get the original back.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from functools import lru_cache

from factored_nmt.text.tokenizer import GLUE
from factored_nmt.text.words import Words

_WORD = re.compile(r"[^\W_]+")
_FIRST_WORD = re.compile(rf"[\n.!?:](?:(?<=\n)|(?<=[ {GLUE}].)[ {GLUE}])(?:[^\w\n]|_)*+([^\W_]+)")
CASING_MARK = "\t"  # starts the last word of a truecased line, which names its casing
_MOST_WORDS = 200_000
_CACHED_WORDS = 1 << 16


class Casing(Enum):
    SENTENCE = "sentence"  # starts with a capital, or with something that has no case
    FRAGMENT = "fragment"
    UPPER = "upper"


def is_in_capitals(line: str) -> bool:
    """`str.isupper` alone would take Chinese text with one Latin acronym for capitals."""
    return line.isupper() and sum(map(str.isupper, line)) >= max(2, sum(map(str.isalpha, line)))


def casing_of(line: str) -> Casing:
    if is_in_capitals(line):
        return Casing.UPPER
    return Casing.SENTENCE if recase(line, Casing.SENTENCE) == line else Casing.FRAGMENT


def recase(line: str, casing: Casing) -> str:
    if casing is Casing.UPPER:
        return line.upper()
    if casing is Casing.SENTENCE and (word := _WORD.search(line)) and word[0].islower():  # not `iPhone`
        start = word.start()
        return line[:start] + line[start].title() + line[start + 1 :]
    return line


def with_casing(line: str, casing: Casing) -> str:
    """A truecased line as it is stored. Any unusual casing is a last word that starts with a tab, as no other can."""
    return line if casing is Casing.SENTENCE else f"{line} {CASING_MARK}{casing.value}"


def count_forms(lines: Sequence[str]) -> Counter[str]:
    """Count the words of tokenized lines in the positions where their case is their own."""
    lines = [line for line in lines if not line.isupper()]
    counts = Words(lines).count(lambda word: (word,) if word.isalpha() else _WORD.findall(word))
    firsts = Counter(_FIRST_WORD.findall("\n".join(["", *lines])))
    counts -= Counter({word: count for word, count in firsts.items() if not word.islower()})
    return counts


class Truecaser:
    def __init__(self, forms: Iterable[str]) -> None:
        self.forms = {form.lower(): form for form in forms}
        self._truecase_start = lru_cache(_CACHED_WORDS)(self._truecase_start_uncached)

    @classmethod
    def learn(cls, counts: Mapping[str, int]) -> "Truecaser":
        best: dict[str, str] = {}
        for form in sorted(counts, key=lambda form: (-counts[form], not form.islower(), form)):
            if form.lower() != form.upper() and len(best) < _MOST_WORDS:
                best.setdefault(form.lower(), form)
        return cls(best.values())

    def truecase(self, line: str) -> tuple[str, Casing]:
        """The line in its usual case, and what `recase` needs to restore it."""
        start, space, rest = line.partition(" ")
        if not line.isupper() and (found := self._truecase_start(start)):
            return found[0] + space + rest, found[1]
        return self._truecase(line)

    def _truecase_start_uncached(self, start: str) -> tuple[str, Casing] | None:
        """Unless a line is in capitals, its first word decides."""
        if not _WORD.search(start):
            return None
        changed, casing = self._truecase(f"{start} a")
        return changed[:-2], casing

    def _truecase(self, line: str) -> tuple[str, Casing]:
        casing = casing_of(line)
        changed = line
        if casing is Casing.UPPER:
            changed = _WORD.sub(lambda word: self.forms.get(word[0].lower(), word[0].lower()), line)
        elif casing is Casing.SENTENCE and (word := _WORD.search(line)):
            lower = word[0].lower()
            if self.forms.get(lower) == lower:
                changed = line[: word.start()] + lower + line[word.end() :]
        # Some changes have no way back: `İ`, `ẞ`, or a first word in capitals.
        return (changed if recase(changed, casing) == line else line), casing
