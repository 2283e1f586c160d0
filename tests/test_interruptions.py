"""Real training processes, stopped, starved and resumed."""

import os
import random
import resource
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from support import (
    FNMT,
    ROOT,
    TINY,
    WITH_FNMT,
    fnmt,
    free_port,
    last_reported_update,
    metrics_of,
    refusal,
    run,
    sample_corpora,
    wait_for,
    write_config,
)

from factored_nmt import Translator

LONG = ["training.max_updates=20000", "training.validate_every=100000"]
STEADY = ["training.max_updates=400", "training.validate_every=50", "training.checkpoint_minutes=0.001"]
TWO_RANKS = ["env", "PROCESSES=2", f"PATH={WITH_FNMT['PATH']}", ROOT / "pipeline/07_train.sh"]


@contextmanager
def started(command, **options):
    process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True, **options)
    try:
        yield process
    finally:
        process.kill()
        process.communicate(timeout=60)


def workdir(tiny):
    return tiny.parent / "run"


def checkpoint(tiny):
    return torch.load(workdir(tiny) / "checkpoint.pt", weights_only=True)


def wait_past(tiny, update, process):
    wait_for(lambda: last_reported_update(workdir(tiny)) > update or process.poll() is not None)
    assert process.poll() is None, process.stderr.read()


def outcome(folder):
    paths = [folder / "model", *sorted((folder / "snapshots").iterdir())]
    validations = [(each["update"], each["perplexity"]) for each in metrics_of(folder) if each["kind"] != "train"]
    return [(path.name, (path / "weights.safetensors").read_bytes()) for path in paths], validations


def workers_of(process):
    return list(map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()))


def test_a_run_stopped_again_and_again_gives_the_weights_of_an_unbroken_one(tiny, tmp_path):
    compiling_afresh = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}  # as the first run after an install
    run(["cp", "-a", workdir(tiny), tmp_path / "unbroken"])
    fnmt("train", tiny, *STEADY, f"workdir={tmp_path / 'unbroken'}", env=compiling_afresh)
    chance = random.Random(0)
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGUSR1, signal.SIGKILL):
        with started([*FNMT, "train", tiny, *STEADY]) as process:
            wait_past(tiny, last_reported_update(workdir(tiny)) + 20, process)
            time.sleep(chance.random() * 0.05)
            process.send_signal(number)
            assert process.wait(60) == (-number if number == signal.SIGKILL else 128 + number)
    assert "Resuming at update" in fnmt("train", tiny, *STEADY).stderr
    assert outcome(workdir(tiny)) == outcome(tmp_path / "unbroken")


def test_a_stop_before_the_first_checkpoint_leaves_a_usable_model_and_a_rival_is_refused(tiny):
    with started([ROOT / "pipeline/run_all.sh", tiny, *LONG], env=WITH_FNMT) as process:
        wait_past(tiny, 0, process)
        assert not (workdir(tiny) / "checkpoint.pt").exists()
        for command in ("train", "prepare", "run"):
            assert "another fnmt process is working in" in refusal(command, tiny)
        process.send_signal(signal.SIGTERM)
        assert "the same command resumes" in process.communicate(timeout=60)[1]
        assert process.returncode == 128 + signal.SIGTERM
    assert Translator(workdir(tiny) / "model").translate("Good morning.", "de")


def test_a_full_disk_keeps_the_checkpoint(tiny):
    fnmt("train", tiny, "training.max_updates=20")
    size = (workdir(tiny) / "checkpoint.pt").stat().st_size

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size * 3 // 4, size * 3 // 4))

    stderr = fnmt("train", tiny, status=1, preexec_fn=fill_disk).stderr
    assert stderr.splitlines()[-1].endswith("checkpoint.pt: File too large")
    assert not list(workdir(tiny).rglob("*.partial"))
    assert "Resuming at update 20" in fnmt("train", tiny).stderr
    assert checkpoint(tiny)["progress"]["update"] == 60


def test_a_nan_loss_ends_the_job_and_keeps_the_last_good_checkpoint(tiny):
    fnmt("train", tiny, "training.max_updates=20")
    before = (workdir(tiny) / "checkpoint.pt").read_bytes(), outcome(workdir(tiny))
    stderr = fnmt("train", tiny, *LONG, "training.learning_rate=1e30", status=1).stderr
    assert "the loss became nan by update 50; the last good checkpoint is kept" in stderr
    assert ((workdir(tiny) / "checkpoint.pt").read_bytes(), outcome(workdir(tiny))) == before


