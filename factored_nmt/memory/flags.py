"""What a reviewer should look at first."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

import regex

from factored_nmt.memory.terms import brackets_in
from factored_nmt.memory.wording import Wording
from factored_nmt.records import Direction
from factored_nmt.text.countries import mentions_of_the_slot
from factored_nmt.text.normalize import plain_spaced
from factored_nmt.text.spans import PATTERNS

_NUMBER = re.compile(r"\d+(?:[., \u00a0\u202f']\d{3}(?!\d))*(?:[.,]\d+)?")
_PLACEHOLDER = regex.compile(PATTERNS["variable"])
_MAX_WORDS_IN_A_SCALE_POINT = 8


def line_flags(source: str, translation: str, direction: Direction, wording: Wording) -> Iterator[str]:
    fills = wording.fills(direction)
    values = [value for fill in brackets_in(source) if (value := fills.value(fill))]
    before, after = _numbers(" ".join([source, *values])), _numbers(translation)
    if before != after:
        lost, added = (", ".join(each.elements()) or "none" for each in (before - after, after - before))
        yield f"numbers changed: {lost} → {added}"
    unfilled = [fill for fill in brackets_in(source) if not fills.value(fill)]
    lost_fills = [value for value in values if value.casefold() not in translation.casefold()]
    lost_fills += unfilled if len(brackets_in(translation)) < len(unfilled) else []
    lost_fills += [each for each in _PLACEHOLDER.findall(source) if (fills.value(each) or each) not in translation]
    if lost_fills:
        yield f"fill lost: {', '.join(dict.fromkeys(lost_fills))}"
    if mentions_of_the_slot(translation, direction.target) > mentions_of_the_slot(source, direction.source):
        yield "the source says 'country', and the model wanted to name one"
    for term in wording.glossary(direction).terms_in(source):
        if not term.is_in(translation):
            yield f"glossary term missed: {term.source} → {term.forms[0]}"


def numbers_differ(source: str, translation: str) -> bool:
    return _numbers(source) != _numbers(translation)


def alike_on_a_scale(sources: Sequence[str], translations: Sequence[str], items: Sequence[str]) -> dict[int, int]:
    """For each row that shares its translation with another point of its scale, that other row.

    A scale is the rows of one item, or else a run of short rows that are neither questions nor instructions.
    """
    scales: dict[tuple[Hashable, str], list[int]] = defaultdict(list)
    run = 0
    for row, (source, translation, item) in enumerate(zip(sources, translations, items, strict=True)):
        is_point = len(source.split()) in range(1, _MAX_WORDS_IN_A_SCALE_POINT + 1) and source.rstrip()[-1] not in "?:"
        run += not is_point
        if _wording_of(translation) and (item or is_point):
            scales[item or run, _wording_of(translation)].append(row)
    found = {}
    for rows in scales.values():
        firsts = list({_wording_of(sources[row]): row for row in reversed(rows)}.items())[-2:]
        for row in rows if len(firsts) > 1 else ():
            found[row] = next(other for wording, other in firsts if wording != _wording_of(sources[row]))
    return found


def _wording_of(text: str) -> str:
    return " ".join(re.findall(r"\w+", plain_spaced(text).casefold()))


def _numbers(text: str) -> Counter[str]:
    """`1,000.5` and `1.000,5` are one number."""
    found = _NUMBER.findall(_PLACEHOLDER.sub("", unicodedata.normalize("NFKC", text)))
    return Counter(re.sub(r"\D(?=\d{3}(?!\d))", "", number).replace(",", ".") for number in found)
