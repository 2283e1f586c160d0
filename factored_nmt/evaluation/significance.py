"""How far scores can be trusted: intervals, differences between systems, and the parts of a test set."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from factored_nmt.evaluation.metrics import Scorer, Statistics
from factored_nmt.text.normalize import normalize

_LENGTH_STEPS = (4, 10, 20, 40)


def seen_lines(lines: Sequence[str], training: Iterable[str]) -> np.ndarray:
    """Which of the lines are in the training text, which may be of any size."""
    keys = list(map(normalize, lines))
    seen = set(filter(None, keys)).intersection(map(normalize, training))
    return np.array([key in seen for key in keys], bool)


def by_overlap(scorer: Scorer, statistics: Statistics, seen: np.ndarray) -> dict[str, Any]:
    return by_part(scorer, statistics, {"seen": np.flatnonzero(seen), "unseen": np.flatnonzero(~seen)})


def by_part(scorer: Scorer, statistics: Statistics, parts: dict[str, np.ndarray]) -> dict[str, Any]:
    found = {}
    for name, rows in parts.items():
        scores = scorer.score_of(statistics.take(rows))._asdict() if len(rows) else dict.fromkeys(scorer.names)
        found[name] = {"lines": len(rows), **{metric: scores[metric] for metric in scorer.names}}
    return found


def parts_by_label(labels: Sequence[str]) -> dict[str, np.ndarray]:
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        rows.setdefault(normalize(label) or "(none)", []).append(row)
    return {name: np.array(own) for name, own in rows.items()}


def parts_by_length(scorer: Scorer) -> dict[str, np.ndarray]:
    """By the first reference's words, as BLEU counts them."""
    steps = np.searchsorted(_LENGTH_STEPS, scorer.reference_lengths, "right")
    names = [f"{first}–{end - 1}" for first, end in pairwise((0, *_LENGTH_STEPS))] + [f"{_LENGTH_STEPS[-1]} or more"]
    return {names[step]: np.flatnonzero(steps == step) for step in np.unique(steps)}


def compared(scorer: Scorer, systems: Sequence[Statistics], seen: np.ndarray | None = None) -> list[dict[str, Any]]:
    """Each system's scores with 95% intervals, and for all but the first, the p-value of its difference from that."""
    results: list[dict[str, Any]] = []
    samples = [scorer.resampled(statistics) for statistics in systems]
    for statistics, own in zip(systems, samples, strict=True):
        result = scorer.score_of(statistics).as_json()
        for number, metric in enumerate(scorer.names):
            result[f"{metric}_interval"] = np.quantile(own[number], [0.025, 0.975]).tolist()
            if results:
                result[f"{metric}_p"] = _p_value(own[number] - samples[0][number], result[metric] - results[0][metric])
        results.append(result | ({} if seen is None else by_overlap(scorer, statistics, seen)))
    return results


def _p_value(differences: np.ndarray, observed: float) -> float:
    """The paired bootstrap, two-sided: how often chance alone moves the difference as far as it is from zero."""
    return float((np.sum(np.abs(differences - differences.mean()) >= abs(observed)) + 1) / (len(differences) + 1))
