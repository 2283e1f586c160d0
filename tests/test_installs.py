"""The package as users install it, and the large configs at their full size."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from support import ROOT, TINY, fnmt, lines_of, metrics_of, run, sample_corpora, write_config

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_runs_the_main_job_outside_the_checkout(origin, sample, tmp_path):
    package = f"git+file://{ROOT}"
    if origin == "wheel":
        run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT])
        (package,) = tmp_path.glob("*.whl")
    run([sys.executable, "-m", "venv", tmp_path / "venv"])
    command = tmp_path / "venv/bin/fnmt"
    run([command.with_name("pip"), "install", "--constraint", ROOT / "scripts/constraints.txt", package])
    config = write_config(tmp_path, **sample_corpora(sample, ("train", "valid", "test"), ("en", "de")), **TINY)
    assert "survey.de-en" in run([command, "run", config], cwd=tmp_path).stdout
    assert (
        len(lines_of(run([command, "translate", "-m", "run/model", "--to", "de"], stdin="Yes\n", cwd=tmp_path).stdout))
        == 1
    )
    shutil.rmtree(tmp_path / "venv")


def tartu_data(data):
    """Its five language pairs and four domains, from the corpora at hand."""

    def corpus(domain, stem, *languages):
        return {"domain": domain, "files": {each: f"{data}/{stem}.{each}.gz" for each in languages}}

    train = [
        corpus("news", "news/train", "en", "de", "fr", "cs"),
        *(corpus("other", f"everyday/en-{each}", "en", each) for each in ("de", "fi", "lt")),
        corpus("other", "captions/train", "en", "de", "fr", "cs"),
    ]
    return [f"train={yaml.safe_dump(train, default_flow_style=True)}", "valid=[]", "monolingual=[]"]


@pytest.mark.parametrize("name", ["wmt19_tartu", "sshoc"])
def test_a_large_config_trains_at_full_size(name, real_data, tmp_path):
    data = tartu_data(real_data) if name == "wmt19_tartu" else ["valid=[]", "test=[]"]
    fnmt("run", ROOT / f"configs/{name}.yaml", f"workdir={tmp_path / 'run'}", "training.max_updates=3", *data)
    shape = json.loads(Path(tmp_path / "run/model/model.json").read_text())["shape"]
    assert (shape["width"], shape["encoder_layers"], shape["decoder_layers"], shape["heads"]) == (1024, 6, 6, 16)
    assert shape["target_vocab_size"] == 90_000 or name == "sshoc"
    assert metrics_of(tmp_path / "run")[-1]["update"] == 3
    shutil.rmtree(tmp_path / "run")
