import json
import shutil
from collections import Counter

import numpy as np
import pytest
from lxml import html
from preparing import corpus, decoded, shard_bytes
from support import ROOT, WITH_FNMT, config_of, fnmt, lines_of, run, sample_corpora, write_config

from factored_nmt.config.corpora import held_out_sets
from factored_nmt.config.loading import load_config
from factored_nmt.corpus.lines import read_lines
from factored_nmt.errors import UserError
from factored_nmt.prepare import repeats
from factored_nmt.prepare.pipeline import prepare
from factored_nmt.prepare.plan import codec_folder, current_shards
from factored_nmt.prepare.text_models import sample_sizes
from factored_nmt.text.codec import TextCodec

GOOD = ("The children are playing in the garden.", "Die Kinder spielen im Garten.")
DROPPED = {
    "empty": ("Hello there.", " "),
    "too_long": ("word " * 201, "Wort " * 190),
    "symbols": ("Home >>> ||| *** <<<", "Start >>> ||| *** <<<"),
    "length_ratio": ("Yes.", "Das ist ein sehr langer Satz, der mit dem anderen gar nichts zu tun hat."),
    "identical": ("Microsoft Office", "Microsoft Office"),
    "wrong_language": ("The weather is very nice today.", "Il fait très beau aujourd'hui dans la ville."),
    "garbled": ("The size of the street.", "Die GrÃ¶ÃŸe der StraÃŸe."),
    "wrong_script": ("Good day", "Добрый день"),
    "numbers": ("Added on 19 November 2008", "Aufgenommen am 25. November 2008"),
    "duplicate": GOOD,
}
KEPT = [GOOD, ("yes", "ja"), ("never", "nie"), ("no", "überhaupt nicht"), ("…a lot?", "…viel?")]


def test_each_drop_is_counted_under_its_corpus_and_rule(tmp_path):
    corpora = [
        corpus(tmp_path, "a", KEPT + list(DROPPED.values()), name="dirty"),
        corpus(tmp_path, "b", KEPT, domain="other"),
    ]
    config = config_of(tmp_path, train=corpora, directions=["en-de"])
    dirty, clean = prepare(config)["corpora"]
    assert {rule: count for rule, count in dirty["dropped"].items() if count} == dict.fromkeys(DROPPED, 1)
    assert (dirty["corpus"], dirty["read"], dirty["kept"], clean["kept"]) == ("dirty", 15, 5, 5)
    assert Counter(pair[1:] for pair in decoded(config)) == Counter(KEPT * 2)
    rejected = list(read_lines(config.workdir / "reports/rejected/dirty.tsv.gz"))
    assert rejected[1:] == [
        "\t".join([str(line), "de-en", rule, german.strip(), english.strip()])
        for line, (rule, (english, german)) in enumerate(DROPPED.items(), len(KEPT) + 1)
    ]


@pytest.mark.parametrize("drop", [False, True])
def test_overlap_is_reported_and_dropped_only_on_request(tmp_path, drop):
    test = [corpus(tmp_path, "test", [("yes", "jawohl"), ("new", "neu")])]
    config = config_of(tmp_path, train=[corpus(tmp_path, "a", KEPT)], test=test, filter={"drop_overlap": drop})
    report = prepare(config)
    assert {"set": "test/general", "language": "en", "lines": 2, "in_train": int(not drop)} in report["overlap"]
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
    keep_all = dict.fromkeys(("drop_identical", "drop_duplicates", "drop_wrong_language"), False) | {
        "numbers": "ignore"
    }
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
    content = {"train": [corpus(tmp_path, "a", KEPT, name="a"), corpus(tmp_path, "b", KEPT, name="b", domain="b")]}

    def redone(**changes):
        before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("done.json")}
        prepare(config_of(tmp_path, **content, **changes))
        fresh = [path for path in tmp_path.rglob("done.json") if path.stat().st_mtime_ns != before.get(path)]
        return {str(path.parent.relative_to(tmp_path / "run/prepared")) for path in fresh}

    redone()
    (tmp_path / "a.en").touch()
    assert redone(training={"max_minutes": 1}) == set()
    assert redone(test=[corpus(tmp_path, "test", KEPT[:1])]) == {"1-filter/a/verdicts", "1-filter/b/verdicts"}
    redone()
    assert redone(shards={"pairs": 3}) == {"6-shard"}
    corpus(tmp_path, "b", KEPT[:3])
    assert {stage.split("/")[1] for stage in redone() if stage[0] in "12"} == {"b"}
    (tmp_path / "run/prepared/5-factor/a/done.json").unlink()  # as a kill leaves it
    assert redone() == {"5-factor/a"}

    content["text_models"] = shutil.copytree(tmp_path / "run/prepared/6-shard/text", tmp_path / "fixed")
    redone()
    corpus(tmp_path, "b", KEPT[1:])
    assert {stage.split("/")[1] for stage in redone() - {"6-shard"}} == {"b"}


