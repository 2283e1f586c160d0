"""The sizes that define a network, whether it was trained here or imported."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel

from factored_nmt.config.schema import MAX_PIECES, Architecture

POSITIONS = MAX_PIECES + 24


class Shape(BaseModel):
    encoder_layers: int
    decoder_layers: int
    width: int
    heads: int
    feed_forward: int
    source_vocab_size: int
    target_vocab_size: int
    factor_combine: Literal["sum", "average", "concat"]
    factors: list[tuple[int, int]]
    """The vocabulary size and embedding width of each source factor."""
    ties_source: bool = True
    ties_output: bool = True

    @classmethod
    def of(cls, architecture: Architecture, vocab_size: int, factor_sizes: Sequence[int]) -> Self:
        width = architecture.factor_width if architecture.factor_combine == "concat" else architecture.width
        factors = [(size, width) for size in factor_sizes]
        return cls(**dict(architecture), source_vocab_size=vocab_size, target_vocab_size=vocab_size, factors=factors)

    @property
    def encoder_width(self) -> int:
        return self.width + (sum(width for _, width in self.factors) if self.factor_combine == "concat" else 0)

    @property
    def source_scale(self) -> float:
        """What the summed or concatenated source embeddings are multiplied by."""
        return self.encoder_width**0.5 / (1 + len(self.factors) if self.factor_combine == "average" else 1)

    @property
    def source_weight_name(self) -> str:
        return "embedding.weight" if self.ties_source else "source_embedding.weight"

    @property
    def output_weight_name(self) -> str:
        return "embedding.weight" if self.ties_output else "output_embedding.weight"
