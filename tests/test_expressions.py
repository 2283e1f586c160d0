import json
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TINY, config_of, fnmt, lines_of, refusal, sample_corpora, text_of

from factored_nmt import UserError
from factored_nmt.corpus.lines import read_lines
from factored_nmt.memory.wording import Wording
from factored_nmt.mwe import tagged
from factored_nmt.mwe.matching import FOLDER, Patterns
from factored_nmt.mwe.occurrences import Finder
from factored_nmt.mwe.tagged import Token
from factored_nmt.records import Direction
from factored_nmt.shards import ShardFolder
from factored_nmt.training.sampling import group_rates

EN_DE = Direction("en", "de")
THINGS = {
    "red/ADJ wine/NOUN": "Rotwein/NOUN",
    "old/ADJ town/NOUN": "alte/ADJ Stadt/NOUN",
    "Security/PROPN Council/PROPN": "Sicherheitsrat/NOUN",
    "small/ADJ dog/NOUN": "kleine/ADJ Hund/NOUN",
    "Anna/PROPN": "Anna/PROPN",
    "water/NOUN": "Wasser/NOUN",
    "bread/NOUN": "Brot/NOUN",
}
WANTED = {
    ("red wine", "Rotwein"),
    ("old town", "alte Stadt"),
    ("Security Council", "Sicherheitsrat"),
    ("small dog", "kleine Hund"),
}
LANGUAGES = "--from", "en", "--to", "de"


def sentence(text):
    return [Token(form, form, tag, True) for form, tag in (each.split("/") for each in text.split())]


@pytest.fixture
def corpus(tmp_path):
    for language, side in (("en", list(THINGS)), ("de", list(THINGS.values()))):
        lines = [" ,/PUNCT ".join(own) + " ./PUNCT" for own in permutations(side, 3)] * 10
        (tmp_path / language).write_text(text_of(tagged.as_conllu(sentence(line)) for line in ["", *lines]))
    return tmp_path


def test_expressions_are_found_aligned_and_serve_as_a_glossary(corpus):
    done = fnmt("mwe", "extract", "en", "de", *LANGUAGES, "-o", "out.tsv", "--sentences", "held.tsv", cwd=corpus)
    header, *rows = (line.split("\t") for line in lines_of(corpus / "out.tsv"))
    assert (header[:3], {tuple(row[:2]) for row in rows}) == (["en", "de", "score"], WANTED)
    assert ({row[3] for row in rows}, "1 had a side empty" in done.stderr) == ({"900"}, True)
    assert len(lines_of(corpus / "held.tsv")) == 1 + 10 * (210 - 6)
    assert Wording(glossary=corpus / "out.tsv").glossary(EN_DE).whole("red wine").forms == ("Rotwein",)
    assert (
        fnmt("mwe", "extract", "en", "de", *LANGUAGES, "--workers", 1, cwd=corpus).stdout
        == (corpus / "out.tsv").read_text()
    )


def test_a_trained_tagger_gives_the_same_expressions_from_plain_text(corpus):
    for language in EN_DE:
        texts = [tagged.written(tagged.parse(block, corpus)) for block in tagged.blocks(corpus / language)]
        (corpus / f"text.{language}").write_text(text_of(texts))
        (corpus / "treebank").write_text(
            text_of(f"{block.text}\n" for block in list(tagged.blocks(corpus / language))[:200])
        )
        fnmt("mwe", "tagger", "treebank", "-o", f"{language}.udpipe", "--iterations", 2, cwd=corpus)
    fnmt("mwe", "tag", "-m", "de.udpipe", "--lang", "de", "-i", "text.de", "-o", "tagged.de", cwd=corpus)
    command = "mwe", "extract", "text.en", "tagged.de", *LANGUAGES
    found = lines_of(fnmt(*command, "--source-tagger", "en.udpipe", cwd=corpus).stdout)[1:]
    assert {tuple(line.split("\t")[:2]) for line in found} == WANTED
    assert "is not CoNLL-U" in refusal(*command, cwd=corpus)
    assert "is not a UDPipe 1 model" in refusal(*command, "--source-tagger", "de", cwd=corpus)


def test_faulty_input_is_named(corpus):
    text = (corpus / "de").read_text()
    (corpus / "de").write_text(text + "1\tJa\tja\tINTJ\n")
    assert "en has 2101 sentences and de has 2102" in refusal("mwe", "extract", "en", "de", *LANGUAGES, cwd=corpus)
    (corpus / "de").write_text(text.replace("\tNOUN", "\tNN", 1))
    assert "de, line 4: 'NN' is not a universal tag" in refusal("mwe", "extract", "en", "de", *LANGUAGES, cwd=corpus)
    assert "there are patterns for cs, de, en, lv" in refusal(
        "mwe", "extract", "en", "de", "--from", "en", "--to", "fi", cwd=corpus
    )


def test_a_contraction_is_one_token():
    rows = [
        "1-2 zum _ _",
        "1 zu zu ADP",
        "2 dem der DET",
        "2.1 x x X",
        "3 Beispiel _ NOUN _ _ _ _ _ SpaceAfter=No",
        "4 . . PUNCT",
    ]
    found = tagged.parse(tagged.Block(1, "\n".join(rows).replace(" ", "\t")), Path())
    assert (tagged.written(found), [each.tag for each in found]) == ("zum Beispiel.", ["ADP", "NOUN", "PUNCT"])


