import json
import shutil

import numpy as np
import openpyxl
import pytest
import torch
from spreadsheets import all_rows_of, write_xlsx
from support import fnmt, lines_of, refusal, text_of, write_post_edits, write_tiny_encoder

from factored_nmt import Estimator, Translator, UserError
from factored_nmt.quality.examples import read_examples
from factored_nmt.workflows.estimators import measure, train_estimator

SOURCE, GOOD, BAD = "Do you have time on Monday?", "Haben Sie am Montag Zeit?", "Haben xyzzy xyzzy Montag xyzzy"
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


@pytest.fixture(scope="module")
def tables(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    return [write_post_edits(folder / f"{split}.tsv", sample, split) for split in ("train", "valid", "test")]


@pytest.fixture(scope="module")
def estimator(tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("estimator") / "birnn"
    fnmt("qe", "train", "--arch", "birnn", "--train", tables[0], "--valid", tables[1], "--epochs", 8, "-o", folder)
    return folder


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", ["birnn", "postech", "pretrained"])
def test_each_architecture_learns_scores_and_tags_and_its_folder_stands_alone(
    architecture, device, tables, model, tmp_path
):
    basis = tmp_path / "basis"
    write_tiny_encoder(basis) if architecture == "pretrained" else shutil.copytree(model, basis)
    options = {"recipe": {"epochs": 8, "learning_rate": 0.004}, "basis": basis, "device": device}
    train_estimator(tables[:1], tables[1:2], tmp_path / "new", architecture=architecture, **options)
    shutil.rmtree(basis)
    loaded, (_, test) = Estimator.load((tmp_path / "new").rename(tmp_path / "moved"), device), read_examples(tables[2])
    found = measure(loaded, test)
    assert (found["sentences"]["pearson"] > 0.85, found["tags"]["mcc_words"] > 0.85) == (True, True), found
    alone, among_others = next(loaded.estimate(test.pairs[:1])), next(loaded.estimate(test.pairs))
    assert alone.probabilities == pytest.approx(among_others.probabilities, abs=0.03)
    odd = [
        ("", ""),
        (SOURCE, ""),
        ("", GOOD),
        (" ".join([SOURCE] * 300), " ".join([BAD] * 300)),
        ("x" * 9000, "\0 ▁" + "y" * 9000),
    ]
    scores = loaded.predict(odd)
    assert (scores[:3], scores[3] > 0.2, 0 <= scores[4] <= 1) == ([0, 1, 1], True, True)


def test_predict_gives_one_line_a_row_with_tags_and_phrases(estimator, tmp_path):
    rows = ["mt\tsrc", f"{GOOD}\t{SOURCE}", f"{GOOD[:-1]} ?\t{SOURCE[:-1]} ?", "\t", f"{BAD}\t{SOURCE}"]
    (table := tmp_path / "in.tsv").write_text(text_of(rows))
    good, tokenized, blank, bad = map(float, lines_of(fnmt("qe", "predict", "-m", estimator, "-i", table).stdout))
    assert (good < 0.1, tokenized, blank, bad > 0.4) == (True, pytest.approx(good, abs=1e-3), 0, True)
    last = json.loads(lines_of(fnmt("qe", "predict", "-m", estimator, "-i", table, "--json").stdout)[-1])
    assert last["tags"].split()[1::2] == ["OK", "BAD", "BAD", "OK", "BAD"]
    assert [(each["text"], each["score"] > 0.5) for each in last["phrases"]][:2] == [
        ("Haben", False),
        ("xyzzy xyzzy", True),
    ]


def test_text_in_other_languages_is_refused(estimator, sample, tmp_path):
    sides = [lines_of(sample / "everyday" / f"train.{each}")[:60] for each in ("en", "fr")]
    (table := tmp_path / "in.tsv").write_text(text_of(["src\tmt", *map("\t".join, zip(*sides, strict=True))]))
    assert "seems to be en-fr, and the estimator has learnt en-de" in refusal(
        "qe", "predict", "-m", estimator, "-i", table
    )


def test_fine_tuning_learns_a_teams_own_faults(estimator, sample, tmp_path):
    own = [write_post_edits(tmp_path / f"{split}.tsv", sample, split, fault="heute") for split in ("train", "valid")]
    command = "qe", "train", "--start-from", estimator, "--train", own[0], "--valid", own[1], "--epochs", 10
    fnmt(*command, "-o", tmp_path / "tuned")
    before = measure(Estimator.load(estimator), read_examples(own[1])[1])
    after = json.loads(fnmt("qe", "evaluate", "-m", tmp_path / "tuned", "-i", own[1], "--json").stdout)
    assert after["tags"]["mcc_words"] > max(0.8, before["tags"]["mcc_words"])
    assert "already exists" in refusal(*command, "-o", estimator)


def test_documents_get_a_score_and_weights(tables, model, tmp_path):
    for path, name in zip(tables, ("train", "valid", "test"), strict=True):
        rows = sorted((line.split("\t") for line in lines_of(path)[1:]), key=lambda row: "xyzzy" in row[1])
        lines = [[f"d{n // 5}", str(n % 5), *row] for n, row in enumerate(rows)]
        (tmp_path / "set.tsv").write_text(text_of(map("\t".join, [["doc_id", "seg", "src", "mt", "ref"], *lines])))
        fnmt("qe", "label", "-i", "set.tsv", "--docs", "set.tsv", "-o", f"{name}.tsv", cwd=tmp_path)
    files = [tmp_path / "train.tsv"], [tmp_path / "valid.tsv"], tmp_path / "new"
    train_estimator(*files, architecture="birnn", recipe={"epochs": 8})
    found = measure(Estimator.load(files[2]), read_examples(tmp_path / "test.tsv")[1])
    assert (found["documents"]["count"], found["documents"]["pearson"] > 0.9) == (80, True)
    first = json.loads(lines_of(fnmt("qe", "predict", "-m", "new", "-i", "set.tsv", "--json", cwd=tmp_path).stdout)[0])
    assert (first["document"], first["tbleu"] > 80, [each["row"] for each in first["sentences"]]) == (
        "d0",
        True,
        [2, 3, 4, 5, 6],
    )
    assert sum(each["weight"] for each in first["sentences"]) == pytest.approx(1, abs=1e-3)
    with pytest.raises(UserError, match="marking lines needs one of hter"):
        Translator(model, qe=files[2])


def test_translate_marks_each_line(estimator, model):
    found = lines_of(fnmt("translate", "-m", model, "--to", "de", "--qe", estimator, stdin=f"{SOURCE}\n\n-99\n").stdout)
    (_, mark, hter), *others = (line.split("\t") for line in found)
    assert (mark, float(hter) <= 0.1, others) == ("keep", True, [["", "keep", ""], ["-99", "keep", ""]])
    assert "has learnt en-de, not en-fr" in refusal(
        "translate", "-m", model, "--from", "en", "--to", "fr", "--qe", estimator
    )
    settings = Estimator.load(estimator).settings
    assert list(map(settings.mark, [0.1, 0.11, 0.4])) == ["keep", "post-edit", "redo"]


def test_without_an_estimator_the_models_confidence_is_named_as_such(model, translator):
    found = json.loads(fnmt("translate", "-m", model, "--to", "de", "--json", stdin=SOURCE).stdout)
    assert (found["model_confidence"], "mark" in found) == (pytest.approx(np.exp(found["score"]), abs=1e-3), False)
    assert translator.results([SOURCE], "de")[0].quality == f"model confidence {found['model_confidence']:.2f}"


def test_sheets_and_review_workbooks_are_marked_and_post_edits_come_back(estimator, model, tmp_path):
    table = write_xlsx(tmp_path / "in.xlsx", [["text"], [SOURCE], ["How much do you trust the police?"], [SOURCE]])
    options = "-m", model, "--from", "en", "--to", "de", "--qe", estimator
    fnmt("sheet", table, "--column", "text", *options, "-o", tmp_path / "sheet.xlsx")
    header, first, *_ = all_rows_of(tmp_path / "sheet.xlsx")
    assert (header[-1], first[-1][:11]) == ("text_QUALITY", "keep (HTER ")
    fnmt("review", table, *options, "-o", review := tmp_path / "review.xlsx")
    header, first, *_ = all_rows_of(review)
    assert first[header.index("quality")].startswith("keep (HTER ")
    book = openpyxl.load_workbook(review)
    for row, text in ((2, "ok"), (3, "Ganz anders")):
        book.active.cell(row, header.index("reviewer") + 1, text)
    book.save(review)
    assert read_examples(review)[1].scores.tolist() == [0, 1]
    assert len(lines_of(fnmt("qe", "predict", "-m", estimator, "-i", review).stdout)) == 3


def test_a_line_in_brackets_is_judged_too(estimator, model):
    assert Translator(model, qe=estimator).results([f"[{SOURCE}]"], "de", "en")[0].hter is not None
