"""How far scores can be trusted: intervals, differences between systems, and lines that training has seen."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from factored_nmt.evaluation.metrics import Scorer, Statistics
from factored_nmt.text.normalize import normalize

_METRICS = ("bleu", "chrf")


def seen_lines(lines: Sequence[str], training: Iterable[str]) -> np.ndarray:
    """Which of the lines are in the training text, which may be of any size."""
    keys = list(map(normalize, lines))
    seen = set(filter(None, keys)).intersection(map(normalize, training))
    return np.array([key in seen for key in keys], bool)


def by_overlap(scorer: Scorer, statistics: Statistics, seen: np.ndarray) -> dict[str, Any]:
    found = {}
    for name, rows in (("seen", seen), ("unseen", ~seen)):
        scores = scorer.score_of(statistics.take(rows))._asdict() if rows.any() else dict.fromkeys(_METRICS)
        found[name] = {"lines": int(rows.sum()), **{metric: scores[metric] for metric in _METRICS}}
    return found


def compared(scorer: Scorer, systems: Sequence[Statistics], seen: np.ndarray | None = None) -> list[dict[str, Any]]:
    """Each system's scores with 95% intervals, and for all but the first, the p-value of its difference from that."""
    results: list[dict[str, Any]] = []
    samples = [scorer.resampled(statistics) for statistics in systems]
    for statistics, own in zip(systems, samples, strict=True):
        result = scorer.score_of(statistics).as_json()
        for number, metric in enumerate(_METRICS):
            result[f"{metric}_interval"] = np.quantile(own[number], [0.025, 0.975]).tolist()
            if results:
                result[f"{metric}_p"] = _p_value(own[number] - samples[0][number], result[metric] - results[0][metric])
        results.append(result | ({} if seen is None else by_overlap(scorer, statistics, seen)))
    return results


def _p_value(differences: np.ndarray, observed: float) -> float:
    """The paired bootstrap, two-sided: how often chance alone moves the difference as far as it is from zero."""
    return float((np.sum(np.abs(differences - differences.mean()) >= abs(observed)) + 1) / (len(differences) + 1))
