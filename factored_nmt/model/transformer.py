"""Sockeye's pre-norm Transformer with source factors and tied embeddings.

Tokens are a flat list, [N, D]; who attends to whom is handed in, so the same layers serve training and search. A layer
passes on its last sublayer's output unadded, and the next norm adds it, which saves a pass over memory.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from factored_nmt.model.ops import AddNorm, Embedding, Linear
from factored_nmt.model.packing import Batch, Side
from factored_nmt.model.shape import POSITIONS, Shape

Attend = Callable[[Tensor, Tensor, Tensor, int], Tensor]  # queries, keys, values, heads


def sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length)[:, None] / 10000 ** (2 * torch.arange(width // 2) / width)
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.norm = AddNorm(width, dropout)
        self.query_key_value = Linear(width, 3 * width, bias=False)
        self.output = Linear(width, width, bias=False)

    def forward(self, stream: Tensor, branch: Tensor, attend: Attend) -> tuple[Tensor, Tensor]:
        stream, hidden = self.norm(stream, branch)
        queries, keys, values = self.query_key_value(hidden).chunk(3, dim=1)
        return stream, self.output(attend(queries, keys, values, self.heads))


class SourceAttention(nn.Module):
    def __init__(self, width: int, encoder_width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.norm = AddNorm(width, dropout)
        self.query = Linear(width, width, bias=False)
        self.key_value = Linear(encoder_width, 2 * width, bias=False)
        self.output = Linear(width, width, bias=False)

    def forward(self, stream: Tensor, branch: Tensor, memory: Tensor, attend: Attend) -> tuple[Tensor, Tensor]:
        stream, hidden = self.norm(stream, branch)
        keys, values = memory.chunk(2, dim=-1)
        return stream, self.output(attend(self.query(hidden), keys, values, self.heads))


class FeedForward(nn.Module):
    def __init__(self, width: int, inner: int, dropout: float) -> None:
        super().__init__()
        self.norm = AddNorm(width, dropout)
        self.expand = Linear(width, inner)
        self.output = Linear(inner, width)

    def forward(self, stream: Tensor, branch: Tensor) -> tuple[Tensor, Tensor]:
        stream, hidden = self.norm(stream, branch)
        return stream, self.output(self.expand(hidden, relu=True))


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        self.self_attention = SelfAttention(shape.encoder_width, shape.heads, dropout)
        self.feed_forward = FeedForward(shape.encoder_width, shape.feed_forward, dropout)

    def forward(self, stream: Tensor, branch: Tensor, attend: Attend) -> tuple[Tensor, Tensor]:
        return self.feed_forward(*self.self_attention(stream, branch, attend))


class DecoderLayer(nn.Module):
    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        self.self_attention = SelfAttention(shape.width, shape.heads, dropout)
        self.source_attention = SourceAttention(shape.width, shape.encoder_width, shape.heads, dropout)
        self.feed_forward = FeedForward(shape.width, shape.feed_forward, dropout)

    def forward(
        self, stream: Tensor, branch: Tensor, memory: Tensor, attend_target: Attend, attend_source: Attend
    ) -> tuple[Tensor, Tensor]:
        stream, branch = self.self_attention(stream, branch, attend_target)
        return self.feed_forward(*self.source_attention(stream, branch, memory, attend_source))


class Transformer(nn.Module):
    source_positions: Tensor
    target_positions: Tensor

    def __init__(self, shape: Shape, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape = shape
        self.embedding = Embedding(shape.target_vocab_size, shape.width)
        self.source_embedding = None if shape.ties_source else Embedding(shape.source_vocab_size, shape.width)
        self.output_embedding = None if shape.ties_output else Embedding(shape.target_vocab_size, shape.width)
        self.factor_embeddings = nn.ModuleList(Embedding(size, width) for size, width in shape.factors)
        self.register_buffer("source_positions", sinusoids(POSITIONS, shape.encoder_width))
        self.register_buffer("target_positions", sinusoids(POSITIONS, shape.width))
        self.encoder = nn.ModuleList(EncoderLayer(shape, dropout) for _ in range(shape.encoder_layers))
        self.encoder_norm = AddNorm(shape.encoder_width, dropout)
        self.decoder = nn.ModuleList(DecoderLayer(shape, dropout) for _ in range(shape.decoder_layers))
        self.decoder_norm = AddNorm(shape.width, dropout)
        self.output_bias = nn.Parameter(torch.zeros(shape.target_vocab_size))

    @property
    def output_weight(self) -> Tensor:
        return (self.output_embedding or self.embedding).weight

    def initialize(self) -> None:
        for module in self.modules():
            if isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=0.5 * self.shape.width**-0.5)
            elif isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)

    def embed_source(self, source: Side) -> Tensor:
        parts = [(self.source_embedding or self.embedding)(source.ids)]
        parts += [embedding(values) for embedding, values in zip(self.factor_embeddings, source.factors, strict=True)]
        combined = torch.cat(parts, dim=1) if self.shape.factor_combine == "concat" else sum(parts[1:], parts[0])
        return torch.add(self.source_positions[source.positions], combined, alpha=self.shape.source_scale)

    def encode(self, source: Side) -> list[Tensor]:
        """For each decoder layer, the source's keys and values, [N, 2D]."""
        branch, attend = self.embed_source(source), source.attending_to(source)
        stream = torch.zeros_like(branch)
        for layer in self.encoder:
            stream, branch = layer(stream, branch, attend)
        _, encoded = self.encoder_norm(stream, branch)
        return [layer.get_submodule("source_attention.key_value")(encoded) for layer in self.decoder]

    def decode(
        self,
        ids: Tensor,
        positions: Tensor | int,
        memories: Sequence[Tensor],
        attend_targets: Sequence[Attend],
        attend_source: Attend,
    ) -> Tensor:
        """The states, [N, D], whose products with `output_weight`, plus `output_bias` are the logits."""
        branch = torch.add(self.target_positions[positions], self.embedding(ids), alpha=self.shape.width**0.5)
        stream = torch.zeros_like(branch)
        for layer, memory, attend_target in zip(self.decoder, memories, attend_targets, strict=True):
            stream, branch = layer(stream, branch, memory, attend_target, attend_source)
        return self.decoder_norm(stream, branch)[1]

    def forward(self, batch: Batch) -> Tensor:
        source, target = batch.source, batch.target
        attend_targets = [target.attending_to(target, causal=True)] * len(self.decoder)
        return self.decode(
            target.ids, target.positions, self.encode(source), attend_targets, target.attending_to(source)
        )
