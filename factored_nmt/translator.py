"""`Translator`: the only way from text to translation."""

import logging
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple, overload

from factored_nmt.config.schema import MAX_BEAM, MAX_PIECES, MAX_TOP_K
from factored_nmt.decoding.decoder import Decoder
from factored_nmt.decoding.guard import Guard, Output
from factored_nmt.decoding.search import Hypothesis, Sampling, Search
from factored_nmt.decoding.stepping import Ensemble, Source
from factored_nmt.errors import UserError
from factored_nmt.hardware import keep_freed_memory
from factored_nmt.model.folder import Model
from factored_nmt.records import Route
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.text.plans import Planner, Segment, join_sentences
from factored_nmt.text.shortlists import Shortlists
from factored_nmt.text.spans import MARK, Kind, Span

log = logging.getLogger(__name__)
ModelLike = str | os.PathLike[str] | Model

_PRUNING_MARGIN = 2.0
_MIN_SEGMENT_PIECES = 32
_SPARE_STEPS = 10  # a one-word source can need a whole phrase


class Translation(NamedTuple):
    text: str
    log_probability: float = 0.0
    score: float = 0.0
    """The log probability after the length penalty; for several sentences, the mean."""
    complete: bool = True
    """False if the model was still writing at the length limit."""
    wrong_language: bool = False
    """The guard found it in another language, and could not mend that."""


