"""From an estimated HTER to what a post-editor should do with a line."""

import logging
from collections.abc import Sequence
from pathlib import Path

from factored_nmt.errors import UserError
from factored_nmt.quality.estimator import Estimator
from factored_nmt.quality.sentences import Pair
from factored_nmt.records import Direction

log = logging.getLogger(__name__)


class Marker:
    def __init__(self, folder: Path, device: str) -> None:
        self._folder, self._estimator = folder, Estimator.load(folder, device)
        self._settings, self._unknown = self._estimator.settings, set[Direction]()
        if self._settings.for_documents:
            raise UserError(f"{folder} estimates documents' {self._settings.label}; marking lines needs one of hter")

    def require(self, candidates: Sequence[Direction]) -> None:
        if candidates and not set(candidates) & set(self._settings.directions):
            raise UserError(self._lacks(" or ".join(map(str, candidates))))

    def marks(self, lines: Sequence[tuple[str, str, Direction]]) -> list[tuple[str, float | None]]:
        """A line in a direction that the estimator never learnt gets no mark."""
        known = self._settings.directions
        for direction in {line[2] for line in lines}.difference(known, self._unknown):
            self._unknown.add(direction)
            log.warning("%s, so those lines get no mark", self._lacks(str(direction)))
        found = self._estimator.estimate([Pair.of(*line) for line in lines if line[2] in known])
        scores = (next(found).score if line[2] in known else None for line in lines)
        return [("" if score is None else self._settings.mark(score), score) for score in scores]

    def _lacks(self, wanted: str) -> str:
        return f"the estimator {self._folder} has learnt {', '.join(map(str, self._settings.directions))}, not {wanted}"
