"""A CSV or TSV file as people save it: reading rows, and adding cells while every other character stays."""

import csv
import io
import json
import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO

from xopen import xopen

from factored_nmt.corpus.lines import MAX_LINE_BYTES, reading
from factored_nmt.corpus.sheet_xml import Additions
from factored_nmt.corpus.tsv import SAMPLE_ROWS, TITLE_ROWS, is_quoted
from factored_nmt.errors import UserError

_DELIMITERS, _FIRST_BYTES = ",;\t", 1 << 20
_ROW_ENDING_IN_CR = re.compile(r'(?:"[^"]*+"|[^\r\n])*+\r(?!\r*\n)')
_INNER_CR, _STAND_IN = re.compile(r"\r(?!\r*\n?\Z)"), "\ufdd0"  # the csv module would end the row there
_LOOKS_LIKE_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@](?!\d+([.,]\d+)?\Z|\Z)")


class DelimitedFile:
    """Has the face of a `Workbook` with one sheet."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self.parts, self.hidden = path, {"": ""}, set[str]()
        # One folder may hold both kinds, so the option is for files that are not Unicode.
        with reading(path), xopen(path, "rb", threads=0) as file:
            start = file.read(_FIRST_BYTES)
        self._encoding: str = json.detect_encoding(start)  # UTF-8, or what a BOM says
        # Excel for Mac has ended its rows in CR. Where the first row ends in LF, a lone CR is text.
        ends_in_cr = _ROW_ENDING_IN_CR.match(start.decode(self._encoding, "ignore"))
        self._is_unicode, self._newline = True, "" if ends_in_cr else "\n"
        if encoding and not self._decodes():
            self._encoding, self._is_unicode = encoding, False
        sample = list(islice(self._lines(), SAMPLE_ROWS))
        self._delimiter = max(_DELIMITERS, key=lambda each: _fit(sample, each, ".tsv" in path.suffixes))
        from_first_quote = dropwhile(lambda line: '"' not in line, self._lines() if self._delimiter == "\t" else ())
        quotes = [line.rstrip("\r\n").encode() for line in islice(from_first_quote, SAMPLE_ROWS)]
        self._quoting = csv.QUOTE_NONE if quotes and not is_quoted(quotes, sample[0].encode()) else csv.QUOTE_MINIMAL

    def width(self, _: str) -> int:
        return max((len(row) for row, _ in self._records()), default=0)

    def rows(self, _: str) -> Iterator[list[str]]:
        return (row for row, _ in self._records())

    def write(self, file: IO[bytes], additions: Mapping[str, Additions]) -> None:
        """Translations may not fit an old encoding, so such a file becomes UTF-8, with the BOM that Excel needs."""
        new = io.TextIOWrapper(file, self._encoding if self._is_unicode else "utf-8-sig", newline="")
        for number, (row, text) in enumerate(self._records()):
            if texts := additions[""].cells(number):
                record = text.rstrip("\r\n")
                added = (
                    self._cell(texts.get(column, "")) for column in range(max(len(row), 1), additions[""].columns.stop)
                )
                text = self._delimiter.join([record, *added]) + text[len(record) :]
            new.write(text)
        new.detach()

    def _cell(self, text: str) -> str:
        text = f"'{text}" if _LOOKS_LIKE_FORMULA.match(text) else text
        if self._quoting == csv.QUOTE_NONE:
            return re.sub(r"[\t\r\n]", " ", text)
        # Quoted for any delimiter, since a spreadsheet may split at another one and find a formula behind it.
        return '"{}"'.format(text.replace('"', '""')) if re.search(f'[{_DELIMITERS}"\r\n]', text) else text

    def _decodes(self) -> bool:
        try:
            deque(self._lines(), 0)
        except UserError:
            return False
        return True

    def _lines(self) -> Iterator[str]:
        try:
            with (
                reading(self.path, UnicodeError, LookupError),
                xopen(self.path, "rt", threads=0, encoding=self._encoding, newline=self._newline) as file,
            ):
                yield from file
        except UnicodeError:
            raise UserError(
                f"{self.path} is not in {self._encoding.removesuffix('-sig').upper()}; save it as UTF-8"
                " (fnmt sheet also takes --encoding, such as windows-1252 from Excel in Western Europe)"
            ) from None
        except LookupError:
            raise UserError(f"'{self._encoding}' is not an encoding; give one such as windows-1252") from None

    def _records(self) -> Iterator[tuple[list[str], str]]:
        """Each row, and the text that it was read from."""
        read: list[str] = []

        def noted() -> Iterator[str]:
            for line in self._lines():
                read.append(line)
                yield _INNER_CR.sub(_STAND_IN, line) if "\r" in line else line

        csv.field_size_limit(MAX_LINE_BYTES)
        reader = csv.reader(noted(), delimiter=self._delimiter, quoting=self._quoting, strict=True)  # type: ignore[arg-type]
        try:
            for row in reader:
                text = "".join(read)
                yield [cell.replace(_STAND_IN, "\r") for cell in row] if "\r" in text.rstrip("\r\n") else row, text
                read.clear()
        except csv.Error as error:
            line = reader.line_num - len(read) + 1
            raise UserError(
                f"{self.path}, line {line}: a quotation mark is not closed or not doubled ({error})"
            ) from None


def _fit(sample: list[str], delimiter: str, is_tsv: bool) -> tuple[bool, float, bool, int]:
    """The right delimiter gives most rows the same number of cells, and one of the first rows is their header."""
    if sample and sample[0].strip() == f"sep={delimiter}":
        return True, 2, True, 0
    try:
        rows = [row for row in csv.reader((_INNER_CR.sub(" ", line) for line in sample), delimiter=delimiter) if row]
    except csv.Error:
        rows = []
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (1, 0)
    has_header = any(len(row) == width and all(len(cell) < 100 for cell in row[:2]) for row in rows[:TITLE_ROWS])
    return (
        width > 1 and has_header and 2 * count >= len(rows),
        count / max(len(rows), 1),
        is_tsv == (delimiter == "\t"),
        width,
    )
