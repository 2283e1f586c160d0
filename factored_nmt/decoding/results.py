"""A translation with what is known about it, and the warning about those that went wrong."""

import logging
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from factored_nmt.decoding.search import Hypothesis

log = logging.getLogger(__name__)
MODEL, MEMORY, GLOSSARY = "model", "memory", "glossary"
_LINES_NAMED = 10


class Translation(NamedTuple):
    text: str
    log_probability: float = 0.0
    score: float = 0.0
    """The log probability after the length penalty; for several sentences, the mean."""
    complete: bool = True
    """False if the model was still writing at the length limit."""
    wrong_language: bool = False
    """The guard found it in another language, and could not mend that."""
    origin: str = MODEL
    """`model`, `glossary`, or `memory` and the entry's place. For several sentences, each different one."""
    pieces: int = 0
    """How many the model wrote, the end of each sentence included."""
    mark: str = ""
    """With an estimator: `keep`, `post-edit` or `redo`."""
    hter: float | None = None
    """With an estimator: the share of words that it expects to be edited."""

    @property
    def model_confidence(self) -> float | None:
        """The geometric mean of its pieces' probabilities. A model can be sure and wrong."""
        return math.exp(self.log_probability / self.pieces) if self.pieces else None

    @property
    def quality(self) -> str:
        """For a spreadsheet's cell."""
        if self.mark:
            return self.mark if self.hter is None else f"{self.mark} (HTER {self.hter:.2f})"
        return "" if self.model_confidence is None else f"model confidence {self.model_confidence:.2f}"

    @staticmethod
    def of(text: str, found: Hypothesis, wrong_language: bool = False) -> "Translation":
        return Translation(text, *found[1:], wrong_language, pieces=len(found.ids) + 1)

    @staticmethod
    def joined(text: str, parts: Sequence["Translation"], inner: Sequence["Translation"] = ()) -> "Translation":
        return Translation(
            text,
            sum(part.log_probability for part in (*parts, *inner)),
            sum(part.score for part in parts) / len(parts),
            all(part.complete for part in (*parts, *inner)),
            any(part.wrong_language for part in (*parts, *inner)),
            " + ".join(dict.fromkeys(part.origin for part in parts if part.text.strip())) or MODEL,
            sum(part.pieces for part in (*parts, *inner)),
        )


class Faults:
    """Notes the lines that went wrong as they pass, for one warning at the end."""

    def __init__(self, found: Iterable[Translation] = ()) -> None:
        self.lines, self._cut_off, self._wrong_language = 0, list[int](), list[int]()
        for each in found:
            self.note(each)

    def note(self, found: Translation) -> None:
        self.lines += 1
        self._cut_off += [self.lines] * (not found.complete)
        self._wrong_language += [self.lines] * found.wrong_language

    def warn(self) -> None:
        for numbers, message in (
            (self._cut_off, "the model did not finish %d of %d lines within the length limit, first %s"),
            (self._wrong_language, "%d of %d lines seem to be in the wrong language despite the guard, first %s"),
        ):
            if numbers:
                named = f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_LINES_NAMED]))}"
                log.warning(message, len(numbers), self.lines, named)
