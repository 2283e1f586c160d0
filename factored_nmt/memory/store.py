"""A translation memory. Only an exact match is ever used as a translation; near ones are offered."""

from collections import Counter, defaultdict
from functools import cache, cached_property
from typing import NamedTuple

from factored_nmt.corpus.bitext import Entry
from factored_nmt.memory.near import NearIndex, differences
from factored_nmt.text.normalize import normalize, plain_spaced

_TYPED = str.maketrans(
    {**dict.fromkeys("‘’‚´", "'"), **dict.fromkeys("“”„", '"'), **dict.fromkeys("–—‑", "-"), "…": "..."}
)


class Match(NamedTuple):
    source: str
    target: str
    origin: str
    similarity: int = 100
    """The share of characters in common, in percent. Only an exact match has 100."""
    differences: str = ""
    """From the memory's source to the new one: `[-removed-]` and `{+added+}`."""


def _key(text: str) -> str:
    """Word and Excel change quotation marks, dashes and dots as one types."""
    return plain_spaced(text).translate(_TYPED) if not text.isascii() else " ".join(text.split())


class Memory:
    def __init__(self, entries: list[Entry]) -> None:
        self._by_source: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            self._by_source[_key(entry.source)].append(entry)
        self._chosen = cache(self._choose)

    def exact(self, text: str, item: str = "", country: str = "") -> Match | None:
        return self._chosen(key, item, country) if (key := _key(text)) in self._by_source else None

    def nearest(self, text: str, item: str = "", country: str = "") -> Match | None:
        if match := self.exact(text, item, country):
            return match
        if not (found := self._index.nearest(_key(text))):
            return None
        match = self._chosen(found[0], item, country)
        return match._replace(similarity=min(found[1], 99), differences=differences(match.source, plain_spaced(text)))

    @cached_property
    def _index(self) -> NearIndex:
        return NearIndex(list(self._by_source))

    def _choose(self, key: str, item: str, country: str) -> Match:
        """By country, then by item, then by frequency. Of equally frequent ones, the latest."""

        def closeness(entry: Entry) -> tuple[bool, bool, bool]:
            is_foreign = bool(country) and entry.country not in (country, "")
            return entry.country == country != "", not is_foreign, entry.item.casefold() == item.casefold() != ""

        best = max(map(closeness, self._by_source[key]))
        entries = [entry for entry in self._by_source[key] if closeness(entry) == best]
        counts = Counter(targets := [plain_spaced(entry.target) for entry in entries])
        target, entry = max(zip(reversed(targets), reversed(entries), strict=True), key=lambda each: counts[each[0]])
        details = [f"{entry.file}:{entry.place}", entry.item, entry.country]
        details += [f"{counts[target]} of {len(entries)}"] if len(entries) > 1 else []
        wording = "\n".join(map(normalize, entry.target.strip().split("\n")))
        return Match(plain_spaced(entry.source), wording, ", ".join(filter(None, details)))
