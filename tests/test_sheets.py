"""What users' spreadsheets hold, and how they save them."""

import datetime
import re
import shutil
import struct
import subprocess
from unittest.mock import ANY

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from spreadsheets import (
    ANSWER,
    MONDAY,
    MONDAY_IN_ENGLISH,
    QUESTION,
    SPANISH,
    changed_parts,
    parts_of,
    rows_of,
    with_parts,
    write_csv,
    write_xlsx,
)
from support import fnmt, random_model, refusal

from factored_nmt import Translator, UserError
from factored_nmt.corpus.sheet_xml import Additions
from factored_nmt.corpus.tables import open_book
from factored_nmt.memory.wording import Wording
from factored_nmt.records import EOS
from factored_nmt.workflows.answers import Answering
from factored_nmt.workflows.sheets import Layout, translate_sheet

HEADER = ["id", "lang", "answer"]
NEW = ["answer_TRANSLATED", "answer_STATUS"]
RESPONDENTS = [
    (["de_DE", QUESTION], [ANSWER, "translated from de"]),
    (["es_ES", SPANISH], ["", "not translated: unsupported language es"]),
    (["de_AT", ""], ["", "empty"]),
    (["de_DE", "-99"], ["-99", "code"]),
    (["German", "NA"], ["NA", "code"]),
    (["en_GB", "Fine, thanks"], ["Fine, thanks", "already en"]),
    (
        ["de_DE", "I would rather answer in English; thank you."],
        ["I would rather answer in English; thank you.", "already en"],
    ),
    (["??", MONDAY], ["", "not translated: unsupported language '??'"]),
    (["", QUESTION], [ANSWER, "translated from de"]),
    (["de_CH", f"{MONDAY}\n\n{QUESTION}"], [f"{MONDAY_IN_ENGLISH}\n\n{ANSWER}", "translated from de"]),
]
ROWS = [[str(number), *given] for number, (given, _) in enumerate(RESPONDENTS)]
WANTED = [[*row, *added] for row, (_, added) in zip(ROWS, RESPONDENTS, strict=True)]


@pytest.fixture
def translate(translator):
    def run(path, columns=("answer",), language_column="lang", source=None, to="en", **layout):
        output = path.with_stem("output")
        answering = Answering(translator, None, Wording(), to, source, "survey")
        translate_sheet(path, output, Layout(columns, language_column, **layout), lambda: answering)
        return output

    return run


def test_each_row_gets_its_own_result(model, tmp_path):
    path = write_xlsx(tmp_path / "wave.xlsx", [HEADER, *ROWS[:3], [], *ROWS[3:]])
    before = path.read_bytes()
    command = (
        "sheet",
        path,
        "-m",
        model,
        "--column",
        "answer",
        "--language-column",
        "lang",
        "--to",
        "English",
        "--domain",
        "survey",
    )
    assert "3 translated from de" in fnmt(*command).stderr
    found = rows_of(tmp_path / "wave_TRANSLATED.xlsx")
    assert found[:4] + found[5:] == [HEADER + NEW, *WANTED]
    assert "also an input" in refusal(*command, "-o", path)
    assert "must end in .xlsx" in refusal(*command, "-o", tmp_path / "out.csv")
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "encoding", "dialect"),
    [
        ("a.csv", "utf-8", {"lineterminator": "\n"}),
        ("a.csv", "utf-8-sig", {"delimiter": ";"}),
        ("a.csv", "utf-8", {"quoting": 1}),
        ("a.tsv", "utf-8", {"delimiter": "\t"}),
        ("a.txt", "utf-16", {"delimiter": "\t"}),
    ],
)
@pytest.mark.parametrize("above", [[], [["Wave 3, exported today"], []]])
def test_delimited_files_however_saved(translate, tmp_path, name, encoding, dialect, above):
    header = ["ID", " LANG", "Answer "]
    output = translate(write_csv(tmp_path / name, [*above, header, *ROWS], encoding, **dialect))
    assert rows_of(output, encoding=encoding, **dialect) == [
        *above,
        [*header, "Answer_TRANSLATED", "Answer_STATUS"],
        *WANTED,
    ]
    assert output.read_bytes()[:8] == (tmp_path / name).read_bytes()[:8]


