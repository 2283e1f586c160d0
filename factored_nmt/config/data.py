"""The options that describe a corpus and its filters."""

from itertools import permutations
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from factored_nmt.config.section import Label, Section, parse_direction
from factored_nmt.languages import language_code
from factored_nmt.records import Direction

Value = TypeVar("Value")


class Filter(Section):
    max_words: int = Field(default=200, ge=1)
    """Drop a pair with a side of more words, or of more than 20 times as many characters."""
    max_symbol_share: float = Field(default=0.5, gt=0, le=1)
    """Drop a pair with a side in which symbols and punctuation, five or more, make up a larger share."""
    max_length_ratio: float = Field(default=3.0, ge=1)
    """Drop a pair with one side this many times as long as the other, after adding 15 characters to each."""
    drop_garbled: bool = True
    """Drop a pair with a side that was once decoded wrongly, such as `GrÃ¶ÃŸe`."""
    drop_wrong_script: bool = True
    """Drop a pair with a side whose letters are mostly neither Latin nor of its language's usual script."""
    drop_identical: bool = True
    """Drop a pair whose sides are the same text."""
    drop_wrong_language: bool = True
    """Drop a pair with a side that fastText finds to be in another language. Short text is never dropped for this."""
    language_evidence: float = Field(default=1.0, gt=0)
    """The evidence that this takes, as a multiple of the audit's threshold. Less drops more."""
    numbers: Literal["ignore", "lenient", "strict"] = "lenient"
    """`strict` drops a pair whose sides differ in their digits; `lenient` only if both have digits and 12 letters."""
    drop_duplicates: bool = True
    """Keep only the first copy of a pair among the corpora of one domain."""
    drop_overlap: bool = False
    """Drop a pair that shares a line with a valid or test set. Overlap is always reported."""
    language_model: Path | None = None
    """A fastText model such as `lid.176.bin`. Default: the bundled `lid.176.ftz`."""


class Split(Section):
    valid: int = Field(default=0, ge=0, le=100_000)
    """Pairs that become a valid set."""
    test: int = Field(default=0, ge=0, le=100_000)
    """Pairs that become a test set."""
    shared_sources: bool = False
    """Split at random, and leave other pairs with the same source in train. Scores then measure recall too."""


class Mix(Section):
    copies: int = Field(default=1, ge=1, le=10)
    """Once or twice over, at each interval."""
    intervals: int = Field(default=5, ge=1, le=100)
    """How often it comes round in one pass over the other corpora."""


class Corpus(Section):
    domain: Label = "general"
    """The value of the domain factor."""
    files: dict[str, Path] = {}
    """One file for each language, aligned by line; plain, gzip, bzip2, xz or zstd."""
    file: Path | None = None
    """Instead of `files`: a TSV file, with `columns`; or TMX or a finished review workbook, with `languages`."""
    columns: dict[str, str | int] = {}
    """For each language, its column's name in the header, or its number from 1."""
    header: bool = False
    """Skip the first row although the columns are numbered."""
    languages: list[str] = []
    """The languages to take from a file that names its own."""
    name: Label = "corpus"
    """The name in reports and folders. Default: the domain, numbered where it repeats."""
    directions: list[str] = []
    """Serve only these of the system's directions."""
    weight: float = Field(default=1.0, gt=0, le=1000)
    """How many times each training pair counts when batches are drawn."""
    mix: Mix | None = None
    """For what `fnmt mwe extract` wrote: multiplies `weight`, keeps duplicates, and defaults to the others' domain."""
    tag: bool = False
    """End each source in the piece `<synthetic>`, so that the model can tell these pairs from real ones."""
    filter: Filter | None = None
    """Keys of [`filter`](#filter) that differ for this corpus. On a valid or test set, only `drop_overlap` acts."""
    split: Split | None = None
    """Valid and test sets to take out of this train corpus."""

    @property
    def sides(self) -> list[str]:
        """The corpus' languages, whatever its format."""
        return list(self.files or self.columns or self.languages)

    @property
    def total_weight(self) -> float:
        return self.weight * (self.mix.copies * self.mix.intervals if self.mix else 1)

    def path(self, language: str) -> Path:
        return self.file or self.files[language]

    def serves(self, direction: Direction) -> bool:
        return str(direction) in self.directions if self.directions else set(direction) <= set(self.sides)

    @property
    def possible_directions(self) -> list[Direction]:
        return [direction for pair in permutations(self.sides, 2) if self.serves(direction := Direction(*pair))]

    @field_validator("file", mode="before")
    @classmethod
    def _is_one_path(cls, given: object) -> object:
        if isinstance(given, dict):
            raise ValueError("this is one path; did you mean 'files'?")
        return given

    @field_validator("files", "columns")
    @classmethod
    def _key_by_language_code(cls, given: dict[str, Value]) -> dict[str, Value]:
        return dict(zip(cls._as_language_codes(list(given)), given.values(), strict=True))

    @field_validator("languages")
    @classmethod
    def _as_language_codes(cls, names: list[str]) -> list[str]:
        codes = list(map(language_code, names))
        if len(set(codes)) < len(names):
            raise ValueError(f"{', '.join(names)} name the same language twice")
        return codes

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        given = {name for name in ("files", "file", "columns", "languages") if getattr(self, name)}
        if given not in ({"files"}, {"file", "columns"}, {"file", "languages"}):
            raise ValueError("a corpus needs 'files', or a TSV 'file' with 'columns', or a TMX 'file' with 'languages'")
        possible = [Direction(*pair) for pair in permutations(self.sides, 2)]
        self.directions = [str(parse_direction(name, possible, "no pair of its files")) for name in self.directions]
        return self


def name_corpora(split: str, corpora: list[Corpus]) -> None:
    named = [corpus.name for corpus in corpora if "name" in corpus.model_fields_set]
    if repeated := [name for name in named if named.count(name) > 1]:
        raise ValueError(f"two {split} corpora are named '{repeated[0]}'")
    for corpus in corpora:
        if "name" not in corpus.model_fields_set:
            candidates = [corpus.domain, *(f"{corpus.domain}-{number}" for number in range(2, len(corpora) + 2))]
            corpus.name = next(name for name in candidates if name not in named)
            named.append(corpus.name)
