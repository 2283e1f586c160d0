import gzip
import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from config_reference import reference
from support import ROOT, refusal

from factored_nmt.config.loading import ensure_files, load_config
from factored_nmt.corpus.download import text_sha256
from factored_nmt.errors import UserError
from factored_nmt.languages import language_code

MINIMAL = "train: [{files: {en: a.en, de: a.de}}]\n"


def load(folder, text, *overrides):
    (folder / "config.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return load_config(folder / "config.yaml", overrides)


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_config_loads(path, monkeypatch):
    monkeypatch.setenv("FNMT_DATA", "/data")
    assert load_config(path).workdir.is_relative_to(ROOT.resolve() / "runs")


@pytest.mark.parametrize("name", ["de", "DE", "de-AT", "de_DE", "deu", "ger", "German", "german", "Deutsch"])
def test_german_by_any_name(name, tmp_path):
    assert language_code(name) == "de"
    config = load(tmp_path, f"train: [{{files: {{English: a, {name}: b}}}}]\ndirections: [en-{name}]")
    assert config.directions == ["en-de"]


def test_a_name_with_the_form_of_a_code_is_a_name():
    assert list(map(language_code, ["Thai", "Urdu", "en-XX"])) == ["th", "ur", "en"]


def test_a_decomposed_domain_is_the_composed_one(tmp_path):
    assert load(tmp_path, "train: [{domain: cafe\u0301, files: {en: a, de: b}}]").train[0].domain == "café"


def test_yaml_booleans_stay_text_where_text_is_meant(tmp_path):
    corpora = "".join(f"  - {{domain: {word}, files: {{en: a, no: b}}}}\n" for word in ("off", "no", "on", "2019"))
    config = load(tmp_path, f"train:\n{corpora}text: {{truecase: off}}\ntraining: {{learning_rate: 1e-3}}")
    assert [corpus.domain for corpus in config.train] == ["off", "no", "on", "2019"]
    assert config.directions == ["en-no", "no-en"]
    assert (config.text.truecase, config.training.learning_rate) == (False, 0.001)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINIMAL + "training: {max_minuts: 5}", "unknown key 'training.max_minuts'; did you mean 'max_minutes'"),
        ("trian: []", "unknown key 'trian'; did you mean 'train'"),
        ("train: [{file: {en: a, de: b}}]", "train.0.file: this is one path; did you mean 'files'"),
        (MINIMAL + "max_minutes: 5", "did you mean 'training.max_minutes'"),
        (MINIMAL + "training: {dropout: 2}", "training.dropout is '2'"),
        (MINIMAL + "model: small", "model is 'small': it should hold keys and values"),
        (MINIMAL + "model: {preset: huge}", "'small', 'base' or 'big'"),
        (MINIMAL + "model: {heads: 3}", "256, is not a multiple of the 3 heads"),
        (MINIMAL + MINIMAL, "line 2: the key 'train' is given twice"),
        (MINIMAL + "directions: [en-fr]", "no train corpus has the direction 'en-fr'; there are de-en, en-de"),
        (MINIMAL + "valid: [{domain: news, files: {en: a, de: b}}]", "domain 'news', but train has only general"),
        ("train: [{files: {de: a, de-AT: b}}]", "name the same language twice"),
        ("train: [{files: {en: a}}]", "serves no direction"),
        ("train: [{domain: a|b, files: {en: a, de: b}}]", "must be one word"),
        ("train: [{files: {en: '${NO_SUCH_VARIABLE}/a', de: b}}]", "NO_SUCH_VARIABLE, which is not set"),
        ("train:\n\t- x", "line 2"),
        ("train: &loop [*loop]", "nested too deeply"),
        ("", "must hold keys and values"),
        (b"# caf\xe9\n", "not UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError) as error:
        load(tmp_path, text)
    assert message in str(error.value)
    assert "\n" not in str(error.value)


def test_a_missing_file_is_one_line_with_the_nearest_name(tmp_path):
    load(tmp_path, MINIMAL)
    (tmp_path / "a.en.gz").touch()
    assert refusal("run", tmp_path / "config.yaml").endswith("a.en does not exist; did you mean 'a.en.gz'?")
    assert "nothing.yaml does not exist" in refusal("run", tmp_path / "nothing.yaml")


def test_paths_follow_the_file_and_overrides_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CORPORA", "/corpora")
    monkeypatch.chdir(ROOT)
    text = "train: [{files: {en: ${CORPORA}/a, de: ${UNSET:-../b}/c, fr: x}}]"
    config = load(tmp_path, text, "workdir=here", "train.0.files.fr=y", "training.max_minutes=2")
    assert list(map(str, config.train[0].files.values())) == [
        "/corpora/a",
        f"{tmp_path.parent}/b/c",
        f"{ROOT.resolve()}/y",
    ]
    assert (config.workdir, config.training.max_minutes) == (ROOT.resolve() / "here", 2)


def test_presets_and_optimizers_fill_in_only_what_is_not_given(tmp_path):
    config = load(tmp_path, MINIMAL + "model: {preset: big, heads: 8}\ntraining: {optimizer: adam}")
    assert (config.model.width, config.model.heads, config.training.max_updates) == (1024, 8, 300_000)
    assert (config.training.schedule, config.training.learning_rate) == ("plateau", 2e-4)


@pytest.fixture
def server(tmp_path):
    (tmp_path / "remote").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "remote")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_the_captions_config_downloads_what_is_missing(tmp_path, server, real_data, monkeypatch):
    for path in (real_data / "captions").glob("*.gz"):
        name = path.name.replace("valid", "val").replace("test", "test_2016_flickr")
        (tmp_path / "remote" / name).write_bytes(gzip.compress(gzip.decompress(path.read_bytes()), 1))
    monkeypatch.setenv("FNMT_DATA", str(tmp_path / "data"))
    config = load_config(ROOT / "configs/captions.yaml", [f"download.url={server}"])
    ensure_files(config, config.train + config.valid + config.test)
    fetched = list((tmp_path / "data/captions").iterdir())
    assert len(fetched) == 12
    assert all(text_sha256(path) == text_sha256(real_data / "captions" / path.name) for path in fetched)


def test_a_bad_download_leaves_no_file(tmp_path, server):
    files = f"{{a.en: {{sha256: '{hashlib.sha256(b'right' + bytes([10])).hexdigest()}'}}}}"
    config = load(tmp_path, MINIMAL + f"download: {{url: '{server}', folder: ., files: {files}}}")
    (tmp_path / "a.de").touch()
    with pytest.raises(UserError, match="404"):
        ensure_files(config, config.train)
    (tmp_path / "remote/a.en").write_text("wrong\n")
    with pytest.raises(UserError, match="but the config expects"):
        ensure_files(config, config.train)
    assert not list(tmp_path.glob("*a.en*"))
    (tmp_path / "remote/a.en").write_text("right\n")
    ensure_files(config, config.train)
    assert (tmp_path / "a.en").read_text() == "right\n"


def test_the_reference_page_is_current():
    assert (ROOT / "docs/config.md").read_text() == reference()
