"""A model's source factors, and the routes that it was trained on."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal, Self

from pydantic import BaseModel

from factored_nmt.errors import UserError
from factored_nmt.languages import known_code
from factored_nmt.records import SPECIAL_SYMBOLS, Route
from factored_nmt.text.normalize import normalize


class Factor(BaseModel):
    role: Literal["language", "domain", "other"]
    """Only an imported model has `other` factors, which its input must supply."""
    vocabulary: list[str]
    spellings: dict[str, str] = {}
    """The vocabulary's entry for a language, where that is not its code."""


class Factors(BaseModel):
    routes: list[Route]
    streams: list[Factor]

    @classmethod
    def of(cls, routes: Iterable[Route]) -> Self:
        known = cls(routes=list(dict.fromkeys(routes)), streams=[])
        language = Factor(role="language", vocabulary=[*SPECIAL_SYMBOLS, *known.targets])
        domain = Factor(role="domain", vocabulary=[*SPECIAL_SYMBOLS, *known.domains])
        return cls(routes=known.routes, streams=[language, domain])

    @cached_property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(route.source for route in self.routes))

    @cached_property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(route.target for route in self.routes))

    @cached_property
    def domains(self) -> list[str]:
        return list(dict.fromkeys(route.domain for route in self.routes))

    @cached_property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(self.sources + self.targets))

    def values(self, target: str, domain: str) -> list[str]:
        if any(stream.role == "other" for stream in self.streams):
            raise UserError("the model has a factor that is neither language nor domain; give every factor with --raw")
        return [each.spellings.get(target, target) if each.role == "language" else domain for each in self.streams]

    def ids(self, target: str, domain: str) -> tuple[int, ...]:
        if (found := self._ids.get((target, domain))) is None:
            values = zip(self.streams, self.values(target, domain), strict=True)
            found = self._ids[target, domain] = tuple(stream.vocabulary.index(value) for stream, value in values)
        return found

    @cached_property
    def _ids(self) -> dict[tuple[str, str], tuple[int, ...]]:
        return {}

    def language(self, name: str) -> str:
        return _choose_language("language", name, self.languages)

    def source(self, name: str) -> str:
        return _choose_language("source language", name, self.sources)

    def target(self, name: str | None) -> str:
        if name is None and len(self.targets) != 1:
            raise UserError(f"name the target language with --to; the model has {', '.join(self.targets) or 'none'}")
        return self.targets[0] if name is None else _choose_language("target language", name, self.targets)

    def domain(self, name: str | None, target: str) -> str:
        """Without a name, the first domain in the config that was trained into this language."""
        if name is None:
            return next(route.domain for route in self.routes if route.target == target)
        matches = [name] if name in self.domains else [d for d in self.domains if d.lower() == normalize(name).lower()]
        if not matches:
            raise UserError(f"the model has no domain '{name}'; it has {', '.join(self.domains)}")
        return matches[0]


def _choose_language(role: str, name: str, known: list[str]) -> str:
    code = name if name in known else known_code(name)
    if not code or code not in known:
        raise UserError(f"the model has no {role} '{name}'; it has {', '.join(known) or 'none, and works with --raw'}")
    return code
