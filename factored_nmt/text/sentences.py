"""Cutting a line into pieces that a model can translate: sentences, and parts of sentences that are too long."""

from collections.abc import Callable, Iterator

import regex

from factored_nmt.text.spans import MARK
from factored_nmt.text.tokenizer import Abbreviations

_END = regex.compile(
    rf"""(?<![.!?…।؟])[.!?…।؟]++(?:[\p{{Pe}}\p{{Pf}}\p{{Pi}}"']|{MARK.pattern}|\s»)*+ """
    rf"""(?=(?:[\p{{Ps}}\p{{Pi}}\p{{Pf}}"'¿¡]\s?|{MARK.pattern} ?){{0,20}}+[\p{{Lu}}\p{{Lo}}])|[。！？]++\p{{Pe}}*+ ?"""
)
_END_HINT = regex.compile("[.!?…।؟。！？].")
_LAST_WORD = regex.compile(r"(?r)[\w.]{0,50}+")
# From the best place to cut a sentence to the worst.
_CUTS = [regex.compile(pattern) for pattern in (r"[.!?;:] |[；：]", r"[,–—] |[，、]", " ", r"\W", ".")]


def last_word(text: str, end: int) -> str:
    """The word, with any full stops inside it, that ends at `end`."""
    word = _LAST_WORD.match(text, 0, end)
    return word[0] if word else ""


def split_sentences(line: str, abbreviations: Abbreviations) -> list[str]:
    """Each sentence keeps the space that follows it."""
    if not _END_HINT.search(line):
        return [line]
    sentences, start = [], 0
    for end in _END.finditer(line):
        word = last_word(line, end.start())
        is_numbering = word.replace(".", "").isdigit() and (len(word) < 3 or end.start() - start == len(word))
        if end[0] != ". " or not (is_numbering or abbreviations.keep_full_stop(word, "")):
            sentences.append(line[start : end.end()])
            start = end.end()
    return [*sentences, line[start:]] if start < len(line) else sentences


def split_until(sentence: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Halve a sentence at the best place near its middle, again and again, until every part fits."""
    length = len(sentence)
    if length < 4 or fits(sentence):
        yield sentence
        return
    for pattern in _CUTS:
        if places := [match.end() for match in pattern.finditer(sentence, length // 4, length * 3 // 4)]:
            cut = min(places, key=lambda place: abs(2 * place - length))
            yield from split_until(sentence[:cut], fits)
            yield from split_until(sentence[cut:], fits)
            return
