"""A questionnaire's lines, from a table or a text file, and the workbook in which a team reviews their translation."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import xlsxwriter

from factored_nmt.corpus.bitext import ITEM_COLUMNS, REVIEW_COLUMNS
from factored_nmt.corpus.lines import read_lines
from factored_nmt.corpus.sheet_xml import MAX_CELL_CHARACTERS
from factored_nmt.corpus.tables import (
    cell,
    column_key,
    find_tables,
    first_column,
    is_table,
    language_columns,
    likeliest_header,
    open_book,
)
from factored_nmt.errors import UserError
from factored_nmt.records import Direction
from factored_nmt.storage import replacing

_MAX_ROWS = 1_048_575
_TEXT, _NOTE, _SHORT = 45, 28, 10
_HELP = "Type your wording, or ok to accept the wording to the left. A row with no entry does not count as approved."


class Line(NamedTuple):
    item: str
    text: str


class ReviewRow(NamedTuple):
    item: str
    country: str
    source: str
    translation: str
    origin: str
    similarity: int | None
    differences: str
    match: str
    flags: str
    quality: str


def read_questionnaire(path: Path, language: str, column: str | None, sheet: str | None) -> list[Line]:
    if not column and not is_table(path):
        return [Line("", line) for line in read_lines(path)]

    def text_columns(header: list[str]) -> list[int]:
        names = [column_key(column)] if column else ["text", "source"]
        return ([] if column else language_columns(header, language)) or [header.index(n) for n in names if n in header]

    book, lines = open_book(path), []
    for table in find_tables(book, text_columns, sheet):
        text, item = text_columns(table.header)[0], first_column(table.header, *ITEM_COLUMNS)
        for _, row in table.sound_rows(path):
            lines.append(Line(cell(row, item).strip(), cell(row, text)))
    if not lines:
        wanted = f"'{column}'" if column else f"named {language}, text or source (see --column)"
        raise UserError(f"{path} has no text in a column {wanted}; its header has {likeliest_header(book)}")
    return lines


def write_review(path: Path, rows: Sequence[ReviewRow], direction: Direction) -> None:
    if len(rows) > _MAX_ROWS or any(len(row.source) > MAX_CELL_CHARACTERS for row in rows):
        raise UserError(f"a sheet holds {_MAX_ROWS:,} rows, and a cell {MAX_CELL_CHARACTERS:,} characters")
    widths = {"item": _SHORT, "country": _SHORT, f"source ({direction.source})": _TEXT}
    widths |= {f"translation ({direction.target})": _TEXT, "origin": _NOTE, "match %": _SHORT}
    widths |= {"match source": _TEXT, "match translation": _TEXT, "flags": _NOTE, "quality": _NOTE}
    widths |= dict.fromkeys(REVIEW_COLUMNS, _TEXT)
    with replacing(path) as scratch, scratch.open("wb") as file, xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet("Review")
        # The text format keeps an edit such as "1/2" or "- none -" from becoming a date or a formula.
        plain = {"text_wrap": True, "valign": "top", "num_format": "@"}
        text, flagged = book.add_format(plain), book.add_format(plain | {"bg_color": "#FDE2DE"})
        heading, number = book.add_format({"bold": True, "bg_color": "#E7EBF0"}), book.add_format({"valign": "top"})
        for column, (name, width) in enumerate(widths.items()):
            is_unused = name in ("item", "country") and not any(row[column] for row in rows)
            sheet.set_column(column, column, width, text, {"hidden": is_unused})
            sheet.write_string(0, column, name, heading)
            if name in REVIEW_COLUMNS:
                sheet.write_comment(0, column, _HELP)
        for place, row in enumerate(rows, 1):
            for column, value in enumerate(row):
                if isinstance(value, int):
                    sheet.write_number(place, column, value, number)
                elif value:
                    sheet.write_string(place, column, value, flagged if row._fields[column] == "flags" else text)
        sheet.freeze_panes(1, 3)
        sheet.autofilter(0, 0, len(rows), len(widths) - 1)
