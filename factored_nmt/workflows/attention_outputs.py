"""The forms in which attention is written. Each takes, for each line, an alignment from each model."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from factored_nmt.mwe.occurrences import Finder
from factored_nmt.reports.alignments import Alignment
from factored_nmt.reports.attention_page import Shown, write_attention_page
from factored_nmt.text.normalize import plain_spaced

Lines = Iterable[tuple[int, Sequence[Alignment]]]


class Selection(NamedTuple):
    layer: int | None
    head: int | None
    pieces: bool

    def of(self, found: Alignment) -> tuple[list[str], list[str], np.ndarray]:
        if self.pieces:
            return found.source.pieces, found.target.pieces, found.by_pieces(self.layer, self.head)
        return found.source.words, found.target.words, found.by_words(self.layer, self.head)


def json_lines(names: Sequence[str], lines: Lines, selection: Selection) -> Iterator[list[str]]:
    for number, alignments in lines:
        for name, own in zip(names, alignments, strict=True):
            sources, targets, weights = selection.of(own)
            record = {"line": number, "model": name, "translation": own.target.text, "source": sources}
            record |= {"target": targets, "attention": weights.astype(float).round(6).tolist()}
            record |= {"alignment": own.pharaoh(selection.layer, selection.head), "scatter": round(own.scatter(), 4)}
            yield [json.dumps(record, ensure_ascii=False)]


def write_page(
    path: Path | None,
    names: Sequence[str],
    lines: Lines,
    references: Sequence[str | None],
    finder: Finder | None,
    by_pieces: bool,
) -> None:
    wanted = (text and plain_spaced(text) for text in references)
    shown = (
        Shown(number, alignments, text, [_marked(finder, own, text) if finder else [] for own in alignments])
        for (number, alignments), text in zip(lines, wanted, strict=True)
    )
    write_attention_page(path, names, shown, by_pieces)


def _marked(finder: Finder, found: Alignment, reference: str | None) -> list[tuple[Any, Any]]:
    """An expression that only the reference has is marked in the source alone."""
    missed = [(each.source, None) for each in finder.occurrences(found.source.text, reference or "")]
    return [*finder.occurrences(found.source.text, found.target.text), *missed]
