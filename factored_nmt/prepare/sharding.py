"""Steps 5 and 6: give each pair its factors, and deal the pairs into shuffled shards of equal size.

The shuffle takes two passes and never holds more than a shard. Step 5 shuffles within each part; step 6 builds each
shard from one slice of every part and shuffles again. So every shard has the mix of the whole.
"""

from pathlib import Path

import numpy as np

from factored_nmt.config.schema import Shards
from factored_nmt.prepare.filtering import kept_rows
from factored_nmt.prepare.plan import Plan, Stage, codec_folder, language_pair
from factored_nmt.prepare.runner import Runner
from factored_nmt.prepare.text_steps import learnt_codec
from factored_nmt.records import Route
from factored_nmt.shards import INDEX_TYPE, Group, Manifest, Pairs, gather_spans, shard_stem, starts_of


def factor_corpora(plan: Plan, runner: Runner) -> None:
    config = plan.config
    for number, corpus in enumerate(config.train):
        if (stage := plan.factored(corpus)).finished:
            continue
        filtered, segmented = plan.filtered(corpus), plan.segmented(corpus)
        segmented.result()
        stage.begin()
        routes = {group: route for group, (name, route) in enumerate(plan.groups) if name == corpus.name}
        tasks = (
            (filtered, segmented, stage, part, routes, config.shards, (config.seed, number, part))
            for part in plan.parts(corpus)
        )
        pairs, overlong = np.array(runner.run(_factor_part, tasks)).transpose(1, 0, 2)  # each [part, route]
        stage.finish(part_pairs=pairs.sum(1).tolist(), pairs=pairs.sum(0).tolist(), overlong=overlong.sum(0).tolist())


def _factor_part(
    filtered: Stage,
    segmented: Stage,
    stage: Stage,
    part: int,
    routes: dict[int, Route],
    settings: Shards,
    seed: tuple[int, ...],
) -> tuple[list[int], list[int]]:
    kept = kept_rows(filtered, part)
    languages = list(dict.fromkeys(language for route in routes.values() for language in route.direction))
    sides = [dict(np.load(segmented.part(part, f".{language}.npz"))) for language in languages]
    tokens = np.concatenate([side["tokens"] for side in sides])
    lengths = np.stack([side["lengths"] for side in sides])  # [language, line]
    starts = starts_of(lengths.ravel()).reshape(lengths.shape)

    tables, overlong = [], []
    for group, route in routes.items():
        source, target = map(languages.index, route.direction)
        rows = np.flatnonzero(kept[language_pair(route)])
        fits = np.maximum(lengths[source, rows], lengths[target, rows]) <= settings.max_pieces
        overlong.append(int((~fits).sum()))
        rows = rows if settings.overlong == "clip" else rows[fits]
        tables.append(np.column_stack(np.broadcast_arrays(source, target, rows, group)))
    table = np.random.default_rng(seed).permutation(np.concatenate(tables))
    cells = table[:, :2], table[:, 2:3]  # selects [pair, side]
    clipped = np.minimum(lengths[cells], settings.max_pieces)
    index = np.rec.fromarrays([clipped[:, 0], clipped[:, 1], table[:, 3]], dtype=INDEX_TYPE)
    Pairs(np.asarray(index), gather_spans(tokens, starts[cells].ravel(), clipped.ravel())).save(stage.part(part))
    return list(map(len, tables)), overlong


def write_shards(plan: Plan, runner: Runner) -> None:
    if (stage := plan.sharded).finished:
        return
    config = plan.config
    factored = [(plan.factored(corpus), plan.factored(corpus).result()) for corpus in config.train]
    counts = [count for _, result in factored for count in result["pairs"]]
    groups = [Group(corpus=name, route=route, pairs=n) for (name, route), n in zip(plan.groups, counts, strict=True)]
    parts = [(each.part(n), size) for each, result in factored for n, size in enumerate(result["part_pairs"])]
    shards = -(-sum(counts) // config.shards.pairs)
    stage.begin()
    tasks = ((stage.folder, parts, number, shards, config.seed) for number in range(shards))
    sizes, longest = zip(*runner.run(_write_shard, tasks), strict=True)
    learnt_codec(plan).save(codec_folder(config))
    Manifest(recipe=plan.recipe, groups=groups, shard_pairs=list(sizes), longest_source=max(longest)).save(stage.folder)
    stage.finish()


def _write_shard(folder: Path, parts: list[tuple[Path, int]], number: int, shards: int, seed: int) -> tuple[int, int]:
    """Returns the number of pairs and the length of the longest source."""
    slices, dealt = [], 0
    for stem, size in parts:
        # Each part's odd pairs go to the shards after those that took the previous part's.
        shares = size // shards + ((np.arange(shards) - dealt) % shards < size % shards)
        dealt += size
        if shares[number]:
            first = shares[:number].sum()
            slices.append(Pairs.open(stem).take(slice(first, first + shares[number])))
    pairs = Pairs.concatenate(slices)
    del slices
    pairs.take(np.random.default_rng((seed, number)).permutation(len(pairs))).save(shard_stem(folder, number))
    return len(pairs), int(pairs.index["source_length"].max())
