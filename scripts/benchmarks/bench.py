"""What every benchmark needs: a folder, the peers' environment, timed processes and a table."""

import os
import re
import shutil
import subprocess
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from factored_nmt.hardware import usable_cores

SCRIPTS = Path(__file__).resolve().parent.parent
FNMT = [sys.executable, "-m", "factored_nmt"]
# fnmt raises these limits of glibc for itself, so the peers get them too.
_ENVIRONMENT = {
    "MALLOC_MMAP_THRESHOLD_": str(1 << 30),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1",  # Sockeye reloads its own optimizer state
    "OMP_NUM_THREADS": str(usable_cores()),
}
# Sockeye's pins are out of date, and Eole does not declare aiohttp.
_PEER_PACKAGES = (
    ["eole==0.6.4", "aiohttp", "opusfilter==3.3.1", "py3langid==0.3.0", "sacremoses"],
    ["--no-deps", "sockeye==3.1.34"],
)


class Bench:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.on_gpu = options.device == "cuda"
        if "FNMT_DATA" not in os.environ:
            raise SystemExit("set FNMT_DATA to the data folder that docs/performance.md describes")
        self.data = Path(os.environ["FNMT_DATA"]).resolve()

    def wants(self, tool: str) -> bool:
        return not self.options.tools or tool.lower() in self.options.tools

    @cached_property
    def peer_python(self) -> Path:
        python = self.options.peers.absolute() / "bin" / "python"
        if not python.exists():
            subprocess.run([sys.executable, "-m", "venv", self.options.peers], check=True)
            try:
                for packages in _PEER_PACKAGES:
                    install = [python, "-m", "pip", "install", "--quiet", "--constraint", SCRIPTS / "constraints.txt"]
                    subprocess.run(install + packages, check=True)
            except BaseException:
                shutil.rmtree(self.options.peers)
                raise
        return python

    def fresh(self, name: str) -> Path:
        folder = self.options.folder.resolve() / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def run(self, command: Sequence[object], log: Path) -> float:
        """Seconds from the start of a process to its end."""
        environment = os.environ | ({} if list(command[:3]) == FNMT else _ENVIRONMENT)
        print(f"running, with its log in {log}", file=sys.stderr)
        started = time.perf_counter()
        with log.open("w") as file:
            done = subprocess.run(list(map(str, command)), stdout=file, stderr=file, env=environment, cwd=log.parent)
        if done.returncode:
            raise SystemExit(f"that failed:\n{log.read_text()[-2000:]}")
        return time.perf_counter() - started

    def run_measured(self, command: Sequence[object], log: Path) -> tuple[float, float]:
        """Also the peak of the megabytes that it and its workers hold together, mapped files aside."""
        peak, done = [0.0], threading.Event()

        def watch() -> None:
            while not done.wait(0.05):
                peak[0] = max(peak[0], _megabytes_below(os.getpid()))

        threading.Thread(target=watch, daemon=True).start()
        try:
            return self.run(command, log), peak[0]
        finally:
            done.set()


def _megabytes_below(pid: int) -> float:
    total = 0.0
    with suppress(OSError, TypeError):  # a process may end while we look
        for child in " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split():
            total += int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{child}/status").read_text())[1]) / 1024
            total += _megabytes_below(int(child))
    return total


def flags(settings: dict[str, object]) -> list[object]:
    """{"a": 1, "b": [2, 3], "c": True, "d": False} as `--a 1 --b 2 3 --c`."""
    words: list[object] = []
    for name, value in settings.items():
        if value is not False:
            words += [f"--{name}", *([] if value is True else value if isinstance(value, list) else [value])]
    return words


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are printed as they are measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        cells = (
            format(cell, ",.0f" if cell >= 100 else ".2f") if isinstance(cell, float) else str(cell) for cell in row
        )
        print(f"| {' | '.join(cells)} |", flush=True)
