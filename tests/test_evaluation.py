import json

import pytest
import sacrebleu
from support import fnmt, refusal, text_of

from factored_nmt.corpus.lines import read_lines
from factored_nmt.evaluation.audit import audit
from factored_nmt.evaluation.metrics import Scorer
from factored_nmt.text.language_id import LanguageIdentifier, Verdict

GERMAN, ENGLISH = "Die Kinder spielen heute im Garten.", "The children are playing in the garden today."


@pytest.fixture(scope="module")
def identifier():
    return LanguageIdentifier()


def test_evaluate_gives_sacrebleus_scores_and_signatures(tmp_path):
    references = [GERMAN, "Wir fahren morgen mit dem Zug nach Bonn."]
    outputs = ["Die Kinder spielen heute im Park.", "Morgen fahren wir mit dem Zug nach Bonn."]
    (tmp_path / "ref").write_text(text_of(references))
    (tmp_path / "hyp").write_text(text_of(outputs))
    found, perfect = json.loads(fnmt("evaluate", "--ref", "ref", "hyp", "ref", "--json", cwd=tmp_path).stdout)
    assert found["bleu"] == pytest.approx(sacrebleu.corpus_bleu(outputs, [references]).score)
    assert found["chrf"] == pytest.approx(sacrebleu.corpus_chrf(outputs, [references]).score)
    assert perfect["bleu"] == pytest.approx(100)
    assert "nrefs:1|case:mixed|eff:no|tok:13a" in fnmt("evaluate", "--ref", "ref", "hyp", cwd=tmp_path).stdout


def test_a_bleu_of_zero_on_short_lines_is_explained():
    scores = Scorer([["Stimme zu", "Weiß nicht"]]).score(["Stimme zu", "Weiß nicht"])
    assert (scores.bleu, scores.chrf) == (0, 100)
    assert "no line has 4 words" in scores.note


def test_audit_counts(tmp_path):
    (tmp_path / "out").write_text(text_of([GERMAN, ENGLISH, "ja", "", "Les enfants jouent dans le jardin."]))
    (tmp_path / "src").write_text(text_of([ENGLISH] * 3 + ["", ENGLISH]))
    counts = json.loads(fnmt("audit", "--lang", "German", "out", "--source", "src", "--json", cwd=tmp_path).stdout)
    assert counts == {
        "language": "de",
        "lines": 5,
        "wrong": 2,
        "undecided": 2,
        "copied": 1,
        "wrong_languages": {"en": 1, "fr": 1},
    }
    assert "fastText cannot identify 'xx'" in refusal("audit", "--lang", "xx", "out", cwd=tmp_path)


@pytest.mark.parametrize("text", ["ja", "nie", "Tom Smith", "1234567890123456", ""])
def test_short_text_is_undecided(identifier, text):
    assert identifier.judge(text, "cs").verdict is Verdict.UNDECIDED


@pytest.mark.parametrize("text", [GERMAN, ENGLISH])
def test_case_and_newlines_do_not_change_the_verdict(identifier, text):
    assert identifier.judge(text.upper().replace(" ", "\n", 1), "de") == identifier.judge(text, "de")


def test_human_news_is_seldom_called_wrong_and_foreign_news_mostly_is(identifier, real_data):
    lines = [(line, None) for line in read_lines(real_data / "news/test.cs.gz")]
    assert audit(lines, "cs", identifier).wrong / len(lines) < 0.005
    assert audit(lines, "de", identifier).wrong / len(lines) > 0.9
