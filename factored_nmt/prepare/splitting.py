"""Taking valid and test sets out of a train corpus.

Good pairs are ranked by a seeded hash of their source, so the choice is random, needs no second pass, and hardly
changes when the corpus grows.
"""

from collections import defaultdict
from itertools import islice

import numpy as np
import xxhash

from factored_nmt.config.data import Corpus
from factored_nmt.errors import UserError
from factored_nmt.parallel import Runner
from factored_nmt.prepare.plan import Plan
from factored_nmt.prepare.rules import Reason
from factored_nmt.prepare.stages import Stage, read_part, write_part
from factored_nmt.storage import read_arrays


def split_off(plan: Plan, corpus: Corpus, runner: Runner) -> None:
    if not (split := corpus.split) or (stage := plan.split(corpus)).finished:
        return
    config, judged, wanted = plan.config, plan.judged(corpus), split.valid + split.test
    source = None if split.shared_sources else config.routes(corpus)[0].source
    tasks = ((judged, part, plan.language_pairs(corpus), source, config.seed) for part in plan.parts(corpus))
    best = np.empty((3, 0), np.uint64)
    for found in runner.map(_candidates, tasks):
        both = np.concatenate([best, found], axis=1)
        best = both[:, np.unique(both[0], return_index=True)[1][: 2 * wanted]]
    if best.shape[1] < 2 * wanted:
        raise UserError(
            f"{corpus.name} has {best.shape[1]} different good pairs, too few to split off {wanted}; take at most half"
        )
    places = list(map(tuple, best[1:, :wanted].T.tolist()))
    rows: dict[int, list[int]] = defaultdict(list)
    for part, row in places:
        rows[part].append(row)
    stage.begin()
    for language in config.languages(corpus):
        texts = runner.map(_lines, ((judged, part, language, own) for part, own in rows.items()))
        by_part = dict(zip(rows, map(iter, texts), strict=True))
        lines = (next(by_part[part]) for part, _ in places)
        for name, size in (("valid", split.valid), ("test", split.test)):
            if size:
                write_part(config.split_off(corpus, name).files[language], list(islice(lines, size)))
    stage.finish(rows={str(part): own for part, own in rows.items()})


def _candidates(judged: Stage, part: int, pairs: list[str], source: str | None, seed: int) -> np.ndarray:
    """[rank, part or row; candidate]. Without a source language, equal lines rank differently."""
    arrays = read_arrays(judged.part(part, ".npz"))
    passing = [Reason.KEPT] if source else [Reason.KEPT, Reason.DUPLICATE]
    rows = np.flatnonzero(np.all([np.isin(arrays[pair], passing) for pair in pairs], axis=0)).astype(np.uint64)
    keys = arrays[source][rows] if source else rows + np.uint64(part << 32)
    ranks = np.array([xxhash.xxh3_64_intdigest(key.to_bytes(8), seed) for key in keys.tolist()], np.uint64)
    return np.stack([ranks, np.full_like(rows, part), rows])


def _lines(judged: Stage, part: int, language: str, rows: list[int]) -> list[str]:
    lines = read_part(judged.text(part, language))
    return [lines[row] for row in rows]
