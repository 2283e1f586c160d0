"""A sheet of respondents: the free-text answers in it, and new columns at its right."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from factored_nmt.corpus.sheet_xml import Additions
from factored_nmt.corpus.tables import Book, cell, column_key, find_tables, likeliest_header
from factored_nmt.errors import UserError

TRANSLATED, STATUS, QUALITY = "_TRANSLATED", "_STATUS", "_QUALITY"
_QUALTRICS_ID = '{"ImportId"'


class Answer(NamedTuple):
    text: str
    language: str
    """As its row names it, if it does."""
    displaced: bool = False
    """Its row has more cells than the header, so the text may be cut or another column's."""


class Responses:
    def __init__(self, book: Book, columns: Sequence[str], language_column: str | None, sheet: str | None) -> None:
        wanted = list(dict.fromkeys(map(column_key, columns)))
        needed = wanted + ([column_key(language_column)] if language_column else [])
        tables = list(find_tables(book, set(needed).issubset, sheet))
        if not tables:
            names = " and ".join(f"'{name}'" for name in [*columns, *filter(None, [language_column])])
            raise UserError(f"{book.path} has no header with {names}; it has {likeliest_header(book)}")
        if len(tables) > 1:
            raise UserError(
                f"{book.path} has those columns in {' and '.join(t.sheet for t in tables)}; choose with --sheet"
            )
        (table,) = tables
        for name in needed:
            if table.header.count(name) > 1:
                raise UserError(f"{book.path} has two columns named '{name}'; rename one")
        if taken := [
            new for name in wanted for end in (TRANSLATED, STATUS) if (new := column_key(name + end)) in table.header
        ]:
            raise UserError(f"{book.path} already has the column {taken[0].upper()}; rename or remove it")

        self._sheet, self._header_row, self._first_new = table.sheet, table.header_row, book.width(table.sheet)
        places = list(map(table.header.index, needed))
        stems = [table.names[place].strip() for place in places[: len(wanted)]]
        self._new_names = [stem + end for stem in stems for end in (TRANSLATED, STATUS)]
        # Users' own coding of an answer's quality may have that name already.
        self._new_names += [f"{stem}{'_MT' * (column_key(stem + QUALITY) in table.header)}{QUALITY}" for stem in stems]
        top = list(islice(table.rows, 2))
        self._labels = _further_header_rows(table.header, top)
        self._first_row = table.header_row + 1 + len(self._labels)
        self.rows: list[tuple[Answer, ...]] = []
        """Empty for a blank line. Equal answers are one object."""
        known: dict[Answer, Answer] = {}
        wider = 0
        for rows in (top[len(self._labels) :], table.rows):
            for row in rows:
                language = cell(row, places[-1]).strip() if language_column else ""
                displaced = table.has_moved(row)
                wider += len(row) > len(table.header)
                own = (Answer(cell(row, place), language, displaced) for place in places[: len(wanted)])
                self.rows.append(
                    tuple(known.setdefault(each, each) for each in own) if row or len(table.header) == 1 else ()
                )
        self.answers = list(known)
        if 2 * wider > len(self.rows) and any(answer.displaced for answer in known):
            raise UserError(
                f"{book.path}: most rows have more cells than the header, as with R's row names; name each column"
            )

    def additions(self, outcomes: Mapping[Answer, tuple[str, str, str]]) -> dict[str, Additions]:
        """`outcomes` are a translation, a status and a word on its quality."""

        def cells(number: int) -> dict[int, str]:
            texts: Sequence[str] = ()
            if self._header_row <= number < self._first_row:
                form = ["{}", *self._labels][number - self._header_row]
                texts = list(map(form.format, self._new_names))
            elif 0 <= number - self._first_row < len(self.rows):
                own = [outcomes[answer] for answer in self.rows[number - self._first_row]]
                texts = [text for each in own for text in each[:2]] + [each[2] for each in own]
            return {column: text for column, text in enumerate(texts, self._first_new) if text}

        return {
            self._sheet: Additions(
                cells, self._header_row, range(self._first_new, self._first_new + len(self._new_names))
            )
        }


def _further_header_rows(header: list[str], top: list[list[str]]) -> list[str]:
    """Qualtrics follows the names with a row of labels, and in CSV with one of ids. Returns how each shows a name."""
    ids = '{{"ImportId":"{}"}}'
    has_ids = [any(text.startswith(_QUALTRICS_ID) for text in row) for row in top]
    if True in has_ids:
        return ["{}"] * has_ids.index(True) + [ids]
    labelled = {("startdate", "start date"), ("responseid", "response id"), ("recordeddate", "recorded date")}
    return ["{}"] if top and labelled & set(zip(header, map(column_key, top[0]), strict=False)) else []
