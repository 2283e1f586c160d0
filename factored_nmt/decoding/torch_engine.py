"""Runs the `Transformer` step by step in floating point, on a GPU or a CPU, with cached keys and values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from factored_nmt.decoding.stepping import Ensemble, Source
from factored_nmt.model.devices import choose_dtype, computing_in
from factored_nmt.model.likelihood import multiply
from factored_nmt.model.network import load_network
from factored_nmt.model.ops import Linear, WithinRows
from factored_nmt.model.packing import pack_sources
from factored_nmt.records import PAD

Array = np.ndarray


class TorchEngine:
    is_single_threaded = False

    def __init__(self, ensemble: Ensemble, device: torch.device, precision: str) -> None:
        self.device, self.dtype = device, choose_dtype(precision, device)
        self.name = f"{str(self.dtype).removeprefix('torch.')} on {device}"
        self.batch_tokens, self.batch_logits = (16384, 1 << 28) if device.type == "cuda" else (1536, 1 << 25)
        self.networks = [load_network(model, device) for model in ensemble.models]
        for network in self.networks:
            for module in network.modules():
                if isinstance(module, Linear):
                    module.to(self.dtype)
        self.output_weights = [network.output_weight.to(self.dtype) for network in self.networks]
        self.shares, self.linear = torch.tensor(ensemble.shares, device=device)[:, None, None], ensemble.is_linear

    def start(self, sources: Sequence[Source], with_attention: bool = False) -> "TorchStepper":
        return TorchStepper(self, sources, with_attention)


class _AttendHistory:
    """One layer's attention to the hypotheses' earlier tokens."""

    def __init__(self) -> None:
        self.history: Tensor | None = None  # [N, T, 2D]

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
        newest = torch.cat([keys, values], dim=1)[:, None]
        self.history = newest if self.history is None else torch.cat([self.history, newest], dim=1)
        keys, values = self.history.chunk(2, dim=2)
        return WithinRows(len(queries), None)(queries, keys, values, heads)


@dataclass
class _AttendSource:
    """A sentence's hypotheses share one row of a grid, so that its source is read once for all of them."""

    present: Tensor  # [B, 1, S]
    cells: Tensor
    grid_width: int
    weights: list[Tensor] | None

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
        size, length, width = keys.shape
        grid = queries.new_zeros((size * self.grid_width, width)).index_copy_(0, self.cells, queries)
        if self.weights is not None:
            by_head = grid.view(size, self.grid_width, heads, -1), keys.reshape(size, length, heads, -1)
            scores = torch.einsum("bkhd,bshd->hbks", *by_head).float() * (width // heads) ** -0.5
            self.weights.append(scores.masked_fill(~self.present, -torch.inf).softmax(3).flatten(1, 2)[:, self.cells])
        return WithinRows(size, self.present)(grid, keys, values, heads)[self.cells]


class TorchStepper:
    @torch.inference_mode()
    def __init__(self, engine: TorchEngine, sources: Sequence[Source], with_attention: bool) -> None:
        self._engine, self._with_attention = engine, with_attention
        lengths = np.array([len(source.ids) for source in sources])
        side = pack_sources(*Source.joined(sources), lengths, engine.device).to(engine.device)
        offsets = np.arange(side.lengths.max())
        present = offsets < side.lengths[:, None]  # [B, S]
        rows = self._on_device(side.starts[:, None] + offsets * present)
        self._present = self._on_device(present)[:, None]
        with computing_in(engine.dtype, engine.device):
            self._memories = [[memory[rows] for memory in each.encode(side)] for each in engine.networks]  # [B, S, 2D]
        self._histories = [[_AttendHistory() for _ in memories] for memories in self._memories]
        self._position = 0
        self._banned = None if (allowed := Source.allowed(sources)) is None else self._on_device(~allowed)

    @torch.inference_mode()
    def advance(self, tokens: Array, parents: Array, sentences: Array) -> None:
        engine = self._engine
        ranks = np.arange(len(sentences)) - np.searchsorted(sentences, sentences)
        grid_width = int(ranks.max()) + 1
        indices = np.stack([tokens, parents, sentences * grid_width + ranks, sentences])
        ids, parent_rows, cells, self._sentences = self._on_device(indices)
        self._attend_source = _AttendSource(self._present, cells, grid_width, [] if self._with_attention else None)
        members = []
        for network, weight, memories, histories in zip(
            engine.networks, engine.output_weights, self._memories, self._histories, strict=True
        ):
            for layer in histories:
                layer.history = None if layer.history is None else layer.history.index_select(0, parent_rows)
            with computing_in(engine.dtype, engine.device):
                states = network.decode(ids, self._position, memories, histories, self._attend_source)
            members.append((multiply(states, weight) + network.output_bias).log_softmax(1))
        self._position += 1
        if len(members) == 1:
            self._scores = members[0]
        elif engine.linear:
            self._scores = (torch.stack(members) + engine.shares.log()).logsumexp(0)
        else:
            self._scores = (torch.stack(members) * engine.shares).sum(0).log_softmax(1)

    @torch.inference_mode()
    def best(self, count: int) -> tuple[Array, Array]:
        scores = self._scores
        if self._banned is not None:
            scores = scores.masked_fill(self._banned[self._sentences], -torch.inf)
        allowed = scores[:, PAD + 1 :]
        scores, ids = allowed.topk(min(count, allowed.shape[1]))
        return scores.cpu().numpy(), ids.cpu().numpy() + PAD + 1

    def log_probabilities(self, tokens: Array) -> Array:
        return self._scores.gather(1, self._on_device(tokens)[:, None])[:, 0].cpu().numpy()

    def attention(self) -> Array:
        return torch.cat(self._attend_source.weights or []).mean(0).cpu().numpy()

    def _on_device(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._engine.device)
