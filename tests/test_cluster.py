"""Killed runs and killed Dask workers give the shards of an unbroken local run."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest
from preparing import shard_bytes
from support import FNMT, fnmt, free_port, refusal, sample_corpora, wait_for, write_config

from factored_nmt.config.loading import load_config


@pytest.fixture(scope="module")
def reference(tmp_path_factory, sample):
    corpora = sample_corpora(sample, ["train", "valid"])
    corpora["train"][0]["split"] = {"test": 50}
    path = write_config(
        tmp_path_factory.mktemp("local"), **corpora, subwords={"vocab_size": 900}, shards={"pairs": 9000}
    )
    fnmt("prepare", path)
    return path


def started(stack, *command):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def finished_tasks(workdir, step):
    try:
        return list(workdir.glob(f"prepared/{step}/**/tasks/*/[0-9]*"))
    except FileNotFoundError:  # a stage ended while we looked
        return []


def assert_same_result(reference, workdir):
    assert shard_bytes(load_config(reference, [f"workdir={workdir}"])) == shard_bytes(load_config(reference)) != {}
    for name in ("reports/data.json", "held_out/everyday/test.de", "reports/rejected/survey.tsv.gz"):
        assert (workdir / name).read_bytes() == (reference.parent / "run" / name).read_bytes()


def test_a_run_killed_again_and_again_resumes_within_a_stage(reference, tmp_path):
    command = "prepare", reference, f"workdir={tmp_path}"
    for step in ("1-filter", "2-tokenize", "4-sentencepiece"):
        with ExitStack() as stack:
            process = started(stack, *FNMT, *command)
            wait_for(lambda step=step, process=process: finished_tasks(tmp_path, step) or process.poll() is not None)
    done = {path: path.stat().st_mtime_ns for path in tmp_path.glob("prepared/4-*/*/00000.cs.npz")}
    marked = {path for path in done if list(path.parent.glob("tasks/*/0"))}
    fnmt(*command)
    assert all(path.stat().st_mtime_ns == done[path] for path in marked)
    assert_same_result(reference, tmp_path)


def test_dask_with_a_worker_killed_midway(reference, tmp_path):
    from distributed import Client

    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address, loopback = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    with ExitStack() as stack:
        started(stack, *dask, "scheduler", *loopback, "--port", port, "--dashboard-address", "127.0.0.1:0")
        workers = [started(stack, *dask, "worker", address, *loopback, "--nthreads", 1, "--no-nanny") for _ in range(2)]
        client = stack.enter_context(Client(address, timeout=60))
        client.wait_for_workers(2, timeout=60)
        pids = client.run(os.getpid)
        run = started(stack, *FNMT, "prepare", reference, f"workdir={tmp_path}", f"cluster={address}")
        victim = next(worker for worker, pid in pids.items() if pid == workers[0].pid)
        wait_for(lambda: finished_tasks(tmp_path, "[12]-*") and client.processing()[victim])
        workers[0].send_signal(signal.SIGKILL)
        assert run.poll() is None
        assert run.wait(200) == 0
    assert_same_result(reference, tmp_path)


def test_a_bad_address_is_one_line(reference, tmp_path):
    command = "prepare", reference, f"workdir={tmp_path}"
    assert "cluster is 'nonsense://x'" in refusal(*command, "cluster=nonsense://x")
    assert "no Dask scheduler answers" in refusal(*command, f"cluster=127.0.0.1:{free_port()}")
