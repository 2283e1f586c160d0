import math

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from spreadsheets import write_csv, write_xlsx
from support import fnmt, lines_of, refusal, text_of

from factored_nmt import UserError
from factored_nmt.quality import agreement, labels
from factored_nmt.quality.examples import format_tags, read_columns, read_examples
from factored_nmt.quality.sentences import Sentence

ROWS = [
    ["src", "mt", "pe"],
    ['"Yes", she said', '"Ja", sagte er', '"Ja", sagte sie'],
    ["Good morning", "guten Morgen", "Guten Morgen"],
]


@pytest.mark.parametrize(
    ("translation", "edited", "hter", "tags"),
    [
        ("a b c", "a b c", 0, "OK OK OK OK OK OK OK"),
        ("a x c", "A b c", 1 / 3, "OK BAD OK BAD OK OK OK"),
        ("a c", "z a b c", 0.5, "BAD OK BAD OK OK"),
        ("c a b", "a b c", 1 / 3, "OK BAD OK OK OK OK BAD"),
        ("x y z", "a", 1, "OK BAD OK BAD OK BAD OK"),
        ("", "a", 1, "BAD"),
    ],
)
def test_hter_and_tags(translation, edited, hter, tags):
    assert labels.hter([translation], [edited]) == pytest.approx([hter])
    assert format_tags(labels.word_tags(translation, edited)) == tags


@pytest.mark.parametrize("direction", ["en-de", "et-en", "ru-en"])
def test_labels_agree_with_mlqe_pes(real_data, direction):
    columns = read_columns(real_data / f"qe/test.{direction}.tsv.gz")
    assert agreement.pearson(labels.hter(columns["mt"], columns["pe"]), columns.numbers("hter", 1)) > 0.999
    true = [np.array(line.split()) == "BAD" for line in columns["tags"]]
    assert agreement.of_tags(list(map(labels.word_tags, columns["mt"], columns["pe"])), true)["mcc"] > 0.98


def test_agreement_measures():
    found = agreement.of_scores(np.array([1.0, 2, 2, 10]), np.array([1.0, 2, 3, 4]))
    assert found == pytest.approx({"pearson": 0.8313, "spearman": 0.9487, "mae": 1.75}, abs=1e-4)
    predicted, true = (np.array([0, *bits], bool) for bits in ([1, 0, 1, 0, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0, 0]))
    assert agreement.of_tags([predicted], [true]) == {"mcc_words": pytest.approx(2 / math.sqrt(2 * 1 * 3 * 2))}


@given(st.text(max_size=40))
def test_tokens_hold_all_of_their_words(text):
    words, tokens, owners = sentence = Sentence.of(text)
    assert [
        "".join(t for t, owner in zip(tokens, owners, strict=True) if owner == n) for n in range(len(words))
    ] == words
    assert [token.strip(" ") for token in sentence.spaced()] == tokens


def test_tables_as_people_save_them_give_the_same_labels(tmp_path):
    (tmp_path / "plain.tsv").write_text(text_of(map("\t".join, ROWS)))
    wanted = fnmt("qe", "label", "-i", tmp_path / "plain.tsv").stdout
    assert lines_of(wanted)[1].split("\t")[1:] == [*ROWS[1][1:], "0.333333", "OK OK OK OK OK BAD OK"]
    titled = [["Our edits"], ["Source ", "MT", "Post-edit"], ROWS[1], [], ROWS[2], ["", "", ""]]
    for path in write_xlsx(tmp_path / "a.xlsx", titled), write_csv(tmp_path / "a.csv", titled, "utf-16", delimiter=";"):
        assert fnmt("qe", "label", "-i", path).stdout == wanted


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["src", "mt"], ["a", "b"]], "no column 'hter'"),
        ([["src", "mt", "hter"], ["a", "b", "35"]], "row 2: hter is '35'"),
        ([["src", "mt", "pe"], ["a", "b", ""]], "row 2: pe is empty"),
        ([["src", "mt", "hter", "tags"], ["a", "b", "0,5", "OK BAD"]], "row 2: there are 2 tags"),
        ([["source", "original", "mt"], ["a", "b", "c"]], "two columns for src"),
        ([["src", "mt", "doc_id", "tbleu"], ["a", "b", "", "3"]], "row 2: doc_id is empty"),
        ([["src", "mt", "doc_id", "tbleu"], ["a", "b", "d", "3"], ["a", "b", "d", "4"]], "differs within"),
        ([["text", "other"], ["a", "b"]], "needs a header with src and mt"),
    ],
)
def test_faulty_tables_are_refused_by_row(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        read_examples(write_csv(tmp_path / "table.csv", rows))


def test_document_labels(tmp_path):
    references = {("one", "0"): "the cat sat on the mat", ("one", "1"): "a cat", ("two", "0"): "the dog ran a mile"}
    systems = {
        "best": list(references.values()),
        "worst": ["x"] * 3,
        "some": ["the cat sat on a mat", "a dog", "the dog"],
    }
    write_csv(
        tmp_path / "docs.csv", [["doc_id", "seg", "src", "ref"], *([*key, "s", ref] for key, ref in references.items())]
    )
    rows = [[name, *key, text] for name, own in systems.items() for key, text in zip(references, own, strict=True)]
    write_csv(tmp_path / "mt.csv", [["system", "doc_id", "seg", "mt"], *reversed(rows)])
    command = "qe", "label", "-i", "mt.csv", "--docs", "docs.csv"
    header, first, *_ = (line.split("\t") for line in lines_of(fnmt(*command, cwd=tmp_path).stdout))
    outputs, wanted = systems["some"][:2], systems["best"][:2]
    own = [
        sacrebleu.sentence_bleu(output, [reference]).score for output, reference in zip(outputs, wanted, strict=True)
    ]
    # Only cat, twice, and sat, on and mat are not in both documents.
    scores = [
        own[0],
        sacrebleu.corpus_bleu(outputs, [wanted]).score,
        np.average(own, weights=[6, 2]),
        np.average(own, weights=[5, 2]),
    ]
    assert (header[-4:], list(map(float, first[-4:]))) == (
        ["sentence_bleu", "bleu", "wbleu", "tbleu"],
        pytest.approx(scores, abs=1e-3),
    )
    extremes = lines_of(fnmt(*command, "--systems", "extremes", cwd=tmp_path).stdout)[1:]
    assert {line.split("\t")[1] for line in extremes} == {"best", "worst"}
    write_csv(tmp_path / "mt.csv", [["system", "doc_id", "seg", "mt"], *rows[1:]])
    assert "system best lacks document one, segment 0" in refusal(*command, cwd=tmp_path)


def test_labels_with_stray_quotation_marks_are_read_back(tmp_path):
    table = write_xlsx(tmp_path / "a.xlsx", [["src", "mt", "pe"], ["Yes, sir", '"Ja Herr', 'Ja Herr"']])
    fnmt("qe", "label", "-i", table, "-o", tmp_path / "labels.tsv")
    assert read_examples(tmp_path / "labels.tsv")[1].pairs[0].translation.words == ['"Ja', "Herr"]


def test_tables_in_two_directions_are_not_joined(real_data):
    tables = [part for each in ("en-de", "et-en") for part in ("-i", real_data / f"qe/valid.{each}.tsv.gz")]
    assert "seems to be et-en" in refusal("qe", "label", *tables)
