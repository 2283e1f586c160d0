"""Choosing where and in what precision the network runs."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from factored_nmt.errors import UserError


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise UserError(f"the device is '{name}'; it must be auto, cpu, cuda or cuda:N")
    if device.type == "cuda" and (device.index or 0) >= (found := torch.cuda.device_count()):
        raise UserError(f"the device is '{name}', but PyTorch finds {found} GPUs")
    return device


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """`auto` takes bf16 only where the hardware multiplies it: emulated, it is slower than fp32."""
    if precision == "auto":
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = torch.cpu._is_avx512_bf16_supported()
        precision = "bf16" if native else "fp32"
    return torch.bfloat16 if precision == "bf16" else torch.float32


def computing_in(dtype: torch.dtype, device: torch.device) -> AbstractContextManager[Any]:
    return torch.autocast(device.type, dtype) if dtype == torch.bfloat16 else nullcontext()


def compute_dtype(device: torch.device) -> torch.dtype:
    """The precision of matrix products under the current `computing_in`."""
    return torch.bfloat16 if torch.is_autocast_enabled("cuda" if device.type == "cuda" else "cpu") else torch.float32
