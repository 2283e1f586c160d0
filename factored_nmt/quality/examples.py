"""Tables of translations with their labels: TSV as in MLQE-PE, CSV, xlsx, or a finished review workbook."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from factored_nmt.corpus.bitext import REVIEW_COLUMNS, final_wording
from factored_nmt.corpus.tables import Table, cell, find_tables, first_column, likeliest_header, open_book
from factored_nmt.errors import UserError
from factored_nmt.languages import known_code
from factored_nmt.quality import labels
from factored_nmt.quality.sentences import Pair
from factored_nmt.records import Direction
from factored_nmt.text.language_id import LanguageIdentifier

_OTHER_NAMES = {
    "src": ("source", "original"),
    "mt": ("translation",),
    "pe": ("post-edit", "post_edit", "postedit"),
    "ref": ("reference",),
    "doc_id": ("document", "doc id", "docid"),
    "seg": ("segment", "seg_id", "seg id"),
}
_SAMPLE_LINES, _FEW_LINES = 500, 10


@dataclass
class Columns:
    path: Path
    rows: list[int]
    """Their numbers in the file."""
    texts: dict[str, list[str]]
    languages: tuple[str | None, str | None] = (None, None)
    """Where the header states them."""

    def __getitem__(self, name: str) -> list[str]:
        if name not in self.texts:
            raise UserError(f"{self.path} has no column '{name}'; it has {', '.join(filter(None, self.texts))}")
        return self.texts[name]

    def take(self, places: Sequence[int]) -> "Columns":
        texts = {name: [own[place] for place in places] for name, own in self.texts.items()}
        return Columns(self.path, [self.rows[place] for place in places], texts, self.languages)

    def without_blank_rows(self) -> "Columns":
        return self.take([place for place, row in enumerate(zip(*self.texts.values(), strict=True)) if any(row)])

    def numbers(self, name: str, highest: float) -> np.ndarray:
        values = np.array(list(map(_number, self[name])))
        for place in np.flatnonzero(~((values >= 0) & (values <= highest)))[:1]:
            found = self[name][place]
            raise UserError(f"{self.where(place)}: {name} is '{found[:20]}', and must be from 0 to {highest:g}")
        return values

    def documents(self) -> dict[str, list[int]]:
        """The places of each document's rows. Several systems' versions of one are several documents."""
        keys = [self.texts[name] for name in ("set", "system") if name in self.texts] + [self["doc_id"]]
        found: dict[str, list[int]] = {}
        for place, key in enumerate(zip(*keys, strict=True)):
            if not key[-1]:
                raise UserError(f"{self.where(place)}: doc_id is empty; give it in every row")
            found.setdefault("/".join(key), []).append(place)
        return found

    def where(self, place: int) -> str:
        return f"{self.path}, row {self.rows[place]}"


class Examples(NamedTuple):
    pairs: list[Pair]
    scores: np.ndarray
    tags: list[np.ndarray | None]
    documents: list[list[int]]
    document_scores: np.ndarray


def read_columns(path: Path, needed: Sequence[str] = ("src", "mt"), every_row: bool = False) -> Columns:
    """Of a review workbook, only the post-edited rows unless `every_row` is set."""
    book = open_book(path)
    tables = list(find_tables(book, lambda header: _is_review(header) or set(needed) <= set(_usual_names(header))))
    if not tables:
        raise UserError(f"{path} needs a header with {' and '.join(needed)}; it has {likeliest_header(book)}")
    table, *others = tables
    if others:
        raise UserError(f"{path} has such a table in '{table.sheet}' and in '{others[0].sheet}'; join or hide them")
    if _is_review(table.header):
        return _of_review(table, path, every_row)
    names = _usual_names(table.header)
    if repeated := [name for name in names if name and names.count(name) > 1]:
        rivals = " and ".join(f"'{own}'" for own, name in zip(table.header, names, strict=True) if name == repeated[0])
        raise UserError(f"{path} has two columns for {repeated[0]}, {rivals}; rename one")
    return _columns(path, names, list(table.sound_rows(path)))


def _columns(path: Path, names: Sequence[str], rows: list[tuple[int, list[str]]]) -> Columns:
    while rows and not any(rows[-1][1]):
        rows.pop()
    texts = {name: [" ".join(cell(row, place).split()) for _, row in rows] for place, name in enumerate(names)}
    return Columns(path, [number for number, _ in rows], texts)


def direction_of(
    columns: Columns, source: str | None, target: str | None, learnt: Sequence[Direction] = ()
) -> Direction:
    """A language that is not given or stated is detected."""
    return Direction(
        source or columns.languages[0] or _language(columns["src"], [each.source for each in learnt]),
        target or columns.languages[1] or _language(columns["mt"], [each.target for each in learnt]),
    )


def pairs_of(
    columns: Columns, source: str | None, target: str | None, learnt: Sequence[Direction] = ()
) -> Iterator[Pair]:
    """With `learnt`, the direction must be one of those."""
    if not columns.rows:
        return iter(())
    direction = direction_of(columns, source, target, learnt)
    if learnt and direction not in learnt:
        raise UserError(
            f"{columns.path} seems to be {direction}, and the estimator has learnt {', '.join(map(str, learnt))}; "
            "fine-tune it, or name the languages with --from and --to"
        )
    return (Pair.of(line, text, direction) for line, text in zip(columns["src"], columns["mt"], strict=True))


def _language(lines: list[str], expected: list[str]) -> str:
    """A few bad translations in another language are what an estimator is for, so they change nothing."""
    identifier, sample = LanguageIdentifier(expected), lines[:: len(lines) // _SAMPLE_LINES + 1]
    if not expected:
        return identifier.usual(sample)
    guess = identifier.usual(sample, expected)
    return (
        identifier.usual(sample)
        if identifier.judge(sample, guess).wrong.sum() > max(_FEW_LINES, len(sample) / 2)
        else guess
    )


def read_examples(
    path: Path,
    label: str | None = None,
    source: str | None = None,
    target: str | None = None,
    learnt: Sequence[Direction] = (),
) -> tuple[str, Examples]:
    """Without a `label`, tBLEU if the table has that and no HTER. HTER and tags may follow from a column `pe`."""
    columns = read_columns(path).without_blank_rows()
    if not columns.rows:
        raise UserError(f"{path} has no translations, or none that a reviewer has edited or accepted")
    label = label or ("tbleu" if "tbleu" in columns.texts and "hter" not in columns.texts else "hter")
    if label == "hter":  # a row of totals, say
        texts = zip(columns["mt"], columns.texts.get("pe", columns["mt"]), strict=True)
        columns = columns.take([place for place, own in enumerate(texts) if any(own)])
    pairs = list(pairs_of(columns, source, target, learnt))
    if label != "hter":
        documents, scores = list(columns.documents().values()), columns.numbers(label, 100)
        for rows in (rows for rows in documents if np.ptp(scores[rows])):
            raise UserError(
                f"{columns.where(rows[0])}: {label} belongs to a whole document, and differs within this one"
            )
        own = columns.numbers("sentence_bleu", 100) if "sentence_bleu" in columns.texts else scores
        return label, Examples(pairs, own, _tags(columns, pairs), documents, scores[[rows[0] for rows in documents]])
    if "hter" in columns.texts or "pe" not in columns.texts:
        scores = np.minimum(columns.numbers("hter", 3), 1)  # not every tool caps it
    else:
        scores = labels.hter(columns["mt"], post_edits_of(columns))
    return label, Examples(pairs, scores, _tags(columns, pairs), [], np.zeros(0))


def post_edits_of(columns: Columns) -> list[str]:
    for place, (translation, edited) in enumerate(zip(columns["mt"], columns["pe"], strict=True)):
        if translation and not edited:
            raise UserError(f"{columns.where(place)}: pe is empty; copy mt there if it needed no edit, or drop the row")
    return columns["pe"]


def joined(sets: Sequence[Examples]) -> Examples:
    starts = np.cumsum([0, *(len(each.pairs) for each in sets)]).tolist()
    return Examples(
        [pair for each in sets for pair in each.pairs],
        np.concatenate([each.scores for each in sets]),
        [tags for each in sets for tags in each.tags],
        [[start + row for row in rows] for start, each in zip(starts, sets, strict=False) for rows in each.documents],
        np.concatenate([each.document_scores for each in sets]),
    )


def format_tags(tags: np.ndarray) -> str:
    return " ".join(["BAD" if tag else "OK" for tag in tags.tolist()])


def _tags(columns: Columns, pairs: list[Pair]) -> list[np.ndarray | None]:
    if "tags" not in columns.texts:
        if "pe" not in columns.texts:
            return [None] * len(pairs)
        return list(map(labels.word_tags, columns["mt"], post_edits_of(columns)))
    found: list[np.ndarray | None] = []
    for place, (text, pair) in enumerate(zip(columns["tags"], pairs, strict=True)):
        given, words = text.upper().split(), len(pair.translation.words)
        if not set(given) <= {"OK", "BAD"} or len(given) not in (words, 2 * words + 1):
            wanted = f"{words} or, with the gaps, {2 * words + 1}"
            raise UserError(f"{columns.where(place)}: there are {len(given)} tags; mt needs {wanted}, each OK or BAD")
        found.append(tags := np.zeros(2 * words + 1, bool))
        tags[slice(1, None, 2) if len(given) == words else slice(None)] = [tag == "BAD" for tag in given]
    return found


def _usual_names(header: list[str]) -> list[str]:
    usual = {other: name for name, others in _OTHER_NAMES.items() if name not in header for other in others}
    return [usual.get(name, name) for name in header]


def _is_review(header: list[str]) -> bool:
    return set(REVIEW_COLUMNS) <= set(header) and None not in _review_sides(header)


def _review_sides(header: list[str]) -> list[int | None]:
    return [
        next((n for n, name in enumerate(header) if name.startswith(f"{side} (")), None)
        for side in ("source", "translation")
    ]


def _of_review(table: Table, path: Path, every_row: bool) -> Columns:
    """A post-edit is of what the model wrote and someone has looked at."""
    sides, origin, rows = _review_sides(table.header), first_column(table.header, "origin"), []
    for number, row in table.sound_rows(path):
        source, draft = (cell(row, side) for side in sides)
        final = final_wording(table.header, row, draft)
        if every_row or (final is not None and not cell(row, origin).startswith("memory")):
            rows.append((number, [source, draft, final or ""]))
    source_language, target_language = (known_code(cell(table.header, side).partition("(")[2][:-1]) for side in sides)
    return replace(_columns(path, ("src", "mt", "pe"), rows), languages=(source_language, target_language))


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
