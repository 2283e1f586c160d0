"""How much of a system's output is in the wrong language, or merely copied from the source."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.text.normalize import normalize

MAX_OFFENDERS = 200
_OFFENDER_CHARACTERS = 500
_Z = 1.96


@dataclass
class Audit:
    language: str
    lines: int = 0
    undecided: int = 0
    copied: int | None = None
    """None without a source."""
    wrong_languages: Counter[str] = field(default_factory=Counter)
    offenders: list[dict[str, Any]] = field(default_factory=list)
    """The first wrong lines."""

    @property
    def wrong(self) -> int:
        return self.wrong_languages.total()

    def add(self, outputs: Sequence[str], sources: Sequence[str] | None, identifier: LanguageIdentifier) -> Self:
        """A copy in a foreign language counts as both copied and wrong."""
        found = identifier.judge(outputs, self.language)
        for row in np.flatnonzero(found.wrong)[: MAX_OFFENDERS - len(self.offenders)].tolist():
            texts = {"output": outputs[row]} | ({} if sources is None else {"source": sources[row]})
            shown = {name: text[:_OFFENDER_CHARACTERS] for name, text in texts.items()}
            self.offenders.append({"line": self.lines + row + 1, "found": str(found.found[row]), **shown})
        self.lines += len(outputs)
        self.undecided += int(np.sum(~found.right & ~found.wrong))
        self.wrong_languages.update(found.found[found.wrong].tolist())
        if sources is not None:
            pairs = zip(map(normalize, outputs), map(normalize, sources), strict=True)
            self.copied = (self.copied or 0) + sum(output == source != "" for output, source in pairs)
        return self

    def counts(self) -> dict[str, Any]:
        copies = {} if self.copied is None else {"copied": self.copied}
        return {
            **({"language": self.language} if self.language else {}),
            **{"lines": self.lines, "wrong": self.wrong, "undecided": self.undecided, **copies},
            "wrong_percent": round(100 * self.wrong / max(self.lines, 1), 3),
            "interval": [round(100 * bound, 3) for bound in wilson_interval(self.wrong, self.lines)],
            "wrong_languages": dict(self.wrong_languages.most_common()),
        }


def total(audits: Iterable[Audit]) -> Audit:
    audits = list(audits)
    languages, copies = {each.language for each in audits}, [each.copied for each in audits if each.copied is not None]
    return Audit(
        languages.pop() if len(languages) == 1 else "",
        sum(each.lines for each in audits),
        sum(each.undecided for each in audits),
        sum(copies) if copies else None,
        sum((each.wrong_languages for each in audits), Counter()),
    )


def wilson_interval(count: int, size: int) -> tuple[float, float]:
    """The 95% interval of a share, which stays meaningful at a count of zero."""
    if not size:
        return 0.0, 1.0
    middle, spread = count + _Z**2 / 2, _Z * math.sqrt(count * (size - count) / size + _Z**2 / 4)
    return max(0.0, (middle - spread) / (size + _Z**2)), min(1.0, (middle + spread) / (size + _Z**2))
