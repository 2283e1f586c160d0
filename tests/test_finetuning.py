"""Fine-tuning on German alone loses the other languages; neither guard lets that through."""

import json
import shutil
import signal
import subprocess

import numpy as np
import pytest
from support import (
    FNMT,
    ROOT,
    WITH_FNMT,
    fnmt,
    last_reported_update,
    lines_of,
    metrics_of,
    refusal,
    run,
    text_of,
    wait_for,
)

from factored_nmt import Translator
from factored_nmt.config.schema import Finetuning
from factored_nmt.model.folder import Model
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.training.tuning import Tuning
from factored_nmt.workflows.finetune import _replace_folder

QUICK = "finetuning.max_updates=120", "finetuning.checks=2", "finetuning.check_lines=100", "test=[]"
HARSH = "finetuning.replay=0", "finetuning.learning_rate=0.01"


def german_only(system, sample, folder, *others, domain="everyday"):
    """The arguments for a copy of the trained system, with more en-de pairs."""
    shutil.copytree(system / "run", folder / "run", dirs_exist_ok=True)
    files = {language: str(sample / f"everyday/train.{language}") for language in ("en", "de")}
    corpora = json.dumps([{"domain": domain, "files": files, "directions": ["en-de"]}])
    return system / "config.yaml", f"workdir={folder / 'run'}", f"finetuning.train={corpora}", *QUICK, *others


@pytest.fixture(scope="module")
def english(sample):
    return lines_of(sample / "everyday/test.en")


