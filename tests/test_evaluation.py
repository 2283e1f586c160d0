import json

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from support import fnmt, text_of

from factored_nmt.corpus.lines import read_lines
from factored_nmt.evaluation.metrics import Scorer
from factored_nmt.text.normalize import normalize

GERMAN = "Die Kinder spielen heute im Garten."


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


def test_bootstrap_samples_are_paired_and_spread_around_the_score():
    references = [f"Das ist der {number}. Satz in diesem Text." for number in range(60)]
    outputs = [line if number % 2 else "Ganz andere Worte stehen hier." for number, line in enumerate(references)]
    scorer = Scorer([references])
    samples = scorer.resampled(scorer.statistics(outputs), 200)
    assert samples.mean(1) == pytest.approx(scorer.score(outputs)[:2], abs=2)
    assert (samples.std(1) > 2).all()
    assert (samples == scorer.resampled(scorer.statistics(outputs), 200)).all()


def test_significance_intervals_and_unseen_lines(tmp_path):
    references = [f"Das ist der {number}. Satz in diesem langen Text." for number in range(80)]
    texts = {
        "ref": references,
        "src": [f"Line {number}" for number in range(80)],
        "train": ["Line  1", "Line 2", "Other"],
    }
    for name, spoilt in {"base": range(3, 40), "same": range(4, 41), "better": range(3, 10)}.items():
        texts[name] = ["Ganz andere Worte stehen hier." if n in spoilt else line for n, line in enumerate(references)]
    for name, lines in texts.items():
        (tmp_path / name).write_text(text_of(lines))
    command = "evaluate", "--ref", "ref", "base", "same", "better", "--source", "src", "--train", "train"
    base, same, better = json.loads(fnmt(*command, "--json", cwd=tmp_path).stdout)
    assert base["bleu_interval"][0] < base["bleu"] < base["bleu_interval"][1]
    assert (same["bleu_p"] > 0.5, better["bleu_p"] < 0.01, better["chrf_p"] < 0.01) == (True, True, True)
    assert base["seen"] == {"lines": 2, "bleu": pytest.approx(100), "chrf": pytest.approx(100), "ter": 0}
    unseen = [[line for n, line in enumerate(texts[name]) if n not in (1, 2)] for name in ("base", "ref")]
    assert base["unseen"]["bleu"] == pytest.approx(sacrebleu.corpus_bleu(unseen[0], unseen[1:]).score)
    assert "Overlap: 2 of 80 lines" in fnmt(*command, cwd=tmp_path).stdout


LINE = st.text("ab, .ä\u00a0", max_size=14)


@given(st.lists(st.sampled_from([*"aä1.,-&;( \u00a0\t", "&amp;", "<skipped>"]), max_size=14).map("".join))
def test_words_are_those_of_sacrebleus_tokenizer(line):
    assert Scorer([["a"]]).words(line) == sacrebleu.BLEU().tokenizer(line.rstrip()).split()


@given(st.lists(st.tuples(LINE, LINE, LINE), min_size=1, max_size=9), st.integers(1, 2))
def test_counts_equal_sacrebleus(rows, count):
    outputs, *references = ([normalize(line) for line in side] for side in list(zip(*rows, strict=True))[: count + 1])
    found = Scorer(references).statistics(outputs)
    for own, metric in zip(found[:2], (sacrebleu.BLEU(force=True), sacrebleu.CHRF()), strict=True):
        assert own.tolist() == metric._extract_corpus_statistics(outputs, references)


def test_scores_of_real_text_equal_sacrebleus(real_data):
    outputs, reference = (list(map(normalize, read_lines(real_data / f"news/test.{each}.gz"))) for each in ("fr", "en"))
    wanted = [metric(outputs, [reference]).score for metric in (sacrebleu.corpus_bleu, sacrebleu.corpus_chrf)]
    assert list(Scorer([reference]).score(outputs)[:2]) == wanted


@pytest.mark.parametrize(("text", "tokenizer"), [("我非常同意这个说法。", "zh"), ("私はこの意見に賛成です。", "char")])
def test_a_language_without_spaces_is_noticed(text, tokenizer):
    wanted = sacrebleu.corpus_bleu([text[1:]], [[text]], tokenize=tokenizer).score
    assert Scorer([[text]]).score([text[1:]]).bleu == pytest.approx(wanted) != 0
