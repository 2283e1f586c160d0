"""The scores and the audit of one translated test set, as one record."""

from collections.abc import Sequence
from typing import Any

from factored_nmt.evaluation.audit import Audit
from factored_nmt.evaluation.metrics import Scorer
from factored_nmt.text.language_id import LanguageIdentifier


def assess(
    outputs: Sequence[str],
    sources: Sequence[str],
    references: Sequence[Sequence[str]],
    language: str,
    identifier: LanguageIdentifier,
) -> dict[str, Any]:
    scores = Scorer(references, language).score(outputs).as_json() if references else {}
    return scores | Audit(language, copied=0).add(outputs, sources, identifier).counts()
