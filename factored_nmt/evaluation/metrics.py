"""BLEU, chrF and TER, with sacreBLEU's tokenizers, formulas and signatures. Tests hold the counts to its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import regex
from sacrebleu.metrics import BLEU, CHRF, TER

from factored_nmt.errors import UserError
from factored_nmt.evaluation.ngrams import Ngrams
from factored_nmt.text.normalize import normalize

RESAMPLES, _SEED = 1000, 12345
_BLEU_ORDER = 4
# Without spaces between words, BLEU's usual tokenizer would score whole clauses.
_BLEU_TOKENIZERS = {"zh": "zh", "ja": "char", "th": "char"}
_SCRIPTS = r"\p{Han}", r"[\p{Hiragana}\p{Katakana}]", r"\p{Thai}", r"[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"


class Scores(NamedTuple):
    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str
    note: str | None
    ter: float | None = None
    ter_signature: str | None = None

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


class Statistics(NamedTuple):
    """sacreBLEU's counts, [line, count], from which the score of any selection of lines follows."""

    bleu: np.ndarray
    chrf: np.ndarray
    ter: np.ndarray
    """No columns unless it was asked for."""

    def take(self, rows: np.ndarray) -> "Statistics":
        return Statistics(*(table[rows] for table in self))


def _unspaced_language(text: str) -> str | None:
    han, kana, thai, others = (len(regex.findall(each, text)) for each in _SCRIPTS)
    if 2 * (han + kana + thai) <= others:
        return None
    return "th" if thai > han + kana else "ja" if 10 * kana > han else "zh"


class Scorer:
    """Holds the references' n-grams, so that several systems or checkpoints pay for them once."""

    def __init__(self, references: Sequence[Sequence[str]], language: str | None = None, ter: bool = False) -> None:
        if not references[0]:
            raise UserError("the reference is empty, so there is nothing to score")
        language = language or _unspaced_language("".join(references[0][:: len(references[0]) // 200 + 1]))
        self._metrics = [BLEU(tokenize=_BLEU_TOKENIZERS.get(language or "")), CHRF()]
        if ter:
            is_unspaced = language in ("zh", "ja")
            self._metrics.append(TER(normalized=is_unspaced, asian_support=is_unspaced))
        self.names = ("bleu", "chrf", "ter")[: len(self._metrics)]
        self._ter_words = list(map(self._words_for_ter, references)) if ter else []
        for metric in self._metrics:
            metric.num_refs = len(references)  # for the signature
        self._words, self._characters = zip(*map(self._ngrams, references), strict=True)
        self.reference_lengths = self._words[0].lengths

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
        return Statistics(bleu, chrf[np.argmax(scores, axis=0), np.arange(len(bleu))], self._ter_counts(hypotheses))

    def _ter_counts(self, hypotheses: Sequence[str]) -> np.ndarray:
        """The fewest edits and the references' mean length, both times the number of references."""
        if not self._ter_words:
            return np.zeros((len(hypotheses), 0), np.int64)
        from factored_nmt.evaluation.edits import translation_edits  # numba takes 0.2 s to import

        words = self._words_for_ter(hypotheses)
        edits = np.min([translation_edits(words, each) for each in self._ter_words], axis=0)
        lengths = np.sum([list(map(len, each)) for each in self._ter_words], axis=0)
        return np.column_stack([edits * len(self._ter_words), lengths])

    def _words_for_ter(self, lines: Sequence[str]) -> list[list[str]]:
        return [self._metrics[2].tokenizer(normalize(line)).split() for line in lines]

    def words(self, line: str) -> list[str]:
        """As BLEU counts them."""
        tokenizer, line = self._metrics[0].tokenizer, line.rstrip()
        if tokenizer.signature() != "13a" or "\n" in line:
            return tokenizer(line).split()
        # No rule of this one looks across a space, and it remembers its results, so most words cost it nothing.
        return " ".join([word if word.isalpha() else tokenizer(word) for word in line.split(" ")]).split()

    def sentence_bleu(self, statistics: Statistics, order: int = _BLEU_ORDER) -> np.ndarray:
        """With NIST's smoothing, over the orders that a line is long enough for, as in `sacrebleu.sentence_bleu`."""
        options = {"smooth_method": "exp", "effective_order": True, "max_ngram_order": order}
        return np.array(
            [
                BLEU.compute_bleu(row[2:][:order], row[2 + _BLEU_ORDER :][:order], row[0], row[1], **options).score
                for row in statistics.bleu.tolist()
            ]
        )

    def _ngrams(self, lines: Sequence[str]) -> tuple[Ngrams, Ngrams]:
        chrf, cleaned = self._metrics[1], list(map(normalize, lines))
        words = Ngrams.of_words(list(map(self.words, cleaned)), _BLEU_ORDER)
        return words, Ngrams.of_characters(["".join(line.split()) for line in cleaned], chrf.char_order)

    def score_of(self, statistics: Statistics) -> Scores:
        found = {}
        for name, metric, own in zip(self.names, self._metrics, statistics, strict=False):
            found[name] = metric._compute_score_from_stats(own.sum(0).tolist()).score
            found[f"{name}_signature"] = str(metric.get_signature())
        note = None
        if not statistics.bleu[:, -1].any():
            note = f"BLEU is 0 because no line has {_BLEU_ORDER} words; chrF compares characters, so read that"
        return Scores(note=note, **found)

    def resampled(self, statistics: Statistics, samples: int = RESAMPLES) -> np.ndarray:
        """[metric, sample] over bootstrap samples of the lines, which are the same for every system."""
        random, size = np.random.default_rng(_SEED), len(statistics.bleu)
        table = np.hstack(statistics).astype(np.float64)
        sums = np.array([np.bincount(random.integers(size, size=size), minlength=size) @ table for _ in range(samples)])
        parts = np.split(sums.astype(np.int64), np.cumsum([each.shape[1] for each in statistics]), axis=1)
        return np.array(
            [
                [metric._compute_score_from_stats(row).score for row in own.tolist()]
                for metric, own in zip(self._metrics, parts, strict=False)
            ]
        )
