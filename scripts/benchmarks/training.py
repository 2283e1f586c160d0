"""Training speed, and time to a given quality."""

import time
from collections.abc import Iterator
from itertools import islice
from statistics import fmean

from benchmarks.bench import Bench, print_table
from benchmarks.trainers import Data, Eole, Fnmt, Run, Sockeye
from factored_nmt.corpus.lines import read_lines, write_line_groups

SETUPS = {
    "captions": {"corpus": "captions", "model": {"preset": "small"}},
    "news": {"corpus": "news", "model": {"preset": "base"}, "training": {"batch_tokens": 4096}},
    "tartu": {
        "corpus": "news",
        "model": {"preset": "big", "factor_combine": "concat"},
        "subwords": {"vocab_size": 90_000},
        "training": {"batch_tokens": 6000, "optimizer": "adam"},
    },
}
_SOCKEYE_UPDATES = 2150
# A decaying learning rate needs its budget in advance, so each budget is a run of its own.
_BUDGETS = {Fnmt: (700, 780, 1000, 1200), Eole: (1400, _SOCKEYE_UPDATES, 3000)}


def prepared(bench: Bench, valid_lines: int = 20) -> Data:
    """The valid set is cut short, so that no tool's time goes into validation."""
    setup = dict(SETUPS[bench.options.setup])
    corpus, short = setup.pop("corpus"), bench.fresh("valid")
    for split in ("train", "valid", "test"):
        files = {language: bench.data / corpus / f"{split}.{language}.gz" for language in ("en", "de", "fr", "cs")}
        for language, path in files.items() if split == "valid" else ():
            files[language] = short / language
            write_line_groups(short / language, [islice(read_lines(path), valid_lines)])
        setup[split] = [{"domain": corpus, "files": {language: str(path) for language, path in files.items()}}]
    return Data(bench, bench.options.setup, setup | {"directions": ["en-de", "en-fr", "en-cs"]})


def time_to_quality(bench: Bench) -> None:
    """Time to the BLEU that Sockeye reaches in 2,150 updates."""
    data = prepared(bench)
    Fnmt(bench, data, updates=2, dropout=0.0)  # fills numba's cache, as any earlier run would have

    def rows() -> Iterator[list[object]]:
        # In three epochs nothing overfits, and dropout costs the peers far more time than it costs us.
        goal = Sockeye(bench, data, _SOCKEYE_UPDATES, dropout=0.0)
        yield row(goal, goal)
        for tool, budgets in _BUDGETS.items():
            for updates in (bench.options.updates or budgets) if bench.wants(tool.__name__) else ():
                run = tool(bench, data, updates, dropout=0.0)
                yield row(run, goal)
                if fmean(run.bleu) >= fmean(goal.bleu):
                    break

    def row(run: Run, goal: Run) -> list[object]:
        scores = " / ".join(f"{score:.1f}" for score in run.bleu)
        times = [run.seconds, f"1/{goal.seconds / run.seconds:.1f}", run.tokens_per_second()]
        return [type(run).__name__, run.updates, scores, fmean(run.bleu), *times]

    header = ["Tool", "Updates", "BLEU de / fr / cs", "Mean", "Seconds", "Of Sockeye's time", "Target tokens/s"]
    print_table(f"Time to quality, {bench.options.setup}", header, rows())


def throughput(bench: Bench) -> None:
    """Target tokens a second in training, with dropout."""
    data, (updates,) = prepared(bench), bench.options.updates or [300 if bench.on_gpu else 50]

    def rows() -> Iterator[list[object]]:
        ours = {}
        for precision in ("bf16", "fp32"):
            for tool in (Fnmt, Eole, Sockeye):
                if bench.wants(tool.__name__) and (tool is not Sockeye or bench.on_gpu or precision == "fp32"):
                    speed = tool(bench, data, updates, 0.1, precision).tokens_per_second()
                    ours |= {precision: speed} if tool is Fnmt else {}
                    yield [
                        tool.__name__,
                        precision,
                        speed,
                        *(ours.get(each, 0.0) / speed or "" for each in ("bf16", "fp32")),
                    ]

    header = ["Tool", "Precision", "Target tokens/s", "fnmt bf16 ÷ this", "fnmt fp32 ÷ this"]
    print_table(f"Training throughput, {bench.options.setup}", header, rows())


def tune_peers(bench: Bench) -> None:
    """Each peer's own validation perplexity at a few learning rates."""
    data, (updates,) = prepared(bench, valid_lines=10_000), bench.options.updates or [600]
    rates = (1e-3, 2e-3, 4e-3)
    tools = [tool for tool in (Sockeye, Eole) if bench.wants(tool.__name__)]
    rows = (
        [tool.__name__, *(tool(bench, data, updates, 0.1, learning_rate=r).perplexity() for r in rates)]
        for tool in tools
    )
    print_table("Validation perplexity by learning rate", ["Tool", *map(str, rates)], rows)


def matrix_rate(bench: Bench) -> None:
    """The share of the device's measured bf16 matrix rate that training reaches."""
    import torch

    data, (updates,) = prepared(bench), bench.options.updates or [300 if bench.on_gpu else 50]
    speed = Fnmt(bench, data, updates, 0.1).tokens_per_second()
    size, repeats = (8192, 100) if bench.on_gpu else (2048, 20)
    matrix = torch.randn(size, size, device=bench.options.device).bfloat16()
    for _ in range(2):  # the first round warms up
        started = time.perf_counter()
        [matrix @ matrix for _ in range(repeats)][-1][0, 0].item()
        rate = 2 * size**3 * repeats / (time.perf_counter() - started)

    shape, vocab_size = data.config.model, len(data.codec.subwords.target)
    wide, width = shape.encoder_width, shape.width
    for_source = (
        shape.encoder_layers * wide * (4 * wide + 2 * shape.feed_forward) + shape.decoder_layers * 2 * wide * width
    )
    for_target = shape.decoder_layers * width * (6 * width + 2 * shape.feed_forward) + vocab_size * width
    source_tokens = fmean(len(line.split()) + 1 for line in (data.folder / "train.source").read_text().splitlines())
    useful = 6 * speed * (for_target + for_source * source_tokens / data.tokens_per_pair)
    header = ["Target tokens/s", "GFLOP/s in the weights' products", "Measured GFLOP/s", "Share"]
    print_table(
        f"Matrix rate, {bench.options.setup}", header, [[speed, useful / 1e9, rate / 1e9, f"{useful / rate:.0%}"]]
    )
