"""An XLSForm: the texts that respondents see, and their columns in one more language."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from factored_nmt.corpus.sheet_xml import Additions
from factored_nmt.corpus.tables import Book, Table, cell, find_tables
from factored_nmt.documents.responses import Answer
from factored_nmt.errors import UserError
from factored_nmt.languages import known_code, language_name

_TEXT_COLUMN = re.compile(
    r"(label|caption|hint|guidance[_ ]hint|(?:constraint|required)[_ ]message|(?:bind::jr:)?(?:constraint|required)msg)"
    r"\s*(?:(::?)\s*(.+))?"
)


class _Sheet(NamedTuple):
    name: str
    headers: dict[int, str]
    header_row: int
    answers: dict[int, dict[int, Answer]]
    """By row and by the column of the translation."""
    new_columns: range


def is_xlsform(book: Book) -> bool:
    return any(name.casefold() == "survey" for name in book.parts) and any(find_tables(book, _is_header, "survey"))


class Form:
    def __init__(self, book: Book, source: str, target: str) -> None:
        names = [name for name in book.parts if name.casefold() in ("survey", "choices")]
        tables = [table for name in names for table in find_tables(book, _is_header, name)]
        found = [(t, n, m) for t in tables for n, name in enumerate(t.header) if (m := _TEXT_COLUMN.fullmatch(name))]
        languages = {m[3] for _, _, m in found if m[3]}
        has_plain_labels = any(m[1] in ("label", "caption") and not m[3] for t, _, m in found if t is tables[0])
        if languages and source not in map(_code, languages) and not has_plain_labels:
            raise UserError(f"{book.path} has no labels in {source}; it has {', '.join(sorted(languages))}")
        # A language has one spelling throughout a form.
        spelt = [t.names[n].strip()[-len(m[3]) :] for t, n, m in found if m[3] and _code(m[3]) == target]
        colons = next((m[2] for _, _, m in found if m[2]), "::")
        suffix = colons + (spelt[0] if spelt else f"{language_name(target)} ({target})")
        self._sheets = [_read_sheet(table, book.width(table.sheet), source, target, suffix) for table in tables]
        self.rows = [tuple(own.values()) for sheet in self._sheets for own in sheet.answers.values()]
        self.answers = list(dict.fromkeys(answer for row in self.rows for answer in row))

    def additions(self, outcomes: Mapping[Answer, tuple[str, str, str]]) -> dict[str, Additions]:
        def of(sheet: _Sheet) -> Additions:
            rows = {
                row: {c: outcomes[a][0] for c, a in own.items() if outcomes[a][0]} for row, own in sheet.answers.items()
            }
            rows[sheet.header_row] = sheet.headers
            return Additions(lambda number: rows.get(number, {}), sheet.header_row, sheet.new_columns)

        return {sheet.name: of(sheet) for sheet in self._sheets if sheet.headers or sheet.answers}


def _is_header(header: list[str]) -> bool:
    return bool({"name", "value"} & set(header) and {"type", "list_name", "list name"} & set(header))


def _code(language: str) -> str:
    """Of `English (en)`, or just `English`."""
    tagged = re.search(r"\(([\w-]+)\)$", language)
    return known_code(tagged[1] if tagged else language) or language


def _read_sheet(table: Table, width: int, source: str, target: str, suffix: str) -> _Sheet:
    kinds: dict[str, dict[str, int]] = {}
    for column, name in enumerate(table.header):
        if found := _TEXT_COLUMN.fullmatch(name):
            kinds.setdefault(found[1], {})[_code(found[3]) if found[3] else ""] = column
    headers, moves = dict[int, str](), {}
    for kind, columns in kinds.items():
        if sources := [columns[each] for each in (source, "") if each in columns]:
            if target not in columns:
                columns[target] = width + len(headers)
                headers[columns[target]] = table.names[sources[0]].strip()[: len(kind)] + suffix
            moves[columns[target]] = sources
    answers: dict[int, dict[int, Answer]] = {}
    for number, row in enumerate(table.rows, table.header_row + 1):
        for column, sources in moves.items():
            text = next((text for each in sources if (text := cell(row, each)).strip()), "")
            if text and not cell(row, column).strip():  # a translation that is there stays
                answers.setdefault(number, {})[column] = Answer(text, source)
    return _Sheet(table.sheet, headers, table.header_row, answers, range(width, width + len(headers)))
