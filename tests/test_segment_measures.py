import json
import os
import random

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from support import fnmt, lines_of, refusal, text_of, write_tiny_encoder

from factored_nmt.corpus.lines import read_lines
from factored_nmt.evaluation.edits import translation_edits
from factored_nmt.evaluation.metrics import Scorer

WORDS = st.lists(st.sampled_from("abcd"), max_size=12).map(" ".join)
WORDNET = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE LexicalResource SYSTEM "http://globalwordnet.github.io/schemas/WN-LMF-1.0.dtd">
<LexicalResource xmlns:dc="http://purl.org/dc/elements/1.1/">
<Lexicon id="tiny" label="Tiny" language="de" email="" license="" version="1">
<LexicalEntry id="a"><Lemma writtenForm="Ansicht" partOfSpeech="n"/><Sense id="a1" synset="s"/></LexicalEntry>
<LexicalEntry id="b"><Lemma writtenForm="Meinung" partOfSpeech="n"/><Sense id="b1" synset="s"/></LexicalEntry>
<Synset id="s" ili="" partOfSpeech="n"/>
</Lexicon></LexicalResource>
"""


def write(folder, **files):
    for name, lines in files.items():
        (folder / name).write_text(text_of(lines))


def segments_of(folder, *options, **run):
    fnmt("evaluate", "--ref", "ref", "hyp", "--segments", "out.tsv", *options, cwd=folder, **run)
    header, *rows = (line.split("\t") for line in lines_of(folder / "out.tsv"))
    return [dict(zip(header[2:], map(float, row[2:]), strict=True)) for row in rows]


@given(st.lists(st.tuples(WORDS, WORDS, WORDS), min_size=1, max_size=4), st.integers(1, 2))
def test_ter_equals_sacrebleus(rows, count):
    outputs, *references = list(zip(*rows, strict=True))[: count + 1]
    metric = sacrebleu.TER()
    wanted, found = metric.corpus_score(outputs, references), Scorer(references, ter=True).score(outputs)
    assert (found.ter, found.ter_signature) == (pytest.approx(wanted.score), str(metric.get_signature()))


@pytest.mark.parametrize(("words", "wanted", "kinds"), [(70, 60, 30), (2, 140, 5), (130, 3, 5), (45, 75, 4)])
def test_ter_keeps_tercoms_limits_on_long_lines(words, wanted, kinds):
    draw = random.Random(words)
    line, reference = ([str(draw.randrange(kinds)) for _ in range(count)] for count in (words, wanted))
    assert (
        translation_edits([line], [reference])[0]
        == sacrebleu.sentence_ter(" ".join(line), [" ".join(reference)]).num_edits
    )


def test_ter_of_real_systems_equals_sacrebleus(real_data):
    outputs, references = (
        [line.split("\t")[3] for line in read_lines(real_data / f"document_qe/newstest2015.de-en.{part}.tsv.gz")][1:300]
        for part in ("mt", "docs")
    )
    assert Scorer([references], ter=True).score(outputs).ter == sacrebleu.corpus_ter(outputs, [references]).score


def test_scores_by_domain_and_length_are_those_of_the_lines_alone(tmp_path):
    references = ["Ja", "Wir fahren morgen mit dem Zug", "Die Kinder spielen heute im Garten", "Weiß nicht"]
    outputs = ["Ja", "Wir fahren heute mit dem Zug", "Die Kinder spielen heute im Park", "Keine Ahnung"]
    write(tmp_path, ref=references, hyp=outputs, domains=["survey", "news", "news ", "survey"])
    command = "evaluate", "--ref", "ref", "hyp", "--domains", "domains"
    (found,) = json.loads(fnmt(*command, "--json", cwd=tmp_path).stdout)
    metrics = {"bleu": sacrebleu.corpus_bleu, "chrf": sacrebleu.corpus_chrf, "ter": sacrebleu.corpus_ter}
    wanted = {name: pytest.approx(metric(outputs[1:3], [references[1:3]]).score) for name, metric in metrics.items()}
    assert found["by_domain"]["news"] == found["by_length"]["4–9"] == {"lines": 2, **wanted}
    assert "0–3" in fnmt(*command, "--by-length", cwd=tmp_path).stdout
    assert "TER" not in fnmt(*command, "--no-ter", cwd=tmp_path).stdout
    assert "also an input" in refusal(*command, "--html", "ref", cwd=tmp_path)
    assert "two outputs" in refusal(*command, "--html", "out", "--segments", "out", cwd=tmp_path)


def test_each_segments_measures(tmp_path):
    references = ["The children play in the garden.", "a b c d", "Yes", ""]
    write(tmp_path, ref=references, hyp=["The children played in the garden.", "c d a b", "Yes", ""])
    stems, moved, same, blank = segments_of(tmp_path, "--lang", "en")
    assert (stems["levenshtein"], stems["fuzzy"]) == (2, pytest.approx(100 * 5 / 6, abs=1e-3))
    assert stems["meteor"] == pytest.approx(100 * (1 - 0.5 / 6**3), abs=1e-3)
    assert stems["bleu2"] == pytest.approx(100 * (6 / 7 * 4 / 6) ** 0.5, abs=1e-3)
    assert (moved["fuzzy"], same["bleu2"], same["levenshtein"], blank["levenshtein"]) == (50, 100, 0, 0)


def test_bigram_bleu_has_nists_smoothing():
    scorer = Scorer([["a b c d"]])
    assert scorer.sentence_bleu(scorer.statistics(["d c b a"]), 2)[0] == pytest.approx(100 * (1 / (2 * 3)) ** 0.5)


def test_meteor_takes_synonyms_from_an_installed_wordnet(tmp_path, monkeypatch):
    import wn

    write(tmp_path, ref=["Das sind meine Ansichten"], hyp=["Das sind meine Meinungen"])
    (tmp_path / "tiny.xml").write_text(WORDNET)
    environment = os.environ | {"WN_DATA_DIR": str(tmp_path / "wn")}
    (before,) = segments_of(tmp_path, env=environment)
    monkeypatch.setattr(wn.config, "data_directory", tmp_path / "wn")
    wn.add(tmp_path / "tiny.xml", progress_handler=None)
    (after,) = segments_of(tmp_path, env=environment)
    assert (before["meteor"] < 75, after["meteor"] > 99) == (True, True)


def test_cosine_from_an_encoder_in_a_folder(tmp_path):
    write(tmp_path, ref=["a dog runs", "a dog runs"], hyp=["a dog runs", "the police"])
    same, other = segments_of(tmp_path, "--embeddings", write_tiny_encoder(tmp_path / "encoder"))
    assert (same["cosine"], other["cosine"] < 0.99) == (pytest.approx(1), True)


@pytest.mark.slow
def test_cosine_from_the_hub_knows_a_paraphrase(tmp_path):
    write(tmp_path, ref=["Der Arzt kommt morgen."] * 2, hyp=["Morgen kommt der Doktor.", "Der Zug fährt heute."])
    near, far = segments_of(tmp_path, "--embeddings", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    assert near["cosine"] > 0.9 > 0.6 > far["cosine"]


@pytest.mark.slow
def test_the_page_marks_differences_and_keeps_text_as_text(tmp_path, browser_page):
    attack = "<script>document.title='run'</script>"
    write(
        tmp_path,
        ref=["Wir fahren mit dem Zug", "Ja"],
        src=[attack, "Yes"],
        **{"$a$<b>": [f"Wir {attack} mit dem Zug", "Ja"]},
    )
    fnmt("evaluate", "--ref", "ref", "$a$<b>", "ref", "--source", "src", "--html", "page.html", cwd=tmp_path)
    browser_page.goto((tmp_path / "page.html").as_uri())
    assert browser_page.title() == "Evaluation"
    assert browser_page.locator(".worst .removed").all_inner_texts() == [attack]
    assert browser_page.locator(".worst .added").all_inner_texts() == ["fahren"]
    assert "often above human level" in browser_page.locator("#scores tr").last.inner_text()
    assert browser_page.locator("img").evaluate("picture => picture.naturalWidth") > 0


def test_blank_lines_do_not_hide_the_worst_segments(tmp_path):
    for name, text in (("ref", "Das ist gut"), ("hyp", "Nothing alike")):
        (tmp_path / name).write_text(f"{text}\n\n" * 40)
    fnmt("evaluate", "--ref", "ref", "hyp", "--html", "page.html", cwd=tmp_path)
    assert (tmp_path / "page.html").read_text().count("Nothing alike") == 30
