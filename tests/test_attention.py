import json
import time

import numpy as np
import pytest
from lxml import etree
from support import fnmt, lines_of, random_model, refusal, text_of

from factored_nmt.model.folder import Model
from factored_nmt.reports.alignments import Alignment, Units
from factored_nmt.workflows.attention import Watched

SOURCE, TARGET = "Do you have time on Monday?", "Haben Sie am Montag Zeit?"
LANGUAGES = "--from", "en", "--to", "de"


def plain_attention(model, source, target):
    """The network written out again in NumPy, for one sentence: [layer, head, target piece, source piece]."""
    weights, shape, codec, seen = model.weights, model.settings.shape, model.codec, []

    def norm(name, x):
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6) * weights[
            f"{name}.weight"
        ] + weights[f"{name}.bias"]

    def linear(name, x):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def attend(name, parts, causal=False):
        queries, keys, values = (each.reshape(len(each), shape.heads, -1).swapaxes(0, 1) for each in parts)
        scores = np.exp(queries @ keys.swapaxes(1, 2) / queries.shape[2] ** 0.5)
        scores = np.tril(scores) if causal else scores
        seen.append(scores / scores.sum(2, keepdims=True))
        return linear(f"{name}.output", (seen[-1] @ values).swapaxes(0, 1).reshape(len(parts[0]), -1))

    def layer(name, x, memory=None):
        own = f"{name}.self_attention"
        x = x + attend(
            own, np.split(linear(f"{own}.query_key_value", norm(f"{own}.norm", x)), 3, 1), memory is not None
        )
        if memory is not None:
            own = f"{name}.source_attention"
            x = x + attend(
                own,
                [linear(f"{own}.query", norm(f"{own}.norm", x)), *np.split(linear(f"{own}.key_value", memory), 2, 1)],
            )
        own = f"{name}.feed_forward"
        return x + linear(f"{own}.output", linear(f"{own}.expand", norm(f"{own}.norm", x)).clip(min=0))

    ids = [*codec.encode(source, "en"), 3]
    x = weights["embedding.weight"][ids]
    for number, value in enumerate(codec.factors.ids("de", "everyday")):
        x = x + weights[f"factor_embeddings.{number}.weight"][[value] * (len(ids) - 1) + [3]]
    x = x * shape.width**0.5 + weights["source_positions"][: len(ids)]
    for number in range(shape.encoder_layers):
        x = layer(f"encoder.{number}", x)
    memory, ids = norm("encoder_norm", x), [2, *codec.encode(target, "de", as_target=True)]
    x = weights["embedding.weight"][ids] * shape.width**0.5 + weights["target_positions"][: len(ids)]
    for number in range(shape.decoder_layers):
        x = layer(f"decoder.{number}", x, memory)
    return np.array(seen[shape.encoder_layers + 1 :: 2])


def test_weights_equal_a_plain_computation(model):
    sources, targets = ["Yes", SOURCE, "", f"{SOURCE} {SOURCE} 🙂"], ["Ja", TARGET, "", "nein"]
    found = Watched(model, ("de", "en", None)).alignments(sources, targets)
    for source, target, own in zip(sources, targets, found, strict=True):
        assert own.weights == pytest.approx(plain_attention(Model.load(model), source, target), abs=1e-5)
        assert own.by_words().sum(1) == pytest.approx(1, abs=1e-5)


def test_words_sum_their_source_pieces_and_average_their_target_pieces():
    source = Units.of("a|b 🙂", ["▁a", "<U+007C>", "b", "▁", *["<0xF0>"] * 4, "<fragment>"])
    assert (source.owners.tolist(), source.pieces[1]) == ([0, 0, 0, 1, 1, 1, 1, 1, 2, 2], "|")
    found = Alignment(source, Units.of("xy z", ["▁x", "y", "▁z"]), np.eye(10)[None, None, [4, 1, 0, 9]])
    assert found.by_words().tolist() == [[0.5, 0.5, 0], [1, 0, 0], [0, 0, 1]]
    assert (found.pharaoh(), found.scatter()) == ("0-0 0-1", pytest.approx(0))
    assert found.share_within((0, 3), (0, 2)) == (0.5, 0.3)


