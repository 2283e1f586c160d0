"""Step 1: cut each corpus into parts of normalised text, and give every pair the reason why it is dropped, if it is."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np

from factored_nmt.config.schema import Corpus, Filter
from factored_nmt.corpus.lines import batched, check_aligned, count_lines, raw_lines, read_aligned
from factored_nmt.errors import UserError
from factored_nmt.prepare.plan import Plan, Stage, write_part
from factored_nmt.prepare.rules import Reason, hash_lines, judge_pairs, measure_side
from factored_nmt.prepare.runner import Runner
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.text.normalize import normalize

log = logging.getLogger(__name__)
_MIN_PART_LINES, _MAX_PART_LINES, _PARTS_WANTED = 2_000, 100_000, 16
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # makes a pair's hash depend on the order of its sides

HeldOut = dict[tuple[str, str], np.ndarray]  # (set, language) to the hashes of its lines


def filter_corpora(plan: Plan, runner: Runner) -> None:
    stale = [corpus for corpus in plan.config.train if not plan.filtered(corpus).finished]
    if not stale:
        return
    # Every file is checked before the first is worked on.
    held_out = _read_held_out(plan)
    sizes = [_aligned_size(list(plan.files(corpus).values()), runner) for corpus in stale]
    if plan.config.filter.drop_wrong_language:
        known = LanguageIdentifier(model=plan.config.filter.language_model).languages
        for language in sorted(set(plan.factors.languages) - known):
            log.warning("fastText does not know '%s', so those sides are not checked for their language", language)
    for corpus, size in zip(stale, sizes, strict=True):
        _filter_corpus(plan, corpus, size, held_out, runner)


def kept_rows(stage: Stage, part: int) -> dict[tuple[str, ...], np.ndarray]:
    """For each pair of languages, which of a part's lines passed."""
    with np.load(stage.part(part, ".reasons.npz")) as reasons:
        return {tuple(name.split("-")): reasons[name] == Reason.KEPT for name in reasons}


def _read_held_out(plan: Plan) -> HeldOut:
    held_out = {}
    for split, corpora in (("valid", plan.config.valid), ("test", plan.config.test)):
        for corpus in corpora:
            files = plan.files(corpus)
            for language, lines in zip(files, read_aligned(list(files.values())), strict=True):
                if not (filled := [line for line in map(normalize, lines) if line]):
                    raise UserError(f"{files[language]} holds no text")
                held_out[f"{split}/{corpus.name}", language] = hash_lines(filled)
    return held_out


def _aligned_size(paths: list[Path], runner: Runner) -> int:
    counts = runner.run(count_lines, ((path,) for path in paths))
    check_aligned(paths, counts)
    if not counts[0]:
        raise UserError(f"{paths[0]} holds no text")
    return counts[0]


