"""Runs the `Transformer` step by step, on a GPU or a CPU, with cached keys and values."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from factored_nmt.decoding.search import Source
from factored_nmt.model.devices import choose_device, choose_dtype, computing_in
from factored_nmt.model.folder import Model
from factored_nmt.model.likelihood import multiply
from factored_nmt.model.network import load_network
from factored_nmt.model.ops import Linear, WithinRows
from factored_nmt.model.packing import pack
from factored_nmt.records import BOS, PAD, UNK
from factored_nmt.shards import Pairs


class TorchEngine:
    def __init__(self, model: Model, device: str, precision: str) -> None:
        self.device = choose_device(device)
        self.dtype = choose_dtype(precision, self.device)
        self.network = load_network(model, self.device)
        for module in self.network.modules():
            if isinstance(module, Linear):
                module.to(self.dtype)
        self.output_weight = self.network.embedding.weight.to(self.dtype)
        self.batch_tokens = 16384 if self.device.type == "cuda" else 2048

    def start(self, sources: Sequence[Source]) -> "TorchStepper":
        return TorchStepper(self, sources)


class _CachedAttention:
    """One layer's attention to the hypotheses' earlier tokens."""

    def __init__(self) -> None:
        self.history: Tensor | None = None  # [N, T, 2D]
        self.parents = torch.empty(0)

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
        newest = torch.cat([keys, values], dim=1)[:, None]
        self.history = newest if self.history is None else torch.cat([self.history[self.parents], newest], dim=1)
        everything = newest.new_ones((len(queries), 1, self.history.shape[1]), dtype=torch.bool)
        return WithinRows(everything)(queries, *self.history.chunk(2, dim=2), heads)  # type: ignore[call-arg]


class TorchStepper:
    @torch.inference_mode()
    def __init__(self, engine: TorchEngine, sources: Sequence[Source]) -> None:
        self._engine = engine
        pairs = Pairs.from_ids([(source.ids, ()) for source in sources], group=0)
        side = pack(pairs, np.array([source.factors for source in sources]), engine.device).source.to(engine.device)
        offsets = np.arange(side.lengths.max())
        present = offsets < side.lengths[:, None]  # [B, S]
        rows = torch.from_numpy(side.starts[:, None] + offsets * present).to(engine.device)
        self._present = torch.from_numpy(present).to(engine.device)
        with computing_in(engine.dtype, engine.device):
            self._memories = [memory[rows] for memory in engine.network.encode(side)]  # [B, S, 2D]
        self._caches = [_CachedAttention() for _ in self._memories]
        self._position = 0

    @torch.inference_mode()
    def step(
        self, tokens: np.ndarray, parents: np.ndarray, sentences: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        scores = self.log_probabilities(tokens, parents, sentences)
        scores[:, [PAD, UNK, BOS]] = -torch.inf
        best, ids = scores.topk(count)
        return best.cpu().numpy(), ids.cpu().numpy()

    @torch.inference_mode()
    def log_probabilities(self, tokens: np.ndarray, parents: np.ndarray, sentences: np.ndarray) -> Tensor:
        engine = self._engine
        # A sentence's hypotheses share one row of a grid, so that its source is read once for all of them.
        ranks = np.arange(len(sentences)) - np.searchsorted(sentences, sentences)
        width = int(ranks.max()) + 1
        ids, parent_rows, cells = torch.from_numpy(np.stack([tokens, parents, sentences * width + ranks])).to(engine.device)

        def attend_source(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
            grid = queries.new_zeros((len(keys) * width, queries.shape[1])).index_copy_(0, cells, queries)
            return WithinRows(self._present[:, None])(grid, keys, values, heads)[cells]

        for cache in self._caches:
            cache.parents = parent_rows
        with computing_in(engine.dtype, engine.device):
            states = engine.network.decode(ids, self._position, self._memories, self._caches, attend_source)
        self._position += 1
        return (multiply(states, engine.output_weight) + engine.network.output_bias).log_softmax(1)
