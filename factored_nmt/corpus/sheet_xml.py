"""One sheet's XML, read row by row, and written again with more cells."""

import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import IO, NamedTuple
from xml.sax.saxutils import escape

from lxml import etree

MAX_CELL_CHARACTERS = 32_767  # Excel's own
_MAX_ROW_BYTES, _BLOCK_BYTES = 64 << 20, 1 << 20
_DATA_START = re.compile(rb"<([\w.-]+:|)sheetData[\s/>]")
_NUMBER = re.compile(rb"""\sr\s*=\s*["']([A-Z]*)(\d+)""")
_SPANS = re.compile(rb"""\sspans\s*=\s*["'][^"']*["']""")
_STYLE = re.compile(rb"""\ss\s*=\s*["']\d+["']""")
_RANGE = re.compile(rb"""((dimension|autoFilter)\s[^>]*?ref=["'][A-Z]+\d+):([A-Z]+)""")
_HIDDEN_COLUMNS = re.compile(rb"""<(?:[\w.-]+:)?col\s[^>]*hidden=["'](?:1|true)[^>]*/>""")
_BOUND = re.compile(rb"""\b(min|max)=["'](\d+)["']""")
# XML cannot hold most control characters, so Excel writes them as `_x000D_`, and that text itself as `_x005F_x000D_`.
_TO_ENCODE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

NewCells = Callable[[int], Mapping[int, str]]
"""From a row's number to its new texts by column. Both count from 0."""


class Additions(NamedTuple):
    cells: NewCells
    header_row: int
    columns: range
    """The new ones."""


@cache
def _column_name(number: int) -> str:
    from xlsxwriter.utility import xl_col_to_name  # reading a table should not wait for this import

    return xl_col_to_name(number)


def _column_number(name: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(name))) - 1


