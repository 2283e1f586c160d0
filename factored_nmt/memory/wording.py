"""All of a user's approved wording, read for each direction when that is first needed."""

import glob
import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from factored_nmt.corpus.bitext import Entry, read_bare_pairs, read_bitext
from factored_nmt.corpus.lines import uncompressed_name
from factored_nmt.corpus.tables import is_table
from factored_nmt.errors import LanguageMissing, UserError
from factored_nmt.languages import country_code
from factored_nmt.memory.store import Match, Memory
from factored_nmt.memory.terms import Fills, Glossary
from factored_nmt.records import Direction
from factored_nmt.storage import file_digest

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


class Wording:
    def __init__(
        self, memory: Paths = None, glossary: Paths = None, fills: Paths = None, country: str | None = None
    ) -> None:
        self.country = country_code(country or "")
        if len(self.country) not in (0, 2):
            raise UserError(f"'{country}' is not a country; give a code such as AT")
        self._memories, self._glossaries, self._fill_tables = map(_as_list, (memory, glossary, fills))
        self.paths = self._memories + self._glossaries + self._fill_tables
        self._entries = cache(self._entries_or_error)
        self._targets_of_bare: dict[Path, str] = {}
        self.memory = cache(lambda direction: Memory(self._read(self._memories, direction)))
        self.glossary = cache(lambda direction: Glossary(self._read(self._glossaries, direction), self.country))
        self.fills = cache(lambda direction: Fills(self._read(self._fill_tables, direction), self.country))

    def versions(self) -> list[tuple[str, str]]:
        """These change when the wording does. Any name but a table's or TMX file's may stand for aligned files."""
        files: list[Path] = []
        for path in self.paths:
            stem = uncompressed_name(path).stem if path.is_file() else path.name
            beside = [] if is_table(path) or ".tmx" in path.suffixes else path.parent.glob(f"{glob.escape(stem)}.*")
            files += sorted({path, *beside})
        return [(self.country, file_digest(path)) for path in files if path.is_file()]

    def approved(self, text: str, direction: Direction, item: str = "") -> Match | None:
        """An exact match, with its fills filled in. A line without letters is never replaced."""
        match = self.memory(direction).exact(text, item, self.country) if self._memories else None
        if not match or not any(map(str.isalpha, text)):
            return None
        return match._replace(target=self.fills(direction).applied(text, match.target, direction))

    def nearest(self, text: str, direction: Direction, item: str = "") -> Match | None:
        return self.memory(direction).nearest(text, item, self.country) if self._memories else None

    def require(self, directions: Sequence[Direction]) -> None:
        """Refuse a file that has none of these directions, which would otherwise do nothing."""
        for path in self.paths:
            found = (self._entries(path, direction) for direction in directions)
            if isinstance(first := next(found, []), LanguageMissing) and not any(isinstance(e, list) for e in found):
                raise first

    def _entries_or_error(self, path: Path, direction: Direction) -> list[Entry] | LanguageMissing:
        try:
            return read_entries(path, direction)
        except LanguageMissing as error:
            if path in self._memories or (entries := read_bare_pairs(path)) is None:
                return error
        if self._targets_of_bare.setdefault(path, direction.target) != direction.target:
            raise UserError(f"{path} would serve several target languages; give it a header that names its own")
        return _two_sided(entries)

    def _read(self, paths: list[Path], direction: Direction) -> list[Entry]:
        """Where each line has its own language, a file need not have them all."""
        found = (self._entries(path, direction) for path in paths)
        return [entry for entries in found if isinstance(entries, list) for entry in entries]


def read_entries(path: Path, direction: Direction) -> list[Entry]:
    return _two_sided(read_bitext(path, direction))


def _two_sided(entries: Iterable[Entry]) -> list[Entry]:
    return [each for each in entries if each.source.strip() and each.target.strip()]


def _as_list(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths or []))