FORM = st.text('ab#-.1ä"', min_size=1, max_size=3)


@given(st.lists(st.builds(Token, FORM, FORM, st.sampled_from(tagged.TAGS), st.booleans()), max_size=5))
def test_conllu_comes_back(tokens):
    assert tagged.parse(tagged.Block(1, tagged.as_conllu(tokens).rstrip("\n")), Path()) == tokens


@pytest.mark.parametrize(
    ("language", "text", "wanted"),
    [
        ("en", "in/ADP front/NOUN of/ADP a/DET light/ADJ blue/ADJ car/NOUN", "in front of a light blue car"),
        ("de", "eine/DET Entscheidung/NOUN treffen/VERB", "Entscheidung treffen"),
        ("cs", "ministr/NOUN zahraničních/ADJ věcí/NOUN", "ministr zahraničních věcí"),
        ("lv", "Eiropas/PROPN Savienība/NOUN", "Eiropas Savienība"),
    ],
)
def test_the_shipped_patterns_take_whole_phrases(language, text, wanted):
    tokens = sentence(text)
    found = {tagged.written(tokens[start:end]) for start, end in Patterns(FOLDER / f"{language}.txt").spans([tokens])}
    assert wanted in found
    assert not {"blue car", "front of a light blue car"} & found


def test_the_latvian_patterns_find_expressions_in_a_treebank(real_data):
    path = real_data / "treebanks/lvtb_dev.lv.conllu.gz"
    sentences = [tagged.parse(block, path) for block in tagged.blocks(path)]
    assert sum(end - start > 1 for start, end in Patterns(FOLDER / "lv.txt").spans(sentences)) > len(sentences)
    assert tagged.written(sentences[0]) == next(line[9:] for line in read_lines(path) if line.startswith("# text = "))


@given(st.lists(st.sampled_from(["NOUN", "adj", '"of"', *'()|?*+!="#', "{2}", "{3,1}", "X", "\n"]), max_size=8))
def test_a_pattern_file_works_or_names_its_fault(tmp_path_factory, parts):
    (path := tmp_path_factory.getbasetemp() / "patterns.txt").write_text(" ".join(parts))
    try:
        spans = Patterns(path).spans([sentence("red/ADJ wine/NOUN of/ADP"), sentence("Spain/NOUN")])
    except UserError as error:
        assert str(path) in str(error)
    else:
        assert all(start < end <= 3 or (start, end) == (4, 5) for start, end in spans)


def test_expressions_are_found_in_other_inflections_and_only_with_their_translation():
    finder = Finder([("old town", "alte Stadt"), ("town", "Stadt")], EN_DE)
    assert finder.occurrences("In the Old towns", "In der alten Stadt") == [((7, 16), (7, 18))]
    assert finder.occurrences("the old town", "die Altstadt") == []


def test_mixed_expressions_come_round_at_each_interval_and_sentences_are_not_taken_for_duplicates(sample, tmp_path):
    corpora = sample_corpora(sample, ("train",), ("en", "de"), ("everyday",))
    pairs = zip(*(lines_of(sample / "everyday" / f"train.{each}")[:20] for each in EN_DE), strict=True)
    (tmp_path / "held.tsv").write_text(text_of(["en\tde", *map("\t".join, pairs)]))
    corpora["train"].append({"file": "held.tsv", "languages": list(EN_DE), "mix": {"copies": 2}})
    config = config_of(tmp_path, **corpora, **TINY, directions=["en-de"])
    fnmt("prepare", tmp_path / "config.yaml")
    groups = ShardFolder(next((tmp_path / "run").rglob("manifest.json")).parent).manifest.groups
    rates = group_rates(groups, {corpus.name: corpus.total_weight for corpus in config.train}, 1)
    assert groups[1].route == groups[0].route
    assert (groups[1].pairs, rates[1] / rates[0]) == (20, pytest.approx(10))


def test_testset_and_evaluation(model, tmp_path):
    files = {
        "terms.tsv": ["en\tde", "on Monday\tam Montag", "the police\tder Polizei"],
        "src": ["Do you have time on Monday?", "Good morning", "How much do you trust the police?"],
        "ref": ["Haben Sie am Montag Zeit?", "Guten Morgen", "Wie sehr vertrauen Sie der Polizei?"],
        "hyp": ["Haben Sie Am Montag Zeit", "Morgen", "Wie sehr vertrauen Sie die Polizei?"],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text(text_of(lines))
    options = "--expressions", "terms.tsv", "--source", "src", "--ref", "ref", *LANGUAGES
    fnmt("mwe", "testset", *options, "-o", "picked", cwd=tmp_path)
    assert lines_of(tmp_path / "picked.de") == files["ref"][::2]
    given, run = json.loads(fnmt("mwe", "evaluate", *options, "hyp", "-m", model, "--json", cwd=tmp_path).stdout)
    assert (given["expressions"], given["as_in_reference"], run["as_in_reference"]) == (2, 50, 100)
    assert 0 < run["attention_within"] < 100


def test_spacys_conllu_and_a_comment_on_the_file(tmp_path):
    (path := tmp_path / "a").write_text("# global.columns = ID FORM\n\n1\tYes\tyes\tINTJ\n2\t \t \tSPACE\n")
    assert [[token.form for token in tagged.parse(block, path)] for block in tagged.blocks(path)] == [["Yes"]]
