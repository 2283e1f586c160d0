"""The scores and the audit of one translated test set, as one record."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from factored_nmt.evaluation.audit import Audit
from factored_nmt.evaluation.metrics import Scorer
from factored_nmt.evaluation.significance import by_overlap
from factored_nmt.text.language_id import LanguageIdentifier


def assess(
    outputs: Sequence[str],
    sources: Sequence[str],
    references: Sequence[Sequence[str]],
    language: str,
    identifier: LanguageIdentifier,
    seen: Sequence[int] = (),
) -> dict[str, Any]:
    """`seen` are the lines whose source is in the training data."""
    scores = {}
    if references:
        statistics = (scorer := Scorer(references, language)).statistics(outputs)
        scores = scorer.score_of(statistics).as_json()
        scores |= by_overlap(scorer, statistics, np.isin(range(len(outputs)), seen)) if seen else {}
    return scores | Audit(language, copied=0).add(outputs, sources, identifier).counts()
