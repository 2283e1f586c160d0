#!/usr/bin/env python3
"""Writes tiny things in today's formats, with the results that they give, into one archive for tests/stored.

Usage: store_formats.py system|estimators ARCHIVE. Add one whenever a format's version rises; never replace one.
"""

import json
import shutil
import sys
import tarfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
from safetensors.numpy import load_file, save_file
from sample.write_sample import write_sample

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import TINY, fnmt, lines_of, text_of, write_config, write_post_edits, write_tiny_encoder

ROUTE = "--from", "en", "--to", "de"


def train_system(sample: Path) -> list[str]:
    """Returns some of its sources."""
    corpora = []
    for domain in ("everyday", "survey"):
        corpora.append({"domain": domain, "files": (files := {each: f"{domain}.{each}" for each in ("en", "de")})})
        for language, name in files.items():
            Path(name).write_text(text_of(lines_of(sample / domain / f"train.{language}")[:300]))
    training = {"max_updates": 600, "batch_tokens": 512, "learning_rate": 0.01, "dropout": 0, "precision": "fp32"}
    fnmt("run", write_config(Path(), train=corpora, **TINY | {"training": training}))
    return lines_of(Path("everyday.en"))[:10]


def system(sample: Path) -> dict:
    """A model, its checkpoint and shards, a finished review workbook, and its TMX."""
    sources = train_system(sample)
    for cache in (*Path("run/prepared").glob("[1-5]-*"), *Path("run").glob("snapshots")):
        shutil.rmtree(cache)
    Path("run/prepared/checksums.json").unlink()  # a cache too, by absolute paths
    command = "translate", "-m", "run/model", *ROUTE, "--precision", "fp32", "--json"
    found = list(map(json.loads, lines_of(fnmt(*command, stdin=text_of(sources)).stdout)))
    Path("questions.txt").write_text(text_of(sources[:3]))
    fnmt("review", "questions.txt", "-m", "run/model", *ROUTE, "-o", "review.xlsx")
    book = openpyxl.load_workbook("review.xlsx")
    for row, entry in ((2, "ok"), (3, "Ganz anders.")):
        book.active.cell(row, [cell.value for cell in book.active[1]].index("reviewer") + 1, entry)
    book.save("review.xlsx")
    fnmt("export", "tmx", "review.xlsx", *ROUTE, "-o", "memory.tmx")
    approved = {sources[0]: book.active["D2"].value, sources[1]: "Ganz anders."}
    return {"sources": sources, "translations": found, "approved": approved}


def estimators(sample: Path) -> dict:
    with chdir(sample):
        train_system(sample)
    table, expected = write_post_edits(sample / "edits.tsv", sample, count=200), {}
    header, *rows = lines_of(table)
    labelled = (f"{row}\t{number // 5}\t{number // 5 * 2}" for number, row in enumerate(rows))
    (documents := sample / "documents.tsv").write_text(text_of([f"{header}\tdoc_id\ttbleu", *labelled]))
    Path("input.tsv").write_text(text_of(lines_of(documents)[:11]))
    for name, data, options in (
        ("birnn", table, ["--arch", "birnn"]),
        ("postech", table, ["--arch", "postech", "--predictor", sample / "run/model"]),
        ("pretrained", table, ["--arch", "pretrained", "--encoder", write_tiny_encoder(sample / "encoder")]),
        ("documents", documents, ["--arch", "birnn"]),
    ):
        fnmt("qe", "train", *options, *ROUTE, "--train", data, "--valid", data, "--epochs", 6, "-o", name)
        weights = load_file(path := Path(name, "weights.safetensors"))
        for key in filter(lambda key: key.endswith("table.weight"), weights):
            weights[key][abs(weights[key]) < 0.08] = 0  # megabytes of unused random rows would not compress
        save_file(weights, path)
        output = fnmt("qe", "predict", "-m", name, "-i", "input.tsv", "--json").stdout
        expected[name] = list(map(json.loads, lines_of(output)))
    return expected


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[1] not in ("system", "estimators"):
        raise SystemExit(__doc__)
    archive = Path(sys.argv[2]).resolve()
    with TemporaryDirectory() as sample, TemporaryDirectory() as folder, chdir(folder):
        write_sample(Path(sample))
        expected = (system if sys.argv[1] == "system" else estimators)(Path(sample))
        Path("expected.json").write_text(json.dumps(expected, indent=1))
        with tarfile.open(archive, "x:xz") as file:
            file.add(".")


if __name__ == "__main__":
    main()
