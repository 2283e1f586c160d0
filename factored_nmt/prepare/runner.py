"""The one place where preparation is parallel. Tasks are plain functions of paths and settings."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from factored_nmt.errors import RunError

Result = TypeVar("Result")


@dataclass(frozen=True)
class Runner:
    executor: Executor
    workers: int

    def map(self, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """Results in order. Unlike `Executor.map`, it reads only a few tasks ahead, which bounds memory."""
        pending: deque[Future[Result]] = deque()
        for arguments in tasks:
            pending.append(self.executor.submit(function, *arguments))
            if len(pending) > 2 * self.workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def run(self, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]) -> list[Result]:
        return list(self.map(function, tasks))


@contextmanager
def local_runner(workers: int) -> Iterator[Runner]:
    executor = ProcessPoolExecutor(workers, initializer=_follow_parent)
    try:
        yield Runner(executor, workers)
    except BrokenProcessPool:
        raise RunError("a worker was killed, perhaps for memory; run again to resume, with fewer workers") from None
    finally:
        executor.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it: an orphan would write into the next run's folders."""

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
