"""One sentence's attention as a picture for a paper."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from factored_nmt.corpus.tmx import xml_safe
from factored_nmt.errors import UserError

Panel = tuple[str, Sequence[str], Sequence[str], np.ndarray]  # title, source, target, weights
_MOST_UNITS, _INCHES_A_UNIT, _FAINTEST_LINE = 200, 0.24, 0.02
# Text may hold dollar signs, and scripts that only the viewer has a font for.
_STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none", "font.size": 9}


def draw(panels: Sequence[Panel], as_lines: bool, file_format: str) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    columns, rows = (max(len(panel[side]) for panel in panels) for side in (1, 2))
    if max(columns, rows) > _MOST_UNITS:
        raise UserError(f"a picture can show {_MOST_UNITS} words or pieces a side, and this needs {max(columns, rows)}")
    with matplotlib.rc_context(_STYLE):
        if as_lines:
            figure = Figure(
                figsize=(1 + 1.4 * _INCHES_A_UNIT * max(columns, rows), 2.8 * len(panels)), layout="constrained"
            )
        else:
            figure = Figure(
                figsize=(len(panels) * (1.4 + _INCHES_A_UNIT * columns), 1.6 + _INCHES_A_UNIT * rows),
                layout="constrained",
            )
        grid = figure.subplots(*((len(panels), 1) if as_lines else (1, len(panels))), squeeze=False)
        for axes, (title, source, target, weights) in zip(grid.flat, panels, strict=True):
            (_lines if as_lines else _matrix)(axes, list(map(xml_safe, source)), list(map(xml_safe, target)), weights)
            axes.set_title(title if len(panels) > 1 else "")
        figure.savefig(picture := io.BytesIO(), format=file_format, dpi=200)
    return picture.getvalue()


def _matrix(axes: Any, source: Sequence[str], target: Sequence[str], weights: np.ndarray) -> None:
    axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(source)), source, rotation=60, ha="left", rotation_mode="anchor")
    axes.set_yticks(range(len(target)), target)
    axes.tick_params(length=0)


def _lines(axes: Any, source: Sequence[str], target: Sequence[str], weights: np.ndarray) -> None:
    from matplotlib.collections import LineCollection

    above, below = ((np.arange(len(side)) + 0.5) / len(side) for side in (source, target))
    rows, columns = np.nonzero(weights >= _FAINTEST_LINE)
    strengths = weights[rows, columns].clip(max=1)
    ends = [[(above[column], 1), (below[row], 0)] for row, column in zip(rows, columns, strict=True)]
    axes.add_collection(
        LineCollection(ends, linewidths=0.4 + 3 * strengths, colors=[(0.1, 0.3, 0.6, each) for each in strengths])
    )
    axes.set(xlim=(0, 1), ylim=(0, 1), yticks=[], frame_on=False)
    axes.set_xticks(below, target, rotation=45, ha="right", rotation_mode="anchor")
    top = axes.secondary_xaxis("top")
    top.set_xticks(above, source, rotation=45, ha="left", rotation_mode="anchor")
    top.spines[:].set_visible(False)
