"""The cross-entropy of given targets, a few hundred rows of logits at a time.

All logits of a 6,000-token batch over 90,000 pieces take 2 GB in fp32, and autograd would keep them twice. Here each
chunk's gradient is computed on the spot and multiplied back at once, so only one chunk ever exists.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from factored_nmt.kernels import cross_entropy
from factored_nmt.model import ops
from factored_nmt.model.cpu_ops import array, arrays, launch, product
from factored_nmt.model.packing import Batch
from factored_nmt.model.transformer import Transformer
from factored_nmt.records import PAD

_CHUNK_LOGITS = {"cpu": 1 << 22, "cuda": 1 << 27}
_MIN_CHUNK_ROWS = 512  # fewer would spend more time adding up the embeddings' gradient than computing it

# (logits, bias, labels, smoothing) to plain and smoothed losses [N, 2], and the gradients of the logits and the bias
Differentiate = Callable[[Tensor, Tensor, Tensor, float], tuple[Tensor, Tensor, Tensor]]


def differentiate_in_torch(
    logits: Tensor, bias: Tensor, labels: Tensor, smoothing: float
) -> tuple[Tensor, Tensor, Tensor]:
    log_probabilities, real = (logits.float() + bias).log_softmax(1), (labels != PAD)[:, None]
    plain = -log_probabilities.gather(1, labels[:, None])
    smoothed = (1 - smoothing) * plain - smoothing * log_probabilities.mean(1, keepdim=True)
    is_label = torch.arange(len(bias), device=labels.device) == labels[:, None]
    gradient = (log_probabilities.exp() - smoothing / len(bias) - (1 - smoothing) * is_label) * real
    return torch.cat([plain, smoothed], dim=1) * real, gradient.to(logits.dtype), gradient.sum(0)


def differentiate(logits: Tensor, bias: Tensor, labels: Tensor, smoothing: float) -> tuple[Tensor, Tensor, Tensor]:
    if not ops.has_kernels(logits.device):
        return differentiate_in_torch(logits, bias, labels, smoothing)
    losses, d_bias = torch.zeros(len(logits), 2), torch.zeros(-(-len(logits) // cross_entropy.BLOCK_ROWS), len(bias))
    launch(
        cross_entropy.replace_with_gradient,
        array(logits),
        array(bias),
        array(labels),
        smoothing,
        arrays(losses, d_bias),
    )
    return losses, logits, d_bias.sum(0)


def multiply(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.T`."""
    return product(left, right) if ops.has_kernels(left.device) else left @ right.T


def _chunks(states: Tensor, labels: Tensor, vocab_size: int) -> Iterator[tuple[Tensor, Tensor]]:
    rows = _CHUNK_LOGITS.get(states.device.type, 0) // vocab_size
    rows = max(rows - rows % _MIN_CHUNK_ROWS, _MIN_CHUNK_ROWS)
    return zip(states.split(rows), labels.split(rows), strict=True)


class SmoothedLoss(Function):
    """Returns the summed smoothed loss, which is differentiable, and the summed plain loss, which is not."""

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, labels: Tensor, smoothing: float, step: Differentiate
    ) -> tuple[Tensor, Tensor]:
        totals, d_weight, d_bias = bias.new_zeros(2), torch.zeros_like(weight), torch.zeros_like(bias)
        weight, d_states = weight.to(states.dtype), []
        for chunk, chunk_labels in _chunks(states, labels, len(bias)):
            losses, d_logits, d_chunk_bias = step(multiply(chunk, weight), bias.detach(), chunk_labels, smoothing)
            totals += losses.sum(0)
            d_states.append(multiply(d_logits, weight.T))
            d_weight += multiply(d_logits.T, chunk.T)
            d_bias += d_chunk_bias
        ctx.save_for_backward(torch.cat(d_states), d_weight, d_bias)
        plain, smoothed = totals[0].clone(), totals[1].clone()
        ctx.mark_non_differentiable(plain)
        return smoothed, plain

    @staticmethod
    def backward(ctx: Any, d_smoothed: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * d_smoothed for gradient in ctx.saved_tensors), None, None, None


@torch.no_grad()
def sentence_losses(network: Transformer, batch: Batch) -> Tensor:
    """Each pair's negative log probability, in nats."""
    states, bias = network(batch), network.output_bias
    weight = network.output_weight.to(states.dtype)
    chunks = _chunks(states, batch.target.labels, len(bias))
    losses = torch.cat([differentiate(multiply(chunk, weight), bias, labels, 0.0)[0][:, 0] for chunk, labels in chunks])
    return losses.new_zeros(len(batch.target.starts)).index_add_(0, batch.target.sentences.clamp(min=0), losses)
