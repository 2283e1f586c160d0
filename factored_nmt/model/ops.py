"""The network's fused operations: plain PyTorch for `torch.compile` to fuse on a GPU, and our kernels on a CPU."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from factored_nmt.kernels.norm import EPSILON
from factored_nmt.model import cpu_ops
from factored_nmt.model.devices import compute_dtype


def has_kernels(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.mkldnn.is_available()


class Embedding(nn.Embedding):
    def reset_parameters(self) -> None:
        """Left to `Transformer.initialize`, so that loading a model draws no random numbers first."""


class Linear(nn.Linear):
    def reset_parameters(self) -> None:
        """As for `Embedding`."""

    def forward(self, inputs: Tensor, relu: bool = False) -> Tensor:
        if has_kernels(inputs.device):
            return cpu_ops.Linear.apply(inputs, self.weight, self.bias, relu)
        output = super().forward(inputs)
        return output.relu() if relu else output


class AddNorm(nn.Module):
    """Ends one sublayer and begins the next: adds its output to the stream, and normalises the sum."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.dropout = dropout

    def forward(self, stream: Tensor, branch: Tensor) -> tuple[Tensor, Tensor]:
        dropout, dtype = self.dropout if self.training else 0.0, compute_dtype(stream.device)
        if has_kernels(stream.device):
            return cpu_ops.AddNorm.apply(stream, branch, self.weight, self.bias, dropout, dtype)
        stream = stream + functional.dropout(branch, dropout)
        return stream, functional.layer_norm(stream, self.weight.shape, self.weight, self.bias, EPSILON).to(dtype)


@dataclass(frozen=True)
class WithinSentences:
    """Attention for sentences that lie end to end, given by the row where each begins."""

    query_bounds: np.ndarray
    key_bounds: np.ndarray
    causal: bool

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
        bounds = self.query_bounds, self.key_bounds
        return cpu_ops.SentenceAttention.apply(queries, keys, values, heads, bounds, self.causal)


@dataclass(frozen=True)
class WithinRows:
    """Attention for tokens in rows of equal length."""

    rows: int
    allowed: Tensor | None  # [R, queries or 1, keys]

    def __call__(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
        rows, width = self.rows, queries.shape[-1]
        size = width // heads
        split = [part.reshape(rows, -1, heads, size).transpose(1, 2) for part in (queries, keys, values)]  # [R,H,L,·]
        if size % 8:  # the fused GPU kernels need this, and concatenated factors give heads of 65
            split = [functional.pad(part, (0, -size % 8)) for part in split]
        mask = None if self.allowed is None else self.allowed[:, None]
        mixed = functional.scaled_dot_product_attention(split[0], split[1], split[2], mask, scale=size**-0.5)
        return mixed[..., :size].transpose(1, 2).reshape(-1, width)
