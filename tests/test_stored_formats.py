"""What earlier releases stored still opens, and gives what it gave then. See scripts/store_formats.py."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from support import fnmt, lines_of, metrics_of

from factored_nmt import Translator, shards
from factored_nmt.model import folder
from factored_nmt.quality import estimator
from factored_nmt.text import codec
from factored_nmt.training import checkpoints

STORED = Path(__file__).with_name("stored")


def unpacked(kind):
    @pytest.fixture(params=sorted(STORED.glob(f"{kind}-*.tar.xz")), ids=lambda path: path.name)
    def archive(request, tmp_path, monkeypatch):
        with tarfile.open(request.param) as file:
            file.extractall(tmp_path, filter="data")
        monkeypatch.chdir(tmp_path)
        return json.loads(Path("expected.json").read_text())

    return archive


stored_system, stored_estimators = unpacked("system"), unpacked("estimators")


def test_todays_versions_have_archives():
    newest = max(module.FORMAT_VERSION for module in (folder, codec, checkpoints, shards))
    assert {f"system-{newest}.tar.xz", f"estimators-{estimator.FORMAT_VERSION}.tar.xz"} <= {
        path.name for path in STORED.iterdir()
    }


def test_a_model_translates_as_it_did(stored_system):
    found = Translator("run/model", precision="fp32", device="cpu").results(stored_system["sources"], "de", "en")
    for new, old in zip(found, stored_system["translations"], strict=True):
        assert (new.text, new.score) == (old["translation"], pytest.approx(old["score"], abs=1e-4))


@pytest.mark.parametrize("memory", ["review.xlsx", "memory.tmx"])
def test_a_memory_holds_what_was_approved(stored_system, memory):
    found = Translator("run/model", memory=memory).results(stored_system["sources"], "de", "en")
    pairs = zip(stored_system["sources"], found, strict=True)
    assert {source: each.text for source, each in pairs if "memory" in each.origin} == stored_system["approved"]


def test_shards_hold_their_corpus_and_are_not_made_again(stored_system):
    stored, text = shards.ShardFolder(path := Path("run/prepared/6-shard")), codec.TextCodec.load(path / "text")
    shard, pairs = stored.open(0), set()
    for row, group in enumerate(shard.index["group"]):
        pair, route = shard.take(slice(row, row + 1)), stored.manifest.groups[group].route
        if route.source == "en":
            pairs.add((text.decode(pair.sources().tolist(), "en"), text.decode(pair.targets().tolist(), "de")))
    sides = ([*lines_of(Path(f"everyday.{each}")), *lines_of(Path(f"survey.{each}"))] for each in ("en", "de"))
    assert pairs <= set(zip(*sides, strict=True))
    assert len(pairs) == sum(group.pairs for group in stored.manifest.groups if group.route.source == "en") > 550
    before = {each: each.stat().st_mtime_ns for each in path.glob("*.npy")}
    fnmt("prepare", "config.yaml")
    assert {each: each.stat().st_mtime_ns for each in path.glob("*.npy")} == before


def test_a_checkpoint_gives_its_model_and_trains_on(stored_system):
    weights, last = folder.Model.load(Path("run/model")).weights, metrics_of(Path("run"))[-1]
    weights = {name: each.copy() for name, each in weights.items()}
    shutil.rmtree("run/model")
    fnmt("train", "config.yaml")
    assert all(
        np.array_equal(weights[name], each) for name, each in folder.Model.load(Path("run/model")).weights.items()
    )
    fnmt("train", "config.yaml", f"training.max_updates={last['update'] + 50}")
    later = [each for each in metrics_of(Path("run")) if each["update"] > last["update"]]
    assert [each["update"] for each in later] == [last["update"] + 50]
    assert later[0]["loss"] < last["loss"] + 0.3


@pytest.mark.parametrize("name", ["birnn", "postech", "pretrained", "documents"])
def test_an_estimator_predicts_as_it_did(stored_estimators, name):
    output = fnmt("qe", "predict", "-m", name, "-i", "input.tsv", "--json", "--device", "cpu").stdout
    for new, old in zip(map(json.loads, lines_of(output)), stored_estimators[name], strict=True):
        # Processors differ in whether the predictor and the encoder run in bf16.
        for key in ("hter", "tbleu", "probabilities"):
            assert new.get(key) == pytest.approx(old.get(key), abs=0.02)
