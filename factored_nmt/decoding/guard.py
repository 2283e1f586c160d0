"""Keeps output in its language: search within a shortlist, check with fastText, and search again more tightly.

Scores are not renormalised over a shortlist. A healthy model's are then unchanged, and a hypothesis that keeps wanting
foreign pieces falls behind one that has truly changed language.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from factored_nmt.decoding.search import Hypothesis, Search
from factored_nmt.decoding.stepping import Source
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.text.shortlists import LOOSE, Shortlists

RETRY_SHARES = (0.1, 0.5, 1.0)
_RETRY_BEAM = 5


class Output(NamedTuple):
    hypothesis: Hypothesis
    text: str
    wrong_language: bool = False


Run = Callable[[Sequence[int], Sequence[Source], Search, int], list[list[Output]]]
"""Searches with these sources for the sentences of these numbers, and gives so many outputs for each."""


class Guard:
    def __init__(self, shortlists: Shortlists, identifier: LanguageIdentifier) -> None:
        self._shortlists, self._identifier = shortlists, identifier

    def within(self, source: Source, language: str, share: float = LOOSE) -> Source:
        return Source(source.ids, source.factors, self._shortlists.of(language, source.ids, share))

    def search(self, sources: Sequence[Source], languages: Sequence[str], search: Search, run: Run) -> list[Output]:
        """A sentence that stays wrong keeps its first translation, since a false alarm must not cost a good one."""

        def within(share: float, rows: Sequence[int]) -> list[Source]:
            return [self.within(sources[row], languages[row], share) for row in rows]

        everything = range(len(sources))
        outputs = [best for (best,) in run(everything, within(LOOSE, everything), search, 1)]
        wrong = np.flatnonzero(self._evidence(outputs, languages) > 1).tolist()
        wider = replace(search, beam=max(search.beam, _RETRY_BEAM), margin=math.inf, sampling=None)
        for share in RETRY_SHARES:
            if not wrong:
                break
            retried = within(share, wrong)
            lists = zip(wrong, run(wrong, retried, wider, wider.beam), strict=True)
            candidates = [(row, each) for row, found in lists for each in found if each.hypothesis.complete]
            evidence = self._evidence([each for _, each in candidates], [languages[row] for row, _ in candidates])
            mended = dict(reversed([entry for entry, against in zip(candidates, evidence, strict=True) if against < 0]))
            for row, output in mended.items():
                outputs[row] = output
            wrong = [row for row in wrong if row not in mended]
            if not any(source.shortlist for source in retried):  # a tighter search would be the same one
                break
        for row in wrong:
            outputs[row] = outputs[row]._replace(wrong_language=True)
        return outputs

    def _evidence(self, outputs: Sequence[Output], languages: Sequence[str]) -> np.ndarray:
        rows_of, evidence = defaultdict(list), np.zeros(len(outputs))
        for row, language in enumerate(languages):
            rows_of[language].append(row)
        for language, rows in rows_of.items():
            evidence[rows] = self._identifier.judge([outputs[row].text for row in rows], language).evidence
        return evidence
