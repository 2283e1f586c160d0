"""Learning curves from a run's `metrics.jsonl`."""

import json
from collections import defaultdict
from pathlib import Path

from factored_nmt.corpus.lines import read_lines
from factored_nmt.storage import replacing

_PANELS = {"loss": "Training loss", "perplexity": "Valid perplexity", "bleu": "Valid BLEU", "chrf": "Valid chrF"}


def plot_curves(metrics: Path) -> None:
    """Write `curves.png` beside the metrics."""
    from matplotlib.figure import Figure  # takes 0.3 s, and only the end of a run needs it

    curves: dict[str, dict[str, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
    for record in map(json.loads, read_lines(metrics)):
        for metric in _PANELS:
            if metric in record and record["kind"] != "average":
                curves[metric][record.get("set", "")].append((record["update"], record[metric]))
    if not curves:
        return
    figure = Figure(figsize=(4 * len(curves) + 2, 3.5), layout="constrained")
    for axes, (metric, lines) in zip(figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True):
        for name, points in lines.items():
            axes.plot(*zip(*points, strict=True), marker="o" if name else None, markersize=3, label=name)
        axes.set(title=_PANELS[metric], xlabel="Update")
        axes.grid(alpha=0.3)
    if len(curves) > 1:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", fontsize="small")
    with replacing(metrics.with_name("curves.png")) as scratch:
        figure.savefig(scratch, format="png", dpi=110)