@pytest.mark.parametrize("text", [{"tokenizer": "moses"}, {"tokenizer": "none", "truecase": False}])
def test_other_text_settings_reach_the_codec(tmp_path, text):
    config = config_of(tmp_path, train=[corpus(tmp_path, "a", KEPT[:3])], directions=["en-de"], text=text)
    prepare(config)
    assert {pair[1:] for pair in decoded(config)} == set(KEPT[:3])
    assert TextCodec.load(codec_folder(config)).settings == config.text


def test_the_subword_sample_scales_small_languages_up_and_large_ones_down():
    sizes = sample_sizes({"de": 3_200_000, "lt": 100_000}, most_lines=3_000_000, temperature=5)
    assert sizes == pytest.approx({"de": 2_000_000, "lt": 1_000_000})


def test_shards_outlive_their_cache_and_rules_that_came_later(tmp_path):
    config = config_of(tmp_path, train=[corpus(tmp_path, "a", KEPT)])
    prepare(config)
    for folder in (tmp_path / "run/prepared").glob("[1-5]-*"):
        shutil.rmtree(folder)
    manifest = current_shards(config).manifest
    del manifest.recipe["filter"]["numbers"]
    manifest.save(tmp_path / "run/prepared/6-shard")
    assert prepare(config) is None
    assert current_shards(config).manifest == manifest


NUMBERS = {
    "conflict": ("We need three of the 45 chairs.", "Wir brauchen drei der 46 Stühle."),
    "one side": ("Please use this card to answer.", "Bitte benutzen Sie Liste 76."),
    "short": ("£220 to £280", "300 bis 350 €"),
    "clock": ("The film begins at 9:30 pm tonight.", "Der Film beginnt heute um 21.30 Uhr."),
    "format": ("That makes 1,200.50 dollars in all.", "Das macht insgesamt 1.200,50 Dollar."),
}


def test_rules_differ_by_corpus(tmp_path):
    settings = {"strict": {"numbers": "strict"}, "usual": {"max_words": 50}, "ignore": {"numbers": "ignore"}}
    corpora = [corpus(tmp_path, name, NUMBERS.values(), domain=name, filter=own) for name, own in settings.items()]
    config = config_of(tmp_path, train=corpora, directions=["en-de"], filter={"max_symbol_share": 0.9})
    prepare(config)
    kept = {name: {tuple(pair) for route, *pair in decoded(config) if route.domain == name} for name in settings}
    lost = {name: [kind for kind, pair in NUMBERS.items() if pair not in kept[name]] for name in settings}
    assert lost == {"strict": ["conflict", "one side", "short"], "usual": ["conflict"], "ignore": []}
    assert config.filter_of(config.train[0]).max_symbol_share == 0.9


def numbered(numbers):
    return [(f"This is house number {n}.", f"Das ist das Haus Nummer {n}.") for n in numbers]


def test_the_first_copy_stays_across_parts_ranges_and_the_corpora_of_a_domain(tmp_path, monkeypatch):
    monkeypatch.setattr(repeats, "PAIRS_IN_A_RANGE", 3000)
    numbers = np.random.default_rng(0).integers(9000, size=(3, 9000)).tolist()
    corpora = [corpus(tmp_path, f"c{n}", numbered(numbers[n]), domain=domain) for n, domain in enumerate("aba")]
    config = config_of(tmp_path, train=corpora, directions=["en-de"])
    prepare(config, "filter")
    seen = {"a": set(), "b": set()}
    for each, own in zip(config.train, numbers, strict=True):
        wanted = [line for line, n in enumerate(own, 1) if n in seen[each.domain] or seen[each.domain].add(n)]
        rejected = list(read_lines(config.workdir / f"reports/rejected/{each.name}.tsv.gz"))[1:]
        assert [int(row.split("\t")[0]) for row in rejected] == wanted


