"""What search asks of a model. An engine, an ensemble and a test stub all look like this."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np

from factored_nmt.model.folder import Model
from factored_nmt.text.shortlists import Shortlist

Array = np.ndarray


class Source(NamedTuple):
    ids: Sequence[int]
    factors: Sequence[int] | Array
    """One id for each factor, or an array [factor, token]."""
    shortlist: Shortlist | None = None
    prefix: Sequence[int] = ()
    """Pieces that the translation must begin with."""

    @staticmethod
    def allowed(sources: Sequence["Source"]) -> Array | None:
        """[sentence, piece]: what search may choose. None if it may choose anything."""
        if not (lists := {row: source.shortlist for row, source in enumerate(sources) if source.shortlist}):
            return None
        table = np.ones((len(sources), len(next(iter(lists.values())).pieces)), bool)
        for row, shortlist in lists.items():
            table[row] = shortlist.pieces
            table[row, shortlist.copied] = True
        return table

    @staticmethod
    def joined(sources: Sequence["Source"]) -> tuple[Array, Array]:
        """The ids, [N], and factors, [factor, N], of sources that lie end to end."""
        ids = np.fromiter(chain.from_iterable(source.ids for source in sources), np.int64)
        if not any(isinstance(source.factors, np.ndarray) for source in sources):
            by_sentence = np.array([source.factors for source in sources], np.int64)
            return ids, np.repeat(by_sentence.T, [len(source.ids) for source in sources], axis=1)
        by_token = [np.broadcast_to(np.transpose(each.factors), (len(each.ids), len(each.factors))) for each in sources]
        return ids, np.concatenate(by_token).T.astype(np.int64)


@dataclass(frozen=True)
class Ensemble:
    models: Sequence[Model]
    shares: Sequence[float] = (1.0,)
    log_linear: bool = False
    """Average the log probabilities instead of the probabilities."""

    @property
    def is_linear(self) -> bool:
        return len(self.models) > 1 and not self.log_linear


class Stepper(Protocol):
    """Decodes one batch. Its rows are hypotheses, grouped by sentence."""

    def advance(self, tokens: Array, parents: Array, sentences: Array) -> None:
        """Make new rows by extending the rows `parents` with `tokens`. At first, each sentence has one row."""

    def best(self, count: int) -> tuple[Array, Array]:
        """The log probabilities (float32) and ids (int64) of each row's best allowed pieces, best first."""

    def log_probabilities(self, tokens: Array) -> Array:
        """Of one given next piece for each row."""

    def attention(self) -> Array:
        """[row, source position]: the mean over all layers and heads. Only after `start(with_attention=True)`."""


class Engine(Protocol):
    name: str
    batch_tokens: int
    batch_logits: int
    is_single_threaded: bool

    def start(self, sources: Sequence[Source], with_attention: bool = False) -> Stepper: ...
