"""What must hold for any input, with a model that has learnt its text and with one that has learnt nothing."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from support import lines_of, random_model

from factored_nmt import Translator
from factored_nmt.corpus.lines import read_lines
from factored_nmt.records import Route
from factored_nmt.text.sentences import split_sentences, split_until
from factored_nmt.text.tokenizer import Abbreviations

SENTENCE = "My sister is reading a book in the garden."
PROTECTED = [
    *("https://example.org/a_(b)?x=1&y=2", "www.example.org", "jo.bloggs+1@example.org", "${name}", "{0}", "{{user}}"),
    *(
        "HTTPS://EXAMPLE.ORG",
        "&#x27;",
        "%s",
        "%1$d",
        "#NAME#",
        '<x id="1"/>',
        "<br/>",
        "😀",
        "👨‍👩‍👧",
        "北",
        "Łódź",
        "\U000f0001",
        "COVID",
        "▁",
    ),
]
TAG = re.compile(r"</?\w+[^<>]*>")


@pytest.fixture(scope="module", params=["trained", "untrained"])
def any_model(request, translator, model):
    return translator if request.param == "trained" else Translator(random_model(model), beam=2)


def german(translator, text):
    return translator.translate(text, "de", "en")


@pytest.mark.parametrize(
    "line", ["", "  \t", "-99", " 12.5 ", "…", "½", "😀", "${name}", "https://example.org", "<b>1</b>"]
)
def test_a_line_without_words_comes_back_as_it_came(any_model, line):
    assert german(any_model, line) == line


@pytest.mark.parametrize("span", PROTECTED)
@pytest.mark.parametrize("pattern", ["{} is reading a book.", "My sister is reading {} in the garden.", "We like {}."])
def test_a_protected_span_comes_out_exactly_once(any_model, span, pattern):
    output = german(any_model, pattern.replace("{}", span))
    assert output.count(span) == 1
    assert "<unk>" not in output
    assert "⁇" not in output


@pytest.mark.parametrize("line", ["We read (www.a.org) in the garden.", "www.a.org, my sister", "Is it www.a.org?"])
def test_an_address_does_not_run_into_words(any_model, line):
    assert re.search(r"(?<!\w)www\.a\.org(?!\w)", german(any_model, line))


def markup(children):
    element = st.tuples(st.sampled_from("bi"), children).map(lambda each: f"<{each[0]}>{each[1]}</{each[0]}>")
    return st.tuples(st.sampled_from([" ", ""]), st.lists(element | children, max_size=4)).map(
        lambda x: x[0].join(x[1])
    )


@settings(max_examples=100)
@given(
    st.recursive(
        st.sampled_from([*SENTENCE.split(), "Yes.", "<x/>", "${a}", "[a book]", "😀", ","]), markup, max_leaves=20
    )
)
def test_tags_come_out_once_and_well_nested(any_model, line):
    output = german(any_model, line)
    assert Counter(TAG.findall(output)) == Counter(TAG.findall(line))
    assert [output.count(part) for part in ("${a}", "[", "]", "😀")] == [
        line.count(part) for part in ("${a}", "[", "]", "😀")
    ]
    etree.fromstring(f"<line>{output}</line>")


def test_every_tag_of_real_markup_survives(translator, real_data):
    lines = list(read_lines(real_data / "markup/test.en.gz"))
    for line, output in zip(lines, german(translator, lines), strict=True):
        assert Counter(TAG.findall(output)) == Counter(TAG.findall(line))
        etree.fromstring(f"<line>{''.join(TAG.findall(output))}</line>")


def test_a_tag_leaves_the_translation_alone_and_follows_its_words(translator):
    output = german(translator, "My <b>sister</b> is reading a book in the garden.")
    assert TAG.sub("", output) == german(translator, SENTENCE)
    assert "Schwester" in re.search("<b>(.*)</b>", output)[1]


def test_brackets_survive_and_their_content_is_translated(any_model):
    output = german(any_model, "We live in [the garden] since [MONTH, YEAR].")
    assert f"[{german(any_model, 'the garden')}]" in output
    assert f"[{german(any_model, 'MONTH, YEAR')}]" in output


def test_case_and_fragments(any_model):
    upper, option, fragment = german(any_model, ["READ OUT", "Strongly agree", "…the police?"])
    assert upper.isupper()
    assert not option.endswith(".")
    assert fragment.startswith("…")
    assert german(any_model, "We would like to...").endswith("...")


def test_a_fragment_is_not_capitalised(translator):
    assert german(translator, SENTENCE.lower()[:-1]).startswith("meine Schwester")


def test_spacing_is_the_languages_own(translator, sample):
    references = lines_of(sample / "survey/test.fr")
    outputs = translator.translate(lines_of(sample / "survey/test.en"), "fr", domain="survey")
    right = [output for output, reference in zip(outputs, references, strict=True) if output == reference]
    assert any("\u00a0?" in line for line in right)
    assert any(re.search(r"\w'\w", line) for line in right)
    assert not any(re.search(r"&\w+;|@-@| [,.]|' ", line) for line in outputs)


def test_special_symbols_are_ordinary_text(any_model):
    output = german(any_model, "We like a|b and <s>the garden</s>.")
    assert TAG.findall(output) == ["<s>", "</s>"]
    assert "|" in output


def test_a_paragraph_is_its_sentences(translator, sample):
    sentences = [
        line for line in lines_of(sample / "everyday/test.en") if len(split_sentences(line, Abbreviations())) == 1
    ]
    sentences = [line for line in sentences if line[0].isupper() and line[-1] in ".?"][:70]
    assert len(" ".join(sentences).split()) > 450
    assert german(translator, " ".join(sentences)) == " ".join(german(translator, sentences))


@pytest.mark.parametrize("line", ["the garden and my sister " * 1000, "garden" * 2000], ids=["words", "one word"])
def test_an_endless_sentence_is_cut_and_none_of_it_is_lost(translator, line):
    segments = translator._lines._planner.segments(line, Route("en", "de", "everyday"))
    assert "".join(segment.text for segment in segments).replace(" ", "") == line.replace(" ", "")
    assert max(len(segment.ids) for segment in segments) < 60
    assert len(german(translator, line)) > len(segments)


def test_a_short_line_does_not_depend_on_its_batch(any_model):
    assert german(any_model, ["Yes", SENTENCE * 5, SENTENCE])[::2] == [
        german(any_model, "Yes"),
        german(any_model, SENTENCE),
    ]


def test_line_breaks_inside_a_text_stay(translator):
    assert german(translator, f"{SENTENCE}\n\n{SENTENCE}") == "\n\n".join([german(translator, SENTENCE)] * 2)


def test_the_source_language_is_detected(translator):
    lines = [SENTENCE, "Meine Schwester liest im Garten ein Buch."]
    assert [route.source for route in translator.routes(lines, "fr", None, None)] == ["en", "de"]


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Mr. Lee left the U.S. Army in 2001. ", 'He said "No!" ', "Why? ", "It is 3.5 m. long"]),
        ("de", ["1. Wir kommen z. B. am 3. Mai. ", "„Gut.“ ", "Ja."]),
        ("fr", ["Il dit « oui. » ", "Et toi\u00a0?"]),
        ("zh", ["你好。", "再见！"]),
    ],
)
def test_sentence_boundaries(language, sentences):
    assert split_sentences("".join(sentences), Abbreviations.from_moses(language)) == sentences


@given(st.text("aB1 .,!?»。"))
def test_splitting_loses_nothing(line):
    assert "".join(split_sentences(line, Abbreviations())) == line
    parts = list(split_until(line, lambda part: len(part) <= 5))
    assert "".join(parts) == line
    assert max(map(len, parts)) <= 5
