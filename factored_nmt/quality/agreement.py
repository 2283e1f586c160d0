"""How well predictions agree with labels."""

from collections.abc import Sequence

import numpy as np

Array = np.ndarray


def pearson(predicted: Array, true: Array) -> float:
    """0 where either side never varies."""
    return float(np.corrcoef(predicted, true)[0, 1]) if np.ptp(predicted) and np.ptp(true) else 0.0


def of_scores(predicted: Array, true: Array) -> dict[str, float]:
    spearman = pearson(_ranks(predicted), _ranks(true))
    return {"pearson": pearson(predicted, true), "spearman": spearman, "mae": float(np.abs(predicted - true).mean())}


def of_tags(predicted: Sequence[Array], true: Sequence[Array]) -> dict[str, float]:
    """Matthews' coefficient, which is Pearson's for two values."""
    kinds = {"mcc_words": slice(1, None, 2), "mcc_gaps": slice(None, None, 2), "mcc": slice(None)}
    if not _joined(true, kinds["mcc_gaps"]).any():  # then only the words were labelled
        kinds = {"mcc_words": kinds["mcc_words"]}
    return {name: pearson(_joined(predicted, kind) * 1.0, _joined(true, kind) * 1.0) for name, kind in kinds.items()}


def best_thresholds(probabilities: Sequence[Array], true: Sequence[Array]) -> tuple[float, float]:
    """For gaps and for words: where to cut for the highest MCC."""

    def best(kind: slice) -> float:
        values, labels = _joined(probabilities, kind), _joined(true, kind) * 1.0
        if not np.ptp(labels):
            return 0.5
        return float(
            max(np.quantile(values, np.linspace(0.3, 0.99, 70)), key=lambda at: pearson((values >= at) * 1.0, labels))
        )

    return best(slice(None, None, 2)), best(slice(1, None, 2))


def _joined(lines: Sequence[Array], kind: slice) -> Array:
    return np.concatenate([line[kind] for line in lines])


def _ranks(values: Array) -> Array:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[places]
