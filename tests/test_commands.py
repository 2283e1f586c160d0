"""The main job and the commands around a model, as users call them."""

import json
import os
import pty
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import FNMT, fnmt, lines_of, refusal, run, text_of

from factored_nmt import Translator, UserError
from factored_nmt.model.folder import Model

QUESTION = "Do you have time on Monday?"


def test_run_trains_one_model_for_every_direction_and_domain(system):
    results = json.loads((system / "run/reports/test.json").read_text())
    assert len(results) == 8
    for result in results:
        assert result["bleu"] > 60
        assert result["wrong"] <= 1
        assert len(lines_of(system / f"run/reports/test.{result['set']}.txt")) == result["lines"] == 100
        assert f"{result['bleu']:.2f}" in (system / "stdout").read_text()


def test_both_factors_steer_the_translation(translator):
    assert translator.translate(QUESTION, "de", domain="everyday").startswith("Hast du")
    assert translator.translate(QUESTION, "German", domain="Survey").startswith("Haben Sie")
    assert "vous" in translator.translate(QUESTION, "fr_FR", domain="survey")


def test_a_moved_model_translates_files(model, translator, tmp_path):
    shutil.copytree(model, tmp_path / "moved")
    (tmp_path / "in").write_text(text_of([QUESTION, "", "-99"]))
    assert not fnmt("translate", "-m", "moved", "--to", "cs", "-i", "in", "-o", "out", cwd=tmp_path).stdout
    assert lines_of(tmp_path / "out") == [translator.translate(QUESTION, "cs"), "", "-99"]
    assert "also an input" in refusal("translate", "-m", "moved", "--to", "cs", "-i", "in", "-o", "in", cwd=tmp_path)


def test_a_line_in_a_pipe_is_answered_at_once(model, translator):
    command = [*FNMT, "translate", "-m", model, "--to", "de"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for _ in range(2):
            print(QUESTION, file=process.stdin, flush=True)
            assert process.stdout.readline() == translator.translate(QUESTION, "de") + "\n"


def test_encode_raw_and_decode_make_a_translation(model, translator):
    tokens = fnmt(
        "encode", "-m", model, "--from", "en", "--to", "de", "--domain", "survey", stdin=f"{QUESTION}\n\n"
    ).stdout
    pieces = fnmt("translate", "-m", model, "--raw", stdin=tokens).stdout
    text = fnmt("decode", "-m", model, "--lang", "de", stdin=pieces).stdout
    assert lines_of(text) == [translator.translate(QUESTION, "de", domain="survey"), ""]


def test_n_best_lists_and_scores_agree(model, tmp_path):
    route = ["-m", model, "-m", model, "--to", "de", "--precision", "fp32"]
    record = json.loads(fnmt("translate", *route, "--n-best", "3", stdin=QUESTION).stdout)
    scores = [each["score"] for each in record["n_best"]]
    assert len(scores) == 3
    assert scores == sorted(scores, reverse=True)
    (tmp_path / "target").write_text(record["translation"])
    assert float(fnmt("score", *route, "-t", tmp_path / "target", stdin=QUESTION).stdout) == pytest.approx(
        scores[0], abs=1e-4
    )


def test_sampling_depends_on_the_seed_and_not_on_how_lines_arrive(model):
    def sampler(seed):
        return Translator(model, sample=20, temperature=3, seed=seed)

    one_by_one, together = sampler(1), sampler(1).translate([QUESTION] * 10, "de")
    assert [one_by_one.translate(QUESTION, "de") for _ in range(10)] == together
    assert len(set(together)) > 5
    assert sampler(2).translate([QUESTION] * 10, "de") != together


def test_average(system, tmp_path):
    snapshots = sorted((system / "run/snapshots").iterdir())[-2:]
    fnmt("average", *snapshots, "-o", tmp_path / "mean")
    name = "decoder.1.feed_forward.expand.weight"
    wanted = np.mean([Model.load(each).weights[name] for each in snapshots], axis=0)
    np.testing.assert_allclose(Model.load(tmp_path / "mean").weights[name], wanted, atol=1e-7)
    assert "already exists" in refusal("average", *snapshots, "-o", tmp_path / "mean")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--to", "lt"], "no target language 'lt'; it has de, fr, cs, en"),
        (["--to", "de", "--from", "Klingon"], "no source language 'Klingon'; it has en, de"),
        (["--to", "de", "--domain", "law"], "no domain 'law'; it has everyday, survey"),
        ([], "name the target language with --to"),
        (["--to", "de", "--bean", "2"], "--beam"),
        (["--to", "de", "-i", "absent"], "cannot read absent: No such file"),
        (["--raw"], "standard input, line 1: the model has no language 'lt'; it has de, fr, cs, en"),
    ],
)
def test_a_mistake_is_one_line(model, arguments, message):
    assert message in refusal("translate", "-m", model, *arguments, stdin="▁a|lt|survey\n")


def test_a_damaged_or_newer_model_is_refused(model, tmp_path):
    with pytest.raises(UserError, match=r"did you mean .*/model"):
        Translator(model.parent)
    copy = shutil.copytree(model, tmp_path / "copy")
    os.truncate(copy / "weights.safetensors", 9000)
    with pytest.raises(UserError, match="not copied whole"):
        Translator(copy)
    (copy / "model.json").write_text('{"format_version": 2}')
    with pytest.raises(UserError, match="format version 2"):
        Translator(copy)


def test_training_shows_a_bar_in_a_terminal_and_its_model_joins_no_foreign_ensemble(tiny, model):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*FNMT, "train", tiny], stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"}):
        os.close(theirs)
        shown = subprocess.run(["cat"], stdin=ours, capture_output=True, text=True).stdout
    assert all(part in shown for part in ("━", "tokens/s", "left", "100%"))
    other = tiny.parent / "run/model"
    assert f"{model} and {other} have different vocabularies" in refusal(
        "translate", "-m", model, "-m", other, "--to", "de"
    )


def test_help_and_cpu_translation_import_nothing_heavy(model):
    def imports(*arguments):
        return run([sys.executable, "-X", "importtime", *FNMT[1:], *arguments], stdin=QUESTION).stderr.split()

    assert not {"torch", "numpy", "pydantic", "rich"} & set(imports("--help"))
    assert not {"torch", "sacremoses"} & set(imports("translate", "-m", model, "--to", "de", "--device", "cpu"))


def test_an_untrained_direction_is_named_once(model, caplog):
    translator = Translator(model)
    for source in ("en", "de", "de"):
        translator.translate("Ja", "fr", source)
    assert caplog.text.count("was not trained on") == caplog.text.count("not trained on de-fr") == 1
