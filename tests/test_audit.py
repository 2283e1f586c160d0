import json

import pytest
from support import fnmt, refusal, text_of

from factored_nmt.evaluation.audit import wilson_interval

TEXT = {
    "de": "Die Kinder spielen heute im Garten.",
    "en": "The children are playing in the garden today.",
    "fr": "Les enfants jouent aujourd'hui dans le jardin.",
}
ATTACK = "<script>document.title = 'taken'</script> The children are playing with <img src=x> in the garden."
SIDE_BY_SIDE = ["--direction", "en-de", "--direction", "en-fr", "good.{tgt}", "bad.{tgt}"]
SIDE_BY_SIDE += ["--source", "good.{src}", "--ref", "good.{tgt}"]


@pytest.fixture
def outputs(tmp_path):
    for language, line in TEXT.items():
        (tmp_path / f"good.{language}").write_text(text_of([line] * 40))
    (tmp_path / "bad.de").write_text(text_of([TEXT["de"]] * 38 + [ATTACK, "ja"]))
    (tmp_path / "bad.fr").write_text(text_of([TEXT["de"]] * 30 + [TEXT["en"]] * 10))
    return tmp_path


def test_counts_of_one_file(tmp_path):
    (tmp_path / "out").write_text(text_of([TEXT["de"], TEXT["en"], "ja", "", TEXT["fr"]]))
    (tmp_path / "src").write_text(text_of([TEXT["en"], TEXT["en"], "ja", "", TEXT["en"]]))
    found = json.loads(fnmt("audit", "--lang", "German", "out", "--source", "src", "--json", cwd=tmp_path).stdout)
    wanted = {
        "language": "de",
        "lines": 5,
        "wrong": 2,
        "undecided": 2,
        "copied": 2,
        "wrong_languages": {"en": 1, "fr": 1},
    }
    assert wanted.items() <= found.items()
    assert [(each["line"], each["found"]) for each in found["systems"][0]["rows"][0]["offenders"]] == [
        (2, "en"),
        (5, "fr"),
    ]
    assert "fastText cannot identify 'xx'" in refusal("audit", "--lang", "xx", "out", cwd=tmp_path)
    assert json.loads(fnmt("audit", "--lang", "de", "-", "--json").stdout)["lines"] == 0


def test_systems_side_by_side(outputs):
    found = json.loads(fnmt("audit", *SIDE_BY_SIDE, "--json", cwd=outputs).stdout)
    good, bad, human = found["systems"]
    assert (found["lines"], found["wrong"], good["total"]["wrong"], human["total"]["lines"]) == (160, 41, 0, 80)
    assert [(row["direction"], row["wrong"], row["copied"]) for row in bad["rows"]] == [
        ("en-de", 1, 0),
        ("en-fr", 40, 10),
    ]
    assert bad["produced"] == {"de": {"de": 38, "en": 1, "undecided": 1}, "fr": {"de": 30, "en": 10}}
    rows = [line.split()[:7] for line in fnmt("audit", *SIDE_BY_SIDE, cwd=outputs).stdout.splitlines()]
    assert ["bad.{tgt}", "Total", "80", "41", "1", "10", "51.25"] in rows


def test_max_wrong_sets_the_status_by_the_worst_row(outputs):
    fnmt("audit", "--lang", "de", "bad.de", "--max-wrong", 2.5, cwd=outputs)
    failed = fnmt("audit", *SIDE_BY_SIDE, "--max-wrong", 60, "--html", "page.html", status=1, cwd=outputs)
    assert "bad.{tgt} en-fr: 100.00%" in failed.stderr
    assert "Total" in failed.stdout
    assert (outputs / "page.html").exists()


def test_mistakes(outputs):
    assert "could be judged" in fnmt("audit", "--lang", "de", "-", "--max-wrong", 1, stdin="\n", status=1).stderr
    assert "one file for several rows" in refusal("audit", *SIDE_BY_SIDE[:4], "bad.de", cwd=outputs)
    assert "also an input" in refusal("audit", *SIDE_BY_SIDE, "--html", "good.en", cwd=outputs)
    assert "--lang or --direction" in refusal("audit", "bad.de", cwd=outputs)


def test_wilsons_interval():
    assert wilson_interval(0, 1000) == pytest.approx((0, 0.003827), abs=1e-6)
    assert wilson_interval(10, 100) == pytest.approx((0.0552, 0.1744), abs=1e-4)


def test_a_model_is_audited_on_combinations_that_training_lacked(system, tmp_path):
    found = json.loads(fnmt("audit", "--config", system / "config.yaml", "--json", "--html", tmp_path / "page").stdout)
    model, human = found["systems"]
    assert {row["direction"] for row in model["rows"] if not row["trained"]} == {"de-fr", "de-cs"}
    assert model["total"]["lines"] == human["total"]["lines"]
    assert model["total"]["wrong_percent"] < 2
    assert [update for update, _ in found["checkpoints"][0]["wrong_percent"]["survey.en-cs"]] == [250, 500, 750, 1000]
    assert "data:image/svg+xml" in (tmp_path / "page").read_text()


@pytest.mark.slow
def test_the_page_in_a_browser(outputs, browser_page):
    fnmt("audit", *SIDE_BY_SIDE, "--html", "page.html", cwd=outputs)
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.goto((outputs / "page.html").as_uri())
    assert browser_page.locator(".card.bad").inner_text().split()[:2] == ["bad.{tgt}", "51.25%"]
    assert browser_page.locator("#total tr.total td").nth(6).inner_text() == "41"
    assert not browser_page.get_by_text(ATTACK).is_visible()
    browser_page.locator("summary").first.click()
    assert browser_page.get_by_text(ATTACK).is_visible()
    assert (browser_page.title(), len(requests)) == ("Language audit", 1)
