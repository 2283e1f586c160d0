"""Making a translation hold a given phrase.

The phrase is forced in at each word boundary of the translation in turn, the model writes the rest anew, and the most
probable result wins. So the model chooses the place, and drops its own word for the same thing. This costs a greedy
search for each word, but only for sentences that lack their term.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from factored_nmt.decoding.decoder import Decoder
from factored_nmt.decoding.search import Hypothesis, Search
from factored_nmt.decoding.stepping import Source

_MAX_PLACES, _MAX_FORMS = 40, 8


class Demand(NamedTuple):
    source: Source
    current: Hypothesis
    forms: Sequence[Sequence[int]]
    accepts: Callable[[Sequence[int]], bool]
    """Whether a translation has this phrase, and still those that it had."""


def meet(demands: Sequence[Demand], decoder: Decoder, starts_word: np.ndarray, spare_steps: int) -> list[Hypothesis]:
    tries = [
        [(place, form) for place in _places(each, starts_word) for form in each.forms[:_MAX_FORMS]] for each in demands
    ]
    sources = [
        each.source._replace(prefix=[*each.current.ids[:place], *form])
        for each, own in zip(demands, tries, strict=True)
        for place, form in own
    ]
    found = iter(decoder.search(sources, Search(beam=1), 1, spare_steps))
    return [_best(each, own, [next(found)[0] for _ in own]) for each, own in zip(demands, tries, strict=True)]


def _places(demand: Demand, starts_word: np.ndarray) -> list[int]:
    places = np.flatnonzero(starts_word[demand.current.ids]).tolist()
    return places[:: -(-len(places) // _MAX_PLACES)] if places else [0]


def _best(demand: Demand, tries: list[tuple[int, Sequence[int]]], found: list[Hypothesis]) -> Hypothesis:
    current = demand.current
    per_piece = -current.log_probability / (len(current.ids) + 1)

    def merit(number: int) -> float:
        """Without a reward for each piece up to the old length, stopping early would win."""
        return found[number].log_probability + per_piece * min(len(found[number].ids), len(current.ids))

    order = sorted(range(len(found)), key=merit, reverse=True)
    rewritten = (found[number] for number in order if found[number].complete)
    places = [tries[number] for number in order] + [(0, demand.forms[0])]
    inserted = (current._replace(ids=[*current.ids[:place], *form, *current.ids[place:]]) for place, form in places)
    return next((each for group in (rewritten, inserted) for each in group if demand.accepts(each.ids)), current)
