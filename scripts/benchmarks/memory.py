"""Whether training's memory grows with the corpus."""

import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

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
            yield [f"{shards * _SHARD_PAIRS:,}", _peak_megabytes(command)]

    print_table("Memory in training", ["Pairs", "Peak anonymous memory, MB"], rows())


def _peak_megabytes(command: list) -> float:
    peak = 0
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            if found := re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak = max(peak, int(found[1]))
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit("training failed")
    return peak / 1024
