"""Whether training's memory grows with the corpus."""

from collections.abc import Iterator

import numpy as np

from benchmarks.bench import FNMT, Bench, print_table
from benchmarks.training import prepared
from factored_nmt.prepare.plan import shard_folder
from factored_nmt.shards import ShardFolder, shard_stem

_SHARD_PAIRS = 1_000_000


def memory_use(bench: Bench) -> None:
    """Peak memory in training, mapped files aside, on 1 and on 10 million pairs drawn from the real ones."""

    def rows() -> Iterator[list[object]]:
        for shards in (1, 10):
            data = prepared(bench)
            folder = shard_folder(data.config)
            real = ShardFolder(folder)
            pairs = real.open(0).take(slice(None))
            for number in range(shards):
                pairs.take(np.random.default_rng(number).integers(len(pairs), size=_SHARD_PAIRS)).save(
                    shard_stem(folder, number)
                )
            real.manifest.model_copy(update={"shard_pairs": [_SHARD_PAIRS] * shards}).save(folder)
            command = [*FNMT, "train", data.config_path, "training.max_updates=40", "training.valid_lines=0"]
            yield [f"{shards * _SHARD_PAIRS:,}", bench.run_measured(command, data.folder / "train.log")[1]]

    print_table("Memory in training", ["Pairs", "Peak anonymous memory, MB"], rows())
