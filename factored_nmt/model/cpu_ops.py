"""The CPU kernels as differentiable operations. `ops` holds the plain PyTorch that each must equal."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.autograd import Function

from factored_nmt.kernels import attention, norm, simd


def array(tensor: Tensor) -> np.ndarray:
    tensor = tensor.detach()
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def arrays(*tensors: Tensor) -> tuple[np.ndarray, ...]:
    return tuple(map(array, tensors))


def launch(kernel: Callable[..., None], *arguments: Any) -> None:
    """Run a parallel kernel on as many threads as torch uses. The two share one OpenMP runtime."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    kernel(*arguments)
    if torch.get_num_threads() != threads:  # numba overwrites the runtime's setting when it first starts
        torch.set_num_threads(threads)


def product(left: Tensor, right: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
    """`left @ right.T`. PyTorch sends fp32 to MKL, which runs at half of oneDNN's speed on AMD processors."""
    if (left.dtype == torch.float32 and torch.backends.mkldnn.is_available()) or relu:
        return torch.ops.mkldnn._linear_pointwise(left, right, bias, "relu" if relu else "none", [], "")
    return torch.nn.functional.linear(left, right, bias)


class Linear(Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
        weight = weight.to(inputs.dtype)
        output = product(inputs, weight, None if bias is None else bias.to(inputs.dtype), relu)
        ctx.save_for_backward(inputs, weight, output if relu else None)
        return output

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight, rectified = ctx.saved_tensors
        if rectified is not None:
            d_output = torch.ops.aten.threshold_backward(d_output, rectified, 0)
        d_bias = d_output.sum(0) if ctx.needs_input_grad[2] else None
        return product(d_output, weight.T), product(d_output.T, inputs.T), d_bias, None


class AddNorm(Function):
    @staticmethod
    def forward(
        ctx: Any, stream: Tensor, branch: Tensor, weight: Tensor, bias: Tensor, dropout: float, dtype: torch.dtype
    ) -> tuple[Tensor, Tensor]:
        seed = int(torch.randint(2**31, ())) if dropout else 0
        ctx.dropout, ctx.branch_dtype = (seed, int(dropout * 2**32), 1 / (1 - dropout)), branch.dtype
        summed, normed = torch.empty_like(stream), torch.empty_like(stream, dtype=dtype)
        statistics = torch.empty(len(stream), 2)
        launch(
            norm.forward,
            arrays(stream, branch.contiguous(), weight, bias),
            ctx.dropout,
            arrays(summed, normed, statistics),
        )
        ctx.save_for_backward(summed, statistics, weight)
        return summed, normed

    @staticmethod
    def backward(ctx: Any, d_summed: Tensor, d_normed: Tensor) -> tuple[Tensor | None, ...]:
        summed = ctx.saved_tensors[0]
        d_stream, d_branch = torch.empty_like(summed), torch.empty_like(summed, dtype=ctx.branch_dtype)
        d_parameters = torch.zeros(2, -(-len(summed) // norm.BLOCK_ROWS), summed.shape[1])
        gradients = arrays(d_summed.contiguous(), d_normed.contiguous(), d_stream, d_branch, *d_parameters)
        launch(norm.backward, arrays(*ctx.saved_tensors), ctx.dropout, gradients)
        return d_stream, d_branch, *d_parameters.sum(1), None, None


class SentenceAttention(Function):
    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        heads: int,
        bounds: tuple[np.ndarray, ...],
        causal: bool,
    ) -> Tensor:
        ctx.layout = (*bounds, causal, simd.lanes(queries.shape[1] // heads))
        longest = int(np.diff(bounds[1]).max())
        weights = torch.empty(len(queries) * heads, longest + -longest % attention.SOFTMAX_LANES)
        output = _zero_padded(queries, bounds[0][-1])
        launch(attention.forward, (*arrays(queries, keys, values), *ctx.layout), *arrays(weights, output))
        ctx.save_for_backward(queries, keys, values, weights)
        return output

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, values, weights = ctx.saved_tensors
        query_end, key_end = ctx.layout[0][-1], ctx.layout[1][-1]
        results = _zero_padded(queries, query_end), _zero_padded(keys, key_end), _zero_padded(values, key_end)
        gradients = arrays(d_output.contiguous(), torch.empty_like(weights), *results)
        launch(attention.backward, (*arrays(queries, keys, values), *ctx.layout), array(weights), gradients)
        return *results, None, None, None


def _zero_padded(like: Tensor, used_rows: int) -> Tensor:
    """An output whose rows of padding, which no kernel visits, are zero."""
    output = like.new_empty(like.shape)
    output[used_rows:] = 0
    return output
