#!/usr/bin/env python3
"""The SSHOC project's experiments on survey questionnaires at a small scale, and ours after them.

Usage: survey.py [FOLDER]. It takes about 75 minutes on one core, and needs FNMT_DATA.
"""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import lab
import numpy as np
import survey_systems as systems

from factored_nmt import Translator
from factored_nmt.corpus.lines import write_line_groups
from factored_nmt.evaluation.metrics import Scorer
from factored_nmt.evaluation.significance import compared, seen_lines
from factored_nmt.memory.wording import Wording
from factored_nmt.records import Direction

System = Callable[[list[str], Direction], list[str]]
_SIGNIFICANT = 0.05


def sides(split: str, part: str, direction: Direction) -> list[list[str]]:
    english, other = map(list, zip(*systems.survey_pairs(split)[min(set(direction) - {"en"})][part], strict=True))
    return [english, other] if direction.source == "en" else [other, english]


def memories(split: str, direction: Direction) -> Path:
    return Path(systems.survey(split, "train")["ru" in direction]["files"]["en"])


def lookup(split: str) -> System:
    def translate(lines: list[str], direction: Direction) -> list[str]:
        wording = Wording(memories(split, direction))
        return [match.target if (match := wording.approved(line, direction)) else line for line in lines]

    return translate


def model(folder: Path, memory: str | None = None, fills: Path | None = None) -> System:
    @cache
    def translator(direction: Direction) -> Translator:
        own_fills = fills if direction == ("en", "de") else None
        return Translator(folder, memory=memory and memories(memory, direction), fills=own_fills)

    return lambda lines, direction: translator(direction).translate(lines, direction.target, direction.source)


def table(split: str, candidates: dict[str, System]) -> None:
    """BLEU on all lines, and on those whose source is not in the survey's train set; * differs from the first row."""
    directions = [Direction(*pair) for each in systems.survey_pairs(split) for pair in (("en", each), (each, "en"))]
    header, columns = [split], []
    for direction in directions:
        (sources, references), known = sides(split, "test", direction), sides(split, "train", direction)[0]
        scorer, unseen = Scorer([references]), ~seen_lines(sources, known)
        statistics = [scorer.statistics(system(sources, direction)) for system in candidates.values()]
        for label, rows in [("", np.ones_like(unseen))] + [(f", {unseen.sum()} unseen", unseen)] * (not unseen.all()):
            header.append(f"{direction}{label}")
            results = compared(scorer, [own.take(rows) for own in statistics])
            columns.append([f"{each['bleu']:.1f}" + "*" * (each.get("bleu_p", 1) < _SIGNIFICANT) for each in results])
    lab.print_table(header, zip(candidates, *columns, strict=True))


def ours(split: str) -> Iterator[tuple[str, System]]:
    yield "Mixed, with the domain factor", model(systems.mixed(split, with_factor=True))
    yield "Then guarded fine-tuning", model(tuned := systems.finetuned(split))
    yield "Then the memory", model(tuned, split)
    write_line_groups(fills := systems.FOLDER / "fills.tsv", [["en\tde", "[country]\tDeutschland"]])
    yield "Then `[country]` filled in", model(tuned, split, fills)
    yield "Lookup alone", lookup(split)


def main() -> None:
    candidates = {"Survey only": model(systems.survey_only("by_round")), "General only": model(systems.general_only())}
    candidates["Mixed"] = model(systems.mixed("by_round", with_factor=False))
    for maker in ("general", "survey"):
        for way, forward in (("backward", False), ("forward", True)):
            candidates[f"Survey + {way}, by the {maker} model"] = model(systems.with_synthetic(maker, forward))
    table("by_round", candidates | dict(ours("by_round")))
    table("shuffled", {"Survey only": model(systems.survey_only("shuffled"))} | dict(ours("shuffled")))


if __name__ == "__main__":
    main()
