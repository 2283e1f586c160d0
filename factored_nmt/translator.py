"""`Translator`: the only way from text to translation."""

import logging
import math
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import overload

from factored_nmt.config.schema import MAX_BEAM, MAX_PIECES, MAX_TOP_K
from factored_nmt.decoding.decoder import Decoder
from factored_nmt.decoding.guard import Guard
from factored_nmt.decoding.results import MEMORY, Faults, Translation
from factored_nmt.decoding.search import Hypothesis, Sampling, Search
from factored_nmt.decoding.stepping import Ensemble, Source
from factored_nmt.errors import UserError
from factored_nmt.hardware import keep_freed_memory
from factored_nmt.memory.wording import Paths, Wording
from factored_nmt.model.folder import Model
from factored_nmt.quality.settings import KEEP, REDO
from factored_nmt.records import Direction, Route
from factored_nmt.segments import LineTranslator
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.text.shortlists import Shortlists

log = logging.getLogger(__name__)
ModelLike = str | os.PathLike[str] | Model

_PRUNING_MARGIN = 2.0
_MIN_SEGMENT_PIECES = 32
_LINE_BREAK = re.compile(r"(\r?\n)")


class Translator:
    def __init__(
        self,
        models: ModelLike | Sequence[ModelLike],
        *,
        memory: Paths = None,
        glossary: Paths = None,
        fills: Paths = None,
        country: str | None = None,
        qe: str | os.PathLike[str] | None = None,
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
        self._max_pieces = max(settings.longest_source, _MIN_SEGMENT_PIECES)
        self.wording = Wording(memory, glossary, fills, country)
        self._expected = {route.direction for route in self.codec.factors.routes}
        self._marker = None
        if qe:
            from factored_nmt.quality.marks import Marker  # imports torch

            self._marker = Marker(Path(qe), device)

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
        found = self.results([text] if isinstance(text, str) else text, to, source, domain)
        Faults(found).warn()
        return found[0].text if isinstance(text, str) else [each.text for each in found]

    def results(
        self,
        texts: Sequence[str],
        to: str | None = None,
        source: str | None = None,
        domain: str | None = None,
        items: Sequence[str] | None = None,
    ) -> list[Translation]:
        """As `translate`, with each text's score, flags and origin. `items` help to choose among a memory's entries."""
        split = [_LINE_BREAK.split(text) for text in texts]
        routes = iter(self.routes([line for parts in split for line in parts[::2]], to, source, domain))
        return self._results(texts, split, [[next(routes) for _ in parts[::2]] for parts in split], items)

    def results_by_route(
        self, texts: Sequence[str], routes: Sequence[Route], items: Sequence[str] | None = None
    ) -> list[Translation]:
        """Texts with different routes, as `routes` gives them, in one batch."""
        split = [_LINE_BREAK.split(text) for text in texts]
        return self._results(
            texts, split, [[own] * len(parts[::2]) for own, parts in zip(routes, split, strict=True)], items
        )

    def warm_up(self) -> None:
        """Load and compile now what the first translation would wait for, and check the files of approved wording."""
        routes = list({route.direction: route for route in self.codec.factors.routes}.values())
        self.wording.require([route.direction for route in routes])
        self.results_by_route(["A first <b>line</b>."] * len(routes), routes)

    def n_best(
        self,
        lines: Sequence[str],
        count: int,
        to: str | None = None,
        source: str | None = None,
        domain: str | None = None,
    ) -> list[list[Translation]]:
        """Up to `count` translations of each line, best first. The k-th joins the k-th of each of its sentences."""
        found = self._n_best(lines, routes := self.routes(lines, to, source, domain), count)
        best = self._marked(lines, routes, [each[0] for each in found])
        return [[first, *each[1:]] for first, each in zip(best, found, strict=True)]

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
            sources.append(
                Source(self.codec.encode(line, route.source), self.codec.factors.ids(route.target, route.domain))
            )
            targets.append(self.codec.encode(translation, route.target, as_target=True))
        scored = self.score_ids(sources, targets)
        return [Translation.of(pair[1], found) for pair, found in zip(pairs, scored, strict=True)]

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
        self.wording.require(directions := [Direction(candidate, target) for candidate in candidates])
        if source and self.settings["guard"]:  # without it, as in an audit, someone is asking what the model does
            self._warn_if_untrained(directions[0])
        if self._marker:
            self._marker.require(directions)
        if len(candidates) <= 1:
            return [Route((candidates or factors.sources)[0], target, domain)] * len(lines)
        return [Route(language, target, domain) for language in self.identifier.most_likely(lines, candidates)]

    def reseed(self, *seed: int) -> None:
        """Make what is sampled from here on independent of what was sampled before."""
        if sampling := self._search.sampling:
            self._search = replace(self._search, sampling=sampling._replace(seed=seed))
            self._decoder.restart_numbering()

    @cached_property
    def identifier(self) -> LanguageIdentifier:
        return LanguageIdentifier(self.codec.factors.languages)

    @cached_property
    def _lines(self) -> LineTranslator:
        guard = Guard(Shortlists(self.codec), self.identifier) if self.settings["guard"] else None
        return LineTranslator(self.codec, self._decoder, self._max_pieces, guard, self.wording)

    def _warn_if_untrained(self, direction: Direction) -> None:
        if direction not in self._expected:
            log.warning("the model was not trained on %s, so expect poor translations", direction)
            self._expected.add(direction)

    def _search_for(self, count: int) -> Search:
        _require_range("number of translations for each line", count, 1, MAX_BEAM)
        if count == 1 or self._search.sampling:
            return self._search
        return replace(self._search, beam=max(count, self._search.beam), margin=math.inf)

    def _results(
        self, texts: Sequence[str], split: list[list[str]], routes: list[list[Route]], items: Sequence[str] | None
    ) -> list[Translation]:
        """`split` has each text's lines and the breaks between them, and `routes` has one for each line."""
        approved = list(map(self._approved, texts, (own[0] for own in routes), items or repeat("")))
        rows = [row for row, own in enumerate(approved) if not own]
        lines = [line for row in rows for line in split[row][::2]]
        found, results = iter(self._n_best(lines, [route for row in rows for route in routes[row]], 1)), []
        for own, parts in zip(approved, split, strict=True):
            if not own:
                each = [next(found)[0] for _ in parts[::2]]
                parts[::2] = [line.text for line in each]
                own = each[0] if len(each) == 1 else Translation.joined("".join(parts), each)
            results.append(own)
        return self._marked(texts, [own[0] for own in routes], results)

    def _marked(self, texts: Sequence[str], routes: Sequence[Route], found: list[Translation]) -> list[Translation]:
        if not self._marker:
            return found
        rows = [row for row, each in enumerate(found) if each.pieces]  # the rest is approved, or has no letters
        marks = self._marker.marks([(texts[row], found[row].text, routes[row].direction) for row in rows])
        marked = [each._replace(mark=KEEP) for each in found]
        for row, (mark, hter) in zip(rows, marks, strict=True):
            is_broken = found[row].wrong_language or not found[row].complete
            marked[row] = found[row]._replace(mark=REDO if is_broken else mark, hter=hter)
        return marked

    def _n_best(self, lines: Sequence[str], routes: Sequence[Route], count: int) -> list[list[Translation]]:
        search = self._search_for(count)
        if count > 1 or not self.wording.paths:
            return self._lines.translate(lines, routes, search, count)
        approved = list(map(self._approved, lines, routes, repeat("")))
        rows = [row for row, own in enumerate(approved) if not own]
        found = iter(self._lines.translate([lines[n] for n in rows], [routes[n] for n in rows], search, 1))
        return [[own._replace(text=own.text.replace("\n", " "))] if own else next(found) for own in approved]

    def _approved(self, text: str, route: Route, item: str) -> Translation | None:
        match = self.wording.approved(text, route.direction, item)
        return Translation(match.target, origin=f"{MEMORY} {match.origin}") if match else None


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