class Translator:
    def __init__(
        self,
        models: ModelLike | Sequence[ModelLike],
        *,
        beam: int | None = None,
        length_penalty: float | None = None,
        weights: Sequence[float] | None = None,
        log_linear: bool = False,
        prune: bool = True,
        guard: bool = True,
        sample: int | None = None,
        temperature: float = 1.0,
        seed: int = 1,
        device: str = "auto",
        precision: str = "auto",
        threads: int | None = None,
    ) -> None:
        """Load a model folder, or several as an ensemble. `beam` and `length_penalty` default to the model's."""
        ensemble = _load_ensemble(
            [models] if isinstance(models, str | os.PathLike | Model) else models, weights, log_linear
        )
        settings, self.codec = ensemble.models[0].settings, ensemble.models[0].codec
        beam = settings.decoding.beam if beam is None else beam
        length_penalty = settings.decoding.length_penalty if length_penalty is None else length_penalty
        _require_range("beam", beam, 1, MAX_BEAM)
        _require_range("length penalty", length_penalty, 0, 10)
        _require_range("seed", seed, 0, 2**32 - 1)
        _require_range("number of threads", 1 if threads is None else threads, 1, 1024)
        self._search = Search(beam, length_penalty, _PRUNING_MARGIN if prune else math.inf)
        if sample is not None:
            _require_range("number of pieces to sample from", sample, 1, MAX_TOP_K)
            _require_range("temperature", temperature, 0.01, 100)
            self._search = Search(1, length_penalty, sampling=Sampling(sample, temperature, (seed,)))
        keep_freed_memory()
        self._decoder = Decoder(ensemble, device, precision, threads)
        self.settings = {
            "beam": self._search.beam,
            "length_penalty": length_penalty,
            "weights": list(ensemble.shares),
            "log_linear": log_linear,
            "prune": prune,
            "guard": guard,
            "engine": self._decoder.engine.name,
        }
        self._factor_ids = cache(self.codec.factors.ids)
        self._planner = Planner(self.codec, max(settings.longest_source, _MIN_SEGMENT_PIECES))

    @overload
    def translate(self, text: str, to: str | None = ..., source: str | None = ..., domain: str | None = ...) -> str: ...

    @overload
    def translate(
        self, text: list[str], to: str | None = ..., source: str | None = ..., domain: str | None = ...
    ) -> list[str]: ...

    def translate(
        self, text: str | Sequence[str], to: str | None = None, source: str | None = None, domain: str | None = None
    ) -> str | list[str]:
        """Translate a text, or each of a list. Line breaks stay. Without `source`, each line's language is detected."""
        texts = [each.split("\n") for each in ([text] if isinstance(text, str) else text)]
        best = [found[0] for found in self.n_best([line for lines in texts for line in lines], 1, to, source, domain)]
        if cut_off := sum(not each.complete for each in best):
            log.warning("the model did not finish %d of %d lines within the length limit", cut_off, len(best))
        if wrong := sum(each.wrong_language for each in best):
            log.warning("%d of %d lines seem to be in the wrong language; n_best tells which", wrong, len(best))
        remaining = iter(best)
        translations = ["\n".join([next(remaining).text for _ in lines]) for lines in texts]
        return translations[0] if isinstance(text, str) else translations

    def n_best(
        self,
        lines: Sequence[str],
        count: int,
        to: str | None = None,
        source: str | None = None,
        domain: str | None = None,
    ) -> list[list[Translation]]:
        """Up to `count` translations of each line, best first. The k-th joins the k-th of each of its sentences."""
        return self._translate(lines, self.routes(lines, to, source, domain), self._search_for(count), count)

    def translate_ids(self, sources: Sequence[Source], count: int = 1) -> list[list[Hypothesis]]:
        """Search with no text processing and no pruning. An empty source gives an empty hypothesis."""
        search = replace(self._search_for(count), margin=math.inf)
        found = iter(self._decoder.search([source for source in sources if source.ids], search, count))
        return [next(found) if source.ids else [Hypothesis([], 0.0, 0.0, True)] for source in sources]

    def score(
        self,
        pairs: Sequence[tuple[str, str]],
        to: str | None = None,
        source: str | None = None,
        domain: str | None = None,
    ) -> list[Translation]:
        """How probable the model finds each given translation."""
        sources, targets = [], []
        for (line, translation), route in zip(
            pairs, self.routes([pair[0] for pair in pairs], to, source, domain), strict=True
        ):
            sources.append(Source(self.codec.encode(line, route.source), self._factor_ids(route.target, route.domain)))
            targets.append(self.codec.encode(translation, route.target, as_target=True))
        scored = self.score_ids(sources, targets)
        return [Translation(pair[1], *found[1:]) for pair, found in zip(pairs, scored, strict=True)]

    def score_ids(self, sources: Sequence[Source], targets: Sequence[Sequence[int]]) -> list[Hypothesis]:
        for ids in (*(source.ids for source in sources), *targets):
            if len(ids) > MAX_PIECES:
                raise UserError(f"a line to score has {len(ids)} pieces; the limit is {MAX_PIECES}")
        return [
            Hypothesis(list(target), total, total / (len(target) + 1) ** self._search.length_penalty, True)
            for target, total in zip(targets, self._decoder.score(sources, targets), strict=True)
        ]

    def routes(self, lines: Sequence[str], to: str | None, source: str | None, domain: str | None) -> list[Route]:
        """Each line's route, from names as people write them."""
        factors = self.codec.factors
        target = factors.target(to)
        domain = factors.domain(domain, target)
        candidates = [factors.source(source)] if source else [each for each in factors.sources if each != target]
        if len(candidates) <= 1:
            return [Route((candidates or factors.sources)[0], target, domain)] * len(lines)
        return [Route(language, target, domain) for language in self._identifier.most_likely(lines, candidates)]

    def reseed(self, *seed: int) -> None:
        """Make what is sampled from here on independent of what was sampled before."""
        if sampling := self._search.sampling:
            self._search = replace(self._search, sampling=sampling._replace(seed=seed))
            self._decoder.restart_numbering()

    @cached_property
    def _identifier(self) -> LanguageIdentifier:
        return LanguageIdentifier(self.codec.factors.languages)

    @cached_property
    def _guard(self) -> Guard:
        return Guard(Shortlists(self.codec), self._identifier)

    def _search_for(self, count: int) -> Search:
        _require_range("number of translations for each line", count, 1, MAX_BEAM)
        if count == 1 or self._search.sampling:
            return self._search
        return replace(self._search, beam=max(count, self._search.beam), margin=math.inf)

    def _translate(
        self, lines: Sequence[str], routes: Sequence[Route], search: Search, count: int
    ) -> list[list[Translation]]:
        plans = list(map(self._planner.segments, lines, routes))
        found = iter(self._translate_segments([segment for plan in plans for segment in plan], search, count))
        contents = self._translate_brackets(plans, search)
        results = []
        for line, plan in zip(lines, plans, strict=True):
            options = [next(found) for _ in plan]
            if len(plan) == 1 and not plan[0].spans:
                results.append(options[0])
            elif not plan:
                results.append([Translation(line)])
            else:
                ranks = range(max(map(len, options)))
                results.append(
                    [_join(plan, [each[min(k, len(each) - 1)] for each in options], contents) for k in ranks]
                )
        return results

    def _translate_brackets(self, plans: list[list[Segment]], search: Search) -> dict[tuple[Span, Route], Translation]:
        spans = ((span, plan[0].route) for plan in plans if plan for span in plan[0].spans.values())
        if not (wanted := list(dict.fromkeys(entry for entry in spans if entry[0].kind is Kind.BRACKETS))):
            return {}
        found = self._translate([span.text[1:-1] for span, _ in wanted], [route for _, route in wanted], search, 1)
        return {entry: best._replace(text=f"[{best.text}]") for entry, (best,) in zip(wanted, found, strict=True)}

    def _translate_segments(self, segments: list[Segment], search: Search, count: int) -> list[list[Translation]]:
        """Translations with their marks in place."""
        results = [[Translation(segment.original)] for segment in segments]
        rows = [row for row, segment in enumerate(segments) if segment.ids]
        found = self._search_segments([segments[row] for row in rows], replace(search, allow_empty=False), count)
        retry, to_align = [], []
        for row, outputs in zip(rows, found, strict=True):
            segment = segments[row]
            results[row] = [Translation(text, *hypothesis[1:], wrong) for hypothesis, text, wrong in outputs]
            if not (marked := segment.marked):
                continue
            if not all(marked.keeps_stand_ins(each.text) for each in results[row]):
                retry.append(row)
            elif marked.needs_attention:
                to_align += [(row, rank, each.hypothesis.ids) for rank, each in enumerate(outputs)]
            else:
                results[row] = [each._replace(text=marked.restore(each.text, None)) for each in results[row]]
        if to_align:
            self._restore_by_attention(to_align, segments, results)
        if retry:
            plain = [self._planner.without_stand_ins(segments[row]) for row in retry]
            for row, translations in zip(retry, self._translate_segments(plain, search, count), strict=True):
                results[row] = translations
        return results

    def _search_segments(self, segments: list[Segment], search: Search, count: int) -> list[list[Output]]:
        def run(rows: Sequence[int], sources: Sequence[Source], search: Search, count: int) -> list[list[Output]]:
            return [
                [Output(each, self._planner.translation(segments[row], each.ids)) for each in found]
                for row, found in zip(rows, self._decoder.search(sources, search, count, _SPARE_STEPS), strict=True)
            ]

        sources = list(map(self._source, segments))
        if count > 1 or not self.settings["guard"] or not segments:  # an n-best list shows the model as it is
            return run(range(len(segments)), sources, search, count)
        return [[best] for best in self._guard.search(sources, [each.route.target for each in segments], search, run)]

    def _restore_by_attention(
        self, wanted: list[tuple[int, int, list[int]]], segments: list[Segment], results: list[list[Translation]]
    ) -> None:
        sources = [self._source(segments[row]) for row, _, _ in wanted]
        attentions = self._decoder.attention(sources, [ids for _, _, ids in wanted])
        for (row, rank, ids), attention in zip(wanted, attentions, strict=True):
            segment, found = segments[row], results[row][rank]
            assert segment.marked
            weights = self._planner.by_characters(attention, segment, ids, found.text)
            results[row][rank] = found._replace(text=segment.marked.restore(found.text, weights))

    def _source(self, segment: Segment) -> Source:
        return Source(segment.ids, self._factor_ids(segment.route.target, segment.route.domain))