def test_json_pharaoh_and_pictures(model, tmp_path):
    (tmp_path / "in").write_text(text_of([SOURCE, "", "It costs $5 or $6 <b>"]))
    command = "attention", "-m", model, *LANGUAGES, "-i", "in"
    first, blank, _ = map(
        json.loads, lines_of(fnmt(*command, "--layer", 2, "--head", 3, "--pieces", cwd=tmp_path).stdout)
    )
    assert first["attention"] == pytest.approx(
        plain_attention(Model.load(model), SOURCE, first["translation"])[1, 2], abs=1e-5
    )
    assert (blank["line"], blank["alignment"]) == (2, "")
    fnmt(*command, "--layer", 2, "--head", 3, "-o", "out.align", cwd=tmp_path)
    assert lines_of(tmp_path / "out.align")[:2] == [first["alignment"], ""]
    fnmt(*command, "-m", model, "--line", 3, "--view", "lines", "-o", "out.svg", cwd=tmp_path)
    assert etree.parse(tmp_path / "out.svg").getroot().tag.endswith("svg")
    fnmt(*command, "-o", "out.png", cwd=tmp_path)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert "has 2 layers of 4 heads" in refusal(*command, "--layer", 3, cwd=tmp_path)
    assert "no line 4" in refusal(*command, "--line", 4, cwd=tmp_path)


@pytest.mark.slow
def test_the_page_in_a_browser(model, sample, tmp_path, browser_page):
    attack, page, errors = "</script><script>document.title='run'</script> <img src=x> <!--", browser_page, []
    sources, targets = (
        [first, attack, *lines_of(sample / "everyday" / f"train.{language}")[:998]]
        for first, language in ((SOURCE, "en"), (TARGET, "de"))
    )
    files = {
        "in": sources,
        "out": targets,
        "ref": ["Hast du am Montag Zeit?", *targets[1:]],
        "mwe.tsv": ["en\tde", "on Monday\tam Montag"],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text(text_of(lines))
    random_model(model, decoder_layers=1).save(tmp_path / "<b>other")
    options = "-i", "in", "--target", "out", "--ref", "ref", "--expressions", "mwe.tsv", "-o", "page.html"
    fnmt("attention", "-m", model, "-m", "<b>other", *LANGUAGES, *options, cwd=tmp_path)
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((tmp_path / "page.html").as_uri())
    page.wait_for_selector("#panels[data-line='1']")
    panel = page.locator("#panels section").first

    def assert_shows(wanted):
        time.sleep(0.3)
        found = np.zeros_like(wanted)
        for each in panel.locator("[data-weight]").evaluate_all("cells => cells.map(cell => ({...cell.dataset}))"):
            found[int(each["row"]), int(each["column"])] = float(each["weight"])
        assert found == pytest.approx(wanted, abs=6e-4)

    assert panel.locator("span.expression").all_inner_texts() == ["on", "Monday?", "am", "Montag"]
    assert [panel.locator(f"span.{kind}").all_inner_texts() for kind in ("differs", "missed")] == [
        ["Haben", "Sie"],
        ["Hast", "du"],
    ]
    assert_shows(next(Watched(model, ("de", "en", None)).alignments([SOURCE], [TARGET])).by_words())
    for name, value in {"unit": "pieces", "layer": "2", "head": "3"}.items():
        page.select_option(f"#{name}", value)
    assert_shows(plain_attention(Model.load(model), SOURCE, TARGET)[1, 2])
    assert "no such layer" in page.locator("#panels section").last.inner_text()
    page.select_option("#view", "lines")
    page.locator("#list button").first.press("ArrowDown")
    page.wait_for_selector("#panels.lines[data-line='2'] line", state="attached")
    assert (attack in panel.inner_text(), page.title(), page.locator("img, b").count()) == (True, "Attention", 0)
    page.select_option("#order", "scattered")
    scatters = [float(text.split()[1]) for text in page.locator("#list button").all_text_contents()]
    assert (len(scatters), scatters, errors) == (1000, sorted(scatters, reverse=True), [])


def test_a_paragraph_is_read_sentence_by_sentence(model):
    one, two = Watched(model, ("de", "en", None)).alignments(
        [SOURCE, f"{SOURCE} {SOURCE}"], [TARGET, f"{TARGET} {TARGET}"]
    )
    rows, columns = (size - 1 for size in one.weights.shape[2:])
    assert two.weights[..., rows:, columns:] == pytest.approx(one.weights, abs=1e-5)
    assert not two.weights[..., :rows, columns:-1].any()
    assert two.by_words().sum(1) == pytest.approx(1, abs=1e-5)