@pytest.mark.parametrize("shared", [False, True])
def test_split_off_sets_share_no_source_with_any_train_corpus(tmp_path, shared):
    pairs = numbered(range(300))
    pairs += [(english, german.replace("Haus", "Gebäude")) for english, german in pairs]
    split = {"valid": 20, "test": 30, "shared_sources": shared}
    corpora = [corpus(tmp_path, "a", pairs, split=split), corpus(tmp_path, "b", pairs[:300], domain="other")]
    config = config_of(tmp_path, train=corpora, directions=["en-de"])
    prepare(config)
    (valid,), (test,) = (held_out_sets(config, config.held_out(name)) for name in ("valid", "test"))
    held = list(zip(valid.sources + test.sources, valid.references + test.references, strict=True))
    assert (len(valid.sources), len(test.sources), len(set(held))) == (20, 30, 50)
    assert set(held) <= set(pairs)
    train = list(decoded(config))
    assert not set(held) & {pair[1:] for pair in train if pair[0].domain == "general"}
    assert bool({source for source, _ in held} & {pair[1] for pair in train}) == shared
    assert len(train) == (850 if shared else 750)
    both_ways = [config_of(tmp_path, train=corpora, workdir=name) for name in ("run", "fresh")]
    assert prepare(both_ways[0]) == prepare(both_ways[1])


def test_a_split_may_take_at_most_half(tmp_path):
    with pytest.raises(UserError, match="5 different good pairs, too few to split off 3"):
        prepare(config_of(tmp_path, train=[corpus(tmp_path, "a", KEPT, split={"test": 3})]))


def test_tagged_sources_end_in_the_tag_and_a_corpus_can_serve_one_direction(tmp_path):
    corpora = [corpus(tmp_path, "a", KEPT), corpus(tmp_path, "b", numbered(range(9)), tag=True, directions=["de-en"])]
    config = config_of(tmp_path, train=corpora)
    prepare(config)
    shard, names = current_shards(config).open(0), TextCodec.load(codec_folder(config)).subwords.source.names
    tagged = [names[shard.take(slice(n, n + 1)).sources()[-1]] == "<synthetic>" for n in range(len(shard))]
    found = {(str(route.direction), *pair) for (route, *pair), tag in zip(decoded(config), tagged, strict=True) if tag}
    assert found == {("de-en", german, english) for english, german in numbered(range(9))}


def test_the_report_adds_up_and_its_page_escapes_text(tmp_path):
    attack = "<script>alert(1)</script> and so on"
    corpora = [corpus(tmp_path, "a", [*KEPT, (attack, attack)]), corpus(tmp_path, "b", numbered(range(7)), domain="b")]
    shown = fnmt("prepare", write_config(tmp_path, train=corpora)).stdout
    report = json.loads((tmp_path / "run/reports/data.json").read_text())
    assert report["pairs"] == {"de-en": {"general": 5, "b": 7}}
    assert ["Total", "5", "7", "12"] in map(str.split, shown.splitlines())
    english = report["languages"][1]
    assert (english["words"], english["lengths"]["5"], sum(english["lengths"].values())) == (47, 8, 12)
    assert (
        english["pieces"]
        == current_shards(load_config(tmp_path / "config.yaml")).open(0).tokens.size / 2
        - report["languages"][0]["pieces"]
    )
    page = html.parse(tmp_path / "run/reports/data.html")
    assert not page.xpath("//script")
    assert page.xpath("//table[@class='examples']//td/text()") == ["identical", "6", attack, attack]


@pytest.mark.parametrize(("seed", "size"), [(2, 20), (1, 40)])
def test_held_out_lines_are_not_drawn_again_under_a_trained_model(tmp_path, seed, size):
    own = corpus(tmp_path, "a", numbered(range(300)))
    prepare(config_of(tmp_path, train=[own | {"split": {"test": 20}}]))
    (tmp_path / "run/model").mkdir()
    with pytest.raises(UserError, match="has been trained on"):
        prepare(config_of(tmp_path, train=[own | {"split": {"test": size}}], seed=seed))
