"""The lines of a test set that hold known expressions, and how a system deals with those."""

from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from factored_nmt.errors import UserError
from factored_nmt.evaluation.metrics import Scorer
from factored_nmt.memory.wording import read_entries
from factored_nmt.mwe.occurrences import Finder, Occurrence, holds
from factored_nmt.records import Direction
from factored_nmt.reports.alignments import Alignment
from factored_nmt.text.normalize import normalize, plain_spaced


class Holder(NamedTuple):
    row: int
    source: str
    reference: str
    occurrences: list[Occurrence]


def read_finder(path: Path, direction: Direction) -> Finder:
    forms = (product(each.source.split("|"), each.target.split("|")) for each in read_entries(path, direction))
    return Finder(((normalize(source), normalize(target)) for own in forms for source, target in own), direction)


def holders(finder: Finder, sources: Sequence[str], references: Sequence[str]) -> list[Holder]:
    pairs = enumerate(zip(map(plain_spaced, sources), map(plain_spaced, references), strict=True))
    found = [Holder(row, *pair, own) for row, pair in pairs if (own := finder.occurrences(*pair))]
    if not found:
        raise UserError(
            "no line holds one of the expressions with its translation; are the languages the right way round?"
        )
    return found


def assess_expressions(
    lines: Sequence[Holder], outputs: Sequence[str], language: str, forced: Iterable[Alignment] | None = None
) -> dict[str, Any]:
    """`outputs` are those of these lines, and `forced` is the model's attention as it writes their references."""
    kept = [
        holds(normalize(output), line.reference[slice(*each.target)])
        for line, output in zip(lines, outputs, strict=True)
        for each in line.occurrences
    ]
    scores = Scorer([[line.reference for line in lines]], language).score(outputs)
    found = {"lines": len(lines), "expressions": len(kept), "as_in_reference": 100 * float(np.mean(kept))}
    if forced:
        pairs = zip(lines, forced, strict=True)
        shares = [share for line, own in pairs for each in line.occurrences if (share := own.share_within(*each))]
        found["attention_within"], found["attention_if_even"] = (100 * np.mean(shares or [(0, 0)], axis=0)).tolist()
    return found | {"bleu": scores.bleu, "chrf": scores.chrf}
