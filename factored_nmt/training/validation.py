"""Perplexity, BLEU, chrF and the wrong-language rate of each valid set. The ranks share the sets between them."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np
import torch

from factored_nmt.config.schema import MAX_PIECES, Training
from factored_nmt.evaluation.metrics import Scorer, Statistics
from factored_nmt.model.devices import computing_in
from factored_nmt.model.folder import Model
from factored_nmt.model.likelihood import sentence_losses
from factored_nmt.model.network import load_network
from factored_nmt.model.packing import pack
from factored_nmt.model.transformer import Transformer
from factored_nmt.records import HeldOutSet, Route
from factored_nmt.shards import Pairs, starts_of
from factored_nmt.text.codec import TextCodec
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.training.gang import Gang

Translate = Callable[[Sequence[str], Route], Sequence[str]]
Results = dict[str, dict[str, float]]  # by set, then by metric
_TRANSLATION_METRICS = ("bleu", "chrf", "wrong_percent", "lines", "chrf_noise")
_RESAMPLES = 200


class _Prepared:
    def __init__(self, valid: HeldOutSet, codec: TextCodec, settings: Training, device: torch.device) -> None:
        route = self.route = valid.route
        ids = [
            (codec.encode(source, route.source)[:MAX_PIECES], codec.encode(reference, route.target)[:MAX_PIECES])
            for source, reference in zip(valid.sources, valid.references, strict=True)
        ]
        pairs = Pairs.from_ids(ids, group=0)
        self.tokens = int(pairs.index["target_length"].sum()) + len(pairs)
        numbers = starts_of(np.array([max(map(len, pair)) + 1 for pair in ids])) // settings.batch_tokens
        chunks = np.split(np.arange(len(pairs)), np.flatnonzero(np.diff(numbers)) + 1)
        factors = codec.factors.ids(route.target, route.domain)
        self.batches = [pack(pairs.take(rows), np.tile(factors, (len(rows), 1)), device) for rows in chunks]
        # Questionnaires repeat lines, and one error counted thirty times would pass for more than noise.
        distinct = sorted({source: line for line, source in enumerate(valid.sources)}.values())
        places = np.linspace(0, len(distinct) - 1, min(settings.valid_lines, len(distinct))).astype(int)
        sample = [distinct[place] for place in places]
        self.sources = [valid.sources[line] for line in sample]
        self.scorer = Scorer([[valid.references[line] for line in sample]], route.target) if self.sources else None
        self.baseline: Statistics | None = None

    def perplexity(self, network: Transformer, device: torch.device) -> float:
        loss = sum(sentence_losses(network, batch.to(device)).sum().item() for batch in self.batches)
        return math.exp(min(loss / self.tokens, 100))

    def measure(self, translate: Translate, identifier: LanguageIdentifier, as_baseline: bool) -> list[float]:
        """`chrf_noise` is the standard error of the difference from the baseline."""
        assert self.scorer
        outputs, noise = translate(self.sources, self.route), 0.0
        statistics = self.scorer.statistics(outputs)
        if as_baseline:
            self.baseline = statistics
        elif self.baseline:
            now, before = (self.scorer.resampled(each, _RESAMPLES)[1] for each in (statistics, self.baseline))
            noise = float(np.std(now - before))
        wrong = identifier.judge(outputs, self.route.target).wrong
        return [*self.scorer.score_of(statistics)[:2], 100 * wrong.mean(), len(outputs), noise]


class Validator:
    def __init__(
        self,
        sets: Sequence[HeldOutSet],
        codec: TextCodec,
        settings: Training,
        gang: Gang,
        translator_of: Callable[[Model], Translate],
    ) -> None:
        self._names = [valid.name for valid in sets]
        self._metrics = ("perplexity", *_TRANSLATION_METRICS) if settings.valid_lines else ("perplexity",)
        self._gang, self._translator_of = gang, translator_of
        own = range(gang.rank, len(sets), gang.size)
        self._own = {number: _Prepared(sets[number], codec, settings, gang.device) for number in own}

    def validate(self, model: Model, dtype: torch.dtype, as_baseline: bool = False) -> Results:
        device, table = self._gang.device, np.zeros((len(self._names), len(self._metrics)))
        if self._own:
            network = load_network(model, device)
            translate = self._translator_of(model) if "bleu" in self._metrics else None
        for number, valid in self._own.items():
            with computing_in(dtype, device):
                table[number, 0] = valid.perplexity(network, device)
            if translate and valid.scorer:
                table[number, 1:] = valid.measure(
                    translate, LanguageIdentifier(model.codec.factors.languages), as_baseline
                )
        rows = np.reshape(self._gang.sum(table.ravel().tolist()), table.shape).tolist()
        return {name: dict(zip(self._metrics, row, strict=True)) for name, row in zip(self._names, rows, strict=True)}


def overall_score(results: Results, metric: str) -> float | None:
    """The mean over the sets, higher being better. Perplexity is averaged as a logarithm."""
    values = [scores[metric] for scores in results.values()]
    if not values:
        return None
    return -math.exp(fmean(map(math.log, values))) if metric == "perplexity" else fmean(values)
