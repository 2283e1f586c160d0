"""The first half of step 1: cut each corpus into parts, and apply the rules that look at one pair at a time."""

import logging
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np

from factored_nmt.config.corpora import raw_rows
from factored_nmt.config.data import Corpus, Filter
from factored_nmt.corpus.lines import check_aligned
from factored_nmt.errors import UserError
from factored_nmt.parallel import Runner
from factored_nmt.prepare.plan import Plan
from factored_nmt.prepare.repeats import note_pairs
from factored_nmt.prepare.rules import Reason, judge_pairs, measure_side
from factored_nmt.prepare.stages import Job, Stage, complete, write_part
from factored_nmt.storage import write_arrays, write_bytes
from factored_nmt.text.language_id import LanguageIdentifier

log = logging.getLogger(__name__)
_FIRST_PART_LINES, _MAX_PART_LINES = 4_000, 64_000
_FATAL_IF_MOST = {
    Reason.NOT_UTF8: "are not UTF-8; convert the file with iconv",
    Reason.MALFORMED: "have another number of columns than the first",
}


def judge_corpora(plan: Plan, runner: Runner) -> None:
    stale = [corpus for corpus in plan.config.train if not plan.judged(corpus).finished]
    # Every file is read, and so checked, before the first is worked on.
    complete(runner, (cutting(plan.cut(corpus), corpus, plan.config.languages(corpus)) for corpus in stale))
    complete(runner, (_judging(plan, corpus) for corpus in stale))
    for corpus in plan.config.train:
        plan.cut(corpus).discard()


def part_sizes() -> Iterator[int]:
    """Small parts first, so that a small corpus uses every core too."""
    return (min(_FIRST_PART_LINES << min(number // 4, 8), _MAX_PART_LINES) for number in count())


def first_line_of(part: int) -> int:
    return sum(islice(part_sizes(), part)) + 1


def cutting(stage: Stage, corpus: Corpus, languages: list[str], most_lines: int | None = None) -> Job:
    readers = [[language] for language in languages] if corpus.files else [languages]

    def summarise(results: list[list[int]]) -> dict[str, Any]:
        paths = [corpus.path(each[0]) for each in readers]
        check_aligned(paths, [lines for lines, _ in results])
        if not results[0][0]:
            raise UserError(f"{paths[0]} holds no text")
        return {"lines": results[0][0], "parts": results[0][1]}

    return Job(stage, _cut, [(corpus, each, most_lines) for each in readers], summarise)


def _cut(stage: Stage, corpus: Corpus, languages: list[str], most_lines: int | None) -> tuple[int, int]:
    rows, lines, parts = islice(raw_rows(corpus, languages), most_lines), 0, 0
    for size in part_sizes():
        if not (batch := list(islice(rows, size))):
            break
        for place, language in enumerate(languages):
            write_bytes(stage.text(parts, language), b"\n".join([row[place] for row in batch]))
        lines, parts = lines + len(batch), parts + 1
    return lines, parts


def _judging(plan: Plan, corpus: Corpus) -> Job:
    cut, settings = plan.cut(corpus), plan.config.filter_of(corpus)
    shared = cut, plan.config.languages(corpus), plan.language_pairs(corpus), settings, plan.factors.languages
    tasks = [(part, *shared) for part in range(cut.result()["parts"])]
    return Job(plan.judged(corpus), _judge_part, tasks, partial(_check_faults, corpus, cut.result()))


def _check_faults(corpus: Corpus, cut: dict[str, Any], results: list[dict[str, Any]]) -> dict[str, Any]:
    for language in results[0]["unchecked"]:
        log.warning("fastText does not know '%s', so that side of %s is not checked", language, corpus.name)
    for language in results[0]["faults"]:
        refuse_if_mostly_faulty(corpus.path(language), [result["faults"][language] for result in results])
    return cut


def refuse_if_mostly_faulty(path: Path, faults_by_part: list[list[int]]) -> None:
    faults = np.sum(faults_by_part, axis=0)
    for reason, complaint in _FATAL_IF_MOST.items():
        if 2 * faults[reason] > faults.sum():
            raise UserError(f"{path}: {faults[reason]} of {faults.sum()} lines {complaint}")


def _judge_part(
    stage: Stage, part: int, cut: Stage, languages: list[str], pairs: list[str], settings: Filter, in_play: list[str]
) -> dict[str, Any]:
    identifier, sides = LanguageIdentifier(in_play, settings.language_model), {}
    for language in languages:
        raw = cut.text(part, language).read_bytes().split(b"\n")
        sides[language] = measure_side(raw, language, settings, identifier)
        write_part(stage.text(part, language), sides[language].lines)
    arrays = {language: side.hashes for language, side in sides.items()}
    for pair in pairs:
        one, other = (sides[language] for language in pair.split("-"))
        arrays[pair] = judge_pairs(one, other, settings)
        if settings.drop_duplicates:
            note_pairs(stage, part, pair, one.hashes, other.hashes, arrays[pair])
    write_arrays(stage.part(part, ".npz"), arrays)
    faults = {language: np.bincount(side.faults, minlength=len(Reason)).tolist() for language, side in sides.items()}
    unchecked = [each for each in languages if settings.drop_wrong_language and each not in identifier.languages]
    return {"faults": faults, "unchecked": unchecked}