def _join(
    plan: list[Segment], parts: list[Translation], contents: dict[tuple[Span, Route], Translation]
) -> Translation:
    spans, route = plan[0].spans, plan[0].route
    texts = [
        MARK.sub(lambda mark: contents.get((spans[mark[0]], route), spans[mark[0]]).text, part.text)
        if segment.marked
        else part.text
        for segment, part in zip(plan, parts, strict=True)
    ]
    total, score = sum(part.log_probability for part in parts), sum(part.score for part in parts) / len(parts)
    inner = [contents[span, route] for span in spans.values() if span.kind is Kind.BRACKETS]
    complete, wrong = all(part.complete for part in parts + inner), any(part.wrong_language for part in parts + inner)
    return Translation(join_sentences(plan, texts), total, score, complete, wrong)


def _load_ensemble(given: Sequence[ModelLike], weights: Sequence[float] | None, log_linear: bool) -> Ensemble:
    weights = weights or [1.0] * len(given)
    if not given or len(weights) != len(given) or not all(0 < weight < math.inf for weight in weights):
        raise UserError(f"there are {len(given)} models and the weights {list(weights)}; each needs one above 0")
    models = [each if isinstance(each, Model) else Model.load(Path(each)) for each in given]
    for name, model in zip(given[1:], models[1:], strict=True):
        if not model.codec.same_ids_as(models[0].codec):
            raise UserError(
                f"{given[0]} and {name} have different vocabularies or factors, so they cannot be an ensemble"
            )
    return Ensemble(models, [weight / sum(weights) for weight in weights], log_linear)


def _require_range(name: str, value: float, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        raise UserError(f"the {name} is {value}; it must be from {lowest} to {highest}")
