"""Requests to stop, which training honours between two updates."""

import os
import signal
import threading
from contextlib import ExitStack
from typing import Any


class StopRequest(ExitStack):
    def __init__(self, stop_if_orphaned: bool) -> None:
        """torchrun's workers outlive it when it is killed outright, unless they `stop_if_orphaned`."""
        super().__init__()
        self._received = 0
        self._parent = os.getppid() if stop_if_orphaned else None
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGUSR1, signal.SIGINT, signal.SIGHUP):
                if signal.getsignal(number) is not signal.SIG_IGN:  # as `nohup` leaves it
                    self.callback(signal.signal, number, signal.signal(number, self._receive))

    @property
    def signal_number(self) -> int:
        """0 while nothing has asked."""
        return self._received or (signal.SIGHUP if self._parent not in (None, os.getppid()) else 0)

    def _receive(self, number: int, _: Any) -> None:
        self._received = number