def _filter_corpus(plan: Plan, corpus: Corpus, size: int, held_out: HeldOut, runner: Runner) -> None:
    stage, files, pairs = plan.filtered(corpus), plan.files(corpus), plan.language_pairs(corpus)
    settings = plan.config.filter
    stage.begin()
    part_lines = min(max(-(-size // _PARTS_WANTED), _MIN_PART_LINES), _MAX_PART_LINES)
    parts = zip(*(map(b"\n".join, batched(raw_lines(path), part_lines)) for path in files.values()), strict=True)
    tasks = (
        (stage, number, dict(zip(files, sides, strict=True)), pairs, settings, plan.factors.languages)
        for number, sides in enumerate(parts)
    )
    tallies = {pair: _Tally(pair, settings, held_out) for pair in pairs}
    undecodable: Counter[str] = Counter()
    for number, (hashes, reasons, broken) in enumerate(runner.map(_judge_part, tasks)):
        undecodable += broken
        final = {"-".join(pair): tally.add(hashes, reasons[pair]) for pair, tally in tallies.items()}
        np.savez(stage.part(number, ".reasons.npz"), allow_pickle=False, **final)
    for language, count in undecodable.items():
        if 2 * count > size:
            raise UserError(f"{files[language]}: {count} of {size} lines are not UTF-8; convert the file with iconv")
    stage.finish(
        lines=size,
        parts=number + 1,
        pairs={"-".join(pair): tally.summary() for pair, tally in tallies.items()},
        held_out=[
            [*key, len(lines), np.flatnonzero(sum(tally.seen_held_out[key] for tally in tallies.values())).tolist()]
            for key, lines in held_out.items()
        ],
    )


def _judge_part(
    stage: Stage,
    number: int,
    texts: dict[str, bytes],
    pairs: list[tuple[str, str]],
    settings: Filter,
    languages: list[str],
) -> tuple[dict[str, np.ndarray], dict[tuple[str, str], np.ndarray], Counter[str]]:
    identifier = LanguageIdentifier(languages, settings.language_model)
    sides = {name: measure_side(text.split(b"\n"), name, settings, identifier) for name, text in texts.items()}
    for language, side in sides.items():
        write_part(stage.text(number, language), side.lines)
    return (
        {language: side.hashes for language, side in sides.items()},
        {pair: judge_pairs(sides[pair[0]], sides[pair[1]], settings) for pair in pairs},
        Counter({language: int((side.faults == Reason.NOT_UTF8).sum()) for language, side in sides.items()}),
    )


class _Tally:
    """The rules that look across the parts of one corpus and language pair, and the counts."""

    def __init__(self, pair: tuple[str, str], settings: Filter, held_out: HeldOut) -> None:
        self._pair, self._settings, self._held_out = pair, settings, held_out
        self._seen = SeenHashes()
        self._counts = np.zeros(len(Reason), np.int64)
        self._overlapping = 0
        self.seen_held_out = {key: np.zeros(len(lines), bool) for key, lines in held_out.items()}

    def add(self, hashes: dict[str, np.ndarray], reasons: np.ndarray) -> np.ndarray:
        one, other = (hashes[language] for language in self._pair)
        if self._settings.drop_duplicates:
            rows = np.flatnonzero(reasons == Reason.KEPT)
            reasons[rows[self._seen.add(one[rows] * _ODD_MULTIPLIER + other[rows])]] = Reason.DUPLICATE
        kept, overlapping = reasons == Reason.KEPT, np.zeros(len(reasons), bool)
        for (name, language), lines in self._held_out.items():
            if language in self._pair:
                shared = kept & np.isin(hashes[language], lines)
                overlapping |= shared
                self.seen_held_out[name, language] |= np.isin(lines, hashes[language][shared])
        self._overlapping += int(overlapping.sum())
        if self._settings.drop_overlap:
            reasons[overlapping] = Reason.OVERLAP
        self._counts += np.bincount(reasons, minlength=len(Reason))
        return reasons

    def summary(self) -> dict[str, object]:
        dropped = {reason.name.lower(): int(self._counts[reason]) for reason in list(Reason)[1:]}
        return {"kept": int(self._counts[Reason.KEPT]), "dropped": dropped, "overlapping": self._overlapping}


class SeenHashes:
    """A set of 64-bit hashes at eight bytes each: sorted runs, merged whenever two are of similar size."""

    def __init__(self) -> None:
        self._runs: list[np.ndarray] = []

    def add(self, hashes: np.ndarray) -> np.ndarray:
        """Which of the hashes were seen before, in earlier calls or earlier in this one."""
        fresh, first_rows = np.unique(hashes, return_index=True)
        for run in self._runs:
            unseen = run[np.searchsorted(run, fresh).clip(max=len(run) - 1)] != fresh
            fresh, first_rows = fresh[unseen], first_rows[unseen]
        while self._runs and len(self._runs[-1]) <= len(fresh):
            fresh = np.concatenate([self._runs.pop(), fresh])
            fresh.sort()
        if len(fresh):
            self._runs.append(fresh)
        repeated = np.ones(len(hashes), bool)
        repeated[first_rows] = False
        return repeated
