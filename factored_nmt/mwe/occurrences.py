"""Known expressions in plain text, in any inflection that keeps their stems."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

from factored_nmt.records import Direction
from factored_nmt.text.stems import stemmer

_TOKEN = regex.compile(r"\w+(?:['’]\w+)*|[^\w\s]")
_STEM_LETTERS = 5  # for a language that Snowball lacks
Span = tuple[int, int]
Stems = tuple[str, ...]


class Occurrence(NamedTuple):
    """Each is a range of characters."""

    source: Span
    target: Span


class _Language:
    def __init__(self, language: str) -> None:
        stem = stemmer(language) or (lambda word: word[:_STEM_LETTERS])
        self._stem = lru_cache(1 << 18)(lambda word: stem(word.lower().replace("’", "'")))

    def stems(self, text: str) -> Stems:
        return tuple(map(self._stem, _TOKEN.findall(text)))


class Finder:
    def __init__(self, expressions: Iterable[tuple[str, str]], direction: Direction) -> None:
        self._source, self._target = map(_Language, direction)
        self._targets: dict[Stems, list[Stems]] = {}
        for source, target in expressions:
            self._targets.setdefault(self._source.stems(source), []).append(self._target.stems(target))
        self._sizes: dict[str, list[int]] = {}  # by the first stem, and longest first
        for size, first in sorted({(len(stems), stems[0]) for stems in self._targets if stems}, reverse=True):
            self._sizes.setdefault(first, []).append(size)

    def occurrences(self, source: str, translation: str) -> list[Occurrence]:
        """Those whose translation is there too. Of two that overlap, the earlier and then the longer counts."""
        stems, found, taken, start = self._source.stems(source), [], set[int](), 0
        translated = self._target.stems(translation)
        while start < len(stems):
            size, run = 1, None
            if stems[start] in self._sizes:
                size, run = next(self._translated_runs(stems, start, translated, taken), (1, None))
            if run:
                taken.update(run)
                found.append(Occurrence(_span(source, range(start, start + size)), _span(translation, run)))
            start += size
        return found

    def _translated_runs(
        self, stems: Stems, at: int, translated: Stems, taken: set[int]
    ) -> Iterator[tuple[int, range]]:
        for size in self._sizes[stems[at]]:
            for target in self._targets.get(stems[at : at + size], ()) if at + size <= len(stems) else ():
                for start in range(len(translated)) if target and target[0] in translated else ():
                    run = range(start, start + len(target))
                    if translated[start : run.stop] == target and taken.isdisjoint(run):
                        yield size, run


def holds(text: str, wording: str) -> bool:
    """As whole words, in any case."""
    words, wanted = (f" {' '.join(_TOKEN.findall(each.casefold()))} " for each in (text, wording))
    return wanted in words


def _span(text: str, tokens: range) -> Span:
    spans = [match.span() for match in _TOKEN.finditer(text)]
    return spans[tokens[0]][0], spans[tokens[-1]][1]
