"""The labels that estimators learn: HTER and tags from post-edits, and three kinds of document BLEU from references."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex

from factored_nmt.evaluation.edits import edited_places, translation_edits
from factored_nmt.evaluation.metrics import Scorer

Array = np.ndarray
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")  # each counts as a word


def hter(translations: Sequence[str], post_edits: Sequence[str]) -> Array:
    words, edited = (
        [_words(_UNSPACED.sub(r" \g<0> ", line.lower())) for line in side] for side in (translations, post_edits)
    )
    return np.minimum(translation_edits(words, edited) / np.maximum(list(map(len, edited)), 1), 1)


def word_tags(translation: str, post_edit: str) -> Array:
    """True for BAD, for the gaps and the words in turn. A moved word counts as removed and put in."""
    return edited_places(_words(translation), _words(post_edit))


def matched_tags(translation: str, reference: str) -> Array:
    """For the words alone. A reference is free in its word order, so a word is BAD only if the reference lacks it."""

    def keys(text: str) -> list[str]:
        return ["".join(filter(str.isalnum, word)) or word for word in _words(text.lower())]

    words, left = keys(translation), Counter(keys(reference))
    tags = np.zeros(len(words), bool)
    for place, word in enumerate(words):
        tags[place], left[word] = left[word] <= 0, left[word] - 1
    return tags


class DocumentLabeller:
    """For one test set, whose lines have references and belong to documents."""

    def __init__(self, references: Sequence[str], documents: Sequence[str]) -> None:
        self.scorer = Scorer([references])
        self._rows: dict[str, list[int]] = {}
        for row, name in enumerate(documents):
            self._rows.setdefault(name, []).append(row)
        words = [self.scorer.words(line.lower()) for line in references]
        counts = {name: Counter(word for row in rows for word in words[row]) for name, rows in self._rows.items()}
        spread = Counter(word for own in counts.values() for word in own)
        idf = {word: math.log(len(counts) / found) for word, found in spread.items()}
        tf_idf = [
            sum(counts[name][word] * idf[word] for word in own) for name, own in zip(documents, words, strict=True)
        ]
        self._weights = {"wbleu": np.array(list(map(len, words)), float), "tbleu": np.array(tf_idf)}

    def labels(self, translations: Sequence[str]) -> dict[str, Array]:
        """For each line: its own BLEU, and its document's three."""
        statistics = self.scorer.statistics(translations)
        found = {"sentence_bleu": (own := self.scorer.sentence_bleu(statistics))}
        found |= {name: np.zeros(len(own)) for name in ("bleu", "wbleu", "tbleu")}
        for rows in self._rows.values():
            found["bleu"][rows] = self.scorer.score_of(statistics.take(np.array(rows))).bleu
            for name, weights in self._weights.items():
                found[name][rows] = np.average(own[rows], weights=weights[rows] if weights[rows].any() else None)
        return found


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).split()
