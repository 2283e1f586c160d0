"""Truecasing that can be undone exactly.

As in Moses, a line's first word gets the form that is most frequent inside sentences. Unlike there, other words keep
their case, a line in capitals is cased like ordinary text, and `Casing` records how to get the original back.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum

from factored_nmt.text.tokenizer import GLUE

_WORD = re.compile(r"[^\W_]+")
_SENTENCE_BREAK = re.compile(f"[ {GLUE}][.!?:](?: |{GLUE})")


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


def count_forms(lines: Iterable[str]) -> Counter[str]:
    """Count the words of tokenized lines in the positions where their case is their own."""
    counts: Counter[str] = Counter()
    for line in lines:
        if not line.isupper():
            for sentence in _SENTENCE_BREAK.split(line):
                words = _WORD.findall(sentence)
                counts.update(words if words and words[0].islower() else words[1:])
    return counts


class Truecaser:
    def __init__(self, forms: Iterable[str]) -> None:
        self.forms = {form.lower(): form for form in forms}

    @classmethod
    def learn(cls, counts: Mapping[str, int], max_words: int = 200_000) -> "Truecaser":
        best: dict[str, str] = {}
        for form in sorted(counts, key=lambda form: (-counts[form], not form.islower(), form)):
            if form.lower() != form.upper() and len(best) < max_words:
                best.setdefault(form.lower(), form)
        return cls(best.values())

    def truecase(self, line: str) -> tuple[str, Casing]:
        """The line in its usual case, and what `recase` needs to restore it."""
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
