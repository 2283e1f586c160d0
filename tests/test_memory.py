"""Memories, glossaries and fills."""

import json
import random

import openpyxl
import pytest
from lxml import etree
from rapidfuzz import fuzz, process
from support import fnmt, lines_of, random_model, refusal, text_of

from factored_nmt import Translator, UserError
from factored_nmt.corpus.lines import read_lines
from factored_nmt.memory import near
from factored_nmt.memory.wording import Wording
from factored_nmt.records import Direction
from factored_nmt.text.countries import without_invented

EN_DE = Direction("en", "de")
ROWS = [
    ("Q1", "GER_DE", "Agree", "Stimme zu"),
    ("Q2", "GER_DE", "Agree", "Stimme zu"),
    ("Q3", "GER_DE", "Agree", "Einverstanden"),
    ("Q3", "GER_AT", "Agree", "Passt"),
    ("Q4", "GER_AT", "How happy are you, all in all?", "Wie glücklich sind Sie, alles in allem?"),
    ("Q5", "GER_AT", "Were you born in [country]?", "Sind Sie in [Land] geboren?"),
    ("Q6", "GER_AT", "Only one side", ""),
]


def table(path, rows, delimiter="\t"):
    path.write_text(text_of(map(delimiter.join, rows)))
    return path


@pytest.fixture
def memory(tmp_path):
    return table(tmp_path / "memory.tsv", [("item_name", "locale", "English", "de"), *ROWS])


@pytest.fixture(scope="module", params=["trained", "untrained"])
def any_model(request, model):
    return model if request.param == "trained" else random_model(model)


@pytest.mark.parametrize(
    ("item", "country", "wanted"),
    [
        ("", "", "Stimme zu"),
        ("Q3", "DE", "Einverstanden"),
        ("Q3", "Austria", "Passt"),
        ("Q9", "de-AT", "Passt"),
        ("Q9", "CH", "Stimme zu"),
    ],
)
def test_item_and_country_come_before_frequency(memory, item, country, wanted):
    assert Wording(memory, country=country).approved(" Agree ", EN_DE, item).target == wanted


def test_an_exact_match_wins_and_a_near_one_is_only_offered(model, translator, memory):
    lines = ["Agree", "How happy are you, all told?", "Only one side", "How happy are you, all in all? Don't know"]
    command = "translate", "-m", model, "--from", "en", "--to", "de-AT", "--memory", memory
    exact, close, alone, mixed = map(json.loads, lines_of(fnmt(*command, "--json", stdin=text_of(lines)).stdout))
    assert (exact["translation"], exact["origin"]) == ("Passt", "memory memory.tsv:5, Q3, AT")
    assert [close["translation"], alone["translation"]] == translator.translate(lines[1:3], "de", "en")
    assert (close["origin"], close["near_match"]["target"]) == ("model", ROWS[4][3])
    assert close["near_match"]["differences"] == "How happy are you, all [-in all?-] {+told?+}"
    assert mixed["translation"].startswith(f"{ROWS[4][3]} ")
    assert mixed["origin"].endswith(" + model")
    assert "has no unit" not in fnmt(*command, stdin="Agree\n").stderr
    assert "needs a header that names en and fr" in refusal(*command, "--to", "fr")


def test_every_format_and_the_export_hold_the_same(memory, tmp_path):
    fnmt("export", "tmx", memory, "--from", "en", "--to", "German", "-o", tmp_path / "out.tmx")
    assert etree.parse(tmp_path / "out.tmx").xpath("count(/tmx[@version='1.4']/body/tu)") == 6
    book = openpyxl.Workbook()
    for row in [("Our memory",), (), ("Item", "Country", "EN", "German"), *ROWS]:
        book.active.append(row)
    book.save(tmp_path / "out.xlsx")
    table(tmp_path / "out.csv", [("item", "country", "en_GB", "de"), *ROWS], ";")
    for name in ("out.tmx", "out.xlsx", "out.csv"):
        wording = Wording(tmp_path / name, country="AT")
        assert [wording.approved(row[2], EN_DE, "Q3").target for row in ROWS[3:6]] == [row[3] for row in ROWS[3:6]]
    for language, column in (("en", 2), ("de", 3)):
        (tmp_path / f"round8.{language}").write_text(text_of(row[column] for row in ROWS))
    for name in ("round8", "round8.de"):
        assert Wording(tmp_path / name).approved("Agree", EN_DE)[1:3] == ("Stimme zu", "round8.de:2, 2 of 4")
    with pytest.raises(UserError, match="there is no"):
        Wording(tmp_path / "round9").require([EN_DE])


