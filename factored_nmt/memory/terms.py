"""A glossary, whose terms the output must use, and a table of what goes into a questionnaire's fills."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from factored_nmt.corpus.bitext import Entry
from factored_nmt.errors import UserError
from factored_nmt.memory.store import lookup_key

_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w+|[^\w\s]")
_BRACKETS = regex.compile(r"\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]")
_MIN_LETTERS_INSIDE_A_WORD = 4


class Term(NamedTuple):
    source: str
    forms: tuple[str, ...]
    """Any one of them will do."""

    def is_in(self, translation: str) -> bool:
        """A longer form may take an ending, or be part of a compound."""
        text = lookup_key(translation).casefold()
        return any(
            form in text if len(form) >= _MIN_LETTERS_INSIDE_A_WORD else _tokens(form) in _runs(_tokens(text), form)
            for form in map(str.casefold, self.forms)
        )


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text.casefold().replace("’", "'")))


def _runs(tokens: tuple[str, ...], like: str) -> Iterator[tuple[str, ...]]:
    size = len(_tokens(like))
    return (tokens[start : start + size] for start in range(len(tokens)))


def _for_country(entries: list[Entry], country: str) -> list[Entry]:
    """The country's own entries, and those for any country where it has none."""
    own = {lookup_key(entry.source).casefold() for entry in entries if entry.country == country != ""}
    general = [e for e in entries if not (e.country and country) and lookup_key(e.source).casefold() not in own]
    return general + [entry for entry in entries if entry.country == country != ""]


class Glossary:
    def __init__(self, entries: list[Entry], country: str = "") -> None:
        """`|` parts the forms of a term, on either side. Rows with the same source add forms too."""
        self._terms: dict[tuple[str, ...], Term] = {}
        for entry in _for_country(entries, country):
            forms = tuple(filter(None, map(lookup_key, entry.target.split("|"))))
            for source in filter(None, map(lookup_key, entry.source.split("|"))) if forms else ():
                earlier = self._terms.get(_tokens(source), Term(source, ())).forms
                self._terms[_tokens(source)] = Term(source, tuple(dict.fromkeys(earlier + forms)))
        self._sizes = sorted(set(map(len, self._terms)) - {0}, reverse=True)

    def terms_in(self, text: str) -> list[Term]:
        """Whole words in any case. Of two terms that overlap, the earlier and then the longer wins."""
        tokens, start, found = _tokens(text) if self._terms else (), 0, []
        while start < len(tokens):
            run = next((run for size in self._sizes if (run := tokens[start : start + size]) in self._terms), None)
            found += [self._terms[run]] if run else []
            start += len(run) if run else 1
        return list(dict.fromkeys(found))

    def whole(self, text: str) -> Term | None:
        return self._terms.get(_tokens(text)) if self._terms else None


class Fills:
    def __init__(self, entries: list[Entry], country: str = "") -> None:
        self._values: dict[str, set[str]] = {}
        for entry in _for_country(entries, country):
            self._values.setdefault(self._key(entry.source), set()).add(lookup_key(entry.target))
        if unclear := [key for key, values in self._values.items() if len(values) > 1]:
            choices = " and ".join(sorted(self._values[unclear[0]])[:2])
            raise UserError(f"the fill table has both {choices} for [{unclear[0]}]; keep one, or give --country")

    def value(self, fill: str) -> str | None:
        return next(iter(self._values.get(self._key(fill), ())), None)

    def applied(self, source: str, translation: str) -> str:
        """For approved text. A fill that was itself translated is known by its place among the brackets."""
        own, theirs = brackets_in(source), brackets_in(translation)
        by_place = dict(zip(theirs, own, strict=True)) if len(own) == len(theirs) == 1 else {}
        return _BRACKETS.sub(lambda fill: self.value(by_place.get(fill[0], fill[0])) or fill[0], translation)

    @staticmethod
    def _key(fill: str) -> str:
        return lookup_key(fill).removeprefix("[").removesuffix("]").strip().casefold()


def brackets_in(text: str) -> list[str]:
    return _BRACKETS.findall(text)
