"""TSV and TMX corpora give the pairs of aligned files, however they were saved."""

import csv
import gzip
import io
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from preparing import corpus, decoded, shard_bytes
from support import config_of

from factored_nmt.config.corpora import read_corpus
from factored_nmt.config.data import Corpus
from factored_nmt.errors import UserError
from factored_nmt.prepare.pipeline import prepare

PAIRS = [('"Yes," she said.', "„Ja“, sagte sie."), ("Salt & pepper, please", "Salz & Pfeffer, bitte"), ("no", "nein")]
PLAIN = "".join(f"{number}\t{english}\t{german}\n" for number, (english, german) in enumerate(PAIRS))
NAMED, NUMBERED = {"en": "English", "de": "German"}, {"en": 2, "de": 3}


def as_spreadsheet(rows, **dialect):
    csv.writer(text := io.StringIO(), "excel-tab", **dialect).writerows(rows)
    return text.getvalue()


def as_tmx(units, encoding="utf-8"):
    body = "".join(
        "<tu>" + "".join(f'<tuv xml:lang="{name}"><seg>{text}</seg></tuv>' for name, text in unit.items()) + "</tu>"
        for unit in units
    )
    head = f'<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    return f'{head}<tmx version="1.4"><header/><body>{body}</body></tmx>'.encode(encoding)


def read(folder, content, **form):
    (path := folder / "corpus").write_bytes(content.encode() if isinstance(content, str) else content)
    return list(zip(*read_corpus(Corpus(file=path, **form), ["en", "de"]), strict=True))


ROWS = [["id", "English", "German"], *([number, *pair] for number, pair in enumerate(PAIRS))]
UNITS = [{"DE-de": escape(german), "fr": "oui", "en-US": escape(english)} for english, german in PAIRS]
FORMS = {
    "numbered": (PLAIN, {"columns": NUMBERED}),
    "numbered with a header": (f"a\tb\tc\n{PLAIN}", {"columns": NUMBERED, "header": True}),
    "named": (f"id\tEnglish\tGerman\n{PLAIN}", {"columns": NAMED}),
    "title, case, blank rows": (f"My corpus\n\nID\tENGLISH \tgerman\n{PLAIN}\t\t\n\n", {"columns": NAMED}),
    "BOM and CRLF": ("\ufeff" + f"id\tEnglish\tGerman\n{PLAIN}".replace("\n", "\r\n"), {"columns": NAMED}),
    "spreadsheet": (as_spreadsheet(ROWS), {"columns": NAMED}),
    "all quoted": (as_spreadsheet(ROWS, quoting=csv.QUOTE_ALL), {"columns": NAMED}),
    "gzip": (gzip.compress(PLAIN.encode()), {"columns": NUMBERED}),
    "TMX": (as_tmx(UNITS), {"languages": ["English", "de"]}),
    "TMX in UTF-16, gzip": (gzip.compress(as_tmx(UNITS, "utf-16")), {"languages": ["en", "de"]}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pairs(tmp_path, form):
    assert read(tmp_path, FORMS[form][0], **FORMS[form][1]) == PAIRS


@pytest.mark.parametrize("form", ["spreadsheet", "TMX"])
def test_they_give_the_shards_of_aligned_files(tmp_path, form):
    content, settings = FORMS[form]
    read(tmp_path, content, **settings)
    configs = [
        config_of(tmp_path, workdir=name, train=[entry], directions=["en-de"])
        for name, entry in (("one", {"file": "corpus", **settings}), ("two", corpus(tmp_path, "a", PAIRS)))
    ]
    assert prepare(configs[0])["corpora"] == prepare(configs[1])["corpora"]
    assert shard_bytes(configs[0]) == shard_bytes(configs[1]) != {}


CELL = st.text('aä", \n\t', min_size=1, max_size=8).filter(str.strip)


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5))
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows):
    found = read(tmp_path_factory.getbasetemp(), as_spreadsheet(rows), columns={"en": 1, "de": 2})
    assert found == [tuple(cell.replace("\n", " ") for cell in row) for row in rows]


