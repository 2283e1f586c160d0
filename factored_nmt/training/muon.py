"""Muon (Jordan et al., 2024): momentum, with each matrix's update made nearly orthogonal.

`torch.optim.Muon` takes the matrices one by one through five fixed iterations. Here those of one shape are stacked and
take three, each with coefficients fitted to what the one before leaves, as in Polar Express (Amsel et al., 2025).
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from factored_nmt.kernels import momentum as kernels
from factored_nmt.model import ops
from factored_nmt.model.cpu_ops import array, arrays, launch, product

# Minimax odd quintics, with 2% of headroom for rounding. Together they take 0.01 … 1 to 0.71 … 1.29.
_COEFFICIENTS = [(7.9424, -22.2873, 15.8239), (3.5875, -2.5845, 0.4893), (2.6604, -1.9134, 0.4194)]
_MOMENTUM = 0.85
_UPDATE_RMS = 0.2  # about that of Adam's updates, so that the two can share a learning rate


def _multiply(left: Tensor, right: Tensor) -> Tensor:
    if left.dtype == torch.float32 and ops.has_kernels(left.device):
        return torch.stack([product(one, other.T) for one, other in zip(left, right, strict=True)])
    return left @ right


def orthogonalize(matrices: Tensor) -> Tensor:
    """Push the singular values of [count, rows, columns] towards 1, through the smaller Gram matrix. Works in place."""
    wide = matrices.shape[1] <= matrices.shape[2]
    matrices /= torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for linear, cubic, quintic in _COEFFICIENTS:
        gram = _multiply(matrices, matrices.mT) if wide else _multiply(matrices.mT, matrices)
        polynomial = gram.baddbmm(gram, gram, beta=cubic, alpha=quintic)
        polynomial.diagonal(dim1=1, dim2=2).add_(linear)
        matrices = _multiply(polynomial, matrices) if wide else _multiply(matrices, polynomial)
    return matrices


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": 0.0, "weight_decay": weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = group["params"]
            updates = orthogonalize(self._directions(matrices))
            kept = 1 - group["lr"] * group["weight_decay"]
            rate = group["lr"] * _UPDATE_RMS * max(matrices[0].shape) ** 0.5
            if ops.has_kernels(updates.device):
                for matrix, update in zip(matrices, updates, strict=True):
                    launch(kernels.descend, array(matrix), kept, rate, array(update))
            else:
                torch._foreach_mul_(matrices, kept)
                torch._foreach_add_(matrices, updates.float().unbind(), alpha=-rate)

    def _directions(self, matrices: list[Any]) -> Tensor:
        """Update the momenta, and stack Nesterov's look-ahead directions."""
        for matrix in matrices:
            if not self.state[matrix]:
                self.state[matrix]["momentum"] = torch.zeros_like(matrix)
        gradients, momenta = [each.grad for each in matrices], [self.state[each]["momentum"] for each in matrices]
        if not ops.has_kernels(matrices[0].device):
            torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
            return torch.stack(torch._foreach_lerp(gradients, momenta, _MOMENTUM)).to(self._dtype)
        directions = torch.empty((len(matrices), *matrices[0].shape), dtype=self._dtype)
        for gradient, momentum, direction in zip(gradients, momenta, directions, strict=True):
            launch(kernels.look_ahead, *arrays(gradient, momentum), _MOMENTUM, array(direction))
        return directions
