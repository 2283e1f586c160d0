"""What an estimator's folder says about it, and how each architecture is trained by default."""

from typing import Literal, NamedTuple

from pydantic import BaseModel

from factored_nmt.records import Direction

Architecture = Literal["birnn", "postech", "pretrained"]
Label = Literal["hter", "bleu", "wbleu", "tbleu"]
DOCUMENT_LABELS = ("bleu", "wbleu", "tbleu")
KEEP, POST_EDIT, REDO = "keep", "post-edit", "redo"
DEFAULT_ENCODER = "FacebookAI/xlm-roberta-base"


class Settings(BaseModel):
    architecture: Architecture
    label: Label
    directions: list[Direction]
    mean: float
    deviation: float
    """The networks predict the label less its mean, in units of this."""
    thresholds: tuple[float, float] | None = None
    """The probability from which a gap, and a word, is tagged BAD. None if training had no tags."""
    tag_share: float = 0
    """How much of an HTER is the words' mean probability of an edit, instead of the network's own score."""
    marks: tuple[float, float] = (0.1, 0.4)
    """The estimated HTER up to which a line is marked `keep`, and from which `redo`."""

    def mark(self, hter: float) -> str:
        return KEEP if hter <= self.marks[0] else REDO if hter >= self.marks[1] else POST_EDIT

    @property
    def for_documents(self) -> bool:
        return self.label in DOCUMENT_LABELS

    @property
    def highest(self) -> float:
        return 100.0 if self.for_documents else 1.0


class Recipe(NamedTuple):
    epochs: float
    learning_rate: float
    batch_size: int
    max_minutes: float | None = None


RECIPES = {"birnn": Recipe(2, 2e-3, 32), "postech": Recipe(2, 2e-3, 32), "pretrained": Recipe(2, 5e-5, 16)}
DOCUMENT_RECIPE = Recipe(6, 2e-3, 32)
