"""Steps 5 and 6: give each pair its factors, and deal the pairs into shuffled shards of equal size.

The shuffle takes two passes and never holds more than a shard. Step 5 shuffles within each part; step 6 builds each
shard from one slice of every part and shuffles again. So every shard has the mix of the whole.
"""

from typing import Any, NamedTuple

import numpy as np

from factored_nmt.config.data import Corpus
from factored_nmt.config.schema import Shards
from factored_nmt.errors import UserError
from factored_nmt.parallel import Runner
from factored_nmt.prepare import text_models
from factored_nmt.prepare.filtering import kept_rows
from factored_nmt.prepare.plan import Plan, codec_folder, language_pair
from factored_nmt.prepare.rejected import first_examples, write_rejected
from factored_nmt.prepare.rules import Reason
from factored_nmt.prepare.stages import Job, Stage, complete
from factored_nmt.prepare.text_steps import piece_counts, read_segmented
from factored_nmt.records import Route
from factored_nmt.shards import INDEX_TYPE, Group, Manifest, Pairs, gather_spans, shard_stem, starts_of
from factored_nmt.storage import sync, write_array
from factored_nmt.text.subwords import SYNTHETIC_PIECE


class _Factoring(NamedTuple):
    judged: Stage
    filtered: Stage
    segmented: Stage
    routes: dict[int, Route]
    settings: Shards
    tag: int | None
    seed: int


def factor_corpora(plan: Plan, runner: Runner) -> None:
    def job(corpus: Corpus) -> Job:
        config, stages = plan.config, (plan.judged(corpus), plan.filtered(corpus), plan.segmented(corpus))
        plan.segmented(corpus).result()
        tag = _tag(plan) if corpus.tag else None
        shared = _Factoring(*stages, plan.routes_by_group(corpus), config.shards, tag, config.seed)
        return Job(plan.factored(corpus), _factor_part, [(part, shared) for part in plan.parts(corpus)], _add_up)

    complete(runner, map(job, plan.config.train))


def _tag(plan: Plan) -> int:
    if (tag := text_models.subwords(plan.reused or plan.vocabulary).source.ids.get(SYNTHETIC_PIECE)) is None:
        raise UserError(f"the vocabulary has no piece {SYNTHETIC_PIECE}, so pairs cannot be tagged; set tag to false")
    return tag


def _add_up(parts: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "part_pairs": [sum(part["pairs"]) for part in parts],
        "pairs": np.sum([part["pairs"] for part in parts], 0).tolist(),
        "overlong": {pair: sum(part["overlong"][pair] for part in parts) for pair in parts[0]["overlong"]},
        "examples": first_examples([part["examples"] for part in parts]),
    }


def _factor_part(stage: Stage, part: int, job: _Factoring) -> dict[str, Any]:
    kept, most = kept_rows(job.filtered, part), job.settings.max_pieces
    languages = list(dict.fromkeys(language for route in job.routes.values() for language in route.direction))
    sides = [read_segmented(job.segmented, part, language) for language in languages]
    lengths, tokens = np.stack([side[0] for side in sides]), np.concatenate([side[1] for side in sides])
    starts = starts_of(lengths.ravel()).reshape(lengths.shape)  # [language, line]

    tables, overlong, drops = [], {}, job.settings.overlong == "drop"
    for group, route in job.routes.items():
        source, target, pair = *map(languages.index, route.direction), language_pair(route)
        overlong[pair] = kept[pair] & (np.maximum(lengths[source], lengths[target]) > most)
        rows = np.flatnonzero(kept[pair] & ~(overlong[pair] & drops))
        tables.append(np.column_stack(np.broadcast_arrays(source, target, rows, group)))
    table = np.random.default_rng((job.seed, min(job.routes), part)).permutation(np.concatenate(tables))
    cells = table[:, :2], table[:, 2:3]  # selects [pair, side]
    clipped = np.minimum(lengths[cells], most)
    index = np.asarray(np.rec.fromarrays([clipped[:, 0], clipped[:, 1], table[:, 3]], dtype=INDEX_TYPE))
    pairs = Pairs(index, gather_spans(tokens, starts[cells].ravel(), clipped.ravel()))
    pairs = pairs if job.tag is None else pairs.with_last_source_piece(job.tag)
    pairs.save(stage.part(part))
    write_array(stage.part(part, ".bounds.npy"), np.append(pairs.starts, len(pairs.tokens)))
    reasons = {pair: rows * Reason.TOO_MANY_PIECES * drops for pair, rows in overlong.items()}
    return {
        "pairs": list(map(len, tables)),
        "overlong": {pair: int(rows.sum()) for pair, rows in overlong.items()},
        "examples": write_rejected(stage, job.judged, part, reasons),
    }


def write_shards(plan: Plan, runner: Runner) -> None:
    config = plan.config
    factored = [(plan.factored(corpus), plan.factored(corpus).result()) for corpus in config.train]
    counts = [count for _, result in factored for count in result["pairs"]]
    groups = [Group(corpus=name, route=route, pairs=n) for (name, route), n in zip(plan.groups, counts, strict=True)]
    corpora = [(stage, result["part_pairs"]) for stage, result in factored]
    shards = -(-sum(counts) // config.shards.pairs)

    def describe(results: list[list[int]]) -> dict[str, Any]:
        sizes, longest = zip(*results, strict=True)
        text_models.finished_codec(plan, piece_counts(plan)).save(codec_folder(config))
        sync(codec_folder(config))
        manifest = Manifest(recipe=plan.recipe, groups=groups, shard_pairs=list(sizes), longest_source=max(longest))
        manifest.save(plan.sharded.folder)
        return {}

    tasks = [(number, shards, corpora, config.seed) for number in range(shards)]
    complete(runner, [Job(plan.sharded, _write_shard, tasks, describe)])


def _write_shard(
    stage: Stage, number: int, shards: int, corpora: list[tuple[Stage, list[int]]], seed: int
) -> tuple[int, int]:
    """Returns the number of pairs and the length of the longest source."""
    slices, dealt = [], 0
    for factored, part, size in ((each, part, size) for each, sizes in corpora for part, size in enumerate(sizes)):
        # Each part's odd pairs go to the shards after those that took the previous part's.
        shares = size // shards + ((np.arange(shards) - dealt) % shards < size % shards)
        dealt += size
        if shares[number]:
            first, end = shares[:number].sum(), shares[: number + 1].sum()
            whole, bounds = Pairs.open(factored.part(part)), np.load(factored.part(part, ".bounds.npy"), mmap_mode="r")
            slices.append(Pairs(whole.index[first:end].copy(), whole.tokens[bounds[first] : bounds[end]].copy()))
    pairs = Pairs.concatenate(slices)
    del slices
    pairs.take(np.random.default_rng((seed, number)).permutation(len(pairs))).save(shard_stem(stage.folder, number))
    return len(pairs), int(pairs.index["source_length"].max())