def test_quotation_marks_of_a_published_corpus_are_text(tmp_path):
    rows = [('"Hello."', '"Hallo."'), ("Good.", "Gut."), ('"Open quote', 'Zitat" zu')]
    for count in (2, 3):
        assert read(tmp_path, "\n".join(map("\t".join, rows[:count])), columns={"en": 1, "de": 2}) == rows[:count]


def test_a_stray_tab_drops_a_train_row_and_is_an_error_in_a_test_set(tmp_path):
    with pytest.raises(UserError, match="line 4: the row has another number of columns"):
        read(tmp_path, f"{PLAIN}3\tone\ttwo\teins zwei\n", columns=NUMBERED)
    config = config_of(tmp_path, train=[{"file": "corpus", "columns": NUMBERED}], directions=["en-de"])
    assert prepare(config)["corpora"][0]["dropped"]["malformed"] == 1
    assert {pair[1:] for pair in decoded(config)} == set(PAIRS)


def test_a_lost_tab_or_an_open_quote_cannot_shift_text(tmp_path):
    rows = "id\tEnglish\tGerman\tnote\n" + "1\tyes\tja\tfine\n" * 30
    with pytest.raises(UserError, match="line 32: the row has another number"):
        read(tmp_path, f"{rows}no\tnein\tchecked\n", columns=NAMED)
    with pytest.raises(UserError, match="quote as spreadsheets do"):
        read(tmp_path, as_spreadsheet(ROWS * 300) + '1\t"Open\tOffen\n' + PLAIN, columns=NAMED)


def test_formatting_codes_of_tmx_are_not_text(tmp_path):
    english = (
        'Press <bpt i="1">&lt;b&gt;</bpt>the <hi>red</hi> key<ept i="1">&lt;/b&gt;</ept> now<ph>&lt;br/&gt;</ph>please'
    )
    units = [{"en": english, "de": "Zwei\nZeilen"}, {"en": "alone"}]
    assert read(tmp_path, as_tmx(units), languages=["en", "de"]) == [("Press the red key now please", "Zwei Zeilen")]


def test_tmx_reads_no_other_file(tmp_path):
    (tmp_path / "secret").write_text("secret")
    entity = f'<!DOCTYPE tmx [<!ENTITY x SYSTEM "{tmp_path}/secret">]>'.encode()
    content = as_tmx([{"en": "&x;", "de": "a"}]).replace(b'<!DOCTYPE tmx SYSTEM "tmx14.dtd">', entity)
    with pytest.raises(UserError, match="not well-formed"):
        read(tmp_path, content, languages=["en", "de"])


def test_a_published_tmx(real_data):
    path = real_data / "formats/tico19.en-fr.tmx"
    english, french = read_corpus(Corpus(file=path, languages=["en", "fr"]), ["en", "fr"])
    assert len(english) == len(french) == path.read_text().count("</tu>") > 0


@pytest.mark.parametrize(
    ("content", "form", "message"),
    [
        (
            f"id\tEnglish\tDeutsch\n{PLAIN}",
            {"columns": NAMED},
            "no column 'german'; its header has id, english, deutsch",
        ),
        ("English;German\na;b\n", {"columns": NAMED}, "no tabs"),
        (PLAIN, {"columns": {"en": 0, "de": 1}}, "columns 1 to 3, not 0 and 1"),
        ("English\tGerman\tGerman\na\tb\tc\n", {"columns": NAMED}, "two columns named 'german'"),
        (as_tmx([{"en": "a", "fr": "b"}]), {"languages": ["en", "de"]}, "no unit in 'de'; it has en, fr"),
        (as_tmx(UNITS)[:-30], {"languages": ["en", "de"]}, "not well-formed TMX"),
    ],
)
def test_mistakes_are_named(tmp_path, content, form, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content, **form)
