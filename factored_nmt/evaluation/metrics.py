"""BLEU and chrF, computed by sacreBLEU, each with the signature that makes it comparable."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sacrebleu.metrics import BLEU, CHRF

from factored_nmt.errors import UserError
from factored_nmt.text.normalize import normalize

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


class Scorer:
    """Holds the references' n-grams, so that several systems or checkpoints pay for them once."""

    def __init__(self, references: Sequence[Sequence[str]], language: str | None = None) -> None:
        if not references[0]:
            raise UserError("the reference is empty, so there is nothing to score")
        cleaned = [list(map(normalize, reference)) for reference in references]
        self._bleu = BLEU(references=cleaned, tokenize=_BLEU_TOKENIZERS.get(language or ""), force=True)
        self._chrf = CHRF(references=cleaned)

    def score(self, hypotheses: Sequence[str]) -> Scores:
        cleaned = list(map(normalize, hypotheses))
        bleu, chrf = self._bleu.corpus_score(cleaned, None), self._chrf.corpus_score(cleaned, None)
        note = None
        if not bleu.totals[_BLEU_ORDER - 1]:
            note = f"BLEU is 0 because no line has {_BLEU_ORDER} words; chrF compares characters, so read that"
        return Scores(bleu.score, chrf.score, str(self._bleu.get_signature()), str(self._chrf.get_signature()), note)
