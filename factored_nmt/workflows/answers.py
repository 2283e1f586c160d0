"""What becomes of each respondent's answer: its language, who translates it, and its status."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from factored_nmt.corpus.sheet_xml import MAX_CELL_CHARACTERS
from factored_nmt.decoding.results import MEMORY, Translation
from factored_nmt.documents.responses import Answer
from factored_nmt.errors import UserError
from factored_nmt.interop.lindat import Service
from factored_nmt.languages import known_code
from factored_nmt.memory.flags import numbers_differ
from factored_nmt.memory.wording import Wording
from factored_nmt.records import Direction, Route
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.translator import Translator

# As R, SPSS, Stata, SAS, SQL and Excel write them. Codes without letters, such as -99, pass anyway.
_MISSING = re.compile(r"NA|<NA>|[Nn]/[Aa]|NaN|nan|NULL|null|\.[a-zA-Z_]|#[A-Z/0]+[!?]?|\$sysmis|TRUE|FALSE")
_WRONG_LANGUAGE, _CUT_OFF = ", perhaps in the wrong language", ", cut off"


class Outcome(NamedTuple):
    text: str
    status: str
    quality: str = ""

    @property
    def is_sound(self) -> bool:
        return _WRONG_LANGUAGE not in self.status and _CUT_OFF not in self.status

    def withheld(self) -> "Outcome":
        return Outcome("", f"{self.status}, and left empty")


@dataclass
class Answering:
    translator: Translator | None
    service: Service | None
    """Gets only the languages that the translator lacks."""
    wording: Wording
    target: str
    source: str | None = None
    domain: str | None = None
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        factors = self.translator.codec.factors if self.translator else None
        self._local = [each for each in factors.sources if each != self.target] if factors else []
        if factors and (not self.service or self.target in factors.targets):
            factors.domain(self.domain, factors.target(self.target))
        else:
            self._local = []
        if self.source and self.source != self.target and self.source not in self._sources:
            known = ", ".join(self._sources) or "none"
            raise UserError(f"nothing translates {self.source} into {self.target}; the source languages are {known}")
        if self.translator and self._local:
            self.translator.routes([], self.target, self.source if self.source in self._local else None, self.domain)
        self.wording.require(
            [Direction(each, self.target) for each in ([self.source] if self.source else self._sources)]
        )

    def outcomes(self, answers: Sequence[Answer]) -> dict[Answer, Outcome]:
        found = {answer: outcome for answer in answers if (outcome := self._passed_through(answer))}
        by_language: dict[str, list[tuple[Answer, str]]] = defaultdict(list)
        for answer, language, remark in self._languages([each for each in answers if each not in found]):
            by_language[language].append((answer, remark))
        for language, own in by_language.items():
            texts = list(dict.fromkeys(answer.text for answer, _ in own))
            by_text = dict(zip(texts, self._in_language(texts, language), strict=True))
            for answer, remark in own:
                found[answer] = by_text[answer.text]._replace(status=by_text[answer.text].status + remark)
        return found

    @cached_property
    def _sources(self) -> list[str]:
        return list(dict.fromkeys(self._local + (self.service.sources(self.target) if self.service else [])))

    def _passed_through(self, answer: Answer) -> Outcome | None:
        text = answer.text.strip()
        if answer.displaced:
            return Outcome("", "not translated: the row has more cells than the header")
        if not text:
            return Outcome("", "empty")
        if not any(map(str.isalpha, text)) or _MISSING.fullmatch(text) or text in self.missing:
            return Outcome(answer.text, "code")
        return None

    def _claim(self, answer: Answer) -> str:
        return answer.language if answer.language and not _MISSING.fullmatch(answer.language) else self.source or ""

    def _languages(self, answers: list[Answer]) -> list[tuple[Answer, str, str]]:
        """Each answer, its language, and any doubt about that."""
        candidates = [*self._sources, self.target]
        identifier, by_claim = LanguageIdentifier(candidates), defaultdict(list)
        unnamed = [each for each in answers if not self._claim(each)]
        guesses = dict(
            zip(unnamed, identifier.most_likely_together([each.text for each in unnamed], candidates), strict=True)
        )
        for answer in answers:
            by_claim[guesses.get(answer) or _code(self._claim(answer))].append(answer)
        found = []
        for claim, own in by_claim.items():
            judged = identifier.judge([each.text for each in own], claim)
            for answer, right, wrong, other in zip(own, judged.right, judged.wrong, judged.found.tolist(), strict=True):
                # People do answer in another language than the questionnaire's.
                overruled = wrong and (answer in guesses or other == self.target or {claim, other} <= set(candidates))
                remark = f", but seems to be {other}" if wrong and not overruled else ""
                remark = ", language guessed" if answer in guesses and not (right or wrong) else remark
                found.append((answer, other if overruled else claim, remark))
        return found

    def _in_language(self, texts: list[str], language: str) -> list[Outcome]:
        if language == self.target:
            return [Outcome(text, f"already {language}") for text in texts]
        if language in self._local and self.translator:
            route = Route(language, self.target, self.translator.codec.factors.domain(self.domain, self.target))
            results = self.translator.results_by_route(texts, [route] * len(texts))
            return [_outcome(text, each, language) for text, each in zip(texts, results, strict=True)]
        matches = {text: self.wording.approved(text, Direction(language, self.target)) for text in texts}
        found = {text: Outcome(match.target, f"{MEMORY} {match.origin}") for text, match in matches.items() if match}
        if self.service and language in self._sources:
            others = [text for text in texts if text not in found]
            translations = self.service.translate(others, language, self.target, None if self._local else self.domain)
            status = f"translated from {language} by the service"
            found |= {text: Outcome(each, status) for text, each in zip(others, translations, strict=True)}
        return [found.get(text) or Outcome("", f"not translated: unsupported language {language}") for text in texts]


def _code(name: str) -> str:
    return known_code(name) or f"'{name[:20]}'"


def _outcome(text: str, found: Translation, language: str) -> Outcome:
    status = found.origin if found.origin.startswith(MEMORY) else f"translated from {language}"
    status += ", numbers changed" * (found.pieces > 0 and numbers_differ(text, found.text))
    status += _WRONG_LANGUAGE * found.wrong_language
    status += _CUT_OFF * (not found.complete or len(found.text) > MAX_CELL_CHARACTERS)
    return Outcome(found.text, status, found.quality)
