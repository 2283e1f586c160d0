"""What this process may use of the machine."""

import ctypes
import gc
import os
import platform
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def usable_cores() -> int:
    """The cores that Slurm or `taskset` left us, which may be far fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_nvidia_driver() -> bool:
    """False means that there is no GPU, and saves importing torch to ask. /dev/dxg is the driver under WSL."""
    return any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/dxg"))


def keep_freed_memory() -> None:
    """Stop glibc from handing each freed tensor back to the kernel, which must then zero its pages again."""
    if platform.libc_ver()[0] == "glibc":
        for parameter in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(parameter, 1 << 30)


def collect_garbage_rarely() -> None:
    """For a command that makes millions of small objects, and no cycles that hold tensors."""
    gc.set_threshold(100_000)


def process_rank() -> int:
    """Among the processes that torchrun started."""
    return int(os.environ.get("RANK", 0))


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))
