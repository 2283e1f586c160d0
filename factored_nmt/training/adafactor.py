"""Adafactor (Shazeer and Stern, 2018), with the updates of `torch.optim.Adafactor`.

PyTorch's version reads two norms of each parameter back to the host, which stalls a GPU hundreds of times an update.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_DECAY_POWER = -0.8
_SMALLEST_SCALE = 1e-3
_EPSILON = torch.finfo(torch.float32).eps


def _root_mean_square(tensor: Tensor) -> Tensor:
    return torch.linalg.vector_norm(tensor) / tensor.numel() ** 0.5


class Adafactor(torch.optim.Optimizer):
    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": 0.0, "steps": 0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            group["steps"] += 1
            for parameter in group["params"]:
                variance = self._variance(parameter, group["steps"] ** _DECAY_POWER)
                update = variance.clamp(min=_EPSILON**2).rsqrt_().mul_(parameter.grad)
                scale = _root_mean_square(parameter).clamp(min=_SMALLEST_SCALE) / _root_mean_square(update).clamp(min=1)
                if group["weight_decay"]:
                    parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.addcmul_(update, scale, value=-group["lr"])

    def _variance(self, parameter: Any, share_of_new: float) -> Tensor:
        """The running mean of the squared gradient; for a matrix, estimated from the means of its rows and columns."""
        squares, state = parameter.grad.square(), self.state[parameter]
        means = {"all": squares}
        if parameter.dim() == 2:
            means = {"rows": squares.mean(1, keepdim=True), "columns": squares.mean(0, keepdim=True)}
        for name, mean in means.items():
            state.setdefault(name, mean).lerp_(mean, share_of_new)
        if "all" in state:
            return state["all"]
        return state["rows"] / state["rows"].mean().clamp(min=_EPSILON) * state["columns"]
