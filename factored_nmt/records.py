"""The few values that every layer shares."""

from typing import NamedTuple

# Sockeye's special symbols. They open the subword vocabulary and each factor's vocabulary.
SPECIAL_SYMBOLS = ("<pad>", "<unk>", "<s>", "</s>")
PAD, UNK, BOS, EOS = range(len(SPECIAL_SYMBOLS))


class Direction(NamedTuple):
    source: str
    target: str

    @classmethod
    def parse(cls, name: str) -> "Direction":
        """Of two codes, as `str` writes them."""
        return cls(*name.split("-"))

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"


class Route(NamedTuple):
    """What to translate from and to. The target language and the domain are the source factors."""

    source: str
    target: str
    domain: str

    @property
    def direction(self) -> Direction:
        return Direction(self.source, self.target)

    def __str__(self) -> str:
        return f"{self.direction}/{self.domain}"


class HeldOutSet(NamedTuple):
    name: str
    route: Route
    sources: list[str]
    references: list[str]
