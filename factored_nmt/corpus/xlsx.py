"""A workbook as a package of XML parts: reading cells, and adding some without touching anything else.

Libraries that save workbooks rebuild them, and lose charts and whatever else they do not know. So cells are read by
calamine, but written into the sheet's own XML, row by row. All else is copied as it is.
"""

import posixpath
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, time
from functools import cache
from pathlib import Path
from typing import IO, Any

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook

from factored_nmt.corpus.sheet_xml import Additions, SheetXml, rewrite, widened_table
from factored_nmt.errors import UserError

MAX_UNPACKED_BYTES = 4 << 30
MAX_CELLS = 100_000_000
MAX_COLUMNS = 16_384  # Excel's own
_MAX_INDEX_BYTES = 16 << 20
_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"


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

    def rows(self, sheet: str) -> Iterator[list[str]]:
        """Every row from the first, as text."""
        self.width(sheet)  # calamine would allocate the whole rectangle
        with self._opened():
            content = CalamineWorkbook.from_path(self.path).get_sheet_by_name(sheet, load_merged_cells=False)
        for row in content.iter_rows(preserve_errors=True) if content.start else ():
            cells = [""] * content.start[1] + row if content.start and content.start[1] else row
            yield list(map(_text, cells))

    def write(self, file: IO[bytes], additions: Mapping[str, Additions]) -> None:
        """`additions` are by sheet."""
        changed = {self.parts[sheet]: own for sheet, own in additions.items()}
        if any(own.columns.stop > MAX_COLUMNS for own in changed.values()):
            raise UserError(f"{self.path} has no room for more columns")
        with self._opened() as package, zipfile.ZipFile(file, "w") as copy:
            tables = {
                name: widened_table(_parsed(package, name), own)
                for sheet, own in changed.items()
                for kind, name in _related(package, sheet).values()
                if kind.endswith("/table")
            }
            for part in package.infolist():
                entry = zipfile.ZipInfo(part.filename, part.date_time)
                entry.compress_type, entry.external_attr = part.compress_type, part.external_attr
                entry._compresslevel = 1  # type: ignore[attr-defined]
                with package.open(part) as old, copy.open(entry, "w", force_zip64=part.file_size > 1 << 30) as new:
                    if part.filename in changed:
                        rewrite(SheetXml(old), new, changed[part.filename])
                    elif table := tables.get(part.filename):
                        new.write(table)
                    else:
                        shutil.copyfileobj(old, new)

    def _width(self, sheet: str) -> int:
        """Up to the last column with a value or a formula. Cells that only have a style do not count."""
        width = height = 0
        with self._opened() as package, package.open(self.parts[sheet]) as file:
            xml = SheetXml(file)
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
    if (index := posixpath.join(folder, "_rels", f"{name}.rels")) not in package.namelist():
        return {}
    return {
        each.get("Id"): (each.get("Type"), posixpath.normpath(posixpath.join(folder, each.get("Target"))).lstrip("/"))
        for each in _parsed(package, index).iterfind("{*}Relationship")
    }


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat() if isinstance(value, datetime | time) else str(value)
