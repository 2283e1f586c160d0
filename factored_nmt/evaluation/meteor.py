"""NLTK's METEOR, with Snowball's stems, and synonyms from whichever wordnet the `wn` library has for the language."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from nltk.translate.meteor_score import meteor_score

from factored_nmt.text.stems import stemmer


class Meteor:
    def __init__(self, language: str) -> None:
        self.stem, stages = cache(stemmer(language) or str), "words and stems" if stemmer(language) else "words"
        self._words: dict[str, list[Any]] = {}
        for word in _wordnet_words(language):
            self._words.setdefault(self.stem(word.lemma().lower()), []).append(word)
        self.matches = "words, stems and synonyms" if self._words else stages
        self.synsets = cache(self._synsets)

    def score(self, hypothesis: Sequence[str], references: Sequence[Sequence[str]]) -> float:
        return meteor_score(references, hypothesis, stemmer=self, wordnet=self)

    def _synsets(self, stem: str) -> list[Any]:
        """In the form of NLTK's own wordnet. It asks with stems, and compares the answers with stems."""
        synsets = (synset for word in self._words.get(stem, []) for synset in word.synsets())
        stems = {self.stem(lemma.lower()) for synset in synsets for lemma in synset.lemmas()}
        lemmas = [SimpleNamespace(name=each.__str__) for each in stems]
        return [SimpleNamespace(lemmas=lemmas.copy)]


def _wordnet_words(language: str) -> list[Any]:
    if not find_spec("wn"):
        return []
    import wn

    if not wn.config.database_path.exists() or not wn.lexicons(lang=language):
        return []
    return wn.Wordnet(lang=language, expand="").words()
