"""Dropped pairs, kept with their reason. Each part writes a gzip member, and the members joined are one file."""

import gzip
import shutil
from pathlib import Path

import numpy as np

from factored_nmt.prepare.judging import first_line_of
from factored_nmt.prepare.rules import Reason
from factored_nmt.prepare.stages import Stage, read_part
from factored_nmt.storage import replacing, write_bytes

Array = np.ndarray
Rejected = tuple[int, str, str, str, str]  # line, languages, rule, one side, the other
Examples = dict[str, dict[str, list[list]]]  # by language pair and rule: line, one side, the other
EXAMPLES = 3
_SUFFIX = ".rejected.gz"
_EXAMPLE_CHARACTERS = 200
_NAMES = [reason.name.lower() for reason in Reason]


def write_rejected(stage: Stage, judged: Stage, part: int, reasons: dict[str, Array]) -> Examples:
    """`reasons` are by language pair."""
    reasons = {pair: own for pair, own in reasons.items() if own.any()}
    texts = {each: read_part(judged.text(part, each)) for each in {e for pair in reasons for e in pair.split("-")}}
    rows: list[Rejected] = []
    for pair, own in reasons.items():
        sides = (texts[language] for language in pair.split("-"))
        rows += rejected_rows(first_line_of(part) + np.arange(len(own)), pair, own, *sides)
    save_rejected(stage, part, rows)
    examples: Examples = {}
    for line, pair, rule, one, other in rows:
        if len(shown := examples.setdefault(pair, {}).setdefault(rule, [])) < EXAMPLES:
            shown.append([line, one[:_EXAMPLE_CHARACTERS], other[:_EXAMPLE_CHARACTERS]])
    return examples


def rejected_rows(lines: Array, languages: str, reasons: Array, one: list[str], other: list[str]) -> list[Rejected]:
    rows = np.flatnonzero(reasons)
    found = zip(rows.tolist(), lines[rows].tolist(), reasons[rows].tolist(), strict=True)
    return [(line, languages, _NAMES[reason], one[row], other[row]) for row, line, reason in found]


def save_rejected(stage: Stage, part: int, rows: list[Rejected]) -> None:
    if rows:
        text = "".join(["{}\t{}\t{}\t{}\t{}\n".format(*row) for row in rows])
        write_bytes(stage.part(part, _SUFFIX), gzip.compress(text.encode(), 1, mtime=0))


def first_examples(parts: list[Examples]) -> Examples:
    merged: Examples = {}
    for examples in parts:
        for pair, by_rule in examples.items():
            for rule, shown in by_rule.items():
                kept = merged.setdefault(pair, {}).setdefault(rule, [])
                kept += shown[: EXAMPLES - len(kept)]
    return merged


def join_rejected(stages: list[Stage], path: Path) -> None:
    if path.exists() and all(stage.folder.stat().st_mtime_ns < path.stat().st_mtime_ns for stage in stages):
        return
    parts = [part for stage in stages for part in sorted(stage.folder.glob(f"[0-9]*{_SUFFIX}"))]
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(gzip.compress(b"line\tlanguages\treason\tfirst\tsecond\n", mtime=0))
        for part in parts:
            with part.open("rb") as member:
                shutil.copyfileobj(member, file)
