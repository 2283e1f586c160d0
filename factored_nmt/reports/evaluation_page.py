"""Scores against references as a page: totals, parts, each segment measure's distribution, and the worst segments."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from factored_nmt.reports.pages import picture_address, write_page
from factored_nmt.text.changes import word_changes
from factored_nmt.text.normalize import normalize

BANDS = {
    "under 10": "almost useless",
    "10–19": "hard to get the gist",
    "20–29": "the gist is clear",
    "30–39": "understandable to good",
    "40–49": "high quality",
    "50–59": "very high quality",
    "60 or more": "often above human level",
}
MEASURES = {
    "levenshtein": "Levenshtein distance",
    "fuzzy": "Fuzzy match, %",
    "bleu2": "Bigram BLEU",
    "meteor": "METEOR",
    "cosine": "Embedding cosine",
}
_WORST, _MOST_WORDS_COMPARED = 30, 400


def write_evaluation_page(
    path: Path,
    results: Sequence[dict[str, Any]],
    measures: Sequence[dict[str, np.ndarray]],
    outputs: Sequence[Sequence[str]],
    reference: Sequence[str],
    sources: Sequence[str] | None,
) -> None:
    systems = []
    for result, own, lines in zip(results, measures, outputs, strict=True):
        shares = np.bincount(_band(own["bleu2"]), minlength=len(BANDS)) / len(lines)
        worst = [
            {
                "line": row + 1,
                "source": sources[row] if sources else None,
                "changes": list(
                    word_changes(*(normalize(each[row]).split()[:_MOST_WORDS_COMPARED] for each in (lines, reference)))
                ),
                "measures": {name: values[row] for name, values in own.items()},
            }
            for row in np.lexsort([-own["levenshtein"], own["meteor"] + own["bleu2"], own["levenshtein"] == 0])[
                :_WORST
            ].tolist()
            if own["levenshtein"][row]
        ]
        band = list(BANDS.values())[int(_band(np.array(result["bleu"])))]
        systems.append(result | {"band": band, "shares": shares.tolist(), "worst": worst})
    titles = {name: MEASURES[name] for name in measures[0]}
    chart = _chart([result["system"] for result in results], measures)
    write_page(path, "evaluation", systems=systems, bands=BANDS, titles=titles, chart=chart, lines=len(reference))


def _band(scores: np.ndarray) -> np.ndarray:
    return (scores // 10).astype(int).clip(max=len(BANDS) - 1)


def _chart(names: list[str], measures: Sequence[dict[str, np.ndarray]]) -> str:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2.7 * len(measures[0]), 2.6 + 0.2 * -(-len(names) // 3)), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(measures[0])), measures[0], strict=True):
        values = np.concatenate([each[name] for each in measures])
        top = {"levenshtein": 20 * (np.quantile(values, 0.99) // 20 + 1), "cosine": 1}.get(name, 100)
        edges = np.linspace(0, top, 21)
        shares = [100 * np.histogram(each[name].clip(0, top), edges)[0] / len(each[name]) for each in measures]
        steps = [axes.stairs(own, edges, fill=len(names) == 1, linewidth=1.5) for own in shares]
        axes.set(xlabel=MEASURES[name], xlim=(0, top))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Segments, %")
    for text in figure.legend(steps, names, loc="outside lower center", ncols=3, frameon=False).get_texts():
        text.set_parse_math(False)  # a file's name may hold dollar signs
    return picture_address(figure)
