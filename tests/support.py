"""Running the real command, and making configs and untrained models."""

import json
import os
import random
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import yaml

from factored_nmt.config.loading import load_config
from factored_nmt.model.folder import Model

ROOT = Path(__file__).parent.parent
FNMT = [sys.executable, "-m", "factored_nmt"]
WITH_FNMT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
TINY = {
    "subwords": {"vocab_size": 600},
    "shards": {"pairs": 2000},
    "model": {"encoder_layers": 1, "decoder_layers": 1, "width": 32, "heads": 2, "feed_forward": 64},
    "training": {"max_updates": 60, "batch_tokens": 256, "validate_every": 20, "valid_lines": 0, "device": "cpu"},
}


def run(command, stdin="", status=0, **options):
    data = stdin.encode() if isinstance(stdin, str) else stdin
    done = subprocess.run(list(map(str, command)), input=data, capture_output=True, timeout=800, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert status is None or done.returncode == status, done.stderr[-3000:]
    return done


def fnmt(*arguments, **options):
    return run([*FNMT, *arguments], **options)


def refusal(*arguments, **options):
    """The one line with which the command refuses a mistake."""
    stderr = fnmt(*arguments, status=2, **options).stderr
    assert "Traceback" not in stderr
    assert stderr.splitlines()[-1].startswith("fnmt: ")
    return stderr.splitlines()[-1]


def lines_of(source):
    return (source.read_bytes().decode() if isinstance(source, Path) else source).split("\n")[:-1]


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


def write_config(folder, **content):
    path = folder / "config.yaml"
    path.write_text(yaml.safe_dump(json.loads(json.dumps({"workdir": "run", **content}, default=str)), sort_keys=False))
    return path


def config_of(folder, **content):
    return load_config(write_config(folder, **content))


def sample_corpora(sample, splits, languages=("en", "de", "fr", "cs"), domains=("everyday", "survey")):
    return {
        split: [{"domain": d, "files": {each: sample / d / f"{split}.{each}" for each in languages}} for d in domains]
        for split in splits
    }


def random_model(folder, seed=0, **changes):
    """An untrained model with the text models of the one in `folder`."""
    import torch

    from factored_nmt.model.network import weights_of
    from factored_nmt.model.transformer import Transformer

    model = Model.load(folder)
    shape = model.settings.shape.model_copy(update=changes)
    width = 6 if shape.factor_combine == "concat" else shape.width
    shape.factors = [(size, width) for size, _ in shape.factors]
    torch.manual_seed(seed)
    network = Transformer(shape)
    for parameter in network.parameters():  # norms and biases too, so that a mix-up of any two shows
        scale = parameter.shape[1] ** -0.5 if parameter.dim() == 2 else 0.2
        parameter.data = torch.randn_like(parameter) * scale + (parameter == 1).all()
    network.output_bias.data[:3] = -30  # as training teaches at once: no <pad>, <unk> or <s>
    return replace(model, settings=model.settings.model_copy(update={"shape": shape}), weights=weights_of(network))


def metrics_of(workdir):
    path = workdir / "reports" / "metrics.jsonl"
    return [json.loads(line) for line in lines_of(path)] if path.exists() else []


def last_reported_update(workdir):
    return max((record["update"] for record in metrics_of(workdir)), default=0)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def write_tiny_encoder(folder):
    """An untrained BERT whose pieces are letters."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = list("abcdefghijklmnopqrstuvwxyz.,?")
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}).save_pretrained(folder)
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    torch.manual_seed(1)
    BertModel(
        BertConfig(vocab_size=len(pieces), **shape, initializer_range=0.2, max_position_embeddings=258)
    ).save_pretrained(folder)
    return folder


def write_post_edits(path, sample, split="train", fault="xyzzy", count=400):
    """Translations in which some words are `fault`."""
    draw, rows = random.Random(split), ["src\tmt\tpe"]
    pairs = list(zip(*(lines_of(sample / "everyday" / f"{split}.{each}") for each in ("en", "de")), strict=True))
    for source, target in draw.choices(pairs, k=count):
        rate = draw.choice([0, 0, 0.25, 0.6])
        rows.append(f"{source}\t{' '.join(fault if draw.random() < rate else w for w in target.split())}\t{target}")
    path.write_text(text_of(rows))
    return path
