"""Predictor and estimator: a translation model gives a quality vector for each token, and an RNN reads them.

The predictor stays as it is, so its vectors are computed once. It should not have been trained on the estimator's own
sentences: it would know those better than any that come later.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from factored_nmt.config.schema import MAX_PIECES
from factored_nmt.corpus.lines import batched
from factored_nmt.model.devices import choose_dtype, computing_in
from factored_nmt.model.folder import Model
from factored_nmt.model.likelihood import multiply
from factored_nmt.model.network import load_network
from factored_nmt.model.packing import pack
from factored_nmt.quality.layers import AttentionPooling, BidirectionalRnn, TokenEmbedding, padded
from factored_nmt.quality.network import Inputs, Reader
from factored_nmt.quality.sentences import Pair
from factored_nmt.shards import Pairs
from factored_nmt.text.pieces import owners

PREDICTOR_FOLDER = "predictor"
_EMBEDDING_WIDTH, _STATE_WIDTH, _WIDTH, _COMPARISONS = 32, 32, 128, 10
_BATCH_PAIRS, _CHUNK_ROWS = 48, 256


class PostechReader(Reader):
    state_width = summary_width = _WIDTH

    def __init__(self, predictor: Model, device: torch.device) -> None:
        super().__init__()
        self._predictor = Predictor(predictor, device)
        self.embedding = TokenEmbedding(_EMBEDDING_WIDTH)
        self.project = nn.Linear(2 * predictor.settings.shape.width, _STATE_WIDTH)
        self.rnn = BidirectionalRnn(_EMBEDDING_WIDTH + _STATE_WIDTH + _COMPARISONS, _WIDTH)
        self.pooling, self.dropout = AttentionPooling(_WIDTH), nn.Dropout(0.3)

    def prepare(self, pairs: Sequence[Pair]) -> list[Inputs]:
        vectors = (each for batch in batched(pairs, _BATCH_PAIRS) for each in self._predictor.quality_vectors(batch))
        return [
            Inputs((TokenEmbedding.keys(translation, source), own), np.array(translation.owners, np.int64))
            for (source, translation, _), own in zip(pairs, vectors, strict=True)
        ]

    def forward(self, batch: Sequence[Inputs], device: torch.device) -> tuple[Tensor, Tensor]:
        keys, vectors = (padded([each.arrays[kind] for each in batch], device) for kind in range(2))
        comparisons, states = vectors[..., :_COMPARISONS].float(), vectors[..., _COMPARISONS:].float()
        inputs = torch.cat([self.embedding(keys), comparisons, self.dropout(self.project(states) / 2)], dim=2)
        states = self.rnn(inputs, keys[..., 0] > 0)
        return states, self.dropout(self.pooling(states, keys[..., 0] > 0))

    def save_parts(self, folder: Path) -> None:
        self._predictor.model.save(folder / PREDICTOR_FOLDER)


class Predictor:
    def __init__(self, model: Model, device: torch.device) -> None:
        self.model, self._device, self._network = model, device, load_network(model, device)
        self._dtype = choose_dtype("auto", device)
        self._weight = self._network.output_weight.to(self._dtype)
        self._directions = nn.functional.normalize(self._network.output_weight, dim=1)

    @torch.no_grad()
    def quality_vectors(self, pairs: Sequence[Pair]) -> list[np.ndarray]:
        """For each pair, [token, value]: how the token compares with what was expected, then the model's state."""
        codec, ids, factors = self.model.codec, [], []
        for source, translation, direction in pairs:
            language = codec.factors.target(direction.target)
            ids.append(
                (
                    codec.encode("".join(source.spaced()), codec.factors.source(direction.source))[:MAX_PIECES],
                    codec.encode("".join(translation.spaced()), language, as_target=True)[:MAX_PIECES],
                )
            )
            factors.append(codec.factors.ids(language, codec.factors.domain(None, language)))
        batch = pack(Pairs.from_ids(ids, 0), np.array(factors), self._device).to(self._device)
        with computing_in(self._dtype, self._device):
            states = self._network(batch)
        chunks = zip(states.split(_CHUNK_ROWS), batch.target.labels.split(_CHUNK_ROWS), strict=True)
        by_piece = torch.cat([self._compare(*chunk) for chunk in chunks]).cpu().numpy()
        names, vectors = codec.subwords.target.names, []
        for pair, (_, target), start in zip(pairs, ids, batch.target.starts, strict=True):
            tokens = owners([names[id_] for id_ in target], pair.translation.tokens)
            vectors.append(_by_token(by_piece[start : start + len(target) + 1], tokens, len(pair.translation.tokens)))
        return vectors

    def _compare(self, states: Tensor, labels: Tensor) -> Tensor:
        scores = (multiply(states, self._weight).float() + self._network.output_bias).log_softmax(1)
        own, (best, expected) = scores.gather(1, labels[:, None])[:, 0], scores.max(1)
        written = self._directions[labels]
        likeness = (written * self._directions[expected]).sum(1)
        columns = [own / 4 + 1, own.exp(), best.exp(), (own - best) / 4, likeness, self._network.output_bias[labels]]
        states = nn.functional.normalize(states.float(), dim=1) * states.shape[1] ** 0.5
        return torch.cat([torch.stack(columns, dim=1), states, states * written * states.shape[1] ** 0.5], dim=1)


def _by_token(pieces: np.ndarray, tokens: np.ndarray, count: int) -> np.ndarray:
    """The mean over each token's pieces, after their number, the first's and the sum's probability, and the next's."""
    belongs = (tokens == np.arange(count)[:, None]).astype(np.float32)
    sizes, starts = belongs.sum(1), tokens.searchsorted(np.arange(count + 1))
    means = belongs @ pieces[:-1] / np.maximum(sizes, 1)[:, None]
    total = np.log1p(np.maximum(4 * (1 - means[:, 0]) * sizes, 0)) - 1.5
    return np.column_stack([np.log1p(sizes), pieces[starts[:-1], 0], total, pieces[starts[1:], 0], means]).astype(
        np.float16
    )
