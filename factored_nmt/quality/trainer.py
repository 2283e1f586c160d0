"""One trainer for all architectures: first on sentences and their words, then on documents if the label is theirs."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from factored_nmt.errors import RunError
from factored_nmt.quality import agreement
from factored_nmt.quality.estimator import Estimator
from factored_nmt.quality.examples import Examples
from factored_nmt.quality.layers import padded
from factored_nmt.quality.network import Prepared
from factored_nmt.quality.sentences import Pair
from factored_nmt.quality.settings import DOCUMENT_RECIPE, Recipe

log = logging.getLogger(__name__)
_TAG_WEIGHT, _WARM_UP, _CHECKS = 12.0, 0.06, 6
_NEW_LAYERS_RATE = 5e-4
_TAG_SHARES = (0, 0.25, 0.5, 0.75)
_BATCHES_SORTED_TOGETHER = 30


class _Sentences(NamedTuple):
    prepared: list[Prepared]
    scores: np.ndarray
    tags: list[np.ndarray]
    """1 for BAD, and -1 where there is no label."""
    rows: list[int]
    """Each example's first part."""


def train(
    estimator: Estimator, examples: Examples, valid: Examples, recipe: Recipe, folder: Path, is_new: bool, seed: int
) -> None:
    """Each better checkpoint is saved at once. When fine-tuning, the starting weights are the first checkpoint."""
    random, settings = np.random.default_rng(seed), estimator.settings
    learnt, held_out = _prepare(estimator, examples), _prepare(estimator, valid)
    if is_new:
        estimator.sentences.standardize(learnt.prepared)
    targets = torch.from_numpy((learnt.scores - settings.mean) / settings.deviation).float()
    # In a document, a long sentence counts for more, and its BLEU is less a matter of chance.
    weights = torch.tensor([min(each.words, 40) + 1.0 if settings.for_documents else 1.0 for each in learnt.prepared])
    weights /= weights.mean()
    has_tags = settings.thresholds or any(tags is not None for tags in examples.tags)
    tagged = [row for row, tags in enumerate(held_out.tags) if tags[0] >= 0]

    def loss(rows: np.ndarray) -> Tensor:
        scores, logits, _ = estimator.sentences([learnt.prepared[row] for row in rows])
        tags = padded([learnt.tags[row] for row in rows], scores.device, -1)[:, : logits.shape[1]]
        losses = nn.functional.binary_cross_entropy_with_logits(logits, (tags > 0).float(), reduction="none")
        tag_loss = (losses * (tags >= 0)).sum() / (tags >= 0).sum().clamp(min=1)
        errors = (scores - targets[rows].to(scores.device)) ** 2 * weights[rows].to(scores.device)
        return errors.mean() + _TAG_WEIGHT * tag_loss

    def check() -> float:
        found = estimator.estimate_prepared(held_out.prepared)
        if has_tags and tagged:
            true = [held_out.tags[row] > 0 for row in tagged]
            settings.thresholds = agreement.best_thresholds([found[row].probabilities for row in tagged], true)
        elif has_tags:
            settings.thresholds = settings.thresholds or (0.5, 0.5)
        shares = _TAG_SHARES if has_tags and not settings.for_documents else (0,)
        by_share = {at: agreement.pearson(np.array([e.blended(at) for e in found]), held_out.scores) for at in shares}
        settings.tag_share = max(by_share, key=by_share.__getitem__)
        return by_share[settings.tag_share]

    lengths = np.array([len(each.inputs.owners) for each in learnt.prepared])
    _fit(estimator, estimator.sentences, _batches(lengths, recipe, random), recipe, loss, check, folder, not is_new)
    if settings.for_documents:
        _train_documents(estimator, (examples, learnt), (valid, held_out), folder, random)


