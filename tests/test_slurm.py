"""The Slurm script under a real one-node Slurm, on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import pytest
from support import ROOT, WITH_FNMT, free_port, last_reported_update, run, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not shutil.which("slurmctld") or os.geteuid() != 0, reason="needs root, and slurmctld, slurmd and slurm-client"
    ),
]


@pytest.fixture
def slurm(tmp_path, request):
    """Runs a Slurm command against a cluster of its own."""
    spool = TemporaryDirectory()  # it holds sockets, whose paths must be short
    request.addfinalizer(spool.cleanup)
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{socket.gethostname().split('.')[0]}(127.0.0.1)",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "SlurmUser": getpass.getuser(),
        "AuthInfo": f"socket={tmp_path / 'munge'},cred_expire=5",
        "ProctrackType": "proctrack/linuxproc",
        "MpiDefault": "none",
        "SlurmdParameters": "config_overrides",
        "SlurmdSpoolDir": spool.name,
        **{name: tmp_path / name for name in ("StateSaveLocation", "SlurmctldPidFile", "SlurmdPidFile")},
        "NodeName": "localhost NodeAddr=127.0.0.1 CPUs=2",
        "PartitionName": "all Nodes=localhost Default=YES",
    }
    (tmp_path / "slurm.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    (tmp_path / "key").write_bytes(os.urandom(128))
    environment = WITH_FNMT | {"SLURM_CONF": str(tmp_path / "slurm.conf"), "PROCESSES": "2"}
    munge = [f"--{name}={tmp_path / name}" for name in ("pid-file", "seed-file")]
    munge += ["--foreground", "--force", f"--socket={tmp_path / 'munge'}", f"--key-file={tmp_path / 'key'}"]

    def command(*words):
        return run(words, env=environment, cwd=tmp_path, status=None).stdout.strip()

    with ExitStack() as stack:
        for daemon in (["munged", *munge], ["slurmctld", "-D"], ["slurmd", "-D", "-N", "localhost"]):
            stack.callback(stack.enter_context(subprocess.Popen(daemon, env=environment)).terminate)
            wait_for((tmp_path / "munge").exists, 10)
        stack.callback(command, "scancel", "--partition=all")
        wait_for(lambda: command("sinfo", "--noheader", "--format=%t") == "idle", 30)
        yield command


def test_a_job_survives_its_time_limit_and_a_requeue(slurm, tiny, tmp_path):
    budget = ["training.max_updates=null", "training.max_minutes=0.2", "training.validate_every=100000"]
    job = slurm(
        "sbatch", "--parsable", "--output=log", "--cpus-per-task=2", ROOT / "pipeline/train.slurm", tiny, *budget
    )

    def state():
        return slurm("squeue", "--noheader", "--states=all", "--format=%T", f"--job={job}")

    # The first is what Slurm sends before the time limit; the second is what pre-emption does.
    for interruption in (["scancel", "--batch", "--signal=USR1", job], ["scontrol", "requeue", job]):
        before = last_reported_update(tiny.parent / "run")
        wait_for(lambda before=before: last_reported_update(tiny.parent / "run") > before + 50)
        slurm(*interruption)
        wait_for(lambda: state() == "PENDING", 90)
    wait_for(lambda: state() in ("COMPLETED", "FAILED"), 240)
    log = (tmp_path / "log").read_text()
    assert state() == "COMPLETED", log
    assert all(part in log for part in ("stopped by SIGUSR1", "stopped by SIGTERM", "Training ended"))
    assert log.count("Resuming at update") == 2
