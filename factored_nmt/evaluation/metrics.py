"""BLEU and chrF, with sacreBLEU's tokenizers, formulas and signatures. Tests hold the counts to its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from factored_nmt.errors import UserError
from factored_nmt.evaluation.ngrams import Ngrams
from factored_nmt.text.normalize import normalize

RESAMPLES, _SEED = 1000, 12345
_BLEU_ORDER = 4
# Without spaces between words, BLEU's usual tokenizer would score whole clauses.
_BLEU_TOKENIZERS = {"zh": "zh", "ja": "char", "th": "char"}


class Scores(NamedTuple):
    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str
    note: str | None

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


class Statistics(NamedTuple):
    """sacreBLEU's counts, [line, count], from which the score of any selection of lines follows."""

    bleu: np.ndarray
    chrf: np.ndarray

    def take(self, rows: np.ndarray) -> "Statistics":
        return Statistics(self.bleu[rows], self.chrf[rows])


class Scorer:
    """Holds the references' n-grams, so that several systems or checkpoints pay for them once."""

    def __init__(self, references: Sequence[Sequence[str]], language: str | None = None) -> None:
        if not references[0]:
            raise UserError("the reference is empty, so there is nothing to score")
        self._metrics = BLEU(tokenize=_BLEU_TOKENIZERS.get(language or "")), CHRF()
        for metric in self._metrics:
            metric.num_refs = len(references)  # for the signature
        self._words, self._characters = zip(*map(self._ngrams, references), strict=True)

    def score(self, hypotheses: Sequence[str]) -> Scores:
        return self.score_of(self.statistics(hypotheses))

    def statistics(self, hypotheses: Sequence[str]) -> Statistics:
        words, characters = self._ngrams(hypotheses)
        lengths = np.sort([each.lengths for each in self._words], axis=0)
        closest = np.take_along_axis(lengths, np.abs(lengths - words.lengths).argmin(0)[None], 0)[0]
        bleu = np.column_stack([words.lengths, closest, words.matches(self._words), words.totals])
        # chrF takes each line's best reference, and ignores an order that the reference is too short for.
        tables = [
            (characters.totals * (each.totals > 0), each.totals, characters.matches([each]))
            for each in self._characters
        ]
        chrf = np.array([np.stack(table, axis=2).reshape(len(bleu), -1) for table in tables])
        scores = [list(map(self._metrics[1]._compute_f_score, own)) for own in chrf.tolist()] if len(chrf) > 1 else [0]
        return Statistics(bleu, chrf[np.argmax(scores, axis=0), np.arange(len(bleu))])

    def _ngrams(self, lines: Sequence[str]) -> tuple[Ngrams, Ngrams]:
        (bleu, chrf), cleaned = self._metrics, list(map(normalize, lines))
        words = Ngrams.of_words([bleu.tokenizer(line.rstrip()).split() for line in cleaned], _BLEU_ORDER)
        return words, Ngrams.of_characters(["".join(line.split()) for line in cleaned], chrf.char_order)

    def score_of(self, statistics: Statistics) -> Scores:
        bleu, chrf = (
            metric._compute_score_from_stats(own.sum(0).tolist())
            for metric, own in zip(self._metrics, statistics, strict=True)
        )
        note = None
        if not bleu.totals[_BLEU_ORDER - 1]:
            note = f"BLEU is 0 because no line has {_BLEU_ORDER} words; chrF compares characters, so read that"
        bleu_signature, chrf_signature = (str(metric.get_signature()) for metric in self._metrics)
        return Scores(bleu.score, chrf.score, bleu_signature, chrf_signature, note)

    def resampled(self, statistics: Statistics, samples: int = RESAMPLES) -> np.ndarray:
        """[BLEU or chrF, sample] over bootstrap samples of the lines, which are the same for every system."""
        random, size = np.random.default_rng(_SEED), len(statistics.bleu)
        table, split, scores = np.hstack(statistics).astype(np.float64), statistics.bleu.shape[1], []
        for _ in range(samples):
            sums = (np.bincount(random.integers(size, size=size), minlength=size) @ table).astype(np.int64).tolist()
            parts = zip(self._metrics, (sums[:split], sums[split:]), strict=True)
            scores.append([metric._compute_score_from_stats(own).score for metric, own in parts])
        return np.transpose(scores)
