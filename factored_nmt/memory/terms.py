"""A glossary, whose terms the output must use, and a table of what goes into a questionnaire's fills."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from factored_nmt.corpus.bitext import Entry
from factored_nmt.errors import UserError
from factored_nmt.records import Direction
from factored_nmt.text import countries
from factored_nmt.text.normalize import plain_spaced
from factored_nmt.text.spans import PATTERNS

_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w+|[^\w\s]")
FILL = regex.compile(f"{PATTERNS['brackets']}|{PATTERNS['variable']}")
_MIN_LETTERS_INSIDE_A_WORD = 4


class Term(NamedTuple):
    source: str
    forms: tuple[str, ...]
    """Any one of them will do."""

    def is_in(self, translation: str) -> bool:
        """A longer form may take an ending, or be part of a compound."""
        text = plain_spaced(translation).casefold()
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
    own = {plain_spaced(entry.source).casefold() for entry in entries if entry.country == country != ""}
    general = [e for e in entries if not (e.country and country) and plain_spaced(e.source).casefold() not in own]
    return general + [entry for entry in entries if entry.country == country != ""]


class Glossary:
    def __init__(self, entries: list[Entry], country: str = "") -> None:
        """`|` parts the forms of a term, on either side. Rows with the same source add forms too."""
        self._terms: dict[tuple[str, ...], Term] = {}
        for entry in _for_country(entries, country):
            forms = tuple(filter(None, map(plain_spaced, entry.target.split("|"))))
            for source in filter(None, map(plain_spaced, entry.source.split("|"))) if forms else ():
                earlier = self._terms.get(_tokens(source), Term(source, ())).forms
                self._terms[_tokens(source)] = Term(source, tuple(dict.fromkeys(earlier + forms)))
        self._sizes = sorted(set(map(len, self._terms)) - {0}, reverse=True)

    def terms_in(self, text: str) -> list[Term]:
        """Whole words, or with an English plural. Of two terms that overlap, the earlier and then the longer wins."""
        tokens, start, found = _tokens(text) if self._terms else (), 0, []
        while start < len(tokens):
            runs = (tokens[start : start + size] for size in self._sizes)
            size, term = next(((len(run), term) for run in runs if (term := self._term(run, text))), (1, None))
            found += [term] if term else []
            start += size
        return list(dict.fromkeys(found))

    def whole(self, text: str) -> Term | None:
        return self._term(tokens, text) if self._terms and (tokens := _tokens(text)) in self._terms else None

    def _term(self, run: tuple[str, ...], text: str) -> Term | None:
        singular = (*run[:-1], run[-1].removesuffix("s")) if len(run[-1]) > _MIN_LETTERS_INSIDE_A_WORD else run
        term = self._terms.get(run) or self._terms.get(singular)
        # `WHO` is not `who`.
        return None if term and term.source.isupper() and term.source not in text else term


class Fills:
    def __init__(self, entries: list[Entry], country: str = "") -> None:
        self._values: dict[str, set[str]] = {}
        for entry in _for_country(entries, country):
            self._values.setdefault(self._key(entry.source), set()).add(plain_spaced(entry.target))
        if unclear := [key for key, values in self._values.items() if len(values) > 1]:
            choices = " and ".join(sorted(self._values[unclear[0]])[:2])
            raise UserError(f"the fill table has both {choices} for [{unclear[0]}]; keep one, or give --country")

    def value(self, fill: str) -> str | None:
        return next(iter(self._values.get(self._key(fill), ())), None)

    def applied(self, source: str, translation: str, direction: Direction) -> str:
        """For approved text, in which a fill may have been translated, or filled in for another country."""
        if not self._values:
            return translation
        own, theirs = brackets_in(source), brackets_in(translation)
        pairs = zip(theirs, own, strict=True) if len(own) == len(theirs) else ()
        origins = {new: old for new, old in pairs if len(new.split()) == len(old.split()) and new not in own}
        if slots := [fill for fill in own if countries.is_slot(fill, direction.source)]:
            origins = {new: old for new, old in origins.items() if old not in slots}
            origins |= {fill: slots[0] for fill in theirs if countries.is_slot(fill, direction.target)}
        filled = FILL.sub(lambda fill: self.value(origins.get(fill[0], fill[0])) or fill[0], translation)
        if slots and (value := self.value(slots[0])) and value not in filled:
            return countries.without_invented(filled, source, direction.target, [], value)
        return filled

    @staticmethod
    def _key(fill: str) -> str:
        return plain_spaced(fill).removeprefix("[").removesuffix("]").strip().casefold()


def brackets_in(text: str) -> list[str]:
    return [fill for fill in FILL.findall(text) if fill[0] == "["]
