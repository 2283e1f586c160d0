#!/usr/bin/env python3
"""Runs fnmt and its peers one after another, on the same data and model shape. Use an otherwise idle machine.

Run it with the Python of fnmt's environment, and with FNMT_DATA set. The results are printed as Markdown.
"""

import argparse
from pathlib import Path

from benchmarks import commands, decoding, memory, preparing, tools, training
from benchmarks.bench import Bench

BENCHMARKS = {
    "quality": training.time_to_quality,
    "throughput": training.throughput,
    "tune": training.tune_peers,
    "matrix-rate": training.matrix_rate,
    "memory": memory.memory_use,
    "decoding": decoding.against_peers,
    "pruning": decoding.against_exact_search,
    "text-cost": decoding.text_cost,
    "guard": decoding.guard_cost,
    "prepare": preparing.against_scripts,
    "scale": preparing.at_scale,
    "filters": preparing.filter_quality,
    "commands": commands.every_command,
    "audit": tools.audit,
    "evaluate": tools.evaluate,
    "lookup": tools.memory_lookup,
    "sheet": tools.sheet,
    "server": tools.server,
}


def main() -> None:
    root = Path(__file__).resolve().parent.parent
    summaries = "\n".join(f"  {name:12} {function.__doc__.splitlines()[0]}" for name, function in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=summaries, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmarks", nargs="+", choices=BENCHMARKS, metavar="BENCHMARK")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--setup", choices=training.SETUPS, default="captions", help="the data and model shape")
    parser.add_argument("--tools", nargs="+", help="only these, such as fnmt sockeye")
    parser.add_argument("--updates", type=int, nargs="+", help="instead of the benchmark's own numbers of updates")
    parser.add_argument(
        "-m", "--model", type=Path, action="append", help="a model to decode with; repeat for an ensemble"
    )
    parser.add_argument("--text", default="captions/test", help="what to decode: a stem under FNMT_DATA, with .en.gz")
    parser.add_argument("--domain", help="to decode with")
    parser.add_argument("--folder", type=Path, default=root / "runs" / "benchmark")
    parser.add_argument("--peers", type=Path, default=root / ".peers", help="the peers' environment, made if missing")
    bench = Bench(parser.parse_args())
    for name in bench.options.benchmarks:
        BENCHMARKS[name](bench)


if __name__ == "__main__":
    main()
