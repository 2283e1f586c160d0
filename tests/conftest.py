import os

# Tests run side by side, and OpenMP threads that share a core spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import fcntl
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from sample.write_sample import write_sample
from support import TINY, fnmt, sample_corpora, write_config

from factored_nmt import Translator

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """Builds a folder once for all test processes."""
    base = tmp_path_factory.getbasetemp()
    root = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def build(name, make):
        folder = root / f"shared-{name}"
        folder.mkdir(exist_ok=True)
        with (folder / ".building").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / ".built").exists():
                make(folder)
                (folder / ".built").touch()
        return folder

    return build


@pytest.fixture(scope="session")
def sample(build_once):
    return build_once("sample", write_sample)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("FNMT_DATA"):
        pytest.skip("FNMT_DATA is not set, so there is no real text to test on")
    return Path(os.environ["FNMT_DATA"]).resolve()


@pytest.fixture(scope="session")
def system(build_once, sample):
    """The folder of a finished `fnmt run` whose model has learnt the sample."""

    def make(folder):
        shape = {"encoder_layers": 2, "decoder_layers": 2, "width": 64, "heads": 4, "feed_forward": 192}
        training = {
            "max_updates": 1000,
            "batch_tokens": 768,
            "learning_rate": 0.006,
            "validate_every": 250,
            "dropout": 0,
        }
        config = write_config(
            folder,
            **sample_corpora(sample, ("train", "valid", "test")),
            directions=["en-de", "en-fr", "en-cs", "de-en"],
            subwords={"vocab_size": 1500},
            model=shape,
            training=training | {"valid_lines": 20, "device": "cpu"},
        )
        (folder / "stdout").write_text(fnmt("run", config).stdout)

    return build_once("system", make)


@pytest.fixture(scope="session")
def model(system):
    return system / "run" / "model"


@pytest.fixture(scope="session")
def translator(model):
    return Translator(model, device="cpu")


@pytest.fixture(scope="session")
def tiny_prepared(build_once, sample):
    def make(folder):
        corpora = sample_corpora(sample, ("train", "valid"), languages=("en", "de"), domains=("everyday",))
        fnmt("prepare", write_config(folder, **corpora, **TINY))

    return build_once("tiny", make)


@pytest.fixture
def tiny(tiny_prepared, tmp_path):
    """The config of a prepared, untrained system that takes milliseconds an update. Its workdir is `run` beside it."""
    shutil.copytree(tiny_prepared, tmp_path / "tiny")
    return tmp_path / "tiny" / "config.yaml"


@pytest.fixture
def browser_page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()
