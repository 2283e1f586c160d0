"""The names of a model's ids, and Sockeye's text form of them: `piece` or `piece|factor|factor`, between spaces."""

from collections.abc import Iterable, Sequence

from factored_nmt.errors import UserError
from factored_nmt.records import UNK


class Vocabulary:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.ids = {name: id_ for id_, name in enumerate(names)}

    def __len__(self) -> int:
        return len(self.names)

    def format(self, ids: Iterable[int], factors: Sequence[str] = ()) -> str:
        suffix = "".join(f"|{factor}" for factor in factors)
        return " ".join([self.names[id_] + suffix for id_ in ids])

    def lookup(self, names: Iterable[str]) -> list[int]:
        """An unknown name is `<unk>`, as in Sockeye."""
        return [self.ids.get(name, UNK) for name in names]

    def parse(self, line: str) -> list[int]:
        """The ids of pieces that must all be known, with or without factors."""
        try:
            return [self.ids[token if token in self.ids else token.partition("|")[0]] for token in line.split()]
        except KeyError as error:
            raise UserError(f"'{error.args[0]}' is not one of the model's pieces") from None