class SheetXml:
    """Some writers give the elements a prefix, and rows and cells need not carry their numbers."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._rest = file, b""
        while not (start := _DATA_START.search(self._rest)):
            if not self._read_more():
                raise zipfile.BadZipFile("a sheet has no data")
        self.prefix, prefix = start[1], re.escape(start[1])
        self._row_start, self._row_end = re.compile(rb"<%srow\b[^>]*>" % prefix), b"</%srow>" % start[1]
        self._cell = re.compile(rb"(<%sc\b[^>]*?)(?:/>|>(.*?)</%sc>)" % (prefix, prefix), re.DOTALL)

    def pieces(self) -> Iterator[tuple[int, bytes]]:
        """The whole XML: each row with its number, and what lies between them with -1."""
        number = -1
        while True:
            text, place = self._rest, 0
            while tag := self._row_start.search(text, place):
                end = tag.end() if tag[0].endswith(b"/>") else text.find(self._row_end, tag.end()) + len(self._row_end)
                if end < tag.end():
                    break
                if tag.start() > place:
                    yield -1, text[place : tag.start()]
                number = int(given[2]) - 1 if (given := _NUMBER.search(tag[0])) else number + 1
                yield number, text[tag.start() : end]
                place = end
            self._rest = text[place:]
            if not self._read_more():
                yield -1, self._rest
                return

    def cells(self, row: bytes) -> dict[int, re.Match[bytes]]:
        found, column = {}, -1
        for cell in self._cell.finditer(row):
            column = _column_number(given[1]) if (given := _NUMBER.search(cell[1])) else column + 1
            found[column] = cell
        return found

    def last_column(self, row: bytes, before: int | None = None) -> int | None:
        """Without a look at the other cells. None if the last one does not say."""
        start = row.rfind(b"<%sc " % self.prefix, 0, before)
        given = _NUMBER.search(row, start, row.find(b">", start)) if start >= 0 else None
        return _column_number(given[1]) if given else None

    def last_filled_column(self, row: bytes) -> int:
        if (end := row.rfind(b"</%sc>" % self.prefix)) < 0:
            return -1
        if row[end - 2 : end] in (b"v>", b"s>", b"f>") and (column := self.last_column(row, end)) is not None:
            return column
        return max((column for column, cell in self.cells(row).items() if (cell[2] or b"").strip()), default=-1)

    def _read_more(self) -> bool:
        if len(self._rest) > _MAX_ROW_BYTES:
            raise zipfile.BadZipFile(f"a row is larger than {_MAX_ROW_BYTES >> 20} MiB")
        self._rest += (block := self._file.read(max(_BLOCK_BYTES, len(self._rest))))
        return bool(block)


def rewrite(xml: SheetXml, file: IO[bytes], additions: Additions) -> None:
    new = additions.columns

    def widened(found: re.Match[bytes]) -> bytes:
        """A filter must take in the new columns, or sorting would leave them behind."""
        last = _column_number(found[3])
        last = last if found[2] == b"autoFilter" and last < new.start - 1 else max(last, new.stop - 1)
        return b"%s:%s" % (found[1], _column_name(last).encode())

    def shown(found: re.Match[bytes]) -> bytes:
        bounds = {name: int(value) for name, value in _BOUND.findall(found[0])}  # from 1
        parts = (bounds[b"min"], min(bounds[b"max"], new.start)), (max(bounds[b"min"], new.stop + 1), bounds[b"max"])
        return b"".join(
            _BOUND.sub(lambda bound, own=own: b'%s="%d"' % (bound[1], own[bound[1] == b"max"]), found[0])  # type: ignore[misc]
            for own in parts
            if own[0] <= own[1]
        )

    for number, piece in xml.pieces():
        if number < 0:
            piece = _HIDDEN_COLUMNS.sub(shown, _RANGE.sub(widened, piece)) if new else piece
        elif texts := additions.cells(number):
            piece = _with_cells(xml, piece, number, texts)
        file.write(piece)


def _with_cells(xml: SheetXml, row: bytes, number: int, texts: Mapping[int, str]) -> bytes:
    prefix, tag_end = xml.prefix.decode(), row.index(b">") + 1

    def new_cell(column: int, style: bytes = b"") -> bytes:
        text = escape(_TO_ENCODE.sub(lambda found: f"_x{ord(found[0]):04X}_", texts[column][:MAX_CELL_CHARACTERS]))
        content = f'<{prefix}is><{prefix}t xml:space="preserve">{text}</{prefix}t></{prefix}is>'
        attributes = f'r="{_column_name(column)}{number + 1}"{style.decode()} t="inlineStr"'
        return f"<{prefix}c {attributes}>{content}</{prefix}c>".encode()

    # `spans` is a hint at the row's columns, which Excel does without.
    tag, body = _SPANS.sub(b"", row[:tag_end]).removesuffix(b"/>").removesuffix(b">") + b">", row[tag_end:]
    body = body.removesuffix(closing := f"</{prefix}row>".encode())
    if body.endswith((b"c>", b"/>")) and (last := xml.last_column(body)) is not None and last < min(texts):
        return b"".join([tag, body, *map(new_cell, sorted(texts)), closing])
    old = xml.cells(body)
    cells = {column: cell[0] for column, cell in old.items()}
    for column in texts:
        style = _STYLE.search(old[column][1]) if column in old else None
        cells[column] = new_cell(column, style[0] if style else b"")
    others = body[max((cell.end() for cell in old.values()), default=0) :]
    return b"".join([tag, *(cells[column] for column in sorted(cells)), others, closing])


def widened_table(table: etree._Element, additions: Additions) -> bytes | None:
    """An Excel table that ends where the new columns begin takes them in, so that they are sorted with it."""
    new, found = additions.columns, re.fullmatch(r"[A-Z]+(\d+):([A-Z]+)\d+", table.get("ref", ""))
    if not (new and found) or (int(found[1]) - 1, _column_number(found[2].encode())) != (
        additions.header_row,
        new.start - 1,
    ):
        return None
    for each in (table, *table.iterfind("{*}autoFilter")):
        each.set("ref", re.sub(r":[A-Z]+", f":{_column_name(new.stop - 1)}", each.get("ref")))
    columns, names = table.find("{*}tableColumns"), additions.cells(additions.header_row)
    for column in new:
        number = max(int(each.get("id")) for each in columns) + 1
        etree.SubElement(columns, columns[0].tag, id=str(number), name=names[column].replace("\n", "_x000a_"))
    columns.set("count", str(len(columns)))
    return etree.tostring(table, xml_declaration=True, encoding="UTF-8", standalone=True)
