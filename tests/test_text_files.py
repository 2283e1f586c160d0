"""Files as people really save them."""

import bz2
import gzip
import lzma
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import config_of, fnmt, lines_of, refusal, text_of, write_config
from xopen import xopen

from factored_nmt.corpus import lines as reader
from factored_nmt.errors import UserError
from factored_nmt.prepare.pipeline import prepare
from factored_nmt.prepare.plan import codec_folder, current_shards
from factored_nmt.text.codec import TextCodec
from factored_nmt.text.normalize import normalize

ENGLISH = [f"The small café on street {n} opens early in the morning." for n in range(40)]
GERMAN = [f"Das kleine Café in der Straße {n} öffnet früh am Morgen." for n in range(40)]


def zstd(data, path):
    with xopen(path, "wb", format="zst") as file:
        file.write(data)
    return path.read_bytes()


FORMS = {
    "bom": lambda data, _: b"\xef\xbb\xbf" + data,
    "crlf": lambda data, _: data.replace(b"\n", b"\r\n"),
    "no final newline": lambda data, _: data[:-1],
    "gzip": lambda data, _: gzip.compress(data),
    "gzip with bom": lambda data, _: gzip.compress(b"\xef\xbb\xbf" + data),
    "xz": lambda data, _: lzma.compress(data),
    "bzip2": lambda data, _: bz2.compress(data),
    "zstd": zstd,
    "decomposed": lambda data, _: unicodedata.normalize("NFD", data.decode()).encode(),
}


def corpus_in(folder, english, german):
    folder.mkdir(exist_ok=True)
    for name, content in (("en.txt", english), ("de.txt", german)):
        (folder / name).write_bytes(content if isinstance(content, bytes) else text_of(content).encode())
    return {"train": [{"files": {"en": "en.txt", "de": "de.txt"}}], "directions": ["en-de"], "workers": 1}


def prepared_pairs(folder, english, german):
    config = config_of(folder, **corpus_in(folder, english, german))
    report = prepare(config)
    codec, shard = TextCodec.load(codec_folder(config)), current_shards(config).open(0)
    rows = [shard.take(slice(n, n + 1)) for n in range(len(shard))]
    return [(codec.decode(row.sources(), "en"), codec.decode(row.targets(), "de")) for row in rows], report


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_gives_the_pairs_of_the_clean_file(tmp_path, form):
    german = FORMS[form](text_of(GERMAN).encode(), tmp_path / "scratch")
    assert sorted(prepared_pairs(tmp_path, ENGLISH, german)[0]) == sorted(zip(ENGLISH, GERMAN, strict=True))


def test_only_lf_ends_a_line(tmp_path):
    breaks = ["\r", "\t", "\x85", "\u2028", "\0", "\f", "\x1e"]
    german = [line.replace(" ", mark, 1) for line, mark in zip(GERMAN, breaks, strict=False)] + GERMAN[len(breaks) :]
    pairs, _ = prepared_pairs(tmp_path, ENGLISH, german)
    assert {(source, target.replace("\0", " ")) for source, target in pairs} == set(zip(ENGLISH, GERMAN, strict=True))


def test_translation_keeps_one_line_for_each_line(model):
    text = "Do you\rhave time\x85on\u2028Monday?\r\nDo\tyou have\ftime on Monday?"
    first, second = lines_of(fnmt("translate", "-m", model, "--to", "fr", stdin="\ufeff" + text).stdout)
    assert first == second
    assert "lundi" in first


def test_unequal_sides_are_refused_before_any_work(tmp_path):
    content = corpus_in(tmp_path, ENGLISH, GERMAN)
    (tmp_path / "short.txt").write_text(text_of(GERMAN[:37]))
    content["train"].append({"files": {"en": "en.txt", "de": "short.txt"}})
    message = refusal("prepare", write_config(tmp_path, **content))
    assert all(part in message for part in ("en.txt has 40", "short.txt has 37"))
    assert not list(tmp_path.glob("run/prepared/1-filter/*/judged"))


def test_unequal_hypothesis_and_reference_are_refused(tmp_path):
    corpus_in(tmp_path, ENGLISH, GERMAN[:3])
    for command in (
        ["evaluate", "--ref", "de.txt", "en.txt"],
        ["audit", "--lang", "de", "de.txt", "--source", "en.txt"],
    ):
        message = refusal(*command, cwd=tmp_path)
        assert all(part in message for part in ("de.txt has 3", "en.txt has 40"))
    message = refusal("audit", "--lang", "de", "-", "--source", "en.txt", cwd=tmp_path, stdin="one\ntwo\n")
    assert all(part in message for part in ("standard input has 2", "en.txt has 40"))


def test_a_few_undecodable_pairs_are_dropped_and_counted(tmp_path):
    german = text_of(GERMAN[:2]).encode("latin-1") + text_of(GERMAN[2:]).encode()
    pairs, report = prepared_pairs(tmp_path, ENGLISH, german)
    assert sorted(pairs) == sorted(zip(ENGLISH[2:], GERMAN[2:], strict=True))
    assert report["corpora"][0]["dropped"]["not_utf8"] == 2


def test_a_mostly_undecodable_file_stops_the_run(tmp_path):
    with pytest.raises(UserError, match=r"de\.txt: 40 of 40 lines are not UTF-8"):
        prepared_pairs(tmp_path, ENGLISH, text_of(GERMAN).encode("latin-1"))


def test_elsewhere_undecodable_bytes_name_the_file_and_line(tmp_path, model):
    corpus_in(tmp_path, ENGLISH[:2], b"gut\nsch\xf6n\n")
    for command in (
        ["translate", "-m", model, "--to", "en", "-i", "de.txt", "-o", "out"],
        ["evaluate", "--ref", "de.txt", "en.txt"],
        ["audit", "--lang", "de", "de.txt"],
    ):
        assert "de.txt, line 2" in refusal(*command, cwd=tmp_path)
    assert not list(tmp_path.glob("*out*"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Grüße\n".encode("utf-16"), "UTF-16"),
        (gzip.compress(b"line\n" * 100)[:-10], "cannot read"),
        (b"a\rb\r", "CR alone"),
    ],
    ids=["utf-16", "cut-off gzip", "cr"],
)
def test_an_unreadable_file_names_its_cause(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        list(reader.read_lines(tmp_path / "file"))


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "file").write_bytes(b"fine\n" + b"x" * (reader.MAX_LINE_BYTES + 1))
    with pytest.raises(UserError, match="line 2: longer than 16 MiB"):
        reader.count_lines(tmp_path / "file")


def test_compatibility_characters_are_not_rewritten():
    assert normalize("½ m² … ﬁ e\u0301") == "½ m² … ﬁ é"


@given(lines=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n\r\ufeff"))), block=st.integers(1, 9))
def test_lines_survive_any_block_boundary(tmp_path_factory, lines, block):
    path = tmp_path_factory.getbasetemp() / "lines.gz"
    reader.write_line_groups(path, [lines])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "_BLOCK_BYTES", block)
        assert list(reader.read_lines(path)) == lines
