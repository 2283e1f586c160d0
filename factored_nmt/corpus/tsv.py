"""Columns of a tab-separated file of any size.

Published corpora have no quoting, and their quotation marks are text. Spreadsheets quote cells. The first rows tell
which this is: quotes are undone only if all of them there follow a spreadsheet's rules, and one needs them.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from factored_nmt.corpus.lines import MAX_LINE_BYTES, raw_lines
from factored_nmt.errors import UserError

Row = list[bytes]
SAMPLE_ROWS, TITLE_ROWS = 1000, 20
_QUOTED = rb'"(?:[^"]++|"")*+"'
_CELL = re.compile(rb'(?:(%s)|[^"\t\n]*+)(?:\t|\r?\n)' % _QUOTED)
_OPEN_CELL = re.compile(rb'"(?:[^"]++|"")*+')


def read_columns(path: Path, columns: Sequence[str | int], header: bool = False) -> Iterator[tuple[int, Row | None]]:
    """Each row's line number and wanted cells. They are None if a stray or missing tab has moved them."""
    rows = ((number, row) for number, row in _rows(path) if any(map(bytes.strip, row)))
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise UserError(f"{path} holds no text")
    if (width := Counter(len(row) for _, row in sample).most_common(1)[0][0]) == 1 and len(columns) > 1:
        raise UserError(f"{path} has no tabs between its columns; save it as tab-separated text")
    if all(str(column).isdigit() for column in columns):
        places, skipped = [int(column) - 1 for column in columns], int(header)
        if not all(0 <= place < width for place in places):
            raise UserError(f"{path} has the columns 1 to {width}, not {' and '.join(map(str, columns))}")
    else:
        places, skipped = _find_header(path, [row for _, row in sample[:TITLE_ROWS]], columns)
        width = len(sample[skipped - 1][1])
    # Some writers leave out the empty cells at the end of a row. A rare short row has rather lost a tab.
    ragged = 10 * sum(max(places) < len(row) < width for _, row in sample[skipped:]) > len(sample)
    needed = max(places) + 1 if ragged else width
    for number, row in chain(sample[skipped:], rows):
        fits = len(row) == width or (len(row) >= needed and not any(row[width:]))
        yield number, [row[place] for place in places] if fits else None


def _find_header(path: Path, rows: list[Row], columns: Sequence[str | int]) -> tuple[list[int], int]:
    wanted = [str(column).strip().casefold() for column in columns]
    headers = [[cell.decode(errors="replace").strip().casefold() for cell in row] for row in rows]
    for skipped, names in enumerate(headers, 1):
        if set(wanted) <= set(names):
            if repeated := [name for name in wanted if names.count(name) > 1]:
                raise UserError(f"{path} has two columns named '{repeated[0]}'; give their numbers instead")
            return list(map(names.index, wanted)), skipped
    likeliest = max(headers, key=lambda names: (len(set(wanted) & set(names)), len(names)))
    missing = next(name for name in wanted if name not in likeliest)
    raise UserError(f"{path} has no column '{missing}'; its header has {', '.join(name[:30] for name in likeliest)}")


def _rows(path: Path) -> Iterator[tuple[int, Row]]:
    lines = raw_lines(path)
    sample = list(islice(lines, SAMPLE_ROWS))
    lines = chain(sample, lines)
    if not is_quoted(sample):
        yield from enumerate((line.removesuffix(b"\r").split(b"\t") for line in lines), 1)
        return
    csv.field_size_limit(MAX_LINE_BYTES)
    # Latin-1 passes every byte through, so bad UTF-8 is met where it is for any other file.
    texts = (line.removesuffix(b"\r").replace(b"\r", b" ").decode("latin-1") + "\n" for line in lines)
    reader = csv.reader(texts, "excel-tab", strict=True)
    try:
        for row in reader:
            yield reader.line_num, [cell.replace("\n", " ").encode("latin-1") for cell in row]
    except csv.Error as error:
        raise UserError(
            f"{path}, line {reader.line_num}: the first rows quote as spreadsheets do, and this does not ({error})"
        ) from None


def is_quoted(sample: list[bytes], first_line: bytes = b"") -> bool:
    """`first_line` is the file's, where the sample starts later."""
    text, place, quoted, plain = b"\n".join([*sample, b""]), 0, list[bytes](), list[bytes]()
    while cell := _CELL.match(text, place):
        place = cell.end()
        quoted.append(cell[1][1:-1]) if cell[1] else plain.append(cell[0])
    lines = [line for line in (first_line, *sample) if line.strip()]
    is_even = len({line.count(b"\t") for line in lines}) == 1 and b"\t" in lines[0] and b'"' not in lines[0]
    if is_even and any(re.search(rb"[\t\n]", content) for content in quoted):
        return False  # the rows fit their header as they stand: two stray quotation marks only seem to enclose a cell
    cut_short = len(sample) == SAMPLE_ROWS and _OPEN_CELL.fullmatch(text, place)
    needed = any(re.search(rb'["\t\n]', content) for content in quoted) or len(quoted) > 9 * len(plain)
    first_row = sample[0].removesuffix(b"\r").split(b"\t") if sample else []
    needed |= len(first_row) > 2 and all(re.fullmatch(_QUOTED, each) for each in first_row)  # a header from R
    # Excel also quotes each cell with a comma.
    enough = len(quoted) >= (5 if len(sample) == SAMPLE_ROWS else 1)
    needed |= enough and all(re.search(b"[,;]", each) for each in quoted) and not any(b"," in each for each in plain)
    return needed and (place == len(text) or bool(cut_short))
