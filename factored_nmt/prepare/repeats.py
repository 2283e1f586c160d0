"""Finding duplicate pairs on disk, so that memory does not grow with the corpus.

Each part stores its pairs' hashes in order. One task takes one range of hashes from every part, and stores the places
of all but the first copy. A place is a part's number among all peers' parts, and a row.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from factored_nmt.config.data import Corpus
from factored_nmt.prepare.plan import Plan
from factored_nmt.prepare.rules import Reason
from factored_nmt.prepare.stages import Job, Stage
from factored_nmt.storage import write_array

Array = np.ndarray
PAIRS_IN_A_RANGE = 2_000_000
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # makes a pair's hash depend on the order of its sides


class Repeats(NamedTuple):
    """One corpus' share of a finished search."""

    stage: Stage
    ranges: int
    first_part: int

    def rows(self, part: int) -> Array:
        first = (self.first_part + part) << 32
        tables = (np.load(self.stage.part(number, ".npy"), mmap_mode="r") for number in range(self.ranges))
        return np.concatenate([each[slice(*each.searchsorted([first, first + (1 << 32)]))] - first for each in tables])


def note_pairs(judged: Stage, part: int, pair: str, one: Array, other: Array, reasons: Array) -> None:
    """Store the hashes of a part's good pairs, and mark its own duplicates in `reasons`."""
    rows = np.flatnonzero(reasons == Reason.KEPT)
    hashes, firsts = np.unique(one[rows] * _ODD_MULTIPLIER + other[rows], return_index=True)
    reasons[np.delete(rows, firsts)] = Reason.DUPLICATE
    write_array(_table(judged, part, pair), np.stack([hashes, rows[firsts].astype(np.uint64)]))


def searches(plan: Plan) -> list[Job]:
    return [
        search(plan.repeats(peers, pair), list(map(plan.judged, peers)), pair)
        for corpus in plan.config.train
        for pair in plan.language_pairs(corpus)
        if plan.config.filter_of(corpus).drop_duplicates and (peers := plan.peers(corpus, pair))[0] is corpus
    ]


def search(stage: Stage, judged: list[Stage], pair: str) -> Job:
    ranges = -(-sum(each.result()["lines"] for each in judged) // PAIRS_IN_A_RANGE)
    parts = [(each, each.result()["parts"]) for each in judged]
    tasks = [(number, ranges, parts, pair) for number in range(ranges)]
    return Job(stage, _search_range, tasks, lambda _: {"ranges": ranges})


def repeats_of(plan: Plan, corpus: Corpus, pair: str) -> Repeats:
    peers = plan.peers(corpus, pair)
    stage = plan.repeats(peers, pair)
    return Repeats(stage, stage.result()["ranges"], sum(len(plan.parts(each)) for each in peers[: peers.index(corpus)]))


def _table(judged: Stage, part: int, pair: str) -> Path:
    return judged.part(part, f".{pair}.npy")


def _search_range(stage: Stage, number: int, ranges: int, corpora: list[tuple[Stage, int]], pair: str) -> None:
    lowest, highest = np.uint64((number << 64) // ranges), np.uint64((number + 1 << 64) // ranges - 1)
    hashes, places = [], []
    for place, path in enumerate(_table(judged, part, pair) for judged, parts in corpora for part in range(parts)):
        table = np.load(path, mmap_mode="r")
        own = np.array(table[:, table[0].searchsorted(lowest) : table[0].searchsorted(highest, "right")])
        hashes.append(own[0])
        places.append(own[1].astype(np.int64) + (place << 32))
    _, firsts = np.unique(np.concatenate(hashes), return_index=True)
    write_array(stage.part(number, ".npy"), np.sort(np.delete(np.concatenate(places), firsts)))
