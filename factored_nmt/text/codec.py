"""`TextCodec`: raw text to ids and back, from the same parts that prepared the training data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from factored_nmt.config.schema import Text
from factored_nmt.errors import UserError
from factored_nmt.storage import check_format, fingerprint, read_arrays, read_json, write_arrays, write_json
from factored_nmt.text.factors import Factors
from factored_nmt.text.imported_subwords import ImportedSubwords
from factored_nmt.text.normalize import normalize
from factored_nmt.text.subwords import Subwords
from factored_nmt.text.tokenizer import Abbreviations, Tokenizer
from factored_nmt.text.truecaser import Casing, Truecaser, recase

FORMAT_VERSION = 1
SETTINGS_FILE = "text.json"
SUBWORDS_FILE = "subwords.model"
PIECE_COUNTS_FILE = "piece_counts.npz"
IMPORTED_VOCABULARIES_FILE = "vocabularies.json"


@dataclass(frozen=True)
class TextCodec:
    settings: Text
    factors: Factors
    subwords: Subwords | ImportedSubwords
    tokenizers: dict[str, Tokenizer]
    truecasers: dict[str, Truecaser]
    """Empty without truecasing."""
    piece_counts: dict[str, np.ndarray] = field(default_factory=dict)
    """How often each language used each piece in training. An imported model has none."""

    @classmethod
    def new(
        cls, settings: Text, factors: Factors, subwords: Subwords | ImportedSubwords, truecasers: dict[str, Truecaser]
    ) -> Self:
        tokenizers = {language: Tokenizer(language, settings.tokenizer) for language in factors.languages}
        return cls(settings, factors, subwords, tokenizers, truecasers)

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / SETTINGS_FILE).is_file():
            hint = f"; did you mean {folder / 'model'}?" if (folder / "model" / SETTINGS_FILE).is_file() else ""
            reason = f"it has no {SETTINGS_FILE}" if folder.is_dir() else "there is no such folder"
            raise UserError(f"{folder} is not a model: {reason}{hint}")
        stored = read_json(folder / SETTINGS_FILE)
        check_format(folder / SETTINGS_FILE, stored, FORMAT_VERSION)
        settings, factors = Text(**stored["text"]), Factors(**stored["factors"])
        tokenizers, truecasers = {}, {}
        for language in factors.languages:
            words = read_json(folder / f"words.{language}.json")
            abbreviations = Abbreviations(*(frozenset(words["abbreviations"][name]) for name in Abbreviations._fields))
            tokenizers[language] = Tokenizer(language, settings.tokenizer, abbreviations)
            if settings.truecase:
                truecasers[language] = Truecaser(words["usual_forms"])
        counts = read_arrays(folder / PIECE_COUNTS_FILE) if (folder / PIECE_COUNTS_FILE).exists() else {}
        return cls(settings, factors, _load_subwords(folder), tokenizers, truecasers, counts)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        subwords = self.subwords
        if subwords.model:
            (folder / SUBWORDS_FILE).write_bytes(subwords.model)
        if isinstance(subwords, ImportedSubwords):
            write_json(
                folder / IMPORTED_VOCABULARIES_FILE, {"source": subwords.source.names, "target": subwords.target.names}
            )
        for language in self.tokenizers:
            write_json(folder / f"words.{language}.json", self._words(language))
        if self.piece_counts:
            write_arrays(folder / PIECE_COUNTS_FILE, self.piece_counts)
        stored = {"text": self.settings.model_dump(), "factors": self.factors.model_dump()}
        write_json(folder / SETTINGS_FILE, {"format_version": FORMAT_VERSION, **stored})

    def encode(self, text: str, language: str, as_target: bool = False) -> Sequence[int]:
        line, casing = self.tokenizers[language].tokenize(normalize(text)), Casing.SENTENCE
        if self.truecasers:
            line, casing = self.truecasers[language].truecase(line)
        return self.subwords.encode(line, casing, as_target)

    def decode(self, ids: Iterable[int], language: str, casing: Casing | None = None) -> str:
        """`casing` overrides what the pieces say."""
        line, marked = self.subwords.decode(ids)
        if self.truecasers or casing is Casing.UPPER:
            line = recase(line, casing or marked)
        return normalize(self.tokenizers[language].detokenize(line))

    def same_ids_as(self, other: "TextCodec") -> bool:
        def meaning(codec: TextCodec) -> tuple[object, ...]:
            return codec.subwords.source.names, codec.subwords.target.names, codec.factors.streams, codec.settings

        return meaning(self) == meaning(other)

    def fingerprint(self, languages: Iterable[str]) -> str:
        """Equal for codecs that give these languages' text the same ids."""
        words = {language: self._words(language) for language in languages}
        return fingerprint(self.settings.model_dump(), self.subwords.source.names, self.subwords.target.names, words)

    def _words(self, language: str) -> dict[str, object]:
        abbreviations = {
            name: sorted(words) for name, words in self.tokenizers[language].abbreviations._asdict().items()
        }
        forms = list(self.truecasers[language].forms.values()) if self.truecasers else []
        return {"abbreviations": abbreviations, "usual_forms": forms}


def _load_subwords(folder: Path) -> Subwords | ImportedSubwords:
    path = folder / SUBWORDS_FILE
    if (folder / IMPORTED_VOCABULARIES_FILE).exists():
        model = path.read_bytes() if path.exists() else None
        return ImportedSubwords(model, **read_json(folder / IMPORTED_VOCABULARIES_FILE))
    try:
        return Subwords(path.read_bytes())
    except (RuntimeError, ValueError, KeyError):
        raise UserError(f"{path} is damaged") from None
