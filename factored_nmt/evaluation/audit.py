"""How much of a system's output is in the wrong language, or merely copied from the source."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from factored_nmt.text.language_id import LanguageIdentifier, Verdict
from factored_nmt.text.normalize import normalize


@dataclass
class Audit:
    language: str
    lines: int = 0
    undecided: int = 0
    copied: int = 0
    wrong_languages: Counter[str] = field(default_factory=Counter)

    @property
    def wrong(self) -> int:
        return self.wrong_languages.total()

    def as_json(self, with_copies: bool) -> dict[str, Any]:
        counts = {"language": self.language, "lines": self.lines, "wrong": self.wrong, "undecided": self.undecided}
        copies = {"copied": self.copied} if with_copies else {}
        return counts | copies | {"wrong_languages": dict(self.wrong_languages.most_common())}


def audit(lines: Iterable[tuple[str, str | None]], language: str, identifier: LanguageIdentifier) -> Audit:
    """`lines` are (output, source or None). A copy in a foreign language counts as both copied and wrong."""
    result = Audit(language)
    for output, source in lines:
        verdict, found = identifier.judge(output, language)
        result.lines += 1
        result.undecided += verdict is Verdict.UNDECIDED
        if verdict is Verdict.WRONG and found:
            result.wrong_languages[found] += 1
        if source is not None and output.strip():
            result.copied += normalize(output) == normalize(source)
    return result
