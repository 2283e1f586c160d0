"""The language audit as a page."""

from pathlib import Path
from typing import Any

from factored_nmt.reports.pages import picture_address, write_page


def write_audit_page(path: Path, comparison: dict[str, Any]) -> None:
    systems, runs = comparison["systems"], comparison.get("checkpoints", [])
    cells: dict[tuple, dict[str, Any]] = {}
    for system in systems:
        for row in system["rows"]:
            key = not row["trained"], row["direction"], row["domain"], row["text"]
            cells.setdefault(key, {})[system["system"]] = row
    chart = _chart(runs) if runs else None
    write_page(path, "audit", systems=systems, cells=sorted(cells.items()), runs=runs, chart=chart)


def _chart(runs: list[dict[str, Any]]) -> str:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4 * len(runs) + 2.5, 3.2), layout="constrained")
    names = list(dict.fromkeys(name for run in runs for name in run["wrong_percent"]))
    highest = max(rate for run in runs for points in run["wrong_percent"].values() for _, rate in points)
    lines = {}
    for axes, run in zip(figure.subplots(1, len(runs), sharey=True, squeeze=False)[0], runs, strict=True):
        for name, points in run["wrong_percent"].items():
            style = {"color": f"C{names.index(name) % 10}", "marker": "osD^v"[names.index(name) // 10 % 5]}
            (lines[name],) = axes.plot(*zip(*points, strict=True), markersize=4, clip_on=False, **style)
        for rejected in run["rejected"]:
            axes.axvline(rejected["update"], color="#b3261e", linestyle=":")
        axes.set(title=run["run"], xlabel="Update", ylim=(0, 1.05 * max(highest, 1)))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Wrong language, %")
    figure.legend(list(lines.values()), list(lines), loc="outside right upper", fontsize="small", frameon=False)
    return picture_address(figure)
