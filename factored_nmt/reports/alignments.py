"""One sentence's attention, with the words and pieces that it lies between, and the views that are made of it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from factored_nmt.text.pieces import owners, piece_bounds, shown
from factored_nmt.text.subwords import RESERVED_PIECES

Array = np.ndarray
END = "</s>"


class Units(NamedTuple):
    """One side. Its words are what white space parts, and both lists end in the end symbol."""

    words: list[str]
    pieces: list[str]
    owners: Array

    @classmethod
    def of(cls, text: str, pieces: Sequence[str]) -> Self:
        words = text.split()
        own = np.append(owners(pieces, words), len(words))
        own[:-1][[piece in RESERVED_PIECES for piece in pieces]] = len(words)
        return cls([*words, END], [*map(shown, pieces), END], own)

    @property
    def text(self) -> str:
        return " ".join(self.words[:-1])

    def covering(self, span: tuple[int, int]) -> Array:
        """Which pieces lie in these characters of the text."""
        start, end, total = (len(self.text[:at].replace(" ", "").encode()) for at in (*span, None))
        bounds = piece_bounds(self.pieces[:-1])
        starts = bounds[:-1] * total // max(bounds[-1], 1)
        return np.append((starts >= start) & (starts < end) & (self.owners[:-1] < self.owners[-1]), False)


class Alignment(NamedTuple):
    source: Units
    target: Units
    weights: Array
    """[layer, head, target piece, source piece]."""

    @classmethod
    def joined(cls, parts: Sequence["Alignment"]) -> "Alignment":
        """Sentences that were read one by one. Their end symbols become one."""
        if len(parts) == 1:
            return parts[0]
        source, target = (
            Units.of(" ".join(each.text for each in side), [piece for each in side for piece in each.pieces[:-1]])
            for side in ([part.source for part in parts], [part.target for part in parts])
        )
        weights = np.zeros((*parts[0].weights.shape[:2], len(target.pieces), len(source.pieces)), np.float32)
        row = column = 0
        for own in (part.weights for part in parts):
            rows, width = weights[:, :, row : row + own.shape[2]], own.shape[3] - 1
            rows[:] = 0
            rows[..., column : column + width], rows[..., -1] = own[..., :-1], own[..., -1]
            row, column = row + own.shape[2] - 1, column + width
        return cls(source, target, weights)

    def by_pieces(self, layer: int | None = None, head: int | None = None) -> Array:
        """Layers and heads count from 1. Without one, the mean of all."""
        layers, heads = (slice(None) if at is None else slice(at - 1, at) for at in (layer, head))
        return self.weights[layers, heads].mean((0, 1))

    def by_words(self, layer: int | None = None, head: int | None = None) -> Array:
        """A source word has the sum of its pieces, and a target word their mean, so each row still adds up to 1."""
        source, target = (side.owners == np.arange(len(side.words))[:, None] for side in (self.source, self.target))
        return target @ self.by_pieces(layer, head) @ source.T / np.maximum(target.sum(1, keepdims=True), 1)

    def scatter(self) -> float:
        """The mean entropy of the pieces' attention, as a share of the highest: 0 is sharp, 1 is spread evenly."""
        weights = self.by_pieces()
        return float(-(weights * np.log(weights + 1e-12)).sum(1).mean() / np.log(max(weights.shape[1], 2)))

    def pharaoh(self, layer: int | None = None, head: int | None = None) -> str:
        """`source-target` from 0: each target word with the source word that it attends to most."""
        weights = self.by_words(layer, head)[:-1, :-1]
        best = weights.argmax(1).tolist() if weights.size else []
        return " ".join(f"{source}-{target}" for source, target in sorted(zip(best, range(len(best)), strict=True)))

    def share_within(self, source_span: tuple[int, int], target_span: tuple[int, int]) -> tuple[float, float] | None:
        """The attention from an expression's translation that stays in it, and what would if it were even."""
        columns, rows = self.source.covering(source_span), self.target.covering(target_span)
        return (float(self.by_pieces()[rows][:, columns].sum(1).mean()), float(columns.mean())) if rows.any() else None
