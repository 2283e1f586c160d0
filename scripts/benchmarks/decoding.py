"""Decoding speed with the same weights in every tool. Loading the model is not timed, unless said."""

import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import FNMT, Bench, flags, print_table
from factored_nmt import Translator
from factored_nmt.corpus.lines import read_lines, write_line_groups
from factored_nmt.evaluation.metrics import Scorer
from factored_nmt.hardware import usable_cores
from factored_nmt.text.codec import TextCodec

_ROUTE = ("de", "en")
_ONE_BY_ONE_LINES, _SOCKEYE_LINES, _REPEATS = 100, 300, 2


class Workload:
    def __init__(self, bench: Bench) -> None:
        if not bench.options.model:
            raise SystemExit("give a model with -m")
        self.bench, self.models = bench, [model.resolve() for model in bench.options.model]
        self.folder, self.route = bench.fresh("decoding"), (*_ROUTE, bench.options.domain)
        self.references, self.lines = (
            list(read_lines(bench.data / f"{bench.options.text}.{each}.gz")) for each in _ROUTE
        )
        self.codec = codec = TextCodec.load(self.models[0])
        factors = codec.factors.values("de", codec.factors.domain(bench.options.domain, "de"))
        self.tokens = [codec.subwords.source.format(codec.encode(line, "en"), factors) for line in self.lines]

    def bleu(self, texts: list[str]) -> float:
        return Scorer([self.references]).score(texts).bleu

    def from_pieces(self, pieces: list[list[str]]) -> list[str]:
        return [self.codec.decode(self.codec.subwords.target.lookup(line), "de") for line in pieces]

    def exported(self, tool: str, model: Path) -> Path:
        folder = self.folder / f"{tool}-{self.models.index(model)}"
        if not folder.exists():
            self.bench.run([*FNMT, "export", tool, model, "-o", folder], self.folder / "export.log")
        return folder

    def fnmt(self, members: int = 1, one_by_one: bool = False, **settings: object) -> tuple[float, list[str]]:
        """Raw text in and out, unlike the peers, which get pieces."""
        best = 0.0
        for _ in range(_REPEATS):  # a new translator each time, so that its word caches start empty
            translator = Translator(self.models[:members], device=self.bench.options.device, **settings)
            translator.translate("A <b>warm-up</b> line.", *self.route)
            speed, texts = _timed(
                lambda lines, use=translator: use.translate(lines, *self.route), self.lines, one_by_one
            )
            best = max(best, speed)
        return best, texts

    def ctranslate2(self, beam: int, one_by_one: bool) -> tuple[float, list[str]]:
        """At the best of several thread layouts and batch sizes."""
        import ctranslate2

        cores, best = usable_cores(), (0.0, [])
        tokens = [line.replace("|", "￨").split() for line in self.tokens]
        layouts = [(1, 1), (1, cores)] if one_by_one else [(1, 1)] if self.bench.on_gpu else [(cores, 1), (1, cores)]
        for batches_at_once, threads in layouts:
            translator = ctranslate2.Translator(
                str(self.exported("ctranslate2", self.models[0])),
                device=self.bench.options.device,
                compute_type="int8_float16" if self.bench.on_gpu else "int8",
                inter_threads=batches_at_once,
                intra_threads=threads,
            )
            translator.translate_batch(tokens[:8])
            for size in (1, 1) if one_by_one else (128, 512) if self.bench.on_gpu else (16, 32, 64):
                translate = partial(
                    translator.translate_batch, beam_size=beam, max_batch_size=size, max_decoding_length=100
                )
                speed, results = _timed(translate, tokens, one_by_one)
                best = max(best, (speed, self.from_pieces([result.hypotheses[0] for result in results])))
        return best

    def sockeye(self, members: int) -> float:
        """On an even sample of the lines, at the better of two batch sizes."""
        sample = self.tokens[:: 1 if self.bench.on_gpu else max(1, len(self.tokens) // _SOCKEYE_LINES)]
        paths = [self.folder / name for name in ("source", "language", "domain")]
        for field, path in enumerate(paths):
            write_line_groups(path, [[" ".join(token.split("|")[field] for token in line.split()) for line in sample]])
        settings = {"models": [self.exported("sockeye", model) for model in self.models[:members]]}
        settings |= {"input": paths[0], "input-factors": paths[1:]}
        settings |= {"output": self.folder / "sockeye.out", "beam-size": 5, "use-cpu": not self.bench.on_gpu}
        settings |= {"dtype": "float16" if self.bench.on_gpu else "int8"}
        speeds = []
        for size in (128, 512) if self.bench.on_gpu else (16, 32):
            command = [self.bench.peer_python, "-m", "sockeye.translate", *flags(settings | {"batch-size": size})]
            self.bench.run(command, log := self.folder / "sockeye.log")
            speeds.append(float(re.findall(r"sent/sec: ([\d.]+)", log.read_text())[-1]))
        return max(speeds)


def _timed(translate: Callable[[list], list], lines: list, one_by_one: bool) -> tuple[float, list]:
    batches = [[line] for line in lines[:_ONE_BY_ONE_LINES]] if one_by_one else [lines]
    started = time.perf_counter()
    results = [result for batch in batches for result in translate(batch)]
    return len(results) / (time.perf_counter() - started), results


def against_peers(bench: Bench) -> None:
    """Sentences a second against CTranslate2 and Sockeye; with several models, as an ensemble too."""
    work = Workload(bench)

    def rows() -> Iterator[list[object]]:
        cases = {"Beam 5": (5, False), "Greedy": (1, False), "Beam 5, one sentence at a time": (5, True)}
        for name, (beam, one_by_one) in cases.items() if bench.wants("ctranslate2") else ():
            ours, theirs = work.fnmt(1, one_by_one, beam=beam), work.ctranslate2(beam, one_by_one)
            scores = ["", ""] if one_by_one else [work.bleu(ours[1]), work.bleu(theirs[1])]
            yield [name, "CTranslate2", ours[0], theirs[0], ours[0] / theirs[0], *scores]
        for members in sorted({1, len(work.models)}) if bench.wants("sockeye") else ():
            (speed, texts), other = work.fnmt(members, beam=5), work.sockeye(members)
            name = "Beam 5" if members == 1 else f"Beam 5, ensemble of {members}"
            yield [name, "Sockeye", speed, other, speed / other, work.bleu(texts), ""]

    header = ["Search", "Peer", "fnmt, sentences/s", "Peer, sentences/s", "Ratio", "fnmt BLEU", "Peer BLEU"]
    print_table(f"Decoding {bench.options.text}", header, rows())


def against_exact_search(bench: Bench) -> None:
    """What int8, pruning and shortlists cost in BLEU, for each model."""
    work = Workload(bench)
    cases = {"default": {}, "no pruning": {"prune": False}}
    cases["fp32, no pruning or guard"] = {"prune": False, "guard": False, "precision": "fp32"}
    rows = (
        [model, *(work.bleu(Translator(model, **each).translate(work.lines, *work.route)) for each in cases.values())]
        for model in work.models
    )
    print_table(f"BLEU on {bench.options.text}", ["Model", *cases], rows)


def guard_cost(bench: Bench) -> None:
    """What the language guard costs a healthy model: the best of several runs in turn."""
    work = Workload(bench)
    runs = [[work.fnmt(guard=guard)[0] for guard in (True, False)] for _ in range(4)]
    guarded, plain = map(max, zip(*runs, strict=True))
    print_table(
        "Sentences a second", ["With the guard", "Without", "Cost, %"], [[guarded, plain, 100 - 100 * guarded / plain]]
    )


def text_cost(bench: Bench) -> None:
    """Whole commands, from process start: raw text against pieces with the same search, and a single line."""
    work = Workload(bench)
    inputs = {"Raw text": work.lines, "Pieces": work.tokens, "One line of text": work.lines[:1]}

    def seconds(name: str) -> float:
        write_line_groups(path := work.folder / "input", [inputs[name]])
        mode = ["--raw"] if name == "Pieces" else ["--to", "de", "--from", "en", "--no-prune"]
        command = [*FNMT, "translate", "-m", work.models[0], "-i", path, "--precision", "auto", *mode]
        return min(bench.run(command, work.folder / "translate.log") for _ in range(_REPEATS))

    rows = ([name, len(lines), seconds(name)] for name, lines in inputs.items())
    print_table(f"fnmt translate on {bench.options.text}", ["Input", "Lines", "Seconds"], rows)
