"""A workbook as a package of XML parts: reading cells, and adding some without touching anything else.

Libraries that save workbooks rebuild them, and lose charts and whatever else they do not know. So cells are read by
calamine, but written into the sheet's own XML, row by row. Every other part is copied as it is.
"""

import posixpath
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, time
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.sax.saxutils import escape

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook

from factored_nmt.errors import UserError

MAX_UNPACKED_BYTES = 4 << 30
MAX_CELLS = 100_000_000
MAX_COLUMNS, MAX_CELL_CHARACTERS = 16_384, 32_767  # Excel's own
_MAX_ROW_BYTES, _MAX_INDEX_BYTES, _BLOCK_BYTES = 64 << 20, 16 << 20, 1 << 20
_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"
_DATA_START = re.compile(rb"<([\w.-]+:|)sheetData[\s/>]")
_NUMBER = re.compile(rb"""\sr\s*=\s*["']([A-Z]*)(\d+)""")
_SPANS = re.compile(rb"""\sspans\s*=\s*["'][^"']*["']""")
_STYLE = re.compile(rb"""\ss\s*=\s*["']\d+["']""")
_DIMENSION = re.compile(rb"""(dimension ref=["'][A-Z]+\d+):([A-Z]+)""")
# XML cannot hold most control characters, so Excel writes them as `_x000D_`, and that text itself as `_x005F_x000D_`.
_TO_ENCODE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

NewCells = Callable[[int], Mapping[int, str]]
"""From a row's number to its new texts by column. Both count from 0."""


class Additions(NamedTuple):
    cells: NewCells
    width: int


class Workbook:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            if file.read(4) == _OLD_OR_ENCRYPTED:
                raise UserError(f"{path} has a password or Excel's old format; save it as a plain .xlsx")
        with self._opened() as package:
            if (size := sum(part.file_size for part in package.infolist())) > MAX_UNPACKED_BYTES:
                raise UserError(f"{path} unpacks to {size / 2**30:.1f} GiB; the limit is {MAX_UNPACKED_BYTES >> 30}")
            main = next(part for kind, part in _related(package, "").values() if kind.endswith("/officeDocument"))
            parts, self.parts, self.hidden = _related(package, main), {}, set()
            for sheet in _parsed(package, main).iterfind("{*}sheets/{*}sheet"):
                kind, part = parts[next(value for name, value in sheet.items() if name.endswith("}id"))]
                if kind.endswith("/worksheet"):
                    self.parts[sheet.get("name")] = part
                    self.hidden |= {sheet.get("name")} if sheet.get("state", "visible") != "visible" else set()
        self.width = cache(self._width)

    def rows(self, sheet: str, columns: list[int] | None = None) -> Iterator[list[str]]:
        """Every row from the first, as text; all of its cells, or those of `columns`."""
        self.width(sheet)  # calamine would allocate the whole rectangle
        with self._opened():
            content = CalamineWorkbook.from_path(self.path).get_sheet_by_name(sheet, load_merged_cells=False)
        for row in content.iter_rows() if content.start else ():
            cells = [""] * content.start[1] + row if content.start and content.start[1] else row
            yield [_text(cells[n]) if n < len(cells) else "" for n in columns or range(len(cells))]

    def write(self, file: IO[bytes], additions: Mapping[str, Additions]) -> None:
        """`additions` are by sheet."""
        changed = {self.parts[sheet]: own for sheet, own in additions.items()}
        if any(own.width > MAX_COLUMNS for own in changed.values()):
            raise UserError(f"{self.path} has no room for more columns")
        with self._opened() as package, zipfile.ZipFile(file, "w") as copy:
            for part in package.infolist():
                entry = zipfile.ZipInfo(part.filename, part.date_time)
                entry.compress_type, entry.external_attr = part.compress_type, part.external_attr
                entry._compresslevel = 1  # type: ignore[attr-defined]
                with package.open(part) as old, copy.open(entry, "w", force_zip64=part.file_size > 1 << 30) as new:
                    if part.filename in changed:
                        _rewrite(_SheetXml(old), new, changed[part.filename])
                    else:
                        shutil.copyfileobj(old, new)

    def _width(self, sheet: str) -> int:
        """Up to the last column with a value or a formula. Cells that only have a style do not count."""
        width = height = 0
        with self._opened() as package, package.open(self.parts[sheet]) as file:
            xml = _SheetXml(file)
            for number, row in xml.pieces():
                if number >= 0 and (last := xml.last_filled_column(row)) >= 0:
                    width, height = max(width, last + 1), max(height, number + 1)
                if width * height > MAX_CELLS:
                    raise UserError(f"{self.path}: the sheet '{sheet}' spans more than {MAX_CELLS:,} cells")
        return width

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        damage = zipfile.BadZipFile, zlib.error, EOFError, KeyError, StopIteration, etree.XMLSyntaxError, CalamineError
        try:
            with zipfile.ZipFile(self.path) as package:
                yield package
        except damage as error:
            raise UserError(f"{self.path} is not a whole xlsx workbook: {error}") from None


def _parsed(package: zipfile.ZipFile, name: str) -> etree._Element:
    if package.getinfo(name).file_size > _MAX_INDEX_BYTES:
        raise zipfile.BadZipFile(f"{name} is larger than {_MAX_INDEX_BYTES >> 20} MiB")
    return etree.fromstring(package.read(name), etree.XMLParser(resolve_entities=False))


def _related(package: zipfile.ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The type and name of each part that this one refers to."""
    folder, name = posixpath.split(part)
    return {
        each.get("Id"): (each.get("Type"), posixpath.normpath(posixpath.join(folder, each.get("Target"))).lstrip("/"))
        for each in _parsed(package, posixpath.join(folder, "_rels", f"{name}.rels")).iterfind("{*}Relationship")
    }


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat() if isinstance(value, datetime | time) else str(value)


@cache
def _column_name(number: int) -> str:
    return (_column_name(number // 26 - 1) if number >= 26 else "") + chr(65 + number % 26)


def _column_number(name: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(name))) - 1


class _SheetXml:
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


def _rewrite(xml: _SheetXml, file: IO[bytes], additions: Additions) -> None:
    def widened(found: re.Match[bytes]) -> bytes:
        return b"%s:%s" % (found[1], _column_name(max(_column_number(found[2]), additions.width - 1)).encode())

    for number, piece in xml.pieces():
        if number < 0:
            piece = _DIMENSION.sub(widened, piece, 1)
        elif texts := additions.cells(number):
            piece = _with_cells(xml, piece, number, texts)
        file.write(piece)


def _with_cells(xml: _SheetXml, row: bytes, number: int, texts: Mapping[int, str]) -> bytes:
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
