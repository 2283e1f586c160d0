"""The one place where work is spread over processes or a cluster. Tasks are plain functions of paths and settings."""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from factored_nmt.errors import RunError, UserError, missing_extra

Result = TypeVar("Result")
_TASKS_AHEAD = 8
_MIN_CLUSTER_THREADS = 16
_CLUSTER_SECONDS = 10
_WORKER_MINUTES = 60  # a batch system may keep the workers queued
log = logging.getLogger(__name__)
_assigned: list[str] = []


@dataclass(frozen=True)
class Runner:
    executor: Executor
    workers: int

    def map(self, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """Results in order. Unlike `Executor.map`, it reads only a few tasks ahead, which bounds memory."""
        pending: deque[Future[Result]] = deque()
        for arguments in tasks:
            pending.append(self.executor.submit(function, *arguments))
            if len(pending) > _TASKS_AHEAD * self.workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def local_runner(workers: int) -> AbstractContextManager[Runner]:
    return _running(ProcessPoolExecutor(workers, initializer=_follow_parent), workers)


@contextmanager
def thread_runner(threads: int) -> Iterator[Runner]:
    """For kernels, which release the interpreter."""
    with ThreadPoolExecutor(threads) as executor:
        yield Runner(executor, threads)


def device_runner(devices: list[str]) -> AbstractContextManager[Runner]:
    """One worker for each device. They are started afresh, since a forked process cannot use CUDA."""
    context = multiprocessing.get_context("spawn")
    free = context.SimpleQueue()
    for device in devices:
        free.put(device)
    return _running(ProcessPoolExecutor(len(devices), context, _take_device, (free,)), len(devices))


def assigned_device() -> str:
    """In a task of a `device_runner`."""
    return _assigned[0]


def _take_device(free: Any) -> None:
    _follow_parent()
    _assigned.append(free.get())


@contextmanager
def _running(executor: ProcessPoolExecutor, workers: int) -> Iterator[Runner]:
    try:
        yield Runner(executor, workers)
    except BrokenProcessPool:
        raise RunError("a worker was killed, perhaps for memory; run again to resume, with fewer workers") from None
    except BaseException:  # a task can take minutes, and leaves nothing half-written
        for process in list(executor._processes.values()):
            process.kill()
        raise
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def cluster_runner(address: str) -> Iterator[Runner]:
    """Dask runs a lost worker's tasks again on the others."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise missing_extra("dask") from None
    try:
        client = Client(address, timeout=_CLUSTER_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            if not client.nthreads():
                log.info("Waiting for a worker to join %s", address)
                client.wait_for_workers(1, timeout=60 * _WORKER_MINUTES)
            # Workers may still be joining, so the queue is kept long.
            yield Runner(client.get_executor(pure=False), max(_MIN_CLUSTER_THREADS, sum(client.nthreads().values())))
        except (KilledWorker, CancelledError, TimeoutError) as error:
            raise RunError(f"the cluster failed ({error or type(error).__name__}); run again to resume") from None


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it: an orphan would write into the next run's folders."""

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
