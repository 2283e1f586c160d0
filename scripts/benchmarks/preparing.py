"""Preparing data: speed beside the usual scripts, speed and memory at scale, and what the filters catch."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from xopen import xopen

from benchmarks.bench import FNMT, Bench, print_table
from factored_nmt.config.data import Filter
from factored_nmt.corpus.lines import count_lines, raw_lines
from factored_nmt.prepare.rules import Reason, judge_pairs, measure_side
from factored_nmt.text.language_id import LanguageIdentifier, bundled_model

_PEERS = Path(__file__).with_name("data_peers.py")
_STEMS = {
    "de": ("news/train", "captions/train", "everyday/en-de", "chat/train"),
    "fr": ("news/train", "captions/train", "everyday/en-fr", "parliament/train", "subtitles/train"),
}
_CRAWL = ("de", "fr", "cs", "fi", "lt")
_SURVEYS = {
    "shuffled/train": "de",
    "by_round/train": "de",
    **{f"by_code/en-{each}": each for each in ("fr", "cs", "ru")},
}


def _config(folder: Path, corpora: list[dict[str, Path]]) -> Path:
    train = [{"files": {language: str(path) for language, path in files.items()}} for files in corpora]
    directions = list(dict.fromkeys("-".join(files) for files in corpora))
    (folder / "config.yaml").write_text(json.dumps({"workdir": ".", "train": train, "directions": directions}))
    return folder / "config.yaml"


def against_scripts(bench: Bench) -> None:
    """Pairs a second from raw text to shards against the usual scripts, and for filtering against OpusFilter."""
    corpora = [
        {side: bench.data / f"{stem}.{side}.gz" for side in ("en", each)} for each in _STEMS for stem in _STEMS[each]
    ]
    named = [",".join([list(files)[1], *map(str, files.values())]) for files in corpora]
    pairs = sum(count_lines(files["en"]) for files in corpora)

    def rows() -> Iterator[list[object]]:
        for name, options, job in (
            ("All six steps", [], "usual-scripts"),
            ("Filter", ["--step", "filter"], "opus-filter"),
        ):
            folder, theirs = bench.fresh("prepare"), bench.fresh(job)
            ours = bench.run([*FNMT, "prepare", _config(folder, corpora), *options], folder / "log")
            other = bench.run([bench.peer_python, _PEERS, job, bundled_model(), *named], theirs / "log")
            yield [name, job, pairs / ours, pairs / other, other / ours]

    print_table(f"Preparing {pairs:,} pairs", ["Work", "Peer", "fnmt, pairs/s", "Peer, pairs/s", "Ratio"], rows())


def at_scale(bench: Bench) -> None:
    """Speed, memory of all processes, and disk, for 2 and 20 million pairs made of halves of real ones."""
    sides = {
        side: [line for stem in _STEMS["fr"] for line in raw_lines(bench.data / f"{stem}.{side}.gz")]
        for side in ("en", "fr")
    }

    def rows() -> Iterator[list[object]]:
        for millions in (2, 20):
            folder = bench.fresh("scale")
            files = {side: folder / f"corpus.{side}.zst" for side in sides}
            for side, lines in sides.items():
                random = np.random.default_rng(0)
                cuts = [line.find(b" ", len(line) // 2) % (len(line) + 1) for line in lines]
                heads, tails = (
                    [line[:cut] for line, cut in zip(lines, cuts, strict=True)],
                    [line[cut:] for line, cut in zip(lines, cuts, strict=True)],
                )
                with xopen(files[side], "wb", compresslevel=1) as file:
                    for _ in range(millions * 10):
                        picks = random.integers(len(lines), size=(100_000, 2)).tolist()
                        file.write(b"".join([b"%s%s\n" % (heads[one], tails[other]) for one, other in picks]))
            seconds, megabytes = bench.run_measured(
                [*FNMT, "prepare", _config(folder, [files])], folder.with_suffix(".log")
            )
            used = subprocess.run(["du", "-sm", folder / "prepared"], capture_output=True, check=True).stdout.split()[0]
            shards = sum(path.stat().st_size for path in folder.glob("prepared/6-shard/*.npy"))
            yield [
                f"{millions} million",
                seconds,
                millions * 1e6 / seconds,
                megabytes,
                int(used) / 1024,
                shards / 2**30,
            ]
            shutil.rmtree(folder)

    print_table("Preparing at scale", ["Pairs", "Seconds", "Pairs/s", "Peak MB", "Disk, GB", "Shards, GB"], rows())


def _kept(pairs: list[tuple[bytes, ...]], language: str, settings: Filter) -> np.ndarray:
    one, other = (
        measure_side([pair[n] for pair in pairs], side, settings, LanguageIdentifier())
        for n, side in enumerate(("en", language))
    )
    return judge_pairs(one, other, settings) == Reason.KEPT


def filter_quality(bench: Bench) -> None:
    """Good and bad pairs dropped, beside OpusFilter with thresholds searched for the same share of good ones."""
    folder, paths = bench.fresh("filters"), {each: bench.data / f"crawl/en-{each}.tsv.gz" for each in _CRAWL}
    crawl = {each: [tuple(row.split(b"\t")) for row in raw_lines(path)][1:] for each, path in paths.items()}
    labels = np.array([row[2].decode() for rows in crawl.values() for row in rows])
    named = [f"{each},{path}" for each, path in paths.items()]
    bench.run([bench.peer_python, _PEERS, "opus-scores", bundled_model(), *named], folder / "log")
    by_file = json.loads((folder / "scores.json").read_text())
    scores = np.array([[score for own in by_file for score in own[name]] for name in by_file[0]])
    tuning = np.arange(len(labels)) % 2 == 0  # our rules were chosen on these rows too

    def shares(kept: np.ndarray, rows: np.ndarray) -> list[float]:
        dropped = (100 * (~kept)[rows & np.isin(labels, list(each))].mean() for each in ("AL", "A", "L"))
        return [100 * kept[rows & (labels == "V")].mean(), *dropped]

    def rows() -> Iterator[list[object]]:
        for name, settings in (("Defaults", Filter()), ("numbers: strict", Filter(numbers="strict"))):
            ours = np.concatenate([_kept(own, each, settings) for each, own in crawl.items()])
            theirs = _best_thresholds(scores, labels, tuning, shares(ours, tuning)[0] / 100)
            yield [f"fnmt, {name}", *shares(ours, ~tuning), shares(ours, tuning | True)[0]]
            yield ["OpusFilter", *shares(theirs, ~tuning), shares(theirs, tuning | True)[0]]

    print_table("Crawl pairs, %", ["Filter", "V kept", "A and L dropped", "A", "L", "V kept, all rows"], rows())

    def surveys() -> Iterator[list[object]]:
        for stem, language in _SURVEYS.items():
            sides = (raw_lines(bench.data / f"survey/{stem}.{side}.gz") for side in ("en", language))
            pairs = [pair for pair in dict.fromkeys(zip(*sides, strict=True)) if pair[0] != pair[1]]
            yield [stem, len(pairs), 100 * _kept(pairs, language, Filter()).mean()]

    print_table("Distinct survey pairs whose sides differ", ["Corpus", "Pairs", "Kept, %"], surveys())


def _best_thresholds(scores: np.ndarray, labels: np.ndarray, tuning: np.ndarray, least_kept: float) -> np.ndarray:
    """Tighten whichever threshold drops most A and L pairs for each V pair, while enough V pairs are kept."""
    good, bad = tuning & (labels == "V"), tuning & np.isin(labels, ["A", "L"])
    cuts = [own > value for own in scores for value in np.unique(np.quantile(own[tuning], np.linspace(0, 0.5, 200)))]
    kept = np.ones(len(labels), bool)
    while allowed := [cut for cut in cuts if (kept & cut)[good].mean() >= least_kept and (kept & ~cut)[bad].any()]:
        kept &= max(allowed, key=lambda cut: (kept & ~cut)[bad].sum() / ((kept & ~cut)[good].sum() + 3))
    return kept
