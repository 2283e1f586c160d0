from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, WITH_FNMT, config_of, lines_of, run, sample_corpora, text_of, write_config

from factored_nmt.config.loading import load_config
from factored_nmt.errors import UserError
from factored_nmt.prepare.filtering import SeenHashes
from factored_nmt.prepare.pipeline import prepare
from factored_nmt.prepare.plan import codec_folder, current_shards
from factored_nmt.prepare.text_steps import sample_sizes
from factored_nmt.text.codec import TextCodec

GOOD = ("The children are playing in the garden.", "Die Kinder spielen im Garten.")
DROPPED = {
    "empty": ("Hello there.", " "),
    "too_long": ("word " * 201, "Wort " * 190),
    "symbols": ("Home >>> ||| *** <<<", "Start >>> ||| *** <<<"),
    "length_ratio": ("Yes.", "Das ist ein sehr langer Satz, der mit dem anderen gar nichts zu tun hat."),
    "identical": ("Microsoft Office", "Microsoft Office"),
    "wrong_language": ("The weather is very nice today.", "Il fait très beau aujourd'hui dans la ville."),
    "duplicate": GOOD,
}
KEPT = [GOOD, ("yes", "ja"), ("never", "nie"), ("no", "überhaupt nicht"), ("…a lot?", "…viel?")]


def corpus(folder, stem, pairs, **extra):
    for language, lines in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
        (folder / f"{stem}.{language}").write_text(text_of(lines))
    return {"files": {"en": f"{stem}.en", "de": f"{stem}.de"}, **extra}


def shard_bytes(config):
    return {path.name: path.read_bytes() for path in (config.workdir / "prepared/6-shard").glob("*.npy")}


def decoded(config):
    shards, codec = current_shards(config), TextCodec.load(codec_folder(config))
    for shard in map(shards.open, range(len(shards))):
        for row in (shard.take(slice(n, n + 1)) for n in range(len(shard))):
            route = shards.manifest.groups[row.index["group"][0]].route
            yield route, codec.decode(row.sources(), route.source), codec.decode(row.targets(), route.target)


def test_each_drop_is_counted_under_its_corpus_and_rule(tmp_path):
    corpora = [corpus(tmp_path, "a", KEPT + list(DROPPED.values()), name="dirty"), corpus(tmp_path, "b", KEPT)]
    config = config_of(tmp_path, train=corpora, directions=["en-de"])
    dirty, clean = prepare(config)["corpora"]
    assert {rule: count for rule, count in dirty["dropped"].items() if count} == dict.fromkeys(DROPPED, 1)
    assert (dirty["corpus"], dirty["read"], dirty["kept"], clean["kept"]) == ("dirty", 12, 5, 5)
    assert Counter(pair[1:] for pair in decoded(config)) == Counter(KEPT * 2)


@pytest.mark.parametrize("drop", [False, True])
def test_overlap_is_reported_and_dropped_only_on_request(tmp_path, drop):
    test = [corpus(tmp_path, "test", [("yes", "jawohl"), ("new", "neu")])]
    config = config_of(tmp_path, train=[corpus(tmp_path, "a", KEPT)], test=test, filter={"drop_overlap": drop})
    report = prepare(config)
    assert {"set": "test/general", "language": "en", "lines": 2, "in_train": 1} in report["overlap"]
    assert ("yes" in [source for _, source, _ in decoded(config)]) != drop


def test_losing_every_pair_names_the_rules(tmp_path):
    with pytest.raises(UserError, match="no en-de pair is left; dropped: 1 identical in general"):
        prepare(config_of(tmp_path, train=[corpus(tmp_path, "a", [DROPPED["identical"]])]))


@pytest.mark.parametrize(("overlong", "pairs"), [("drop", 4), ("clip", 5)])
def test_pairs_of_too_many_pieces(tmp_path, overlong, pairs):
    shards = {"max_pieces": 5, "overlong": overlong}
    config = config_of(tmp_path, train=[corpus(tmp_path, "a", KEPT)], directions=["en-de"], shards=shards)
    assert prepare(config)["corpora"][0]["kept"] == pairs
    index = current_shards(config).open(0).index
    assert len(index) == pairs
    assert max(index["source_length"].max(), index["target_length"].max()) <= 5