def _train_documents(
    estimator: Estimator,
    learnt: tuple[Examples, _Sentences],
    held_out: tuple[Examples, _Sentences],
    folder: Path,
    random: np.random.Generator,
) -> None:
    def inputs(examples: Examples, sentences: _Sentences) -> list[np.ndarray]:
        table = estimator.document_inputs(estimator.estimate_prepared(sentences.prepared))[sentences.rows]
        return [table[rows] for rows in examples.documents]

    documents, valid, settings = inputs(*learnt), inputs(*held_out), estimator.settings
    targets = torch.from_numpy((learnt[0].document_scores - settings.mean) / settings.deviation).float()

    def loss(rows: np.ndarray) -> Tensor:
        scores, _ = estimator.documents([documents[row] for row in rows])
        return nn.functional.mse_loss(scores, targets[rows].to(scores.device))

    def check() -> float:
        scores = [score for score, _ in estimator.estimate_documents(valid)]
        return agreement.pearson(np.array(scores), held_out[0].document_scores)

    log.info("Documents")
    batches = _batches(np.array(list(map(len, documents))), DOCUMENT_RECIPE, random)
    _fit(estimator, estimator.documents, batches, DOCUMENT_RECIPE, loss, check, folder, check_start=True)


def _prepare(estimator: Estimator, examples: Examples) -> _Sentences:
    parts, scores, tags, rows = list[Pair](), [], [], []
    for pair, score, given in zip(examples.pairs, examples.scores, examples.tags, strict=True):
        rows.append(len(parts))
        own, start = np.full(2 * len(pair.translation.words) + 1, -1) if given is None else given, 0
        for part in pair.parts():
            parts.append(part)
            scores.append(score)
            tags.append(own[start : (start := start + 2 * len(part.translation.words)) + 1].astype(np.int8))
    return _Sentences(estimator.sentences.prepare(parts), np.array(scores), tags, rows)


def _batches(lengths: np.ndarray, recipe: Recipe, random: np.random.Generator) -> list[np.ndarray]:
    """For the whole run. A batch holds examples of similar length."""

    def endless() -> Iterator[np.ndarray]:
        while True:
            order, batches = random.permutation(len(lengths)), []
            for first in range(0, len(order), size := recipe.batch_size * _BATCHES_SORTED_TOGETHER):
                rows = order[first : first + size]
                batches += np.array_split(rows[np.argsort(lengths[rows])], -(-len(rows) // recipe.batch_size))
            yield from (batches[number] for number in random.permutation(len(batches)))

    return list(islice(endless(), math.ceil(recipe.epochs * math.ceil(len(lengths) / recipe.batch_size))))


def _fit(
    estimator: Estimator,
    network: nn.Module,
    batches: Sequence[np.ndarray],
    recipe: Recipe,
    loss: Callable[[np.ndarray], Tensor],
    check: Callable[[], float],
    folder: Path,
    check_start: bool,
) -> None:
    """The rate falls to zero over the epochs or the minutes, whichever end first. The best weights stay."""
    learning = {name: each for name, each in network.named_parameters() if each.requires_grad}
    groups = [
        {"params": [each for name, each in learning.items() if name.startswith("reader.") == in_reader], "peak": peak}
        for in_reader, peak in ((True, recipe.learning_rate), (False, max(recipe.learning_rate, _NEW_LAYERS_RATE)))
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    started, best, best_state = time.monotonic(), -math.inf, (dict[str, Tensor](), dict(estimator.settings))

    def checkpoint(done: float) -> None:
        nonlocal best, best_state
        score = check()
        log.info("%3.0f%%  %.1f minutes, valid Pearson %.3f", 100 * done, (time.monotonic() - started) / 60, score)
        if score > best:
            best = score
            best_state = {name: each.detach().clone() for name, each in learning.items()}, dict(estimator.settings)
            estimator.save(folder)

    if check_start:
        checkpoint(0)
    done = 0.0
    for number, rows in enumerate(batches, 1):
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * min((done + 1 / len(batches)) / _WARM_UP, 1, (1 - done) / (1 - _WARM_UP))
        network.train()
        optimizer.zero_grad()
        loss(rows).backward()
        if not nn.utils.clip_grad_norm_(learning.values(), 1.0, foreach=True).isfinite():
            raise RunError("the loss is no longer a number; try a lower --learning-rate")
        optimizer.step()
        minutes = (time.monotonic() - started) / 60
        before, done = done, min(1, max(number / len(batches), minutes / (recipe.max_minutes or math.inf)))
        if int(done * _CHECKS) > int(before * _CHECKS):
            checkpoint(done)
        if done == 1:
            break
    network.load_state_dict(best_state[0], strict=False)
    vars(estimator.settings).update(best_state[1])
