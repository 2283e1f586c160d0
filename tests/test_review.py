"""The review workbook, there and back."""

import openpyxl
import pytest
from preparing import decoded
from support import config_of, fnmt, refusal, text_of

from factored_nmt.memory.flags import alike_on_a_scale, line_flags
from factored_nmt.memory.wording import Wording
from factored_nmt.prepare.pipeline import prepare
from factored_nmt.records import Direction

EN_DE = Direction("en", "de")
QUESTIONNAIRE = [
    ("B1", "How much do you trust the police?"),
    ("B2", "Please use card 12 for all of these questions."),
    ("B2", "Very good"),
    ("B2", "Good"),
    ("", ""),
    ("B3", "=Please use card 12 for all of those questions."),
    ("B4", "Were you born in [country]?"),
]
MEMORY = [
    ("Please use card 12 for all of these questions.", "Please use card 13 for all of these questions."),
    ("Very good", "Gut"),
    ("Good", "gut"),
    ("Were you born in [country]?", "Sind Sie hier geboren?"),
]


@pytest.fixture
def review(model, tmp_path):
    for name, rows in (
        ("q", [("Item", "Text"), *QUESTIONNAIRE]),
        ("memory", [("en", "de"), *MEMORY]),
        ("terms", [("born", "zur Welt")]),
    ):
        (tmp_path / f"{name}.tsv").write_text(text_of(map("\t".join, rows)))
    command = "review", "q.tsv", "-m", model, "--to", "de-CH", "--domain", "survey", "-o", "review.xlsx"
    fnmt(*command, "--memory", "memory.tsv", "--glossary", "terms.tsv", cwd=tmp_path)
    assert "may hold reviewers' work" in refusal(*command, cwd=tmp_path)
    return tmp_path / "review.xlsx"


def test_the_workbook_and_its_way_back(review, tmp_path, caplog):
    book = openpyxl.load_workbook(review)
    header, *values = book.active.values
    rows = [dict(zip(header, row, strict=True)) for row in values]
    assert [(row["item"], row["source (en)"]) for row in rows] == [row for row in QUESTIONNAIRE if row[1]]
    assert (rows[0]["translation (de)"], rows[0]["origin"], rows[0]["flags"]) == (
        "Wie sehr vertrauen Sie der Polizei?",
        "model",
        None,
    )
    assert rows[1]["flags"] == "numbers changed: 12 → 13\nwrong language"
    assert [row["flags"] for row in rows[2:4]] == [f"same as row {n}, another point of the scale" for n in (5, 4)]
    assert (rows[4]["origin"], rows[4]["match translation"]) == ("model", MEMORY[0][1])
    assert "[-these-] {+those+}" in rows[4]["match source"]
    assert book.active["C6"].data_type == "s"
    assert rows[5]["flags"] == "fill lost: [country]\nglossary term missed: born → zur Welt"
    assert header[-3:] == ("translator", "reviewer", "adjudicator")

    book.active["K2"] = "OK"
    book.active["K4"], book.active["L4"], book.active["M4"] = "Recht gut", "Sehr gut", "ok"
    book.active["K5"], book.active["L5"], book.active["K6"] = "Gut", "?", "x"
    book.save(review)
    approved = {("How much do you trust the police?", "Wie sehr vertrauen Sie der Polizei?"), ("Very good", "Sehr gut")}
    wording = Wording(review)
    assert {match[:2] for _, text in QUESTIONNAIRE if (match := wording.approved(text, EN_DE))} == approved
    assert "2 rows are used, and 4 do not end in a wording" in caplog.text
    assert wording.approved("Sehr gut", Direction("de", "en")).origin == "review.xlsx:4, B2, CH"
    config = config_of(tmp_path, train=[{"file": review, "languages": ["en", "de"]}], directions=["en-de"])
    prepare(config)
    assert {pair[1:] for pair in decoded(config)} == approved


@pytest.mark.parametrize(
    ("source", "translation", "flags"),
    [
        ("1,000.5 euros on a scale of 0-10", "1.000,5 Euro auf einer Skala von 0 bis 10", []),
        ("2.5 hours", "25 Stunden", ["numbers changed: 2.5 → 25"]),
        ("Hello ${name1}", "Hallo", ["fill lost: ${name1}"]),
        ("Born in country?", "Geboren in [Land]?", ["the source says 'country', and the model wanted to name one"]),
        ("Born in [country]?", "Geboren in [Land]?", []),
    ],
)
def test_flags(source, translation, flags):
    assert list(line_flags(source, translation, EN_DE, Wording())) == flags


def test_without_items_a_question_begins_a_new_scale():
    sources = ["How often?", "Rarely", "Seldom", "Rarely", "And then?", "Hardly ever"]
    translations = ["Wie oft?", "Selten", "Selten", "Selten", "Und dann?", "Selten"]
    assert alike_on_a_scale(sources, translations, [""] * 6) == {1: 2, 2: 1, 3: 2}
