"""The processes that train together. One process is a gang of one, so there is a single training loop."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import distributed

from factored_nmt.errors import RunError
from factored_nmt.hardware import process_count
from factored_nmt.model.devices import choose_device


@dataclass(frozen=True)
class Gang:
    device: torch.device
    rank: int = 0
    size: int = 1
    host_group: Any = None
    """Small agreements go over gloo, so that they never wait for a GPU."""

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def sum(self, values: Sequence[float]) -> list[float]:
        return self._reduce(values, distributed.ReduceOp.SUM) if self.size > 1 else list(values)

    def max(self, values: Sequence[float]) -> list[float]:
        return self._reduce(values, distributed.ReduceOp.MAX) if self.size > 1 else list(values)

    def barrier(self) -> None:
        self.sum([0])

    def _reduce(self, values: Sequence[float], operation: Any) -> list[float]:
        tensor = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(tensor, operation, self.host_group)
        return tensor.tolist()


@contextmanager
def join_gang(device_name: str, timeout_minutes: float) -> Iterator[Gang]:
    """Join the processes that torchrun started, if it did."""
    device = choose_device(device_name)
    size = process_count()
    if device.type == "cuda":
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK'] if size > 1 else device.index or 0}")
        torch.cuda.set_device(device)
    if size == 1:
        yield Gang(device)
        return
    timeout = timedelta(minutes=timeout_minutes)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timeout)
    rank = distributed.get_rank()
    try:
        yield Gang(device, rank, size, distributed.new_group(backend="gloo", timeout=timeout))
    except RuntimeError as error:
        if isinstance(error, distributed.DistError) or "gloo" in str(error):
            cause = str(error).splitlines()[0]
            raise RunError(
                f"rank {rank} lost another rank, which died or hangs; run again to resume: {cause}"
            ) from None
        raise
    distributed.destroy_process_group()