def test_a_changed_shape_or_changed_data_is_refused_with_both_values(tiny, sample):
    fnmt("train", tiny, "training.max_updates=2")
    assert "model.width was 32, now 48" in refusal("train", tiny, "model.width=48")
    other = [f"train.0.files.{language}={sample / 'survey' / f'train.{language}'}" for language in ("en", "de")]
    assert "run 'fnmt prepare'" in refusal("train", tiny, *other)
    was = checkpoint(tiny)["identity"]["train"]["everyday"]["checksum"]["de"]
    assert f"train.everyday.checksum.de was {was}, now " in refusal("run", tiny, *other)
    assert "Resuming at update 2" in fnmt("run", tiny).stderr


def test_reordered_corpora_are_refused_since_they_renumber_the_domains(tmp_path, sample):
    corpora = sample_corpora(sample, ["train"], ("en", "de"))["train"]
    fnmt("run", write_config(tmp_path, train=corpora, **TINY), "training.max_updates=1")
    assert "train_order was ['everyday', 'survey']" in refusal(
        "run", write_config(tmp_path, train=corpora[::-1], **TINY)
    )


def test_minutes_add_up_across_resumes_on_any_number_of_ranks(tiny):
    budget = [*LONG, "training.max_minutes=0.1"]
    with started([*TWO_RANKS, tiny, *budget]) as process:
        wait_past(tiny, 0, process)
        process.send_signal(signal.SIGUSR1)
        assert "stopped by SIGUSR1" in process.communicate(timeout=60)[1]
    first = checkpoint(tiny)["progress"]
    assert 0 < first["seconds"] < 6
    fnmt("train", tiny, *budget, "training.precision=fp32")
    last = checkpoint(tiny)["progress"]
    later = [each for each in metrics_of(workdir(tiny)) if each["update"] > first["update"]]
    assert min(each["seconds"] for each in later) >= round(first["seconds"], 2)
    assert 6 <= last["seconds"] < 6 + first["seconds"]


def first_gradient(tiny):
    """After one update, Adam's first moment is a tenth of the gradient."""
    return torch.cat([state["exp_avg"].flatten() for state in checkpoint(tiny)["optimizers"][0]["state"].values()]) * 10


def test_two_ranks_give_the_gradient_of_one_with_the_same_batches(tiny):
    settings = ["training.max_updates=1", "training.optimizer=adam", "training.precision=fp32"]
    run([*TWO_RANKS, tiny, *settings, "training.accumulate=2"])
    shared, validations = first_gradient(tiny), outcome(workdir(tiny))[1]
    run(["rm", "-r", "checkpoint.pt", "model", "snapshots"], cwd=workdir(tiny))
    fnmt("train", tiny, *settings, "training.accumulate=4")
    assert shared.norm() > 0.1
    torch.testing.assert_close(shared, first_gradient(tiny), rtol=1e-4, atol=1e-6)
    assert [value for _, value in validations] == pytest.approx([value for _, value in outcome(workdir(tiny))[1]])


def test_when_a_rank_on_another_machine_dies_the_job_ends_with_the_cause(tiny):
    fnmt("train", tiny, "training.max_updates=20")
    gang = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2"}
    command = [*FNMT, "train", tiny, *LONG]
    with started(command, env=gang | {"RANK": "0"}) as first, started(command, env=gang | {"RANK": "1"}) as second:
        wait_past(tiny, 20, first)
        second.kill()
        assert "rank 0 lost another rank" in first.communicate(timeout=60)[1]
        assert first.returncode == 1
    assert checkpoint(tiny)["progress"]["update"] == 20


def test_workers_save_and_leave_when_torchrun_is_killed(tiny):
    with started([*TWO_RANKS, tiny, *LONG]) as process:
        wait_past(tiny, 0, process)
        assert len(workers_of(process)) == 2
        process.kill()
        assert "the same command resumes" in process.communicate(timeout=60)[1]
    assert checkpoint(tiny)["progress"]["update"] >= 50


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_run_moves_between_cpu_and_gpus(tiny):
    fnmt("train", tiny, "training.max_updates=20")
    launcher = [word for word in TWO_RANKS if word != "PROCESSES=2"]
    assert (
        "cuda"
        in run([*launcher, tiny, "training.max_updates=40", "training.device=auto", "training.valid_lines=5"]).stderr
    )
    assert "Resuming at update 40" in fnmt("train", tiny).stderr
