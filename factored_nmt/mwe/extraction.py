"""From two sides of a corpus to pairs of expressions, in three passes over blocks that wait in a scratch folder."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from factored_nmt.corpus.lines import batched, read_lines
from factored_nmt.errors import UserError
from factored_nmt.mwe import aligning, tagged
from factored_nmt.mwe.blocks import Side, Tally
from factored_nmt.mwe.matching import Patterns
from factored_nmt.mwe.udpipe import load_tagger
from factored_nmt.parallel import local_runner, thread_runner

log = logging.getLogger(__name__)
BLOCK_PAIRS, MOST_TOKENS = 2000, 200
_LEAST_ALIGNMENT, _LEAST_SHARE = 0.65, 0.1
_LEAST_ALIGNMENT_WITH_ONE_WORD = 0.75  # which is often only part of the translation
_MOST_CHARACTERS = 50 * MOST_TOKENS
Unit = tagged.Block | str


class Text(NamedTuple):
    """One side: CoNLL-U, or plain text and a tagger for it."""

    path: Path
    language: str
    patterns: Path
    tagger: Path | None

    def units(self) -> Iterator[Unit]:
        if tagged.is_conllu(self.path) == bool(self.tagger):
            kind = "is tagged already, so it needs no" if self.tagger else "is not CoNLL-U, so it needs a"
            raise UserError(f"{self.path} {kind} UDPipe model as its tagger")
        return read_lines(self.path) if self.tagger else tagged.blocks(self.path)

    def sentence(self, unit: Unit) -> tagged.Sentence:
        if isinstance(unit, tagged.Block):
            return tagged.parse(unit, self.path)
        assert self.tagger
        return load_tagger(self.tagger, self.language).tag(unit) if len(unit) <= _MOST_CHARACTERS else []


class Expression(NamedTuple):
    source: str
    target: str
    score: float
    occurrences: int
    association: float
    alignment: float


@dataclass(slots=True)
class _Evidence:
    association: float
    total_score: float = 0.0
    wordings: Counter[tuple[str, str]] = field(default_factory=Counter)


class Extraction:
    def __init__(self, texts: Sequence[Text], scratch: Path, workers: int, least_count: int) -> None:
        self._texts, self._scratch, self._workers, self._least_count = texts, scratch, workers, least_count
        self._blocks: list[aligning.Stems] = []
        self._tallies = scratch / "source.npy", scratch / "target.npy"
        self._kept: set[tuple[int, int]] = set()
        self.pairs = self.skipped = 0

    def expressions(self, least_association: float) -> list[Expression]:
        """Best first."""
        tokens = self._find_candidates()
        log.info("Aligning %s sentence pairs", f"{self.pairs - self.skipped:,}")
        with thread_runner(self._workers) as threads:
            np.save(self._scratch / "table.npy", aligning.learn_alignment(self._blocks, tokens, threads))
        evidence: dict[tuple[int, int], _Evidence] = {}
        for _, matches in self._matches():
            for match in matches:
                if not (own := evidence.get(match.keys)):
                    own = evidence[match.keys] = _Evidence(float(np.nanmax(match.associations)))
                own.total_score += match.score
                own.wordings[match.texts] += 1
        found = {keys: each for keys, each in self._judged(evidence) if each.association >= least_association}
        self._kept = set(found)
        distinct = {each[:2]: each for each in sorted(found.values(), key=lambda each: each.score)}
        return sorted(distinct.values(), key=lambda each: (-each.score, each))

    def sentences(self) -> Iterator[list[tuple[str, str]]]:
        """The pairs that hold one of the `expressions`."""
        for stems, matches in self._matches():
            sources, targets = (Side.texts(stem)[0] for stem in stems)
            yield [(sources[row], targets[row]) for row in sorted({m.row for m in matches if m.keys in self._kept})]

    def _find_candidates(self) -> int:
        for text in self._texts:  # their faults show before any worker starts
            Patterns(text.patterns)
            text.sentence("") if text.tagger else None
        tallies, tokens = (Tally(), Tally()), 0
        with local_runner(self._workers) as runner:
            for counts, skipped in runner.map(_store_block, self._tasks()):
                self.skipped, tokens = self.skipped + skipped, tokens + int(counts[0][1][0])
                for tally, own in zip(tallies, counts, strict=True):
                    tally.add(*own)
        for path, tally in zip(self._tallies, tallies, strict=True):
            np.save(path, np.array([each.astype(np.uint64) for each in tally.merged()]))
        return tokens

    def _tasks(self) -> Iterator[tuple[Sequence[Text], list[tuple[Unit, ...]], aligning.Stems]]:
        counts = [sum(1 for _ in text.units()) for text in self._texts]
        if counts[0] != counts[1] or not counts[0]:
            raise UserError(
                f"{self._texts[0].path} has {counts[0]} sentences and {self._texts[1].path} has {counts[1]}; "
                "they must align one by one, so a tagger must keep each line as one sentence"
            )
        self.pairs = counts[0]
        for number, pairs in enumerate(batched(zip(*(text.units() for text in self._texts), strict=True), BLOCK_PAIRS)):
            self._blocks.append((self._scratch / f"source-{number}", self._scratch / f"target-{number}"))
            yield self._texts, pairs, self._blocks[-1]

    def _matches(self) -> Iterator[tuple[aligning.Stems, list[aligning.Match]]]:
        tasks = ((stems, self._scratch / "table.npy", self._tallies, self._least_count) for stems in self._blocks)
        with local_runner(self._workers) as runner:
            yield from zip(self._blocks, runner.map(aligning.matches, tasks), strict=True)

    def _judged(self, evidence: dict[tuple[int, int], _Evidence]) -> Iterator[tuple[tuple[int, int], Expression]]:
        """A pair must also be a usual partner: a rare one is mostly a free translation, or a slip of the alignment."""
        usual: list[dict[int, int]] = [{}, {}]
        for keys, own in evidence.items():
            for side, key in zip(usual, keys, strict=True):
                side[key] = max(side.get(key, 0), own.wordings.total())
        for keys, own in evidence.items():
            count, (source, target) = own.wordings.total(), own.wordings.most_common(1)[0][0]
            alignment, share = own.total_score / count, min(count / usual[side][keys[side]] for side in range(2))
            needed = _LEAST_ALIGNMENT if " " in source and " " in target else _LEAST_ALIGNMENT_WITH_ONE_WORD
            if count >= self._least_count and alignment >= needed and share >= _LEAST_SHARE:
                score = own.association * alignment * math.sqrt(share) * count / (count + 1)
                yield keys, Expression(source, target, score, count, own.association, alignment)


def _store_block(
    texts: Sequence[Text], pairs: list[tuple[Unit, ...]], stems: aligning.Stems
) -> tuple[list[tuple[np.ndarray, np.ndarray]], int]:
    """Each side's counts of words and candidates, and the number of pairs that are empty or too long."""
    read = ([text.sentence(unit) for text, unit in zip(texts, pair, strict=True)] for pair in pairs)
    kept, counts = [pair for pair in read if all(0 < len(each) <= MOST_TOKENS for each in pair)], []
    for place, (text, stem) in enumerate(zip(texts, stems, strict=True)):
        side = Side.of([pair[place] for pair in kept], Patterns(text.patterns), stem)
        keys, own = np.unique(np.append(side.words, side.keys[np.diff(side.spans)[:, 0] > 1]), return_counts=True)
        counts.append((np.append(np.uint64(0), keys), np.append(len(side.words), own)))
    return counts, len(pairs) - len(kept)
