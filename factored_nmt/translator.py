"""`Translator`: the only way from text to translation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from factored_nmt.decoding.search import Hypothesis, Search, Source
from factored_nmt.decoding.torch_engine import TorchEngine
from factored_nmt.model.folder import Model
from factored_nmt.text.truecaser import casing_of


class Translator:
    def __init__(self, model: str | Path | Model, *, beam: int | None = None, device: str = "auto", precision: str = "auto") -> None:
        self.model = model if isinstance(model, Model) else Model.load(Path(model))
        self.codec = self.model.codec
        self._engine = TorchEngine(self.model, device, precision)
        self._search = Search(beam or 5)

    def translate(self, lines: Sequence[str], to: str, source: str, domain: str | None = None) -> list[str]:
        factors = self.codec.factors.ids(to, self.codec.factors.domain(domain, to))
        found = self._decode([Source(self.codec.encode(line, source), factors) for line in lines])
        return [self.codec.decode(best.ids, to, casing_of(line)) for line, (best, *_) in zip(lines, found)]

    def _decode(self, sources: Sequence[Source]) -> list[list[Hypothesis]]:
        order = sorted(range(len(sources)), key=lambda n: -len(sources[n].ids))
        results = {}
        while order:
            size = max(1, self._engine.batch_tokens // (len(sources[order[0]].ids) + 1))
            rows, order = order[:size], order[size:]
            batch = [sources[n] for n in rows]
            limits = np.array([2 * len(source.ids) + 10 for source in batch])
            results.update(zip(rows, self._search.run(self._engine.start(batch), limits)))
        return [results[n] for n in range(len(sources))]
