import re
from collections import Counter

import pytest
from lxml import etree
from support import fnmt, refusal

from factored_nmt.corpus.lines import read_lines

UNITS = """
<trans-unit id="plain"><source>How much do you <g id="1" ctype="bold">trust</g> the police?<x id="2"/></source>
  <note>Keep me</note></trans-unit>
<trans-unit id="segmented"><source>Yes. Do you have time on Monday?</source>
  <seg-source><mrk mtype="seg" mid="0">Yes.</mrk> <mrk mtype="seg" mid="1">Do you have time on Monday?</mrk>
  </seg-source>
  <target><mrk mtype="seg" mid="0">Jawohl.</mrk> <mrk mtype="seg" mid="1"/></target></trans-unit>
<trans-unit id="codes"><source><bpt id="1">&lt;b&gt;</bpt>Agree<ept id="1">&lt;/b&gt;</ept>
  &lt;g0&gt; &amp; <mrk mtype="protected">Very often</mrk></source></trans-unit>
<trans-unit id="approved" approved="yes"><source>Agree</source><target>Passt</target></trans-unit>
<trans-unit id="draft"><source>Do you have time on Monday?</source>
  <target state="translated">Immerzu</target></trans-unit>
<group translate="no"><trans-unit id="locked"><source>Agree</source></trans-unit></group>
<trans-unit id="remembered"><source>Not at all happy</source>
  <target state="new">Not at all happy</target></trans-unit>
<trans-unit id="near"><source>Not at all happy!</source></trans-unit>
"""


def write(path, units, target='target-language="de-DE"'):
    file = f'<file original="q" datatype="plaintext" source-language="en-GB" {target}><body>{units}</body></file>'
    path.write_text(f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">{file}</xliff>')
    return path


def translated(model, path, *options):
    return etree.fromstring(fnmt("translate", "-m", model, "-i", path, "--domain", "survey", *options).stdout.encode())


def text(element):
    return "".join(element.itertext())


def inline(element):
    return Counter((each.tag, *sorted(each.items())) for each in element.iterdescendants())


def without_targets(root):
    etree.strip_elements(root, "{*}target")
    return etree.tostring(root, method="c14n")


def test_segments_tags_notes_and_approved_targets_stay(model, tmp_path):
    (tmp_path / "memory.tsv").write_text("en\tde\nNot at all happy\tGar nicht froh\n")
    path = write(tmp_path / "q.xlf", UNITS)
    units = {
        each.get("id"): each
        for each in translated(model, path, "--memory", tmp_path / "memory.tsv").iter("{*}trans-unit")
    }
    targets = {name: unit.find("{*}target") for name, unit in units.items()}
    assert text(targets["plain"]).strip() == "Wie sehr vertrauen Sie der Polizei?"
    assert [etree.QName(each).localname for each in units["plain"]] == ["source", "target", "note"]
    assert targets["plain"].attrib == {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
    assert list(map(text, targets["segmented"])) == ["Jawohl.", "Haben Sie am Montag Zeit?"]
    for name in ("plain", "codes"):
        assert inline(targets[name]) == inline(units[name].find("{*}source"))
    assert list(map(text, targets["codes"])) == ["<b>", "</b>", "Very often"]
    assert "<g0>" in text(targets["codes"])
    assert (text(targets["approved"]), text(targets["draft"]), targets["locked"]) == ("Passt", "Immerzu", None)
    assert (text(targets["remembered"]), targets["remembered"].get("state-qualifier")) == (
        "Gar nicht froh",
        "exact-match",
    )
    assert text(targets["near"]) != text(units["near"].find("{*}alt-trans/{*}target")) == "Gar nicht froh"

    again = {each.get("id"): each.find("{*}target") for each in translated(model, path, "--redo").iter("{*}trans-unit")}
    assert (text(again["approved"]), text(again["draft"])) == ("Passt", "Haben Sie am Montag Zeit?")


def test_mistakes(model, tmp_path):
    command = "translate", "-m", model, "-i", write(tmp_path / "q.xliff", UNITS)
    assert "approved target in another language" in refusal(*command, "--to", "fr")
    (tmp_path / "q.xliff").write_text('<xliff version="2.0"/>')
    assert "not XLIFF 1.2" in refusal(*command)
    (tmp_path / "q.xliff").write_text("<xliff>")
    assert "not well-formed" in refusal(*command)


def test_the_matecat_sample_changes_only_in_its_targets(model, real_data):
    path = real_data / "formats/matecat-1.2.xliff"
    root = translated(model, path, "--to", "de")
    for unit in root.iter("{*}trans-unit"):
        segments, target = unit.find("{*}seg-source"), unit.find("{*}target")
        assert segments.getnext() is target
        assert inline(target) == inline(segments)
        assert all(text(part).strip() for part in target)
    original = etree.fromstring(path.read_bytes().replace(b'target-language="it-IT"', b'target-language="de"'))
    assert without_targets(root) == without_targets(original)


@pytest.mark.parametrize("as_xliff", [False, True])
def test_every_tag_of_real_markup_survives(model, translator, real_data, tmp_path, as_xliff):
    lines = [
        line for line in read_lines(real_data / "markup/test.en.gz") if "<" in line and re.sub("<[^<>]*>|\\s", "", line)
    ]
    if as_xliff:
        units = "".join(f'<trans-unit id="{n}"><source>{line}</source></trans-unit>' for n, line in enumerate(lines))
        found = translated(model, write(tmp_path / "q.xlf", units), "--beam", 1)
        assert all(inline(unit[0]) == inline(unit[1]) for unit in found.iter("{*}trans-unit"))
    else:
        for line, output in zip(lines, translator.translate(lines, "de", "en"), strict=True):
            assert sorted(re.findall("<[^<>]*>", output)) == sorted(re.findall("<[^<>]*>", line))
