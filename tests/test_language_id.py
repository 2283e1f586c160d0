import struct

import fasttext
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import text_of

from factored_nmt.corpus.lines import read_lines
from factored_nmt.errors import UserError
from factored_nmt.text.fasttext_model import FastTextModel
from factored_nmt.text.language_id import CALIBRATED, LanguageIdentifier, bundled_model

GERMAN, ENGLISH = "Die Kinder spielen auf der großen Straße.", "The children are playing in the garden today."


@pytest.fixture(scope="module")
def identifier():
    return LanguageIdentifier()


def write_dense_model(path, loss):
    """The layout of lid.176.bin, with random weights."""
    words, labels, buckets, width = ["</s>", "die", "größe"], ["deu_Latn", "eng_Latn", "rus_Cyrl"], 97, 6
    content = struct.pack("<14id", 793712314, 12, width, 5, 5, 1, 5, 1, loss, 3, buckets, 1, 3, 100, 1e-4)
    content += struct.pack("<iiiqq", 6, 3, 3, 100, -1)
    for number, name in enumerate([*words, *(f"__label__{label}" for label in labels)]):
        content += name.encode() + b"\0" + struct.pack("<qb", 50 - number, number >= 3)
    for rows in (len(words) + buckets, len(labels)):
        weights = np.random.default_rng(rows).normal(size=(rows, width)).astype(np.float32)
        content += struct.pack("<?qq", False, rows, width) + weights.tobytes()
    path.write_bytes(content)
    return path


@pytest.fixture(scope="module", params=["quantized", 1, 3])
def ours_and_the_librarys(request, tmp_path_factory):
    path = (
        bundled_model()
        if request.param == "quantized"
        else write_dense_model(tmp_path_factory.mktemp("m") / "m", request.param)
    )
    return FastTextModel(path), fasttext.load_model(str(path))


@given(line=st.one_of(st.text(), st.text("die größe the жи 字\t", max_size=60)).filter(lambda line: "\n" not in line))
def test_probabilities_equal_the_librarys(ours_and_the_librarys, line):
    ours, library = ours_and_the_librarys
    found = ours.probabilities(text_of(["another line", line]))[1]
    for label, probability in zip(*library.predict(line, k=3), strict=True):
        assert found[ours.labels.index(label.removeprefix("__label__"))] == pytest.approx(probability, abs=3e-4)


def test_labels_with_scripts_and_files_that_are_no_model(tmp_path):
    path = write_dense_model(tmp_path / "model", 3)
    assert set(LanguageIdentifier(model=path).languages) == {"de", "en", "ru"}
    for content in (b"", b"text", path.read_bytes()[:100], path.read_bytes()[:-9]):
        (tmp_path / "other").write_bytes(content)
        with pytest.raises(UserError, match="not a fastText model"):
            FastTextModel(tmp_path / "other")


@pytest.mark.parametrize("language", sorted(CALIBRATED))
def test_short_text_is_undecided(identifier, language):
    found = identifier.judge(
        ["ja", "nie", "Tom Smith", "Angela Merkel", "1 234 567 890 123 456", "", "\ud800"], language
    )
    assert not (found.right | found.wrong).any()


@pytest.mark.parametrize(("text", "wrong"), [(GERMAN, False), (ENGLISH, True)])
def test_case_and_newlines_do_not_change_the_verdict(identifier, text, wrong):
    found = identifier.judge([text, text.upper().replace(" ", "\n", 1), text.lower()], "de")
    assert found.wrong.tolist() == (~found.right).tolist() == [wrong] * 3
    assert len(set(found.evidence)) == 1


def test_an_unknown_language_is_never_wrong_and_a_stranger_is_found(identifier):
    assert not identifier.judge([ENGLISH], "zu").wrong.any()
    found = identifier.judge(["Los niños están jugando hoy en el jardín de la escuela."], "de")
    assert found.found[found.wrong].tolist() == ["es"]


@pytest.mark.parametrize(("stem", "caught"), [("news/test", 0.97), ("survey/mono", 0.75)])
def test_human_text(identifier, real_data, stem, caught):
    paths = {each: path for each in CALIBRATED if (path := real_data / f"{stem}.{each}.gz").exists()}
    texts = {language: list(read_lines(path)) for language, path in paths.items()}
    for expected in texts:
        wrong = {language: identifier.judge(lines, expected).wrong.mean() for language, lines in texts.items()}
        assert wrong.pop(expected) <= (0.0041 if expected == "et" else 0.003)  # docs/auditing.md explains Estonian
        assert np.mean(list(wrong.values())) >= caught