def test_the_index_finds_what_a_full_comparison_finds(real_data, monkeypatch):
    monkeypatch.setattr(near, "_COMPARED_IN_FULL", 100)
    texts = list(dict.fromkeys(read_lines(real_data / "survey/by_round/train.en.gz")))
    queries = random.Random(0).sample(sorted(set(read_lines(real_data / "survey/by_round/test.en.gz"))), 300)
    index, folded = near.NearIndex(texts), [text.casefold() for text in texts]
    best = [process.extractOne(each.casefold(), folded, scorer=fuzz.ratio, score_cutoff=75) for each in queries]
    found = [
        (index.nearest(query) or ("", 0))[1] == int(own[1]) for query, own in zip(queries, best, strict=True) if own
    ]
    assert sum(found) >= 0.97 * len(found) > 100


def test_the_output_follows_the_glossary(any_model, sample, tmp_path):
    terms = {"police": "Gendarmerie", "trust": "misstrauen", "the press": "den Zeitungen", "card": "Liste|Blatt"}
    glossary = table(tmp_path / "terms.tsv", [("en", "de"), *terms.items()])
    lines = [*lines_of(sample / "survey/test.en")[:12], "Do you trust the <b>police</b> or the press?", "SHOW CARD 12"]
    outputs = Translator(any_model, glossary=glossary, beam=2).translate(lines, "de", "en", "survey")
    needs = [
        (forms, out)
        for line, out in zip(lines, outputs, strict=True)
        for term, forms in terms.items()
        if term in line.lower()
    ]
    assert len(needs) >= 10
    for forms, output in needs:
        assert any(form.lower() in output.lower().replace("<b>", "").replace("</b>", "") for form in forms.split("|"))
    assert outputs[-1].isupper()


def test_a_term_takes_the_place_of_the_models_word(model, tmp_path):
    translator = Translator(
        model, glossary=table(tmp_path / "terms.csv", [("police", "Presse"), ("Agree", "Jawohl")], ",")
    )
    lines = ["How much do you trust the police?", "AGREE", "Do you have time on Monday?"]
    wanted = ["Wie sehr vertrauen Sie der Presse?", "JAWOHL", "Haben Sie am Montag Zeit?"]
    assert translator.translate(lines, "de", "en", "survey") == wanted


def test_fills(any_model, memory, tmp_path):
    rows = [
        ("en", "de", "country"),
        ("[country]", "Österreich", "AT"),
        ("country", "Deutschland", "DE"),
        ("#YEAR#", "2027", ""),
    ]
    fills = table(tmp_path / "fills.tsv", rows)
    lines = ["Do you think that corruption is increasing in [Country]?", "Were you born in [country]?", "Is it #YEAR#?"]
    asked, approved, year = Translator(any_model, memory=memory, fills=fills, country="AT").translate(lines, "de", "en")
    assert (asked.count("Österreich"), "[" in asked, approved) == (1, False, "Sind Sie in Österreich geboren?")
    assert "2027" in year
    assert Translator(any_model).translate(lines[0], "de", "en").count("[Land]") == 1
    with pytest.raises(UserError, match="both Deutschland and Österreich"):
        Translator(any_model, fills=fills).translate(lines, "de", "en")