def test_an_old_encoding_is_named_not_guessed(translate, tmp_path):
    path = write_csv(tmp_path / "a.csv", [HEADER, *ROWS], "cp1252", delimiter=";")
    with pytest.raises(UserError, match=r"not in UTF-8.*--encoding"):
        translate(path)
    assert rows_of(translate(path, encoding="windows-1252"), delimiter=";")[1:] == WANTED


@pytest.mark.parametrize("write", [write_csv, write_xlsx])
def test_qualtrics_header_rows_are_not_answers(translate, tmp_path, write):
    ids = [['{"ImportId":"startDate"}', '{"ImportId":"userLanguage"}', '{"ImportId":"QID1_TEXT"}']] * (
        write is write_csv
    )
    rows = [["StartDate", "lang", "answer"], ["Start Date", "User Language", QUESTION], *ids, *ROWS]
    found = rows_of(translate(write(tmp_path / f"a.{write.__name__[6:]}", rows)))
    assert found[-len(ROWS) :] == WANTED
    assert [row[3] for row in found[: -len(ROWS)]] == [NEW[0], NEW[0], '{"ImportId":"answer_TRANSLATED"}'][
        : 2 + len(ids)
    ]


def test_one_column_with_commas_and_rows_whose_cells_have_moved(translate, tmp_path):
    (tmp_path / "one.csv").write_text(f"answer\n{MONDAY}\nJa, sehr oft, danke\nNein, nie\n{MONDAY}\n")
    found = rows_of(translate(tmp_path / "one.csv", language_column=None, source="de"), delimiter=";")
    assert [(row[0], row[2]) for row in found[2:4]] == [
        (text, "translated from de") for text in ("Ja, sehr oft, danke", "Nein, nie")
    ]
    (tmp_path / "two.csv").write_text(f"id,answer\n1,Ja, oft\n2,{MONDAY}\n3\n4,{MONDAY}")
    found = rows_of(translate(tmp_path / "two.csv", language_column=None, source="de"))
    assert [row[3:] for row in found] == [
        NEW,
        ["", "not translated: the row has more cells than the header"],
        [MONDAY_IN_ENGLISH, "translated from de"],
        ["", "empty"],
        [MONDAY_IN_ENGLISH, "translated from de"],
    ]


def test_detected_languages_and_several_columns(translate, tmp_path):
    path = write_xlsx(tmp_path / "a.xlsx", [["a", "b"], [QUESTION, SPANISH], [ANSWER, "Sehr oft"]])
    assert [row[2:] for row in rows_of(translate(path, ["a", "b"], None))] == [
        ["a_TRANSLATED", "a_STATUS", "b_TRANSLATED", "b_STATUS"],
        [ANSWER, "translated from de", "", "not translated: unsupported language es"],
        [ANSWER, "already en", ANY, "translated from de, language guessed"],
    ]


def test_equal_answers_are_translated_once(translate, translator, tmp_path, monkeypatch):
    asked, original = [], translator.results_by_route
    monkeypatch.setattr(
        translator, "results_by_route", lambda texts, routes: asked.extend(texts) or original(texts, routes)
    )
    translate(write_csv(tmp_path / "a.csv", [HEADER, *[["1", "de_DE", MONDAY], ["2", "de_AT", MONDAY]] * 9]))
    assert asked == [MONDAY]


def test_answers_that_look_like_formulas_stay_text(translate, tmp_path):
    answers = ["=1+1", "+49 30 123", "-2+3", "@SUM(A1)", "=cmd|' /C calc'!A0", "x;=1+1"]
    rows = [HEADER, *(["1", "en", answer] for answer in answers)]
    assert [row[3] for row in rows_of(translate(write_csv(tmp_path / "a.csv", rows)))[1:6]] == [
        f"'{each}" for each in answers[:5]
    ]
    assert b',"x;=1+1",' in (tmp_path / "output.csv").read_bytes()
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    cells = openpyxl.load_workbook(translate(tmp_path / "a.xlsx")).active["D"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(answer, "s") for answer in answers]


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
@settings(max_examples=60)
@given(
    texts=st.lists(
        st.text('a<&">\r\n\t\x01_x000D ,😀', min_size=1, max_size=12) | st.just("a_x000D_"), min_size=1, max_size=4
    )
)
def test_any_text_that_is_written_is_read_back(tmp_path_factory, suffix, texts):
    texts, path = [f"a{text}" for text in texts], tmp_path_factory.getbasetemp() / f"given{suffix}"
    book = open_book((write_csv if suffix == ".csv" else write_xlsx)(path, [["x", "y"]] * len(texts)))
    (sheet,) = book.parts
    with path.with_stem("written").open("wb") as file:
        book.write(file, {sheet: Additions(lambda row: {2: texts[row]}, 0, range(2, 3))})
    assert list(open_book(path.with_stem("written")).rows(sheet)) == [["x", "y", text] for text in texts]


