import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from support import ROOT, WITH_FNMT, fnmt, lines_of, refusal, run, text_of

from factored_nmt import Translator
from factored_nmt.documents.wmt import read_references, read_test_set
from factored_nmt.errors import UserError

SOURCES = ["My sister is reading a book in the garden.", "Do you have time on Monday?"]


def sgml(kind, texts):
    segments = "".join(f'<seg id="{n}">{text}</seg>\n' for n, text in enumerate(texts, 1))
    return f'<{kind} setid="t" srclang="any">\n<doc sysid="ref" docid="d&1">\n<p>\n{segments}</p>\n</doc>\n</{kind}>\n'


def test_the_launcher_decodes_checks_scores_and_records(system, tmp_path):
    models = sorted((system / "run/snapshots").iterdir())[-2:]
    wanted = Translator(models, prune=False).translate(SOURCES, "de")
    (tmp_path / "src.sgm").write_text(sgml("srcset", SOURCES))
    (tmp_path / "ref.sgm").write_text(sgml("refset", wanted))
    arguments = ["src.sgm", "-m", models[0], "-m", models[1], "--to", "de", "-o", "out.sgm", "--system", "ours"]
    assert (
        "100.00"
        in run([ROOT / "pipeline/11_submit.sh", *arguments, "--ref", "ref.sgm"], cwd=tmp_path, env=WITH_FNMT).stdout
    )
    expected = sgml("tstset", wanted).replace("<tstset", '<tstset trglang="de"').replace('"ref"', '"ours"')
    assert (tmp_path / "out.sgm").read_text() == expected
    record = json.loads((tmp_path / "out.sgm.record.json").read_text())
    assert [each["path"] for each in record["models"]] == list(map(str, models))
    assert (record["lines"], record["wrong"], record["settings"]["beam"], record["settings"]["weights"]) == (
        2,
        0,
        5,
        [0.5, 0.5],
    )
    (tmp_path / "ref.sgm").write_text(sgml("refset", wanted[:1]))
    assert "ref.sgm has 1 segments, but the test set has 2" in refusal(
        "submit", *arguments, "--ref", "ref.sgm", cwd=tmp_path
    )


def test_json_lines_keep_their_paragraphs(model, translator, tmp_path):
    documents = [
        {
            "doc_id": "a",
            "src_lang": "en",
            "tgt_lang": "de_DE",
            "src_text": f"{SOURCES[0]}\n\n{SOURCES[1]}\n{SOURCES[0]}",
        },
        {"doc_id": "b", "tgt_lang": "ja_JP", "src_text": SOURCES[0]},
        {"doc_id": "c", "src_text": "12"},
    ]
    (tmp_path / "in.jsonl").write_text(text_of(map(json.dumps, documents)))
    fnmt("submit", "in.jsonl", "-m", model, "--to", "de", "-o", "out.jsonl", cwd=tmp_path)
    first, second = translator.translate(SOURCES, "de")
    assert list(map(json.loads, lines_of(tmp_path / "out.jsonl"))) == [
        {"doc_id": "a", "tgt_lang": "de_DE", "hypothesis": f"{first}\n\n{second}\n{first}"},
        {"doc_id": "c", "hypothesis": "12"},
    ]


def test_real_sgml(model, real_data, tmp_path):
    source, reference = (real_data / f"formats/wmt19-ende-{name}.sgm" for name in ("src.en", "ref.de"))
    fnmt("submit", source, "-m", model, "--to", "de", "--ref", reference, "-o", tmp_path / "out.sgm")
    output = (tmp_path / "out.sgm").read_text()
    assert re.findall('<seg id="\\d+">|docid="[^"]+"', output) == re.findall(
        '<seg id="\\d+">|docid="[^"]+"', source.read_text()
    )
    assert "bleu" in json.loads((tmp_path / "out.sgm.record.json").read_text())


def test_real_xml_gains_a_hypothesis_beside_each_source(real_data):
    path = real_data / "formats/wmt21-src-ref.xml"
    target = etree.parse(path).find(".//ref").get("lang")
    test_set = read_test_set(path, target)
    texts = [f"<{number}> & more" for number in range(len(test_set.segments))]
    root = etree.fromstring(test_set.system_file(texts, "ours").encode())
    assert root.xpath("//hyp/p/seg/text()") == texts
    assert root.xpath("//hyp//seg/@id") == root.xpath("//src//seg/@id")
    assert [dict(each.attrib) for each in root.iter("hyp")] == [{"system": "ours", "lang": target}] * 5
    assert test_set.references == read_references(path, test_set, target) == [root.xpath("//ref//seg/text()")]


@given(
    st.lists(
        st.lists(st.sampled_from(["a", " ", "&", "<", ">", '"', "\\1", "</seg>", "<doc>"])).map("".join), min_size=1
    )
)
def test_any_text_stays_text_in_sgml(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "property.sgm"
    path.write_text(sgml("srcset", ["x"] * len(texts)))
    path.write_text(read_test_set(path, "de").system_file(texts, "ours"))
    assert [segment.text for segment in read_test_set(path, "de").segments] == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (sgml("srcset", ["a", "b"]).replace("a</seg>", "a"), "line 4: the <seg> is not closed"),
        ("<dataset><doc></dataset>", "not well-formed XML"),
        ('{"doc_id": 1, "src_text": "a"}\n{"doc_id": 2}', "line 2: expected a JSON object with doc_id and src_text"),
        ("", "holds no segments"),
    ],
)
def test_a_broken_test_set_names_its_fault(tmp_path, content, message):
    (tmp_path / "set").write_text(content)
    with pytest.raises(UserError, match=message):
        read_test_set(tmp_path / "set", "de")


def test_malformed_json_lines_are_not_translated_as_plain_text(tmp_path):
    (tmp_path / "set.jsonl").write_text('[\n{"doc_id": 1, "src_text": "a"}\n]')
    with pytest.raises(UserError, match="line 1: expected a JSON object"):
        read_test_set(tmp_path / "set.jsonl", "de")
