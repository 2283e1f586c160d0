import json
import subprocess
from collections import Counter

import pytest
from support import FNMT, fnmt, lines_of, refusal, text_of, wait_for

from factored_nmt import Translator
from factored_nmt.corpus.lines import read_lines


@pytest.fixture(scope="module")
def german(sample):
    return list(dict.fromkeys(lines_of(sample / "everyday/train.de")))


def settings(system, folder, lines, *others, language="de", domain="everyday"):
    (folder / "mono").write_text(text_of(lines))
    text = json.dumps([{"domain": domain, "files": {language: str(folder / "mono")}}])
    start = f"start_from={system / 'run/model'}"
    return system / "config.yaml", f"workdir={folder / 'run'}", start, f"monolingual={text}", *others


def made(folder, name="everyday.en-de"):
    sides = (folder / f"run/rounds/1/synthetic/{name}.{language}.gz" for language in name[-5:].split("-"))
    return list(zip(*map(read_lines, sides), strict=True))


def report(folder):
    return json.loads((folder / "run/rounds/1/reports/synthetic.json").read_text())


def test_each_kind_of_bad_line_is_dropped_and_reported(system, model, sample, german, tmp_path):
    test_line = lines_of(sample / "everyday/test.de")[0]
    bad = {
        "wrong_language": "The weather is very nice in the city today.",
        "duplicate": german[0],
        "overlap": test_line.upper().rstrip(".?"),
        "empty": " ",
        "identical": "12345",
    }
    shown = fnmt("backtranslate", *settings(system, tmp_path, german[:50] + list(bad.values()))).stdout
    (found,) = report(tmp_path)
    assert found["dropped"]["monolingual"] == dict.fromkeys(list(bad)[:4], 1)
    assert found["dropped"]["synthetic"]["identical"] == 1
    assert found["kept"] + sum(Counter(found["dropped"]["synthetic"]).values()) + 4 == found["read"] == 55
    assert "1 wrong language" in shown
    sources, targets = zip(*made(tmp_path), strict=True)
    assert len(targets) == found["kept"] >= 45
    assert list(sources) == Translator(model, guard=False).translate(list(targets), "en", "de", "everyday")
    rejected = [row.split("\t") for row in read_lines(next(tmp_path.glob("run/rounds/1/reports/rejected/*")))]
    assert {(row[0], row[2]) for row in rejected} >= {(str(line), rule) for line, rule in enumerate(bad, 51)}

    for language, lines in (("en", ["Other text."]), ("de", targets[:1])):
        (tmp_path / f"late.{language}").write_text(text_of(lines))
    late = f"test=[{{domain: everyday, files: {{en: {tmp_path}/late.en, de: {tmp_path}/late.de}}}}]"
    assert (
        "is done"
        not in fnmt("backtranslate", *settings(system, tmp_path, german[:50] + list(bad.values()), late)).stderr
    )
    assert [target for _, target in made(tmp_path)] == list(targets[1:])


def test_forward_translation_serves_every_target(system, sample, tmp_path):
    english = lines_of(sample / "survey/train.en")[:40]
    fnmt(
        "backtranslate",
        *settings(system, tmp_path, english, "backtranslation.forward=true", language="en", domain="new"),
    )
    assert [(row["direction"], row["domain"]) for row in report(tmp_path)] == [
        (f"en-{t}", "new") for t in ("de", "fr", "cs")
    ]
    assert {source for source, _ in made(tmp_path, "new.en-fr")} <= set(english)


def test_sampling_is_the_same_after_a_kill_and_on_more_devices(system, sample, tmp_path):
    lines = [*lines_of(sample / "everyday/train.de"), *lines_of(sample / "survey/train.de")] * 3
    drawn = "backtranslation.sample=10", "backtranslation.temperature=2", "filter.drop_duplicates=false"
    folders = [tmp_path / "whole", tmp_path / "broken"]
    for folder in folders:
        folder.mkdir()
    fnmt("backtranslate", *settings(system, folders[0], lines[:12_500], *drawn, "backtranslation.devices=[cpu, cpu]"))
    command = "backtranslate", *settings(system, folders[1], lines[:12_500], *drawn)
    with subprocess.Popen([*FNMT, *map(str, command)], stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: list(folders[1].glob("run/rounds/1/parts/*/tasks/*/0")))
        process.kill()
    first = next(folders[1].glob("run/rounds/1/parts/*/00000.en.gz"))
    written = first.stat().st_mtime_ns
    assert not (folders[1] / "run/rounds/1/synthetic").exists()
    fnmt(*command)
    assert first.stat().st_mtime_ns == written
    assert made(folders[0]) == made(folders[1])
    assert len(set(made(folders[0]))) > len({target for _, target in made(folders[0])})


def test_what_cannot_be_back_translated_is_explained(system, tmp_path):
    message = refusal("backtranslate", *settings(system, tmp_path, ["Bonjour."], language="fr"))
    assert "need a model that translates fr-en" in message
    assert "no monolingual text" in refusal("backtranslate", system / "config.yaml")
    assert "round 1 has not finished" in refusal("backtranslate", *settings(system, tmp_path, ["Hallo."], "round=2"))
