"""Learning word alignment from the stored blocks, and pairing the candidates within each sentence pair."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from factored_nmt.kernels import alignment
from factored_nmt.mwe.blocks import Side
from factored_nmt.parallel import Runner

Array = np.ndarray
Stems = tuple[Path, Path]
_ITERATIONS, _LEAST_MATCH = 5, 0.3
_SLOTS_A_TOKEN, _TABLE_BITS = 32, (16, 28)


class Match(NamedTuple):
    row: int
    keys: tuple[int, int]
    texts: tuple[str, str]
    associations: tuple[float, float]
    """Not a number for a single word."""
    score: float


def learn_alignment(blocks: Sequence[Stems], tokens: int, threads: Runner) -> Array:
    """The sums are added in one order, so the number of threads does not change the result."""
    table = np.zeros(1 << int(np.clip((tokens * _SLOTS_A_TOKEN).bit_length(), *_TABLE_BITS)), np.float32)
    for iteration in range(_ITERATIONS):
        counts = np.zeros_like(table)
        for slots, amounts in threads.map(_expected_counts, ((stems, table, not iteration) for stems in blocks)):
            np.add.at(counts, slots, amounts)
        table = counts
    return table


def _expected_counts(stems: Stems, table: Array, is_first: bool) -> tuple[Array, Array]:
    source, target = map(Side.load, stems)
    slots, amounts = alignment.expected_counts(
        source.words, source.bounds, target.words, target.bounds, table, is_first
    )
    return slots.copy(), amounts.copy()


def matches(stems: Stems, table_file: Path, tallies: Stems, least_count: int) -> list[Match]:
    """Candidates that are each other's best match in a sentence pair, and are frequent enough to be kept."""
    table, sides = np.asarray(np.load(table_file, mmap_mode="r")), list(map(Side.load, stems))
    tables = [np.load(path, mmap_mode="r") for path in tallies]
    counts = [_counts(tally, side.keys) for tally, side in zip(tables, sides, strict=True)]
    associations = [_associations(*each).tolist() for each in zip(sides, tables, counts, strict=True)]
    texts, keys, found = [Side.texts(stem)[1] for stem in stems], [side.keys.tolist() for side in sides], []
    for row, score, (one, other) in _best_pairs(sides, table):
        if min(counts[0][one], counts[1][other]) >= least_count:
            association = associations[0][one], associations[1][other]
            found.append(
                Match(row, (keys[0][one], keys[1][other]), (texts[0][one], texts[1][other]), association, score)
            )
    return found


def _best_pairs(sides: list[Side], table: Array) -> Iterator[tuple[int, float, tuple[int, int]]]:
    bounds, span_bounds = [side.bounds.tolist() for side in sides], [side.span_bounds.tolist() for side in sides]
    for row in range(len(bounds[0]) - 1):
        tokens, spans = ([slice(*own[row : row + 2]) for own in each] for each in (bounds, span_bounds))
        scores = alignment.match_spans(
            (sides[0].words[tokens[0]], sides[1].words[tokens[1]]),
            (sides[0].weighty[tokens[0]], sides[1].weighty[tokens[1]]),
            (sides[0].spans[spans[0]], sides[1].spans[spans[1]]),
            table,
        )
        if scores.size:
            best_sources = scores.argmax(0).tolist()
            for one, other in enumerate(scores.argmax(1).tolist()):
                if best_sources[other] == one and (score := scores.item(one, other)) >= _LEAST_MATCH:
                    yield row, score, (spans[0].start + one, spans[1].start + other)


def _counts(tally: Array, keys: Array) -> Array:
    return tally[1][tally[0].searchsorted(keys)].astype(np.float64)


def _associations(side: Side, tally: Array, counts: Array) -> Array:
    """Normalised pointwise mutual information: 1 if the words occur only together, and 0 if only by chance."""
    total = float(tally[1][0])  # the count of all tokens is kept under the key 0
    sums = np.cumsum([0, *np.log(_counts(tally, side.words) / total)])
    starts, ends = (side.spans + np.repeat(side.bounds[:-1], np.diff(side.span_bounds))[:, None]).T
    joint = np.log(counts / (total + 1))
    return (joint - sums[ends] + sums[starts]) / np.where(ends - starts > 1, -(ends - starts - 1) * joint, np.nan)
