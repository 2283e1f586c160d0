"""Training and running each toolkit on the same pieces, with the best set-up that we found for it."""

import json
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from statistics import fmean

import yaml

from benchmarks.bench import FNMT, Bench, flags
from factored_nmt.config.corpora import held_out_sets
from factored_nmt.config.loading import load_config
from factored_nmt.corpus.lines import read_lines, write_line_groups
from factored_nmt.evaluation.metrics import Scorer
from factored_nmt.prepare.plan import codec_folder
from factored_nmt.text.codec import TextCodec

PEER_WARMUP = 200
_INTERVALS = 5  # speed is measured over all but the first


class Data:
    """One prepared corpus, as our shards and as the peers' text files."""

    def __init__(self, bench: Bench, name: str, config: dict) -> None:
        self.folder = bench.fresh(name)
        self.config_path = self.folder / "config.yaml"
        self.config_path.write_text(yaml.safe_dump(config | {"workdir": "."}))
        self.config = load_config(self.config_path)
        bench.run([*FNMT, "prepare", self.config_path], self.folder / "prepare.log")
        bench.run([*FNMT, "export", "tokens", self.config_path, "-o", self.folder], self.folder / "export.log")
        self.codec = TextCodec.load(codec_folder(self.config))
        self.tokens_per_pair = fmean(len(line.split()) + 1 for line in read_lines(self.folder / "train.target"))

    def factored(self, split: str) -> list[Path]:
        return [self.folder / f"{split}.{suffix}" for suffix in ("source", "language", "domain")]

    def tagged(self, split: str) -> Path:
        """The source with the target language as its first token, for a toolkit without factors."""
        rows = zip(*map(read_lines, self.factored(split)[:2]), strict=True)
        write_line_groups(
            path := self.folder / f"{split}.tagged", [[f"<2{tags.split()[0]}> {line}" for line, tags in rows]]
        )
        return path

    def bleu(self, pieces: Path) -> list[float]:
        """For each test set, from pieces for all of them."""
        lines, vocabulary, scores = read_lines(pieces), self.codec.subwords.target, []
        for test in held_out_sets(self.config, self.config.test):
            texts = [self.codec.decode(vocabulary.lookup(next(lines).split()), test.route.target) for _ in test.sources]
            scores.append(Scorer([test.references]).score(texts).bleu)
        return scores