def test_formulas_dates_styles_and_other_sheets_stay(translate, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet("Data")
    for row in (
        [None, "answer", "when", "sum"],
        [None, f"{MONDAY}_x000D_\n{MONDAY}", datetime.datetime(2026, 1, 2), None, "=1+2"],
    ):
        sheet.append(row)
    sheet["G2"].fill = sheet["J2"].fill = sheet["B2"].fill = openpyxl.styles.PatternFill("solid", "FFFF00")
    book.save(path := tmp_path / "a.xlsx")
    output = translate(path, language_column=None, source="de")
    assert changed_parts(path, output) == ["xl/worksheets/sheet2.xml"]
    found = openpyxl.load_workbook(output)["Data"]
    assert [cell.value for cell in found[2][2:7]] == [
        *(datetime.datetime(2026, 1, 2), None, "=1+2"),
        *(f"{MONDAY_IN_ENGLISH}_x000D_\n{MONDAY_IN_ENGLISH}", "translated from de"),
    ]
    assert {found[name].fill.fgColor.rgb for name in ("B2", "G2", "J2")} == {"00FFFF00"}


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(rb' r="[A-Z]*\d+"', b"", xml),
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
        lambda xml: xml.replace(b"<c ", b"\n  <c ").replace(b"</row>", b"\n</row>\n").replace(b"</c>", b"\n</c>"),
    ],
    ids=["no numbers", "a prefix", "indented"],
)
def test_sheets_from_other_writers(translate, tmp_path, change):
    assert rows_of(translate(with_parts(write_xlsx(tmp_path / "a.xlsx", [HEADER, *ROWS]), change)))[1:] == WANTED


def test_mistakes_are_named(translate, tmp_path):
    path = write_xlsx(tmp_path / "a.xlsx", [HEADER, *ROWS])
    with pytest.raises(UserError, match="no header with 'reply' and 'lang'; it has id, lang, answer"):
        translate(path, ["reply"])
    with pytest.raises(UserError, match="already has the column ANSWER_TRANSLATED"):
        translate(translate(path).rename(tmp_path / "b.xlsx"))
    for content, message in ((path.read_bytes()[:900], "not a whole xlsx"), (b"\xd0\xcf\x11\xe0...", "password")):
        (tmp_path / "b.xlsx").write_bytes(content)
        with pytest.raises(UserError, match=message):
            translate(tmp_path / "b.xlsx")
    (tmp_path / "a.csv").write_text('id,lang,answer\n1,de,gut\n2,de,"Ja\n3,de,nein\n')
    with pytest.raises(UserError, match="line 3: a quotation mark"):
        translate(tmp_path / "a.csv")


def test_workbooks_beyond_the_limits_are_refused(translate, tmp_path):
    content = bytearray(write_xlsx(tmp_path / "a.xlsx", [HEADER]).read_bytes())
    for entry in re.finditer(b"PK\x01\x02", content):
        struct.pack_into("<I", content, entry.start() + 24, 1 << 30)
    (tmp_path / "b.xlsx").write_bytes(content)
    with pytest.raises(UserError, match=r"unpacks to \d+\.0 GiB; the limit is 4"):
        translate(tmp_path / "b.xlsx")
    far = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    with pytest.raises(UserError, match="more than 100,000,000 cells"):
        translate(with_parts(tmp_path / "a.xlsx", lambda xml: xml.replace(b"</sheetData>", far)))


