"""What the experiment scripts share: running fnmt, and printing Markdown tables. Every step resumes."""

import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from factored_nmt.corpus.lines import read_lines

ROOT = Path(__file__).resolve().parents[2]


def data(name: str) -> Path:
    if "FNMT_DATA" not in os.environ:
        raise SystemExit("set FNMT_DATA to the data folder that docs/performance.md describes")
    return Path(os.environ["FNMT_DATA"]).resolve() / f"{name}.gz"


def lines(name: str) -> list[str]:
    return list(read_lines(data(name)))


def folder(name: str) -> Path:
    """The first argument, or one under runs/."""
    return Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT / "runs" / name


def output_of(*arguments: object) -> str:
    done = subprocess.run([sys.executable, "-m", "factored_nmt", *map(str, arguments)], stdout=subprocess.PIPE)
    if done.returncode:
        raise SystemExit(done.returncode)
    return done.stdout.decode()


def fnmt(*arguments: object) -> None:
    print(output_of(*arguments), end="", file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(f'{cell:.1f}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)
