"""Picks an engine, sorts sentences into batches of similar length, and keeps every core busy."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from factored_nmt.corpus.lines import batched
from factored_nmt.decoding.forcing import Prefixed, forced_attention, forced_log_probabilities
from factored_nmt.decoding.int8_engine import Int8Engine
from factored_nmt.decoding.search import Hypothesis, Search
from factored_nmt.decoding.stepping import Engine, Ensemble, Source
from factored_nmt.errors import UserError
from factored_nmt.hardware import has_nvidia_driver, usable_cores
from factored_nmt.kernels import int8
from factored_nmt.model.shape import POSITIONS

Result = TypeVar("Result")
PRECISIONS = ("auto", "int8", "bf16", "fp32")
_USUAL_BEAM = 5
_MIN_BATCH_TOKENS = 32  # below this, a second thread costs more than it saves
_MIN_BATCH_TOKENS_BESIDE_OTHERS = 400  # another caller already keeps a core busy


def choose_engine(ensemble: Ensemble, device: str, precision: str) -> Engine:
    if precision not in PRECISIONS:
        raise UserError(f"the precision is '{precision}'; it must be one of {', '.join(PRECISIONS)}")
    on_cpu = device == "cpu" or (device == "auto" and (precision == "int8" or not has_nvidia_driver()))
    wants_int8 = precision in ("auto", "int8") and int8.SUPPORTED
    if on_cpu and wants_int8:
        return Int8Engine(ensemble)
    if precision == "int8":
        raise UserError("int8 needs an x86 CPU with AVX2 as the device")
    # Importing torch takes longer than translating a thousand lines.
    from factored_nmt.decoding.torch_engine import TorchEngine
    from factored_nmt.model.devices import choose_device

    chosen = choose_device(device)
    return Int8Engine(ensemble) if chosen.type == "cpu" and wants_int8 else TorchEngine(ensemble, chosen, precision)


class Decoder:
    def __init__(self, ensemble: Ensemble, device: str, precision: str, threads: int | None = None) -> None:
        self.engine = choose_engine(ensemble, device, precision)
        self._length_ratio = max(model.settings.length_ratio for model in ensemble.models)
        self._threads = (threads or usable_cores()) if self.engine.is_single_threaded else 1
        self._pool = ThreadPoolExecutor(self._threads)
        self._searched = 0
        self._callers: set[int] = set()
        self._logits_in_a_row = sum(model.settings.shape.target_vocab_size for model in ensemble.models)

    def search(
        self, sources: Sequence[Source], search: Search, n_best: int = 1, spare_steps: int = 0
    ) -> list[list[Hypothesis]]:
        if search.sampling and n_best > 1:
            drawn = self.search([source for source in sources for _ in range(n_best)], search, 1, spare_steps)
            return [[each for (each,) in group] for group in batched(drawn, n_best)]
        # Sampling is seeded by a sentence's number in the stream, so it does not depend on how the input arrives.
        first, self._searched = self._searched, self._searched + len(sources)

        def run(rows: list[int]) -> list[list[Hypothesis]]:
            batch = [sources[row] for row in rows]
            steps = [math.ceil(self._length_ratio * (len(source.ids) + 1)) + spare_steps for source in batch]
            stepper = self.engine.start(batch)
            if any(prefixes := [source.prefix for source in batch]):
                stepper = Prefixed(stepper, prefixes)
                steps = [max(own, len(prefix) + spare_steps) for own, prefix in zip(steps, prefixes, strict=True)]
            return search.run(stepper, np.minimum(steps, POSITIONS), n_best, np.add(rows, first))

        return self._in_batches([len(source.ids) for source in sources], run, search.beam)

    def restart_numbering(self) -> None:
        self._searched = 0

    def score(self, sources: Sequence[Source], targets: Sequence[Sequence[int]]) -> list[float]:
        return self._force(sources, targets, forced_log_probabilities)

    def attention(self, sources: Sequence[Source], targets: Sequence[Sequence[int]]) -> list[np.ndarray]:
        """For each pair, [target piece, source piece], without the end symbols."""
        found = self._force(sources, targets, forced_attention)
        return [weights[:-1, : len(source.ids)] for weights, source in zip(found, sources, strict=True)]

    def _force(
        self, sources: Sequence[Source], targets: Sequence[Sequence[int]], read: Callable[..., list[Result]]
    ) -> list[Result]:
        def run(rows: list[int]) -> list[Result]:
            stepper = self.engine.start([sources[row] for row in rows], with_attention=read is forced_attention)
            return read(stepper, [targets[row] for row in rows])

        lengths = [max(len(source.ids), len(target)) for source, target in zip(sources, targets, strict=True)]
        return self._in_batches(lengths, run, beam=1)

    def _in_batches(self, lengths: list[int], run: Callable[[list[int]], list[Result]], beam: int) -> list[Result]:
        most = self.engine.batch_tokens * _USUAL_BEAM // max(beam, _USUAL_BEAM)
        fewest = _MIN_BATCH_TOKENS_BESIDE_OTHERS if self._callers else _MIN_BATCH_TOKENS
        budget = min(most, max(fewest, (sum(lengths) + len(lengths)) // self._threads + 1))
        most_sentences = max(1, self.engine.batch_logits // (beam * self._logits_in_a_row))
        order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
        batches, first = [], 0
        while first < len(order):
            size = min(-(-budget // (lengths[order[first]] + 1)), most_sentences)
            batches.append(order[first : first + size])
            first += size
        apply = self._pool.map if len(batches) > 1 and self._threads > 1 else map
        results: dict[int, Result] = {}
        self._callers.add(threading.get_ident())
        try:
            for rows, found in zip(batches, apply(run, batches), strict=True):
                results.update(zip(rows, found, strict=True))
        finally:
            self._callers.discard(threading.get_ident())
        return [results[row] for row in range(len(lengths))]