@pytest.fixture
def samples(translate, real_data, tmp_path):
    """The chart workbook and the XLSForm, each before and after."""
    chart, form = (
        shutil.copy(real_data / f"formats/{name}.xlsx", tmp_path / f"{name}.xlsx") for name in ("chart", "xlsform")
    )
    return {
        chart: translate(chart, ["Sub Type"], None, "en", "de").rename(tmp_path / "chart.de.xlsx"),
        form: translate(form, [], None, "en", "de").rename(tmp_path / "xlsform.de.xlsx"),
    }


def test_the_samples_change_only_in_their_new_cells(samples):
    for (before, after), sheets in zip(samples.items(), (1, 2), strict=True):
        assert changed_parts(before, after) == [f"xl/worksheets/sheet{n + 1}.xml" for n in range(sheets)]
        for sheet in range(sheets):
            for old, new in zip(rows_of(before, sheet), rows_of(after, sheet), strict=True):
                assert all(one == other for one, other in zip(old, new, strict=False) if one != "")
    assert b"<drawing " in parts_of(next(iter(samples.values())))["xl/worksheets/sheet1.xml"]


def test_pyxform_accepts_the_form_with_the_same_logic(samples):
    from lxml import etree
    from pyxform.xls2xform import convert

    old, new = (etree.fromstring(convert(path).xform.encode()) for path in list(samples.items())[1])
    languages = [{each.get("lang") for each in form.iter("{*}translation")} for form in (old, new)]
    assert languages[1] - languages[0] - {"default"} == {"German (de)"}
    logic = [
        [{k: v for k, v in bind.items() if not k.endswith("Msg")} for bind in form.iter("{*}bind")]
        for form in (old, new)
    ]
    assert logic[0] == logic[1] != []


def test_a_form_keeps_its_fills_and_the_translations_that_it_has(translate, tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "survey"
    rows = [["type", "name", "label::English (en)", "hint", "relevant", "label::Deutsch (de)"]]
    rows += [
        ["text", "a", ANSWER, MONDAY_IN_ENGLISH, "${b} = 'Yes'"],
        ["note", "b", "Do you trust ${a}?", None, None, "Von Hand"],
    ]
    for row in [*rows, ["note", "c", "Do you trust ${a}?"]]:
        book.active.append(row)
    book.save(tmp_path / "form.xlsx")
    header, first, second, third = rows_of(translate(tmp_path / "form.xlsx", [], None, "en", "de"))
    assert (header, first) == ([*rows[0], "hint::Deutsch (de)"], [*rows[1], QUESTION, MONDAY])
    assert (second[5], third[5].count("${a}")) == ("Von Hand", 1)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_opens_the_results(samples, translate, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "odd.xlsx", {"strings_to_formulas": False}) as book:
        book.add_worksheet().write_column(0, 0, ["answer", "=1+1", "one\r\ntwo\x01 _x0041_"])
    outputs = [*samples.values(), translate(tmp_path / "odd.xlsx", language_column=None, source="en")]
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "csv:Text - txt - csv (StarCalc):44,34,76",
        "--outdir",
        tmp_path,
    ]
    subprocess.run([*command, *outputs], check=True, timeout=200)
    chart, form, odd = (rows_of(path.with_suffix(".csv")) for path in outputs)
    assert [row[5:] for row in chart] == [row[5:] for row in rows_of(outputs[0])]
    assert "label::German (de)" in form[0]
    assert [row[1] for row in odd[1:]] == [row[0] for row in odd[1:]]
    assert odd[1][1] == "=1+1"


def test_tables_and_filters_take_in_the_new_columns_which_are_not_hidden(translate, tmp_path):
    for as_table in (False, True):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            sheet = book.add_worksheet()
            if as_table:
                sheet.add_table("A1:C3", {"columns": [{"header": name} for name in HEADER]})
            else:
                sheet.autofilter("A1:C3")
            for number, row in enumerate([HEADER, *ROWS[:2]]):
                sheet.write_row(number, 0, row)
            sheet.set_column("C:XFD", None, None, {"hidden": True})
        (tmp_path / "a.xlsx").chmod(0o600)
        output = translate(tmp_path / "a.xlsx")
        found = openpyxl.load_workbook(output).active
        assert (found.tables["Table1"] if as_table else found.auto_filter).ref == "A1:F3"
        assert [(each.min, each.max) for each in found.column_dimensions.values() if each.hidden] == [
            (3, 3),
            (7, 16384),
        ]
        assert output.stat().st_mode & 0o777 == 0o600
    assert found.tables["Table1"].column_names == [*HEADER, *NEW, "answer_QUALITY"]


