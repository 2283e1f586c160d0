"""The one beam search.

Live hypotheses are a flat list, grouped by sentence, that shrinks as they end: a finished one keeps its place in the
beam and costs no more work. The search sees only each hypothesis' few best continuations, so it runs on the host
whatever the device. Sampling is a beam of one whose continuation is drawn.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from factored_nmt.decoding.stepping import Stepper
from factored_nmt.kernels.compiling import kernel
from factored_nmt.records import BOS, EOS

Array = np.ndarray


class Hypothesis(NamedTuple):
    ids: list[int]
    log_probability: float
    score: float
    """The log probability after the length penalty."""
    complete: bool
    """False if it reached the length limit instead of ending."""


class Sampling(NamedTuple):
    top_k: int
    temperature: float = 1.0
    seed: tuple[int, ...] = (1,)

    def draw(self, scores: Array, ids: Array, chances: Array) -> tuple[Array, Array]:
        """One continuation for each row, given a uniform random number for each."""
        cumulative = np.exp((scores - scores[:, :1]) / self.temperature).cumsum(1)
        picks = (cumulative < chances[:, None] * cumulative[:, -1:]).sum(1, keepdims=True)
        return np.take_along_axis(scores, picks, 1), np.take_along_axis(ids, picks, 1)


@dataclass(frozen=True)
class Search:
    beam: int = 5
    length_penalty: float = 1.0
    margin: float = np.inf
    """A hypothesis this many nats behind its sentence's best is dropped."""
    allow_empty: bool = True
    sampling: Sampling | None = None

    def run(
        self, stepper: Stepper, limits: Array, n_best: int = 1, numbers: Iterable[int] = ()
    ) -> list[list[Hypothesis]]:
        """The best hypotheses for each sentence. `limits` are the most steps; `numbers` seed each one's sampling."""
        size, steps, sampling = len(limits), int(limits.max()), self.sampling
        if sampling:
            chances = np.array([np.random.default_rng((*sampling.seed, number)).random(steps) for number in numbers])
        # Each step's tokens and parents, from which finished hypotheses are traced back.
        trail = np.empty((steps + 1, 2, size * self.beam), np.int64)
        trail[0, 0, :size], trail[0, 1, :size] = BOS, np.arange(size)
        sentences, totals = np.arange(size), np.zeros(size, np.float32)
        ended = (
            np.zeros(size, np.int64),
            np.zeros((size, self.beam), np.float32),
            np.zeros((size, self.beam, 3), np.int64),
        )
        for step in range(steps):
            stepper.advance(trail[step, 0, : len(sentences)], trail[step, 1, : len(sentences)], sentences)
            scores, ids = self._continuations(stepper, may_end=self.allow_empty or step > 0)
            if sampling:
                scores, ids = sampling.draw(scores, ids, chances[sentences, step])
            sentences, totals = _advance(
                step, sentences, totals, scores, ids, limits, self.margin, trail[step + 1], ended
            )
            if not len(sentences):
                break
        return self._ranked(trail, *ended, n_best)

    def _continuations(self, stepper: Stepper, may_end: bool) -> tuple[Array, Array]:
        count = self.sampling.top_k if self.sampling else self.beam
        if may_end:
            return stepper.best(count)
        scores, ids = stepper.best(count + 1)
        others = np.argsort(ids == EOS, axis=1, kind="stable")[:, :-1]
        return np.take_along_axis(scores, others, 1), np.take_along_axis(ids, others, 1)

    def _ranked(self, trail: Array, counts: Array, totals: Array, ends: Array, n_best: int) -> list[list[Hypothesis]]:
        lengths = ends[:, :, 0] + 1
        scores = np.where(np.arange(self.beam) < counts[:, None], totals / lengths**self.length_penalty, -np.inf)
        results = []
        for sentence, order in enumerate(np.argsort(-scores, axis=1, kind="stable")[:, :n_best].tolist()):
            found = []
            for slot in order[: counts[sentence]]:
                ids = _trace(trail, ends[sentence, slot]).tolist()
                total, score = float(totals[sentence, slot]), float(scores[sentence, slot])
                found.append(Hypothesis(ids[:-1], total, score, complete=ids[-1] == EOS))
            results.append(found)
        return results


@kernel
def _advance(
    step: int,
    sentences: Array,
    totals: Array,
    scores: Array,
    ids: Array,
    limits: Array,
    margin: float,
    chosen: Array,
    ended: tuple[Array, Array, Array],
) -> tuple[Array, Array]:
    """Choose each sentence's best continuations by merging its hypotheses' sorted lists."""
    ended_counts, ended_totals, ends = ended
    beam = ended_totals.shape[1]
    new_sentences, new_totals = np.empty(chosen.shape[1], np.int64), np.empty(chosen.shape[1], np.float32)
    taken = np.zeros(len(sentences), np.int64)
    live = first = 0
    while first < len(sentences):
        sentence, end = sentences[first], first
        while end < len(sentences) and sentences[end] == sentence:
            end += 1
        leader = -np.inf
        for slot in range(ended_counts[sentence]):
            leader = max(leader, ended_totals[sentence, slot])
        for _ in range(beam - ended_counts[sentence]):
            parent, total = -1, -np.inf
            for row in range(first, end):
                if taken[row] < scores.shape[1] and totals[row] + scores[row, taken[row]] > total:
                    parent, total = row, totals[row] + scores[row, taken[row]]
            leader = max(leader, total)
            if parent < 0 or total < leader - margin:
                break
            token = ids[parent, taken[parent]]
            taken[parent] += 1
            if token == EOS or step + 1 >= limits[sentence]:
                slot = ended_counts[sentence]
                ended_totals[sentence, slot] = total
                ends[sentence, slot, 0], ends[sentence, slot, 1], ends[sentence, slot, 2] = step, parent, token
                ended_counts[sentence] += 1
            else:
                chosen[0, live], chosen[1, live], new_sentences[live], new_totals[live] = token, parent, sentence, total
                live += 1
        first = end
    return new_sentences[:live], new_totals[:live]


@kernel
def _trace(trail: Array, end: Array) -> Array:
    last_step, row = end[0], end[1]
    ids = np.empty(last_step + 1, np.int64)
    ids[last_step] = end[2]
    for step in range(last_step, 0, -1):
        ids[step - 1], row = trail[step, 0, row], trail[step, 1, row]
    return ids
