"""Approved translations, with where each came from: from TMX, a table, a finished review workbook or aligned files."""

import glob
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from factored_nmt.corpus import tmx
from factored_nmt.corpus.lines import aligned_groups, uncompressed_name
from factored_nmt.corpus.tables import (
    Table,
    cell,
    find_tables,
    first_column,
    is_table,
    language_columns,
    likeliest_header,
    names_both,
    open_book,
)
from factored_nmt.errors import LanguageMissing, UserError
from factored_nmt.languages import country_code, known_code, language_name
from factored_nmt.records import Direction

log = logging.getLogger(__name__)
ITEM_COLUMNS, COUNTRY_COLUMNS = ("item", "item_name", "item name", "variable"), ("country", "locale")
REVIEW_COLUMNS = ("translator", "reviewer", "adjudicator")
_ACCEPTS = frozenset({"ok", "o.k", "okay", "✓", "✔", "✅"})


class Entry(NamedTuple):
    source: str
    target: str
    file: str
    place: int
    """Its line, row or unit, from 1."""
    item: str = ""
    country: str = ""


def read_bitext(path: Path, direction: Direction) -> Iterator[Entry]:
    """For aligned files, `path` is one of them, or their name up to the language."""
    if sides := _aligned_files(path, direction):
        rows = (row for group in aligned_groups(sides) for row in group)
        return (Entry(source, target, sides[1].name, line) for line, (source, target) in enumerate(rows, 1))
    if not path.is_file():
        error = LanguageMissing if any(path.parent.glob(f"{glob.escape(path.name)}.*")) else UserError
        raise error(f"there is no {path}, nor {' and '.join(f'{path.name}.{side}' for side in direction)} beside it")
    if not is_table(path) and tmx.looks_like_xml(path):
        return _from_tmx(path, direction)
    return _from_tables(path, direction)


def _aligned_files(path: Path, direction: Direction) -> list[Path] | None:
    def parts(file: Path) -> tuple[str, str]:
        stem, _, tag = uncompressed_name(file).name.rpartition(".")
        return stem, known_code(tag) or ""

    if is_table(path) or ".tmx" in path.suffixes or not path.parent.is_dir():
        return None
    stem = parts(path)[0] if path.is_file() else path.name
    beside = [path] * path.is_file() + sorted(
        each for each in path.parent.iterdir() if each.name.startswith(f"{stem}.")
    )
    found = [next((each for each in beside if parts(each) == (stem, side)), None) for side in direction]
    return list(filter(None, found)) if all(found) else None


def _from_tmx(path: Path, direction: Direction) -> Iterator[Entry]:
    for number, unit in enumerate(tmx.read_units(path, direction), 1):
        for source in unit.variants.get(direction.source, [])[:1]:
            for target in unit.variants.get(direction.target, []):
                country = unit.properties.get(tmx.COUNTRY) or country_code(target.tag, tagged=True)
                yield Entry(source.text, target.text, path.name, number, unit.properties.get(tmx.ITEM, ""), country)


def _from_tables(path: Path, direction: Direction) -> Iterator[Entry]:
    book, found = open_book(path), False
    for table in find_tables(book, names_both(direction)):
        found = True
        is_review = set(REVIEW_COLUMNS) <= set(table.header)
        yield from (_reviewed if is_review else _listed)(path, table, direction)
    if not found:
        raise LanguageMissing(
            f"{path} needs a header that names {' and '.join(direction)}; it has {likeliest_header(book)}"
        )


def read_bare_pairs(path: Path) -> list[Entry] | None:
    """A table of just two columns, unless a header names their languages."""
    if not path.is_file() or tmx.looks_like_xml(path):
        return None
    book = open_book(path)
    rows = list(book.rows(next(iter(book.parts))))
    columns = sorted({column for row in rows for column, text in enumerate(row) if text.strip()})
    if len(columns) != 2 or any(all(_is_language(cell(row, each)) for each in columns) for row in rows[:3]):
        return None
    return [Entry(cell(row, columns[0]), cell(row, columns[1]), path.name, n) for n, row in enumerate(rows, 1)]


def _is_language(name: str) -> bool:
    code = known_code(name) or ""
    return len(code) == 2 and name.strip().casefold().replace("_", "-").split("-")[0] in (
        code,
        language_name(code).casefold(),
    )


def _listed(path: Path, table: Table, direction: Direction) -> Iterator[Entry]:
    (source, *_), targets = (language_columns(table.header, language) for language in direction)
    item, country = (first_column(table.header, *names) for names in (ITEM_COLUMNS, COUNTRY_COLUMNS))
    if len(scripts := {name for n in targets if re.fullmatch(r"\w+-[a-z]{4}", name := table.header[n])}) > 1:
        raise UserError(
            f"{path} has {' and '.join(sorted(scripts))}, and a model does not tell scripts apart; keep one"
        )
    regions = {target: country_code(table.header[target], tagged=True) for target in targets}
    for number, row in table.sound_rows(path):
        for target, region in regions.items():
            place = region or country_code(cell(row, country))
            yield Entry(cell(row, source), cell(row, target), path.name, number, cell(row, item).strip(), place)


def final_wording(header: list[str], row: list[str], draft: str) -> str | None:
    """In a review workbook, the last word counts. What nobody has looked at, or was last queried, is not approved."""
    final, is_approved = draft, False
    for text in filter(None, (cell(row, header.index(name)).strip() for name in REVIEW_COLUMNS)):
        word = text.casefold().rstrip(".!\ufe0f")
        is_wording = word not in _ACCEPTS and word != "x" and any(map(str.isalnum, word))  # `x` ticks, or crosses out
        final, is_approved = text if is_wording else final, is_wording or word in _ACCEPTS
    return final if is_approved else None


def _reviewed(path: Path, table: Table, direction: Direction) -> Iterator[Entry]:
    sides = [language_columns(table.header, language)[0] for language in direction]
    draft = next((column for column in sides if table.header[column].startswith("translation")), sides[1])
    item, country = (first_column(table.header, *names) for names in (ITEM_COLUMNS, COUNTRY_COLUMNS))
    unseen, approved = 0, 0
    for number, row in enumerate(table.rows, table.header_row + 2):
        if (final := final_wording(table.header, row, cell(row, draft))) is None:
            unseen += any(row)
            continue
        source, target = (final if column == draft else cell(row, column) for column in sides)
        approved += 1
        yield Entry(source, target, path.name, number, cell(row, item).strip(), country_code(cell(row, country)))
    if unseen:
        log.warning("%s: %d rows are used, and %d do not end in a wording or 'ok' yet", path, approved, unseen)