@pytest.fixture(scope="module")
def ruined(system, sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unguarded")
    fnmt("finetune", *german_only(system, sample, folder, "finetuning.guard=false", "finetuning.learning_rate=0.006"))
    return folder / "run/finetuned"


def wrong_share(model, lines, target, **settings):
    outputs = [best.text for (best,) in Translator(model, **settings).n_best(lines, 1, target, "en")]
    return LanguageIdentifier().judge(outputs, target).wrong.mean()


def same_weights(one, other):
    one, other = (Model.load(folder).weights for folder in (one, other))
    return all(np.array_equal(one[name], other[name]) for name in one)


def outcome(folder, number=1):
    return json.loads((folder / f"run/rounds/{number}/reports/finetuning.json").read_text())


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_the_decoding_guard_mends_most_of_what_unguarded_tuning_breaks(ruined, english, precision):
    broken = wrong_share(ruined, english, "fr", guard=False, precision=precision)
    assert broken > 0.5
    assert wrong_share(ruined, english, "fr", precision=precision) < broken / 10


def test_the_guard_leaves_a_healthy_model_and_n_best_lists_alone(model, ruined, english):
    for folder, count in ((model, 1), (ruined, 3)):
        guarded, plain = (Translator(folder, guard=guard).n_best(english, count, "cs", "en") for guard in (True, False))
        assert guarded == plain


def test_a_line_that_cannot_be_mended_is_flagged(ruined, english, tmp_path):
    (shutil.copytree(ruined, tmp_path / "bare") / "piece_counts.npz").unlink()  # as an imported model is
    command = "translate", "-m", tmp_path / "bare", "--from", "en", "--to", "fr", "--json"
    done, plain = fnmt(*command, stdin=text_of(english)), fnmt(*command, "--no-guard", stdin=text_of(english))
    pairs = list(zip(*(map(json.loads, lines_of(each.stdout)) for each in (done, plain)), strict=True))
    flagged = [(one, other) for one, other in pairs if one.get("wrong_language")]
    assert f"{len(flagged)} of {len(english)} lines seem to be in the wrong language" in done.stderr
    assert all(one["translation"] == other["translation"] for one, other in flagged)
    assert "wrong" not in plain.stdout + plain.stderr


def test_defaults_keep_every_language_and_add_a_domain(system, sample, english, tmp_path):
    fnmt("finetune", *german_only(system, sample, tmp_path, domain="letters"))
    tuned = tmp_path / "run/finetuned"
    assert outcome(tmp_path)["best_update"] > 0
    assert Model.load(tuned).codec.factors.domains == ["everyday", "survey", "letters"]
    assert wrong_share(tuned, english, "fr", guard=False) == wrong_share(tuned, english, "cs", guard=False) == 0
    old, start = Translator(tmp_path / "run/model"), Translator(tmp_path / "run/rounds/1/snapshots/00000000")
    assert start.translate(english, "de", "en", "letters") == old.translate(english, "de", "en", "everyday")
    assert same_weights(tmp_path / "run/model", system / "run/model")


def test_a_bad_checkpoint_is_never_the_result_even_without_valid_sets(system, sample, tmp_path):
    done = fnmt("finetune", *german_only(system, sample, tmp_path, *HARSH, "valid=[]", "finetuning.max_rollbacks=0"))
    assert "wrong-language lines in train/" in done.stderr
    assert "Stopping" in done.stderr
    assert "no checkpoint passed the guard" in done.stderr
    assert (outcome(tmp_path)["update"], outcome(tmp_path)["best_update"]) == (60, 0)
    assert same_weights(tmp_path / "run/finetuned", system / "run/model")
    assert [path.name for path in (tmp_path / "run/rounds/1/snapshots").iterdir()] == ["00000000"]


def test_a_rollback_brings_in_replay_and_survives_a_stop(system, sample, english, tmp_path):
    folders = [tmp_path / "whole", tmp_path / "stopped"]
    changes = *HARSH, "finetuning.max_updates=300", "finetuning.checks=5", "training.report_every=5"
    commands = [german_only(system, sample, folder, *changes, domain="letters") for folder in folders]
    assert "Going back to update 0, with half the learning rate and 50% replay" in fnmt("finetune", *commands[0]).stderr
    assert outcome(folders[0])["best_update"] > 60
    assert wrong_share(folders[0] / "run/finetuned", english, "fr", guard=False) == 0
    with subprocess.Popen([*FNMT, "finetune", *map(str, commands[1])], stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: last_reported_update(folders[1] / "run/rounds/1") > 70)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 128 + signal.SIGTERM
    fnmt("finetune", *commands[1])
    assert same_weights(*(folder / "run/finetuned" for folder in folders))
    assert "go on with the next round, or remove checkpoint.pt" in refusal(
        "finetune", *commands[1], "finetuning.guard=false"
    )


def test_two_rounds_by_the_launchers_on_two_ranks_from_a_model_alone(system, sample, tmp_path):
    text = json.dumps([{"domain": "survey", "files": {"de": str(sample / "survey/train.de")}}])
    given = system / "config.yaml", f"workdir={tmp_path / 'run'}", f"start_from={system / 'run/model'}", *QUICK
    given += f"monolingual={text}", "backtranslation.max_lines=300", "finetuning.max_updates=20", "finetuning.checks=1"
    for number in (1, 2):
        logged = run([ROOT / "pipeline/08_backtranslate.sh", *given, f"round={number}"], env=WITH_FNMT).stderr
        run([ROOT / "pipeline/09_finetune.sh", *given, f"round={number}"], env=WITH_FNMT | {"PROCESSES": str(number)})
    assert f"Translating with {tmp_path / 'run/rounds/1/model'}" in logged
    assert same_weights(tmp_path / "run/rounds/2/snapshots/00000000", tmp_path / "run/rounds/1/model")
    assert same_weights(tmp_path / "run/finetuned", tmp_path / "run/rounds/2/model")
    watched = {record["set"][-5:] for record in metrics_of(tmp_path / "run/rounds/2") if record["kind"] == "valid"}
    assert watched == {"en-de", "en-fr", "en-cs", "de-en"}


def test_missing_data_is_explained(system, sample, tmp_path):
    given = german_only(system, sample, tmp_path)
    assert "no new pairs to learn from" in refusal("finetune", *given, "finetuning.train=[]")
    shutil.rmtree(tmp_path / "run/prepared")
    assert "translates de-en, en-cs, but train has no such pairs" in refusal(
        "finetune", *given, "directions=[en-de, en-fr]"
    )


@pytest.mark.parametrize(
    ("wrong", "chrf", "fault"),
    [
        ((0, 2), 50, None),
        ((0, 3), 50, "wrong"),
        ((20, 30), 50, None),
        ((20, 34), 50, "wrong"),
        ((0, 0), 49.6, None),
        ((0, 0), 49.4, "chrF"),
    ],
)
def test_what_counts_as_noise(wrong, chrf, fault):
    before, now = (
        {"set": {"wrong_percent": count / 10, "lines": 1000, "chrf": score, "chrf_noise": 0.2}}
        for count, score in zip(wrong, (50, chrf), strict=True)
    )
    found = Tuning(Finetuning(), None, []).judge(now, before, 0).faults
    assert [phrase[: len(fault or "")] for phrase in found] == ([fault] if fault else [])


@pytest.mark.parametrize(
    ("chrf", "last_loss", "rolls_back"), [(47, 0, False), (47, 0.1, False), (47, 0.05, True), (40, 0, True)]
)
def test_a_small_dip_may_go_on_while_it_shrinks(chrf, last_loss, rolls_back):
    before, now = ({"set": {"wrong_percent": 0, "lines": 1000, "chrf": each, "chrf_noise": 0.2}} for each in (50, chrf))
    verdict = Tuning(Finetuning(), None, []).judge(now, before, last_loss)
    assert (len(verdict.faults), verdict.needs_rollback) == (1, rolls_back)


def test_new_text_takes_the_default_domain_and_cannot_bring_back_split_off_lines(system, sample, tmp_path):
    files = {language: str(sample / f"everyday/train.{language}") for language in ("en", "de")}
    given = f"workdir={tmp_path}", f"start_from={system / 'run/model'}", "train.0.split={test: 100}"
    fnmt(
        "finetune",
        "--prepare-only",
        system / "config.yaml",
        *given,
        f"finetuning.train={json.dumps([{'files': files}])}",
    )
    (found,) = json.loads((tmp_path / "rounds/1/reports/data.json").read_text())["corpora"]
    assert found["domain"] == "everyday"
    assert found["dropped"]["overlap"] >= 100


@pytest.mark.parametrize(("before", "is_kept"), [("round", False), ("own", True), ("link", True)])
def test_publishing_deletes_only_a_copy_of_a_rounds_model(tmp_path, before, is_kept):
    for name, content in {"rounds/1/model": "round", "rounds/2/model": "new", "old": before}.items():
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "weights.safetensors").write_text(content)
    if before == "link":
        (tmp_path / "finetuned").symlink_to(tmp_path / "old")
    else:
        (tmp_path / "old").rename(tmp_path / "finetuned")
    _replace_folder(tmp_path / "finetuned", tmp_path / "rounds/2/model")
    assert (tmp_path / "finetuned/weights.safetensors").read_text() == "new"
    kept = [(each / "weights.safetensors").read_text() for each in tmp_path.glob("finetuned.before-*")]
    assert kept == [before] * is_kept
