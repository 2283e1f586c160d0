"""Whatever arrives while the translators work becomes the next batch, so no request waits for company."""

import asyncio
import threading
from collections import deque
from typing import NamedTuple

from factored_nmt.records import Route
from factored_nmt.translator import Translator

MAX_WAITING_REQUESTS, MAX_WAITING_CHARACTERS = 1000, 1_000_000
_BATCH_CHARACTERS = 30_000


class Overloaded(Exception):
    pass


class _Request(NamedTuple):
    translator: Translator
    route: Route
    text: str
    reply: "asyncio.Future[str]"


class Batcher:
    def __init__(self, workers: int = 1) -> None:
        """With two workers, no core idles while one batch ends and its replies go out."""
        self._waiting: deque[_Request] = deque()
        self._characters = 0
        self._arrived = threading.Condition()
        for _ in range(workers):
            threading.Thread(target=self._work, daemon=True).start()

    @property
    def is_full(self) -> bool:
        return len(self._waiting) >= MAX_WAITING_REQUESTS or self._characters >= MAX_WAITING_CHARACTERS

    async def translate(self, translator: Translator, route: Route, text: str) -> str:
        if self.is_full:
            raise Overloaded
        request = _Request(translator, route, text, asyncio.get_running_loop().create_future())
        with self._arrived:
            self._waiting.append(request)
            self._characters += len(text)
            self._arrived.notify()
        return await request.reply

    def _work(self) -> None:
        while True:
            batch = self._next_batch()
            batch[0].reply.get_loop().call_soon_threadsafe(_deliver, batch, _translated(batch))

    def _next_batch(self) -> list[_Request]:
        """The oldest request, and others for the same model, whatever their languages."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._waiting)
            batch, size = list[_Request](), 0
            for _ in range(len(self._waiting)):
                request = self._waiting.popleft()
                if not batch or (
                    request.translator is batch[0].translator and size + len(request.text) <= _BATCH_CHARACTERS
                ):
                    batch.append(request)
                    size += len(request.text)
                else:
                    self._waiting.append(request)
            self._characters -= size
        return batch


def _translated(batch: list[_Request]) -> list[str | Exception]:
    try:
        found = batch[0].translator.results_by_route([each.text for each in batch], [each.route for each in batch])
        return [each.text for each in found]
    except Exception as error:  # one request's fault must not fail the others
        return [error] if len(batch) == 1 else [result for each in batch for result in _translated([each])]


def _deliver(batch: list[_Request], results: list[str | Exception]) -> None:
    for request, result in zip(batch, results, strict=True):
        if not request.reply.done():
            request.reply.set_exception(result) if isinstance(result, Exception) else request.reply.set_result(result)
