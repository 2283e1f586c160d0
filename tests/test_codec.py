"""Tokenizing, truecasing and segmenting, and the way back."""

import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacremoses import MosesTokenizer
from support import fnmt, lines_of, text_of

from factored_nmt.corpus.lines import read_lines
from factored_nmt.records import EOS
from factored_nmt.text.codec import TextCodec
from factored_nmt.text.normalize import normalize
from factored_nmt.text.tokenizer import GLUE, Tokenizer
from factored_nmt.text.truecaser import Casing, Truecaser, count_forms, recase, with_casing

TRICKY = [
    "a▁b ▁ ▁▁c",
    "x|y|z <s> </s> <unk> <pad> <upper> <ph0> <0x41> <U+007C>",
    "l'eau « oui\u00a0» „Ja“ 3,5\u202f% z. B. &quot; @-@ DOTMULTI",
    "READ OUT",
    "…the police?",
    "İSTANBUL ẞ ǆ ß straße",
    "iPhone 👨‍👩‍👧 \0 ￭ ￨ ⁇",
]
PARTS = st.sampled_from([*"".join(TRICKY), *" ".join(TRICKY).split(" "), " ", " ", "The", "the", "THE", GLUE])
TEXTS = st.one_of(st.text(st.characters(codec="utf-8")), st.lists(PARTS).map("".join))


def expected(line):
    return re.sub("[^\\S\u00a0\u2007\u202f]+", " ", unicodedata.normalize("NFC", line)).strip(" ")


@pytest.fixture(scope="module")
def codec(model):
    return TextCodec.load(model)


@given(text=TEXTS, language=st.sampled_from(["en", "de", "fr"]))
def test_any_text_comes_back(codec, text, language):
    ids = codec.encode(text, language)
    tokens = codec.subwords.source.format(ids, ["de", "survey"])
    assert all(id_ > EOS for id_ in ids)
    assert [token.count("|") for token in tokens.split()] == [2] * len(ids)
    assert codec.decode(codec.subwords.target.parse(tokens), language) == expected(text)


def test_the_commands_give_text_back(model):
    tokens = fnmt("encode", "-m", model, "--from", "English", "--to", "DE", stdin=text_of([*TRICKY, ""])).stdout
    assert tokens.split()[0].endswith("|de|everyday")
    assert lines_of(fnmt("decode", "-m", model, "--lang", "en", stdin=tokens).stdout) == [*TRICKY, ""]


def test_every_line_of_the_real_data_comes_back(codec, real_data):
    paths = [path for path in sorted(real_data.rglob("*.*")) if path.is_file() and path.suffix != ".xlsx"]
    assert len(paths) > 100
    for path in paths:
        language = next((part for part in reversed(path.name.split(".")) if part in codec.tokenizers), "en")
        lines = set(read_lines(path))
        changed = [line for line in lines if codec.decode(codec.encode(line, language), language) != expected(line)]
        assert not changed, path


@pytest.mark.parametrize("language", ["en", "de", "fr", "cs", "et", "fi", "lt", "lv", "ru"])
def test_the_splits_are_those_of_moses(real_data, language):
    ours, moses = Tokenizer(language, "reversible"), MosesTokenizer(language)
    # Moses pads a line with spaces, and sacremoses does not, so it misses apostrophes at the ends.
    lines = [f"A {normalize(line)} A" for line in read_lines(real_data / f"news/test.{language}.gz")]
    same = sum(ours.tokenize(line).split() == moses.tokenize(line, escape=False) for line in lines)
    assert same / len(lines) >= 0.998


@pytest.mark.parametrize(
    ("language", "line", "tokens"),
    [
        ("en", "Mr. Lee didn't pay $1,200.50, e.g. at No. 5...", "Mr. Lee didn+'t pay $+1,200.50+, e.g. at No. 5+..."),
        ("fr", "L'eau (froide).", "L'+eau (+froide+)+."),
        ("de", "„Ja“, z. B. am 3. Mai.", "„+Ja+“+, z. B. am 3. Mai+."),
    ],
)
def test_splits_without_a_space_are_marked(language, line, tokens):
    assert Tokenizer(language, "reversible").tokenize(line) == tokens.replace("+", GLUE)


def test_classic_moses_and_no_tokenizer():
    moses = Tokenizer("en", "moses")
    assert moses.tokenize('He said "no" & left.') == 'He said " no " & left .'
    assert moses.detokenize('He said " no " & left .') == 'He said "no" & left.'
    assert Tokenizer("en", "none").tokenize("He left.") == "He left."


@pytest.mark.parametrize(
    ("line", "truecased", "casing"),
    [
        ("Der Hund", "der Hund", Casing.SENTENCE),
        ("Hund der", "Hund der", Casing.SENTENCE),
        ("„Der Hund“", "„der Hund“", Casing.SENTENCE),
        ("Unbekannt", "Unbekannt", Casing.SENTENCE),
        ("DER HUND MIT COVID", "der Hund mit COVID", Casing.UPPER),
        ("der Hund", "der Hund", Casing.FRAGMENT),
        ("我喜欢NBA", "我喜欢NBA", Casing.SENTENCE),
        ("DER Hund", "DER Hund", Casing.SENTENCE),
    ],
)
def test_truecasing(line, truecased, casing):
    truecaser = Truecaser.learn(count_forms(["Der Mann und der Hund mit COVID", "Der Ball", "DER DER DER HUND HUND"]))
    assert truecaser.truecase(line) == (truecased, casing)
    assert recase(truecased, casing) == line


MANY_LINES = st.lists(st.one_of(st.text(), st.text("aZ1. ,'!\u00a0▁ß", max_size=20), st.just("No. 5 etc. and Dr. X")))


@given(MANY_LINES, st.sampled_from(["en", "de", "fr"]))
def test_whole_parts_are_encoded_as_single_lines_are(translator, lines, language):
    codec, lines = translator.codec, list(map(normalize, lines))
    tokenized, truecaser = codec.tokenizers[language].tokenize_all(lines), codec.truecasers[language]
    assert tokenized == list(map(codec.tokenizers[language].tokenize, lines))
    assert list(map(truecaser.truecase, tokenized)) == list(map(truecaser._truecase, tokenized))
    lengths, ids = codec.subwords.encode_all([with_casing(*truecaser.truecase(line)) for line in tokenized])
    singly = [codec.encode(line, language) for line in lines]
    assert (lengths.tolist(), ids.tolist()) == (list(map(len, singly)), [id_ for line in singly for id_ in line])