@pytest.mark.parametrize(
    ("source", "language", "written", "wanted"),
    [
        ("Do you live in country?", "de", "Leben Sie in Deutschland?", "Leben Sie in [X]?"),
        ("the country's parliament", "de", "DEUTSCHLANDS PARLAMENT", "[X] PARLAMENT"),
        ("Do you live in country?", "ru", "Вы живете в России?", "Вы живете в [X]?"),
        ("Is Germany a good country?", "de", "Ist Deutschland ein gutes Land?", None),
        ("The U.S. is a large country.", "de", "Die Vereinigte Staaten sind groß.", None),
        ("my country is poland", "de", "mein Land ist Polen", None),
        ("politics in this country", "de", "Politik in Polen", "Politik in [X]"),
        ("A Dutch country house", "de", "Ein Landhaus aus den Niederlanden", None),
        ("Can you trust this country?", "de", "Vertrauen Sie Kanada?", "Vertrauen Sie [X]?"),
        ("Do you live in country?", "cs", "Žijete v České republice?", "Žijete v [X]?"),
        ("Once in this country", "de", "Ein Mal in diesem Land, in Europa", None),
    ],
)
def test_a_country_is_named_only_if_the_source_speaks_of_it(source, language, written, wanted):
    assert without_invented(written, source, language, [], "[X]") == (wanted or written)


def test_remarks_are_no_translations_and_regions_are_countries(tmp_path):
    header = "English", "German (Germany)", "German (Austria)", "German (comment)", "de_old"
    path = table(
        tmp_path / "memory.tsv", [header, ("January", "Januar", "Jänner", "Ask again", "Hartung"), ("-99", "-98")]
    )
    found = [Wording(path, country=name).approved("January", EN_DE).target for name in ("DEU", "Österreich", "CH")]
    assert found == ["Januar", "Jänner", "Jänner"]
    assert Wording(path).approved("-99", EN_DE) is None
    with pytest.raises(UserError, match="not a country"):
        Wording(path, country="Atlantis")


@pytest.mark.parametrize(
    ("source", "approved", "wanted"),
    [
        ("Born in [country]?", "In Deutschland geboren? [INT.: vorlesen]", "In Österreich geboren? [INT.: vorlesen]"),
        ("In [country] in [month], ${x}?", "Im [Monat] in [Land], ${x}?", "Im [Monat] in Österreich, 7?"),
        ("In [month] in [country]?", "Im [Monat] in [Land]?", "Im Mai in Österreich?"),
    ],
)
def test_fills_in_approved_text(tmp_path, source, approved, wanted):
    fills = table(tmp_path / "fills.tsv", [("[country]", "Österreich"), ("[month]", "Mai"), ("${x}", "7")])
    wording = Wording(table(tmp_path / "memory.tsv", [("en", "de"), (source, approved)]), fills=fills)
    assert wording.approved(source, EN_DE).target == wanted
    with pytest.raises(UserError, match="several target languages"):
        wording.fills(Direction("en", "fr"))


def test_acronyms_plurals_and_enclosing_tags(model, memory, tmp_path):
    path = table(tmp_path / "terms.tsv", [("WHO", "Weltgesundheitsorganisation"), ("household", "Haushalt")])
    glossary = Wording(glossary=path).glossary(EN_DE)
    assert [term.source for term in glossary.terms_in("Who lives in these households?")] == ["household"]
    assert [term.source for term in glossary.terms_in("Do you trust the WHO?")] == ["WHO"]
    assert Translator(model, memory=memory, country="AT").translate("<b>Agree</b>", "de", "en") == "<b>Passt</b>"


def test_wording_for_any_country_comes_before_another_countrys(tmp_path):
    rows = [("en", "de", "country"), ("Parliament", "Parlament", ""), *[("Parliament", "Bundestag", "DE")] * 2]
    found = [Wording(table(tmp_path / "m.tsv", rows), country=c).approved("Parliament", EN_DE) for c in ("AT", "DE")]
    assert [each.target for each in found] == ["Parlament", "Bundestag"]


def test_columns_in_two_scripts_are_refused(tmp_path):
    path = table(tmp_path / "m.tsv", [("en", "zh-Hans", "zh-Hant"), ("Country", "国家", "國家")])
    with pytest.raises(UserError, match="does not tell scripts apart"):
        Wording(path).approved("Country", Direction("en", "zh"))


def test_what_word_changes_as_one_types_is_still_an_exact_match(tmp_path):
    path = table(tmp_path / "m.tsv", [("en", "de", "country"), ("Don’t know – or…", "Weiß nicht", "DE.")])
    assert Wording(path).approved("Don't know - or...", EN_DE).origin == "m.tsv:2, DE"
    assert Wording(path, country="U.K.").nearest("Don't know - and...", EN_DE).source == "Don’t know – or…"
