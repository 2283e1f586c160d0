"""The measures that survey researchers take of each segment. With several references, the closest counts."""

from collections.abc import Callable, Sequence

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein

from factored_nmt.evaluation.meteor import Meteor
from factored_nmt.evaluation.metrics import Scorer, Statistics
from factored_nmt.text.normalize import normalize

Embed = Callable[[Sequence[str]], np.ndarray]


class SegmentMeasures:
    def __init__(self, scorer: Scorer, references: Sequence[Sequence[str]], language: str, embed: Embed | None) -> None:
        self._scorer, self._embed, self.meteor = scorer, embed, Meteor(language)
        self._texts = [list(map(normalize, each)) for each in references]
        self._words = list(map(self._words_of, self._texts))
        self._vectors = list(map(embed, self._texts)) if embed else []

    def of(self, hypotheses: Sequence[str], statistics: Statistics) -> dict[str, np.ndarray]:
        texts = list(map(normalize, hypotheses))
        words = self._words_of(texts)
        meteors = np.array(list(map(self.meteor.score, words, zip(*self._words, strict=True))))
        found = {
            "levenshtein": np.min([list(map(Levenshtein.distance, texts, each)) for each in self._texts], axis=0),
            "fuzzy": 100 * np.max([list(map(LCSseq.normalized_similarity, words, each)) for each in self._words], 0),
            "bleu2": self._scorer.sentence_bleu(statistics, order=2),
            "meteor": 100 * meteors,
        }
        both_blank = (found["levenshtein"] == 0) & np.array([not text for text in texts])
        found["bleu2"][both_blank] = found["meteor"][both_blank] = 100
        if self._embed:
            vectors = self._embed(texts)
            found["cosine"] = np.max([(vectors * each).sum(1) for each in self._vectors], axis=0)
        return found

    def _words_of(self, lines: Sequence[str]) -> list[list[str]]:
        """In lower case, and without punctuation unless a line has nothing else."""
        tokens = (self._scorer.words(line.lower()) for line in lines)
        return [[word for word in own if any(map(str.isalnum, word))] or own for own in tokens]