def test_shards_are_equal_shuffled_and_hold_every_pair_with_its_route(tmp_path, sample):
    keep_all = dict.fromkeys(("drop_identical", "drop_duplicates", "drop_wrong_language"), False)
    corpora = sample_corpora(sample, ["train"], ("en", "de", "fr"))
    config = config_of(tmp_path, **corpora, directions=["en-de", "fr-en"], shards={"pairs": 2500}, filter=keep_all)
    prepare(config)
    sizes, found = current_shards(config).manifest.shard_pairs, list(decoded(config))
    assert len(sizes) == 5
    assert max(sizes) - min(sizes) <= 1
    assert len({route for route, _, _ in found[:60]}) == 4
    wanted = [
        (route, *pair)
        for each in config.train
        for route in config.routes(each)
        for pair in zip(*(lines_of(each.files[language]) for language in route.direction), strict=True)
    ]
    assert Counter(found) == Counter(wanted)


def test_the_launchers_give_the_shards_of_one_command_whatever_the_workers(tmp_path, sample):
    path = write_config(tmp_path, **sample_corpora(sample, ["train"], ("en", "cs")), subwords={"vocab_size": 700})
    launchers = sorted((ROOT / "pipeline").glob("0[1-6]_*.sh"))
    assert "filter step has not run" in run([launchers[1], path], status=2, env=WITH_FNMT).stderr
    for launcher in launchers:
        run([launcher, path, "workers=1"], env=WITH_FNMT)
    at_once = load_config(path, [f"workdir={tmp_path / 'other'}", "workers=3"])
    prepare(at_once)
    assert len(launchers) == 6
    assert shard_bytes(at_once) == shard_bytes(load_config(path)) != {}


def test_only_stale_stages_run_again(tmp_path):
    content = {"train": [corpus(tmp_path, "a", KEPT, name="a"), corpus(tmp_path, "b", KEPT, name="b")]}

    def redone(**changes):
        before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("done.json")}
        prepare(config_of(tmp_path, **content, **changes))
        fresh = [path for path in tmp_path.rglob("done.json") if path.stat().st_mtime_ns != before.get(path)]
        return {str(path.parent.relative_to(tmp_path / "run/prepared")) for path in fresh}

    redone()
    (tmp_path / "a.en").touch()
    assert redone(training={"max_minutes": 1}) == set()
    assert redone(test=[corpus(tmp_path, "test", KEPT[:1])]) == {"1-filter/a", "1-filter/b"}
    redone()
    assert redone(shards={"pairs": 3}) == {"6-shard"}
    corpus(tmp_path, "b", KEPT[:3])
    assert {stage for stage in redone() if stage[0] in "12"} == {"1-filter/b", "2-tokenize/b"}
    (tmp_path / "run/prepared/5-factor/a/done.json").unlink()  # as a kill leaves it
    assert redone() == {"5-factor/a"}


@pytest.mark.parametrize("text", [{"tokenizer": "moses"}, {"tokenizer": "none", "truecase": False}])
def test_other_text_settings_reach_the_codec(tmp_path, text):
    config = config_of(tmp_path, train=[corpus(tmp_path, "a", KEPT[:3])], directions=["en-de"], text=text)
    prepare(config)
    assert {pair[1:] for pair in decoded(config)} == set(KEPT[:3])
    assert TextCodec.load(codec_folder(config)).settings == config.text


def test_the_subword_sample_scales_small_languages_up_and_large_ones_down():
    sizes = sample_sizes({"de": 3_200_000, "lt": 100_000}, most_lines=3_000_000, temperature=5)
    assert sizes == pytest.approx({"de": 2_000_000, "lt": 1_000_000})


@given(st.lists(st.lists(st.integers(0, 40))))
def test_seen_hashes_act_as_a_set(batches):
    seen, flat = SeenHashes(), [value for batch in batches for value in batch]
    found = [flag for batch in batches for flag in seen.add(np.array(batch, np.uint64))]
    assert found == [value in flat[:place] for place, value in enumerate(flat)]
