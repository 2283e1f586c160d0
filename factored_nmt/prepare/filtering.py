"""Step 1: give every pair its final verdict, from the rules, the duplicates and the valid and test sets."""

from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xxhash

from factored_nmt.config.corpora import read_corpus
from factored_nmt.config.data import Corpus
from factored_nmt.errors import UserError
from factored_nmt.parallel import Runner
from factored_nmt.prepare.judging import judge_corpora
from factored_nmt.prepare.plan import Plan
from factored_nmt.prepare.rejected import first_examples, write_rejected
from factored_nmt.prepare.repeats import Repeats, repeats_of, searches
from factored_nmt.prepare.rules import Reason, hash_lines
from factored_nmt.prepare.splitting import split_off
from factored_nmt.prepare.stages import Job, Stage, complete
from factored_nmt.storage import fingerprint, read_arrays, write_arrays
from factored_nmt.text.normalize import normalize


class _HeldOutSide(NamedTuple):
    name: str
    language: str
    hashes: np.ndarray
    exclusive: bool
    """No train pair may have one of these lines."""


def filter_corpora(plan: Plan, runner: Runner) -> None:
    config = plan.config
    stale = [corpus for corpus in config.train if not plan.filtered(corpus).finished]
    held_out = [side for split in ("valid", "test") for side in _given_sides(plan, split)] if stale else []
    judge_corpora(plan, runner)
    for corpus in config.train:
        split_off(plan, corpus, runner)
        held_out += _split_sides(plan, corpus)
    complete(runner, searches(plan))
    complete(runner, (_verdicts(plan, corpus, held_out) for corpus in stale))


def kept_rows(stage: Stage, part: int) -> dict[str, np.ndarray]:
    """For each pair of languages, which of a part's lines passed."""
    return {pair: reasons == Reason.KEPT for pair, reasons in read_arrays(stage.part(part, ".npz")).items()}


def _given_sides(plan: Plan, split: str) -> list[_HeldOutSide]:
    return [side for corpus in getattr(plan.config, split) for side in _sides(plan, split, corpus)]


def _split_sides(plan: Plan, corpus: Corpus) -> list[_HeldOutSide]:
    splits = [split for split in ("valid", "test") if corpus.split and getattr(corpus.split, split)]
    return [side for split in splits for side in _sides(plan, split, plan.config.split_off(corpus, split))]


def _sides(plan: Plan, split: str, corpus: Corpus) -> list[_HeldOutSide]:
    exclusive = plan.exclusive_sides(corpus)
    sides, languages = [], plan.config.languages(corpus)
    for language, lines in zip(languages, read_corpus(corpus, languages), strict=True):
        if not any(lines := list(map(normalize, lines))):
            raise UserError(f"{corpus.path(language)} holds no text")
        sides.append(_HeldOutSide(f"{split}/{corpus.name}", language, hash_lines(lines), language in exclusive))
    return sides


def _verdicts(plan: Plan, corpus: Corpus, held_out: list[_HeldOutSide]) -> Job:
    settings, judged, pairs = plan.config.filter_of(corpus), plan.judged(corpus), plan.language_pairs(corpus)
    repeats = {pair: repeats_of(plan, corpus, pair) if settings.drop_duplicates else None for pair in pairs}
    taken = plan.split(corpus).result()["rows"] if corpus.split else {}
    held_out = [side._replace(exclusive=side.exclusive or settings.drop_overlap) for side in held_out]
    tasks = [(judged, part, repeats, taken.get(str(part), []), held_out) for part in plan.parts(corpus)]
    return Job(plan.filtered(corpus), _decide_part, tasks, partial(_summarise, held_out))


def _decide_part(
    stage: Stage,
    judged: Stage,
    part: int,
    repeats: dict[str, Repeats | None],
    taken: list[int],
    held_out: list[_HeldOutSide],
) -> dict[str, Any]:
    arrays = read_arrays(judged.part(part, ".npz"))
    seen: dict[int, list[int]] = defaultdict(list)
    reasons = {pair: arrays[pair] for pair in repeats}
    shared = {n: np.isin(arrays[s.language], s.hashes) for n, s in enumerate(held_out) if s.language in arrays}
    for pair, own in reasons.items():
        if found := repeats[pair]:
            own[found.rows(part)] = Reason.DUPLICATE
        own[taken] = Reason.SPLIT_OFF
        sides = {number: held_out[number] for number in shared if held_out[number].language in pair.split("-")}
        for number, side in sides.items():
            own[(own == Reason.KEPT) & shared[number] & side.exclusive] = Reason.OVERLAP
        for number, side in sides.items():
            still_there = arrays[side.language][(own == Reason.KEPT) & shared[number]]
            seen[number] += np.flatnonzero(np.isin(side.hashes, still_there)).tolist()
    write_arrays(stage.part(part, ".npz"), reasons)
    return {
        "counts": {pair: np.bincount(own, minlength=len(Reason)).tolist() for pair, own in reasons.items()},
        "examples": write_rejected(stage, judged, part, reasons),
        "seen": seen,
        "digest": {pair: xxhash.xxh3_64_hexdigest((own == Reason.KEPT).tobytes()) for pair, own in reasons.items()},
    }


def _summarise(held_out: list[_HeldOutSide], parts: list[dict[str, Any]]) -> dict[str, Any]:
    def seen(number: int) -> list[int]:
        return sorted({row for part in parts for row in part["seen"].get(str(number), [])})

    counts = {pair: np.sum([part["counts"][pair] for part in parts], 0).tolist() for pair in parts[0]["counts"]}
    return {
        "counts": counts,
        "examples": first_examples([part["examples"] for part in parts]),
        "held_out": [[side.name, side.language, len(side.hashes), seen(n)] for n, side in enumerate(held_out)],
        "digest": fingerprint([part["digest"] for part in parts]),
    }
