"""The text of a config's corpora, whatever their format."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from factored_nmt.config.data import Corpus
from factored_nmt.config.schema import Config
from factored_nmt.corpus import tmx, tsv
from factored_nmt.corpus.bitext import read_bitext
from factored_nmt.corpus.lines import raw_lines, read_aligned
from factored_nmt.corpus.tables import is_table
from factored_nmt.errors import UserError
from factored_nmt.records import Direction, HeldOutSet

MALFORMED = b"\xff\xfe"
"""Stands for each cell of a row whose columns cannot be told apart. No UTF-8 text equals it."""


def raw_rows(corpus: Corpus, languages: Sequence[str]) -> Iterator[Sequence[bytes]]:
    """Training text, which may be faulty. Aligned files are read one language at a time."""
    path = corpus.path(languages[0])
    if corpus.files:
        return zip(raw_lines(path))
    if corpus.languages:
        return ([text.encode() for text in row] for row in _named_rows(path, languages))
    rows = tsv.read_columns(path, [corpus.columns[language] for language in languages], corpus.header)
    return (row or [MALFORMED] * len(languages) for _, row in rows)


def read_corpus(corpus: Corpus, languages: Sequence[str]) -> list[list[str]]:
    """A valid or test corpus, in which any fault is an error."""
    path = corpus.path(languages[0])
    if corpus.files:
        return read_aligned([corpus.files[language] for language in languages])
    if corpus.languages:
        places = list(map(corpus.sides.index, languages))  # the same rows, whichever languages are asked for
        rows = [[row[place] for place in places] for row in _named_rows(path, corpus.sides) if all(row)]
    else:
        columns = [corpus.columns[language] for language in languages]
        rows = [_decoded(row, f"{path}, line {line}") for line, row in tsv.read_columns(path, columns, corpus.header)]
    return [[row[place] for row in rows] for place in range(len(languages))]


def _named_rows(path: Path, languages: Sequence[str]) -> Iterator[list[str]]:
    """From a file that names its languages itself: TMX, or a table such as a finished review workbook."""
    if not is_table(path):
        for unit in tmx.read_units(path, languages):
            yield [
                unit.variants[each][0].text.replace("\n", " ") if each in unit.variants else "" for each in languages
            ]
    elif len(languages) == 2:
        yield from ([text.replace("\n", " ") for text in each[:2]] for each in read_bitext(path, Direction(*languages)))
    else:
        raise UserError(f"{path} is a table, so give it two 'languages', or use 'columns'")


def _decoded(row: tsv.Row | None, where: str) -> list[str]:
    if row is None:
        raise UserError(f"{where}: the row has another number of columns than the others")
    try:
        return [cell.decode() for cell in row]
    except UnicodeDecodeError:
        raise UserError(f"{where}: the text is not UTF-8; save the file as UTF-8") from None


def held_out_sets(config: Config, corpora: list[Corpus]) -> Iterator[HeldOutSet]:
    """One set for each route of each corpus."""
    for corpus in corpora:
        for route in config.routes(corpus):
            yield HeldOutSet(f"{corpus.name}.{route.direction}", route, *read_corpus(corpus, route.direction))