@dataclass
class Run:
    """Trains when it is made."""

    bench: Bench
    data: Data
    updates: int
    dropout: float
    precision: str = "bf16"
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        name = f"{type(self).__name__.lower()}-{self.updates}-{self.precision}-{self.learning_rate}"
        self.folder = self.bench.fresh(f"{self.data.folder.name}/{name}")
        self.shape, self.batch_tokens = self.data.config.model, self.data.config.training.batch_tokens
        self.interval = max(1, self.updates // _INTERVALS)
        self.log = self.folder / "train.log"
        self.seconds = self.bench.run(self.train_command(), self.log)

    def train_command(self) -> list[object]:
        raise NotImplementedError

    def translate_command(self, output: Path) -> list[object]:
        raise NotImplementedError

    def tokens_per_second(self) -> float:
        """Target tokens without padding, once the start-up and the first updates are past."""
        raise NotImplementedError

    @cached_property
    def bleu(self) -> list[float]:
        self.bench.run(self.translate_command(self.folder / "test.pieces"), self.folder / "translate.log")
        return self.data.bleu(self.folder / "test.pieces")


class Fnmt(Run):
    def train_command(self) -> list[object]:
        shutil.copytree(self.data.folder / "prepared", self.folder / "prepared")
        settings = {
            "max_updates": self.updates,
            "max_minutes": "null",
            "validate_every": self.updates,
            "valid_lines": 0,
        }
        settings |= {"dropout": self.dropout, "precision": self.precision, "device": self.bench.options.device}
        settings |= {"report_every": self.interval}
        overrides = [f"training.{name}={value}" for name, value in settings.items()]
        return [*FNMT, "train", self.data.config_path, f"workdir={self.folder}", *overrides]

    def translate_command(self, output: Path) -> list[object]:
        source, *factors = self.data.factored("test")
        inputs = ["-i", source, *(word for path in factors for word in ("--input-factors", path))]
        return [*FNMT, "translate", "--raw", "-m", self.folder / "model", "--beam", 5, *inputs, "-o", output]

    def tokens_per_second(self) -> float:
        records = [
            each for each in map(json.loads, read_lines(self.folder / "reports/metrics.jsonl")) if "loss" in each
        ]
        return (records[-1]["tokens"] - records[0]["tokens"]) / (records[-1]["seconds"] - records[0]["seconds"])


class Sockeye(Run):
    """On a CPU it trains in fp32 only."""

    def train_command(self) -> list[object]:
        data, shape = self.data, self.shape
        (source, *factors), (valid, *valid_factors) = data.factored("train"), data.factored("valid")
        settings = {
            "output": self.folder / "model",
            "source": source,
            "source-factors": factors,
            "target": data.folder / "train.target",
            "validation-source": valid,
            "validation-source-factors": valid_factors,
            "validation-target": data.folder / "valid.target",
            "shared-vocab": True,
            "max-seq-len": data.config.shards.max_pieces,
            "num-layers": f"{shape.encoder_layers}:{shape.decoder_layers}",
            "num-embed": shape.width,
            "transformer-model-size": shape.width,
            "transformer-attention-heads": shape.heads,
            "transformer-feed-forward-num-hidden": shape.feed_forward,
            "source-factors-combine": shape.factor_combine,
            "source-factors-num-embed": shape.factor_combine == "concat" and [shape.factor_width] * 2,
            "transformer-dropout-prepost": self.dropout,
            "transformer-dropout-attention": 0,
            "transformer-dropout-act": 0,
            "batch-type": "word",
            "batch-size": self.batch_tokens,
            "bucket-width": 4,
            "optimizer-betas": "0.9:0.98",
            "initial-learning-rate": self.learning_rate or 2e-3,
            "learning-rate-scheduler-type": "linear-decay",
            "learning-rate-warmup": min(PEER_WARMUP, self.updates // 2),
            "max-updates": self.updates,
            "checkpoint-interval": self.interval,
            "keep-last-params": 1,
            "batch-sentences-multiple-of": 8 if self.bench.on_gpu else 1,
            "decode-and-evaluate": 0,
            "use-cpu": not self.bench.on_gpu,
            "amp": self.bench.on_gpu and self.precision != "fp32",
        }
        return [self.bench.peer_python, "-m", "sockeye.train", *flags(settings)]

    def translate_command(self, output: Path) -> list[object]:
        source, *factors = self.data.factored("test")
        settings = {"models": self.folder / "model", "input": source, "input-factors": factors, "output": output}
        settings |= {"beam-size": 5, "batch-size": 32, "use-cpu": not self.bench.on_gpu}
        return [self.bench.peer_python, "-m", "sockeye.translate", *flags(settings)]

    def tokens_per_second(self) -> float:
        # Its own tok/sec counts the source, with padding. Its batches are sized to hold `batch_tokens` on average.
        seconds = [float(each) for each in re.findall(r"Time-cost=([\d.]+)", self.log.read_text())][1:_INTERVALS]
        return self.interval * self.batch_tokens / fmean(seconds)

    def perplexity(self) -> float:
        return float(re.findall(r"Best validation perplexity: ([\d.]+)", self.log.read_text())[-1])


class Eole(Run):
    def train_command(self) -> list[object]:
        data, shape = self.data, self.shape
        corpora = {
            name: {"path_src": str(data.tagged(split)), "path_tgt": str(data.folder / f"{split}.target")}
            for name, split in (("corpus", "train"), ("valid", "valid"))
        }
        paths = map(Path, corpora["corpus"].values())
        counts = Counter(piece for path in paths for line in read_lines(path) for piece in line.split())
        write_line_groups(self.folder / "vocabulary", [[f"{piece}\t{count}" for piece, count in counts.most_common()]])
        model = {
            "architecture": "transformer",
            "layers": shape.encoder_layers,
            "hidden_size": shape.width,
            "heads": shape.heads,
            "transformer_ff": shape.feed_forward,
            "share_embeddings": True,
            "share_decoder_embeddings": True,
            "add_ffnbias": True,
            "embeddings": {"word_vec_size": shape.width, "position_encoding_type": "SinusoidalInterleaved"},
        }
        training = {
            "model_path": str(self.folder / "model"),
            "compute_dtype": self.precision,
            "use_amp": False,
            "optim": "adamw",
            "adam_beta2": 0.98,
            "learning_rate": self.learning_rate or 2e-3,
            "decay_method": "cosine",
            "warmup_steps": min(PEER_WARMUP, self.updates // 2),
            **dict.fromkeys(("train_steps", "valid_steps", "save_checkpoint_steps"), self.updates),
            **dict.fromkeys(("batch_type", "normalization"), "tokens"),
            **dict.fromkeys(("batch_size", "valid_batch_size"), self.batch_tokens),
            "bucket_size": 87_000,
            "num_workers": 2 if self.bench.on_gpu else 0,
            "dropout": [self.dropout],
            "attention_dropout": [0.0],
            "label_smoothing": 0.1,
            "param_init_method": "normal",
            "param_init": 0.03,
            "max_grad_norm": 1,
            "log_attention_entropy": False,
            "self_attn_backend": "pytorch",
            **self._devices(),
        }
        vocabulary = {"share_vocab": True, "src_vocab": str(self.folder / "vocabulary")}
        vocabulary |= dict.fromkeys(("src_vocab_size", "tgt_vocab_size"), len(counts) + 4)
        config = {
            "seed": 1,
            "report_every": self.interval,
            **vocabulary,
            "data": corpora,
            "model": model,
            "training": training,
        }
        return self._command("train", config)

    def translate_command(self, output: Path) -> list[object]:
        files = {"model_path": str(self.folder / "model"), "src": str(self.data.tagged("test")), "output": str(output)}
        search = {"beam_size": 5, "batch_size": 64, "batch_type": "sents", "max_length": 100, "compute_dtype": "fp32"}
        return self._command("predict", files | search | {"self_attn_backend": "pytorch"} | self._devices())

    def tokens_per_second(self) -> float:
        reports = re.findall(r"\[(\S+ \S+) INFO\] Step .*? bsz: +\d+/ *(\d+)/", self.log.read_text())
        first, last = (datetime.strptime(reports[n][0], "%Y-%m-%d %H:%M:%S,%f") for n in (0, -1))
        return sum(int(tokens) for _, tokens in reports[1:]) * self.interval / (last - first).total_seconds()

    def perplexity(self) -> float:
        return float(re.findall(r"Validation perplexity: ([\d.]+)", self.log.read_text())[-1])

    def _devices(self) -> dict[str, object]:
        return {"world_size": 1, "gpu_ranks": [0]} if self.bench.on_gpu else {}

    def _command(self, name: str, config: dict) -> list[object]:
        (path := self.folder / f"{name}.yaml").write_text(yaml.safe_dump(config))
        return [self.bench.peer_python.with_name("eole"), name, "-config", path]
