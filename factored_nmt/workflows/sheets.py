"""Translating one spreadsheet into a copy with more columns."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from factored_nmt.corpus.lines import open_output
from factored_nmt.corpus.tables import WORKBOOK_SUFFIXES, likeliest_header, open_book
from factored_nmt.documents.responses import Responses
from factored_nmt.documents.xlsform import Form, is_xlsform
from factored_nmt.errors import UserError
from factored_nmt.storage import file_digest, set_aside
from factored_nmt.workflows.answers import Answering

log = logging.getLogger(__name__)


class Layout(NamedTuple):
    columns: Sequence[str]
    """None of them for an XLSForm."""
    language_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None


def translate_sheet(path: Path, output: Path, layout: Layout, answering: Callable[[], Answering]) -> Counter[str]:
    """Returns how many cells have each status. The model is loaded only once the file has proved readable."""
    if output.suffix and (path.suffix.lower() in WORKBOOK_SUFFIXES) != (output.suffix.lower() in WORKBOOK_SUFFIXES):
        raise UserError(f"the output is a copy of {path.name}, so its name must end in {path.suffix}")
    book = open_book(path, layout.encoding)
    document: Responses | Form
    if layout.columns:
        document = Responses(book, layout.columns, layout.language_column, layout.sheet)
    elif not is_xlsform(book):
        raise UserError(f"name the text to translate with --column; {path} has {likeliest_header(book)}")
    elif source := answering().source:
        document = Form(book, source, answering().target)
    else:
        raise UserError("name the form's language with --from")
    outcomes = answering().outcomes(document.answers)
    if isinstance(document, Form):  # it has no column for a warning, and a later run fills only empty cells
        outcomes = {answer: each if each.is_sound else each.withheld() for answer, each in outcomes.items()}
    with open_output(output) as file:
        if output.is_file() or not output.exists():  # private answers stay private
            os.fchmod(file.fileno(), path.stat().st_mode & 0o666 | 0o600)
        book.write(file, document.additions(outcomes))
    statuses = (outcomes[answer].status for row in document.rows for answer in row)
    return Counter("memory" if status.startswith("memory") else status for status in statuses)


def translate_beside(path: Path, output: Path, layout: Layout, answering: Callable[[], Answering]) -> Counter[str]:
    """For an output that nobody named. One that is there already may hold someone's edits, so it is kept."""
    counts = translate_sheet(path, fresh := output.with_name(f".{output.name}"), layout, answering)
    if output.exists() and file_digest(output) != file_digest(fresh):
        log.warning("%s differed from the new one, and is kept as %s", output.name, set_aside(output, "before").name)
    fresh.replace(output)
    return counts


def described(counts: Counter[str]) -> str:
    return "; ".join(f"{count:,} {status}" for status, count in counts.most_common()) or "no rows"
