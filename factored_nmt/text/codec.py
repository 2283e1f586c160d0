"""`TextCodec`: raw text to ids and back, from the same parts that prepared the training data."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from factored_nmt.config.schema import Text
from factored_nmt.errors import UserError
from factored_nmt.languages import language_code
from factored_nmt.records import SPECIAL_SYMBOLS, UNK, Route
from factored_nmt.storage import check_format, read_json, write_json
from factored_nmt.text.normalize import normalize
from factored_nmt.text.subwords import Subwords
from factored_nmt.text.tokenizer import Tokenizer
from factored_nmt.text.truecaser import Casing, Truecaser, recase

FORMAT_VERSION = 1
SETTINGS_FILE = "text.json"
SUBWORDS_FILE = "subwords.model"


def truecaser_file(language: str) -> str:
    return f"truecase.{language}.json"


class Factors(BaseModel):
    """The routes that a model was trained on, and the factor vocabularies that follow from them."""

    routes: list[Route]

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(route.source for route in self.routes))

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(route.target for route in self.routes))

    @property
    def domains(self) -> list[str]:
        return list(dict.fromkeys(route.domain for route in self.routes))

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(self.sources + self.targets))

    @property
    def vocabularies(self) -> tuple[list[str], list[str]]:
        return [*SPECIAL_SYMBOLS, *self.targets], [*SPECIAL_SYMBOLS, *self.domains]

    def ids(self, target: str, domain: str) -> tuple[int, int]:
        languages, domains = self.vocabularies
        return languages.index(target), domains.index(domain)

    def language(self, name: str) -> str:
        return _choose_language("language", name, self.languages)

    def source(self, name: str) -> str:
        return _choose_language("source language", name, self.sources)

    def target(self, name: str) -> str:
        return _choose_language("target language", name, self.targets)

    def domain(self, name: str | None, target: str) -> str:
        """Without a name, the first domain in the config that was trained into this language."""
        if name is None:
            return next(route.domain for route in self.routes if route.target == target)
        matches = [name] if name in self.domains else [d for d in self.domains if d.lower() == name.strip().lower()]
        if not matches:
            raise UserError(f"the model has no domain '{name}'; it has {', '.join(self.domains)}")
        return matches[0]


def _choose_language(role: str, name: str, known: list[str]) -> str:
    try:
        code = language_code(name)
    except UserError:
        code = name
    if code not in known:
        raise UserError(f"the model has no {role} '{name}'; it has {', '.join(known)}")
    return code


class TextCodec:
    def __init__(self, settings: Text, factors: Factors, subwords: Subwords, truecasers: dict[str, Truecaser]) -> None:
        self.settings = settings
        self.factors = factors
        self.subwords = subwords
        self.truecasers = truecasers
        self._tokenizer = cache(lambda language: Tokenizer(language, settings.tokenizer))

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / SETTINGS_FILE).is_file():
            hint = f"; did you mean {folder / 'model'}?" if (folder / "model" / SETTINGS_FILE).is_file() else ""
            reason = f"it has no {SETTINGS_FILE}" if folder.is_dir() else "there is no such folder"
            raise UserError(f"{folder} is not a model: {reason}{hint}")
        stored = read_json(folder / SETTINGS_FILE)
        check_format(folder / SETTINGS_FILE, stored, FORMAT_VERSION)
        settings, factors = Text(**stored["text"]), Factors(**stored["factors"])
        cased = factors.languages if settings.truecase else []
        truecasers = {language: Truecaser(read_json(folder / truecaser_file(language))) for language in cased}
        try:
            subwords = Subwords((folder / SUBWORDS_FILE).read_bytes())
        except (RuntimeError, ValueError, KeyError):
            raise UserError(f"{folder / SUBWORDS_FILE} is damaged") from None
        return cls(settings, factors, subwords, truecasers)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / SUBWORDS_FILE).write_bytes(self.subwords.model)
        for language, truecaser in self.truecasers.items():
            write_json(folder / truecaser_file(language), list(truecaser.forms.values()))
        stored: dict[str, Any] = {"text": self.settings.model_dump(), "factors": self.factors.model_dump()}
        write_json(folder / SETTINGS_FILE, {"format_version": FORMAT_VERSION, **stored})

    def encode(self, text: str, language: str) -> Sequence[int]:
        line = self._tokenizer(language).tokenize(normalize(text))
        if self.settings.truecase:
            return self.subwords.encode(*self.truecasers[language].truecase(line))
        return self.subwords.encode(line)

    def decode(self, ids: Iterable[int], language: str, casing: Casing | None = None) -> str:
        """`casing` overrides what the pieces say."""
        line, marked = self.subwords.decode(ids)
        line = recase(line, casing or marked) if self.settings.truecase else line
        return normalize(self._tokenizer(language).detokenize(line))

    def format_pieces(self, ids: Iterable[int], factors: Sequence[str] = ()) -> str:
        """Sockeye's text form: `piece` or `piece|language|domain`, separated by spaces."""
        suffix = "".join(f"|{factor}" for factor in factors)
        return " ".join(self.subwords.names[id_] + suffix for id_ in ids)

    def parse_pieces(self, line: str, strict: bool = True) -> list[int]:
        """The ids of pieces, with or without factors. Unless `strict`, an unknown piece is `<unk>`, as in Sockeye."""
        names = [token.partition("|")[0] for token in line.split()]
        if strict and (unknown := [name for name in names if name not in self.subwords.ids]):
            raise UserError(f"'{unknown[0]}' is not one of the model's pieces")
        return [self.subwords.ids.get(name, UNK) for name in names]
