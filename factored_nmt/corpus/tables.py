"""Tables as people keep them, in a workbook or a delimited file, and the row that names their columns."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from factored_nmt.corpus.delimited import DelimitedFile
from factored_nmt.corpus.lines import uncompressed_name
from factored_nmt.corpus.tsv import TITLE_ROWS
from factored_nmt.corpus.xlsx import Workbook
from factored_nmt.errors import UserError
from factored_nmt.languages import country_code, known_code
from factored_nmt.records import Direction

Book = Workbook | DelimitedFile
WORKBOOK_SUFFIXES, DELIMITED_SUFFIXES = (".xlsx", ".xlsm"), (".csv", ".tsv", ".tab")
_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_LANGUAGE_HEADER = re.compile(r"(?:[a-z]{2,3}(?:[-_][a-z]{2}|-[a-z]{4})?|[^\W\d_]{4,})(?: ?\((?:[\w -]+)\))?")


class Table(NamedTuple):
    sheet: str
    header_row: int
    header: list[str]
    """In the form of `column_key`."""
    names: list[str]
    """As they are written."""
    rows: Iterator[list[str]]
    """Those after the header."""

    def has_moved(self, row: list[str]) -> bool:
        """Whether a stray delimiter has pushed a row's cells beyond the header."""
        return any(row[len(self.header) :])

    def sound_rows(self, path: Path) -> Iterator[tuple[int, list[str]]]:
        """With their numbers, from 1."""
        for number, row in enumerate(self.rows, self.header_row + 2):
            if self.has_moved(row):
                raise UserError(f"{path}, row {number}: it has more cells than the header, so its columns have moved")
            yield number, row


def open_book(path: Path, encoding: str | None = None) -> Book:
    if (suffix := path.suffix.lower()) in _OTHER_SPREADSHEETS:
        raise UserError(f"{path} is not in a format that can be read; save it as .xlsx")
    return Workbook(path) if suffix in WORKBOOK_SUFFIXES else DelimitedFile(path, encoding)


def is_table(path: Path) -> bool:
    known = {*WORKBOOK_SUFFIXES, *DELIMITED_SUFFIXES, *_OTHER_SPREADSHEETS}
    return uncompressed_name(path).suffix.lower() in known


def column_key(name: str) -> str:
    return " ".join(name.split()).casefold()


def find_tables(book: Book, is_header: Callable[[list[str]], object], sheet: str | None = None) -> Iterator[Table]:
    """In each visible sheet, or in the one named, the first of the top rows that `is_header` accepts."""
    names = [
        name for name in book.parts if (column_key(name) == column_key(sheet) if sheet else name not in book.hidden)
    ]
    if not names:
        raise UserError(f"{book.path} has no sheet '{sheet}'; it has {', '.join(book.parts) or 'no sheets'}")
    for name in names:
        rows = book.rows(name)
        for number, row in enumerate(islice(rows, TITLE_ROWS)):
            if is_header(header := list(map(column_key, row))):
                yield Table(name, number, header, row, rows)
                break


def likeliest_header(book: Book) -> str:
    """For an error message."""
    tops = list(chain.from_iterable(islice(book.rows(name), TITLE_ROWS) for name in book.parts))
    # The first well-filled row, since a later one would put a respondent's words into a log.
    fullest = max((sum(map(bool, row)) for row in tops), default=0)
    row = next((row for row in tops if 2 * sum(map(bool, row)) >= fullest), [])
    return ", ".join(" ".join(cell.split())[:30] for cell in row[:60] if cell) or "nothing"


def language_columns(header: list[str], language: str) -> list[int]:
    """Those headed `de`, `de_AT`, `German (Austria)` or `translation (de)`, but not `de_old` or `German (old)`."""

    def names_it(name: str) -> bool:
        if not _LANGUAGE_HEADER.fullmatch(name) or known_code(name.partition("(")[0]) != language:
            return False
        remark = name.partition("(")[2].removesuffix(")")
        return not remark or bool(country_code(name, tagged=True)) or known_code(remark) == language

    tagged = (re.fullmatch(r"(?:source|target|translation) \((.+)\)", name) for name in header)
    return [n for n, (name, tag) in enumerate(zip(header, tagged, strict=True)) if names_it(tag[1] if tag else name)]


def names_both(direction: Direction) -> Callable[[list[str]], bool]:
    return lambda header: all(language_columns(header, language) for language in direction)


def first_column(header: list[str], *names: str) -> int | None:
    return next((header.index(name) for name in names if name in header), None)


def cell(row: list[str], column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""
