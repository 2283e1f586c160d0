"""Leading a model through given targets, for their probability, for what it attends to, or to go on from there."""

from collections.abc import Iterator, Sequence

import numpy as np

from factored_nmt.decoding.stepping import Stepper
from factored_nmt.records import BOS, EOS, PAD

Array = np.ndarray


def _steps(stepper: Stepper, targets: Sequence[Sequence[int]]) -> Iterator[tuple[Array, Array]]:
    """After each step: the sentences that are still going, and the pieces that come next in them."""
    lengths = np.array([len(target) for target in targets])
    table = np.full((len(targets), lengths.max() + 2), EOS)
    for row, target in zip(table, targets, strict=True):
        row[: len(target) + 1] = BOS, *target
    sentences = np.arange(len(targets))
    for position in range(lengths.max() + 1):
        parents = np.flatnonzero(lengths[sentences] >= position)
        sentences = sentences[parents]
        stepper.advance(table[sentences, position], parents, sentences)
        yield sentences, table[sentences, position + 1]


def forced_log_probabilities(stepper: Stepper, targets: Sequence[Sequence[int]]) -> list[float]:
    totals = np.zeros(len(targets))
    for sentences, pieces in _steps(stepper, targets):
        totals[sentences] += stepper.log_probabilities(pieces)
    return totals.tolist()


def forced_attention(stepper: Stepper, targets: Sequence[Sequence[int]]) -> list[Array]:
    """For each target, [its pieces and the end, the batch's source positions]."""
    rows: list[list[Array]] = [[] for _ in targets]
    for sentences, _ in _steps(stepper, targets):
        for sentence, weights in zip(sentences, stepper.attention(), strict=True):
            rows[sentence].append(weights)
    return list(map(np.array, rows))


class Prefixed:
    """A `Stepper` whose only continuation, until a sentence's prefix is used up, is the next piece of that."""

    def __init__(self, stepper: Stepper, prefixes: Sequence[Sequence[int]]) -> None:
        self._stepper, self._position = stepper, -1
        self.log_probabilities, self.attention = stepper.log_probabilities, stepper.attention
        self._table = np.full((len(prefixes), max(map(len, prefixes)) + 1), PAD)
        for row, prefix in zip(self._table, prefixes, strict=True):
            row[: len(prefix)] = prefix

    def advance(self, tokens: Array, parents: Array, sentences: Array) -> None:
        self._stepper.advance(tokens, parents, sentences)
        self._position = min(self._position + 1, self._table.shape[1] - 1)
        self._forced = self._table[sentences, self._position]

    def best(self, count: int) -> tuple[Array, Array]:
        scores, ids = self._stepper.best(count)
        if (rows := self._forced != PAD).any():
            scores[rows] = -np.inf
            scores[rows, 0], ids[rows, 0] = self.log_probabilities(self._forced)[rows], self._forced[rows]
        return scores, ids
