"""Training a quality estimator from files, and measuring one."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from factored_nmt.errors import UserError
from factored_nmt.quality import agreement, trainer
from factored_nmt.quality.estimator import Estimator
from factored_nmt.quality.examples import Examples, joined, read_examples
from factored_nmt.quality.settings import DEFAULT_ENCODER, DOCUMENT_LABELS, RECIPES, Settings
from factored_nmt.storage import require_new_folder

log = logging.getLogger(__name__)
Languages = tuple[str | None, str | None]
_FINE_TUNING_RATE = 0.4
_FEWEST_VALID = 3


def train_estimator(
    train: Sequence[Path],
    valid: Sequence[Path],
    folder: Path,
    *,
    architecture: str | None,
    basis: str | Path | None = None,
    start_from: Path | None = None,
    label: str | None = None,
    languages: Languages = (None, None),
    recipe: dict[str, Any] | None = None,
    seed: int = 1,
    device: str = "auto",
) -> None:
    """`basis` is a predictor or an encoder, and `recipe` has the fields of `Recipe` that differ from the default."""
    require_new_folder(folder)
    torch.manual_seed(seed)
    estimator = Estimator.load(start_from, device) if start_from else None
    if estimator:
        own = estimator.settings
        if basis or architecture not in (None, own.architecture) or label not in (None, own.label):
            raise UserError(f"{start_from} is a {own.architecture} estimator of {own.label}, and keeps all its parts")
        label = own.label
    label, first = read_examples(train[0], label, *languages)
    examples = joined([first, *(read_examples(path, label, *languages)[1] for path in train[1:])])
    directions = list(dict.fromkeys(pair.direction for pair in examples.pairs))
    directions = list(dict.fromkeys((estimator.settings.directions if estimator else []) + directions))
    held_out = joined([read_examples(path, label, *languages, directions)[1] for path in valid])
    for name, scores in (("training", examples.scores), ("valid", held_out.scores)):
        if len(scores) < _FEWEST_VALID or not np.ptp(scores):
            raise UserError(f"the {name} data needs at least {_FEWEST_VALID} rows, whose {label} is not all the same")
    if estimator:
        estimator.settings.directions = directions
    else:
        if architecture == "pretrained" and label in DOCUMENT_LABELS:
            raise UserError(f"{label} is a label of documents, which birnn and postech predict")
        moments = {"mean": examples.scores.mean(), "deviation": examples.scores.std()}
        settings = Settings.model_validate(
            {"architecture": architecture, "label": label, "directions": directions} | moments
        )
        estimator = Estimator.new(settings, basis or DEFAULT_ENCODER, device)
    usual = RECIPES[estimator.settings.architecture]
    usual = usual._replace(learning_rate=usual.learning_rate * (_FINE_TUNING_RATE if start_from else 1))
    log.info("Learning %s from %s sentences in %s", label, f"{len(examples.pairs):,}", ", ".join(map(str, directions)))
    trainer.train(estimator, examples, held_out, usual._replace(**(recipe or {})), folder, not start_from, seed)


def measure(estimator: Estimator, examples: Examples) -> dict[str, Any]:
    found = list(estimator.estimate(examples.pairs))
    scores = np.array([each.score for each in found])
    results: dict[str, Any] = {"sentences": {"count": len(found), **agreement.of_scores(scores, examples.scores)}}
    tagged = [(estimator.tags(each), tags) for each, tags in zip(found, examples.tags, strict=True) if tags is not None]
    if tagged and estimator.settings.thresholds:
        results["tags"] = agreement.of_tags(*zip(*tagged, strict=True))
    if examples.documents:
        table = estimator.document_inputs(found)
        whole = [score for score, _ in estimator.estimate_documents([table[rows] for rows in examples.documents])]
        means = [scores[rows].mean() for rows in examples.documents]
        for name, own in (("documents", whole), ("mean_of_sentences", means)):
            results[name] = {"count": len(own), **agreement.of_scores(np.array(own), examples.document_scores)}
    return results