def test_a_late_quoted_cell_and_files_from_r(translate, tmp_path):
    rows = [HEADER, *[["1", "de", "-99"]] * 1100, ROWS[-1]]
    assert rows_of(translate(write_csv(tmp_path / "a.tsv", rows, delimiter="\t")), delimiter="\t")[-1] == WANTED[-1]
    (tmp_path / "r.tsv").write_text(f'"id"\t"lang"\t"answer"\n1\tNA\t"{QUESTION}"\n')
    assert rows_of(translate(tmp_path / "r.tsv", encoding="windows-1252"), delimiter="\t")[1][3] == ANSWER
    (tmp_path / "r.tsv").write_text('"id"\t"lang"\t"answer"\n"1"\t1\t"de"\t"geheim"\n"2"\t2\t"de"\t\n')
    with pytest.raises(UserError, match="row names"):
        translate(tmp_path / "r.tsv")
    with pytest.raises(UserError, match=r"it has lang, answer$"):
        translate(write_csv(tmp_path / "r.csv", [["", "lang", "answer"], ["1", "de", "geheim"]]), ["reply"])


def test_short_answers_lean_to_the_language_of_the_clear_ones(translate, tmp_path):
    rows = [["answer"], *([text] for text in (QUESTION, MONDAY, "Rente", "Armut", "Klima"))]
    found = rows_of(translate(write_csv(tmp_path / "a.csv", rows), language_column=None))
    assert {row[2].partition(",")[0] for row in found[1:]} == {"translated from de"}


def test_a_lone_cr_stays_in_its_cell(tmp_path):
    (path := tmp_path / "a.tsv").write_bytes(b"a\tb\nfirst\rsecond\tJa\nthird\tNein\n")
    assert list(open_book(path).rows("")) == [["a", "b"], ["first\rsecond", "Ja"], ["third", "Nein"]]


def test_an_edited_result_is_not_overwritten(model, tmp_path):
    path = write_csv(tmp_path / "a.csv", [["answer"], [QUESTION]])
    command = "sheet", path, "-m", model, "--column", "answer", "--from", "de", "--to", "en"
    (tmp_path / "a_TRANSLATED.csv").write_text("my edits")
    for _ in range(2):
        fnmt(*command)
    assert [each.read_text() for each in tmp_path.glob("a_TRANSLATED.before-*.csv")] == ["my edits"]


def test_a_changed_number_is_named(translate, tmp_path):
    path = write_csv(tmp_path / "a.csv", [HEADER, ["1", "de", "Wie sehr vertrauen Sie 98765 der 43210 Polizei 555?"]])
    assert rows_of(translate(path))[1][4].startswith("translated from de, numbers changed")


@pytest.mark.parametrize(("name", "end", "delimiter"), [("a.tsv", "\n", "\t"), ("a.csv", "\r", ",")])
def test_a_line_break_in_the_only_quoted_cell(tmp_path, name, end, delimiter):
    rows = [["id", "answer", "age"], ["1", "Gut", "30"], ["2", "Zeile eins\nZeile zwei", "40"]]
    text = "".join(delimiter.join(f'"{cell}"' if "\n" in cell else cell for cell in row) + end for row in rows)
    (tmp_path / name).write_bytes(text.encode())
    assert list(open_book(tmp_path / name).rows("")) == rows


def test_a_form_gets_no_translation_that_is_cut_off(model, tmp_path):
    endless = random_model(model)
    endless.weights["output_bias"][EOS] = -1000
    form = write_xlsx(tmp_path / "form.xlsx", [["type", "name", "label"], ["text", "trust", ANSWER]], "survey")
    answering = Answering(Translator(endless), None, Wording(), "de", "en")
    (status,) = translate_sheet(form, tmp_path / "out.xlsx", Layout([]), lambda: answering)
    assert status.endswith("cut off, and left empty")
    assert rows_of(tmp_path / "out.xlsx")[1] == ["text", "trust", ANSWER, ""]
