#!/usr/bin/env python3
"""Trains each architecture on MLQE-PE and on WMT's documents, and tests them beside linear fits.

Usage: quality_estimation.py [FOLDER]. About 70 minutes on one core, half of them for XLM-R. Needs FNMT_DATA.
"""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path

import lab
import numpy as np

from factored_nmt import Estimator
from factored_nmt.corpus.lines import read_lines, write_line_groups
from factored_nmt.quality import agreement
from factored_nmt.quality.examples import Examples, read_examples
from factored_nmt.quality.surface import surface_features

FOLDER = lab.folder("quality_estimation")
DIRECTIONS = ("en-de", "et-en")
PARTS = (("-i", "mt"), ("--docs", "docs"))


def table(split: str, name: str) -> Path:
    return lab.data(f"qe/{split}.{name}.tsv") if name in DIRECTIONS else FOLDER / f"{name}.{split}.tsv"


def label_documents(systems: str) -> None:
    """A fifth of the documents of 2015 and 2016 are for validation, each with all its systems."""

    def labelled(*years: int) -> list[str]:
        names = [(flag, f"document_qe/newstest{year}.de-en.{part}.tsv") for year in years for flag, part in PARTS]
        files = [part for flag, name in names for part in (flag, lab.data(name))]
        lab.fnmt("qe", "label", *files, "--systems", systems, "-o", table("test", systems))
        return list(read_lines(table("test", systems)))

    header, *rows = labelled(2015, 2016)
    for split in ("train", "valid"):
        own = [row for row in rows if (zlib.crc32(row.split("\t")[2].encode()) % 5 == 0) == (split == "valid")]
        write_line_groups(table(split, systems), [[header], own])
    labelled(2017)


def estimator(architecture: str, *names: str) -> Path:
    if not (folder := FOLDER / "-".join([architecture, *names])).exists():
        options = [
            part for name in names for split in ("train", "valid") for part in (f"--{split}", table(split, name))
        ]
        if architecture == "postech":
            if not (FOLDER / "predictor" / "reports" / "curves.png").exists():
                lab.fnmt("run", lab.ROOT / "configs" / "predictor.yaml", f"workdir={FOLDER / 'predictor'}")
            options += ["--predictor", FOLDER / "predictor" / "model"]
        lab.fnmt("qe", "train", "--arch", architecture, *options, "-o", folder)
    return folder


def linear_fit(name: str, columns: slice) -> list[str]:
    """A ridge fit whose penalty is the best on the valid set."""

    def inputs(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
        features = np.array(list(map(surface_features, examples.pairs)), float)[:, columns]
        if not examples.documents:
            return features, examples.scores
        return np.array([features[rows].mean(0) for rows in examples.documents]), examples.document_scores

    train, valid, test = (inputs(read_examples(table(split, name))[1]) for split in ("train", "valid", "test"))

    def predicted(features: np.ndarray, penalty: float) -> np.ndarray:
        known, new = ((each - train[0].mean(0)) / train[0].std(0) for each in (train[0], features))
        weights = np.linalg.solve(known.T @ known + penalty * np.eye(known.shape[1]), known.T @ train[1])
        return new @ weights + train[1].mean()

    best = max((1, 10, 100, 1000), key=lambda penalty: agreement.pearson(predicted(valid[0], penalty), valid[1]))
    return figures(agreement.of_scores(predicted(test[0], best), test[1]))


def figures(scores: dict[str, float]) -> list[str]:
    return [f"{scores[key]:.3f}" for key in ("pearson", "spearman", "mae")]


def measured(folder: Path, name: str) -> dict:
    return json.loads(lab.output_of("qe", "evaluate", "-m", folder, "-i", table("test", name), "--json"))


def sentences() -> Iterator[list[str]]:
    for name in DIRECTIONS:
        yield [name, "Linear, on lengths and overlap", *linear_fit(name, slice(4)), "", ""]
        yield [name, "Linear, on 18 surface features", *linear_fit(name, slice(None)), "", ""]
        for architecture in ("birnn", "postech", "pretrained"):
            found = measured(estimator(architecture, *(DIRECTIONS if architecture == "pretrained" else [name])), name)
            tags = (f"{found['tags'][key]:.3f}" for key in ("mcc_words", "mcc_gaps"))
            yield [name, architecture, *figures(found["sentences"]), *tags]


def marks() -> Iterator[list[object]]:
    best = Estimator.load(estimator("pretrained", *DIRECTIONS))
    for name in DIRECTIONS:
        _, test = read_examples(table("test", name))
        found = np.array([best.settings.mark(each.score) for each in best.estimate(test.pairs)])
        for mark in ("keep", "post-edit", "redo"):
            true = test.scores[found == mark]
            yield [name, mark, len(true), f"{true.mean():.2f}", 100 * np.mean(true == 0), 100 * np.mean(true >= 0.4)]


def documents() -> Iterator[list[str]]:
    if not table("train", "all").exists():
        label_documents("all")
    yield ["Ridge, on 18 surface features", *linear_fit("all", slice(None))]
    for architecture in ("birnn", "postech"):
        found = measured(estimator(architecture, "all"), "all")
        yield [f"{architecture}, the mean of its sentences", *figures(found["mean_of_sentences"])]
        yield [architecture, *figures(found["documents"])]


def main() -> None:
    scores = ["Pearson", "Spearman", "MAE"]
    lab.print_table(["Document tBLEU", *scores], list(documents()))
    lab.print_table(["Sentence HTER", "Estimator", *scores, "MCC, words", "MCC, gaps"], list(sentences()))
    lab.print_table(
        ["Test set", "Mark", "Lines", "True mean HTER", "Needed no edit, %", "HTER from 0.4, %"], list(marks())
    )


if __name__ == "__main__":
    main()
