"""From tables of post-edits, or of test sets and system outputs, to the tables that estimators learn from."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from factored_nmt.errors import UserError
from factored_nmt.quality import labels
from factored_nmt.quality.examples import Columns, direction_of, format_tags, post_edits_of, read_columns

SENTENCE_HEADER = ("src", "mt", "pe", "hter", "tags")
DOCUMENT_HEADER = ("set", "system", "doc_id", "src", "mt", "tags", "sentence_bleu", "bleu", "wbleu", "tbleu")
_ROWS_TO_TELL_LANGUAGES = 20


def sentence_rows(paths: Sequence[Path]) -> list[list[tuple[str, ...]]]:
    tables = [read_columns(path).without_blank_rows() for path in paths]
    long = (each for each in tables if len(tables) > 1 and len(each.rows) >= _ROWS_TO_TELL_LANGUAGES)
    if len(found := {direction_of(each, None, None): each.path for each in long}) > 1:
        kinds = " and ".join(f"{path} seems to be {direction}" for direction, path in found.items())
        raise UserError(f"{kinds}; a table holds one direction, so label each apart, and repeat --train")
    return [list(_labelled(each)) for each in tables]


def _labelled(columns: Columns) -> Iterator[tuple[str, ...]]:
    translations, edited = columns["mt"], post_edits_of(columns)
    scores = (f"{score:.6f}" for score in labels.hter(translations, edited))
    tags = map(format_tags, map(labels.word_tags, translations, edited))
    return zip(columns["src"], translations, edited, scores, tags, strict=True)


def document_rows(name: str, test_set: Path, outputs: Path, extremes: bool) -> Iterator[tuple[str, ...]]:
    """With `extremes`, only the best and the worst system by corpus BLEU."""
    lines = read_columns(test_set, ("doc_id", "seg", "src", "ref")).without_blank_rows()
    systems = _translations(lines, read_columns(outputs, ("doc_id", "seg", "mt")).without_blank_rows())
    labeller = labels.DocumentLabeller(lines["ref"], lines["doc_id"])
    if extremes:
        ranked = sorted(systems, key=lambda system: labeller.scorer.score(systems[system]).bleu)
        systems = {system: systems[system] for system in (ranked[-1], ranked[0])}
    for system, translations in systems.items():
        scores = np.column_stack(list(labeller.labels(translations).values())).tolist()
        tags = map(format_tags, map(labels.matched_tags, translations, lines["ref"]))
        for *texts, own in zip(lines["doc_id"], lines["src"], translations, tags, scores, strict=True):
            yield name, system, *texts, *(f"{score:.4f}" for score in own)


def _translations(lines: Columns, outputs: Columns) -> dict[str, list[str]]:
    """Each system's, in the order of the test set."""
    keys = _keyed(lines, [""] * len(lines.rows))
    names = outputs.texts.get("system") or [outputs.path.name] * len(outputs.rows)
    given = _keyed(outputs, names)
    if not given:
        raise UserError(f"{outputs.path} has no translations")
    for (_, document, segment), place in given.items():
        if ("", document, segment) not in keys:
            raise UserError(f"{outputs.where(place)}: {lines.path} has no segment {segment} of document {document}")
    try:
        return {name: [outputs["mt"][given[name, *key[1:]]] for key in keys] for name in dict.fromkeys(names)}
    except KeyError as error:
        raise UserError("{}: system {} lacks document {}, segment {}".format(outputs.path, *error.args[0])) from None


def _keyed(columns: Columns, systems: list[str]) -> dict[tuple[str, str, str], int]:
    places: dict[tuple[str, str, str], int] = {}
    segments = (each.removesuffix(".0") for each in columns["seg"])  # as pandas writes whole numbers beside a gap
    for place, key in enumerate(zip(systems, columns["doc_id"], segments, strict=True)):
        if places.setdefault(key, place) != place:
            raise UserError(f"{columns.where(place)}: segment {key[2]} of document {key[1]} comes a second time")
    return places
