"""Attention as one page. Each sentence's weights stay compressed until it is shown, so a thousand open quickly."""

import base64
import hashlib
import zlib
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from factored_nmt.errors import UserError
from factored_nmt.reports.alignments import Alignment, Units
from factored_nmt.reports.pages import write_page
from factored_nmt.text.changes import Change, word_changes

Span = tuple[int, int]
_STEPS = 10_000  # attention.js divides by this
_MOST_BYTES = 400 << 20


class Shown(NamedTuple):
    """One line, with an alignment for each model, and for each the expressions in its source and in its target."""

    line: int
    alignments: Sequence[Alignment]
    reference: str | None
    expressions: Sequence[Sequence[tuple[Span, Span | None]]]


def write_attention_page(path: Path | None, names: Sequence[str], lines: Iterable[Shown], by_pieces: bool) -> None:
    sentences, blobs, size = [], [], 0
    for line in lines:
        models = [_described(*each, line.reference) for each in zip(line.alignments, line.expressions, strict=True)]
        sentences.append({"line": line.line, "reference": line.reference, "models": models})
        blobs.append(" ".join(map(_packed, line.alignments)))
        if (size := size + len(blobs[-1])) > _MOST_BYTES:
            raise UserError(f"the page passes {_MOST_BYTES >> 20} MiB at line {line.line}; give fewer lines")
    script = (files("factored_nmt.reports") / "templates" / "attention.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    content = {"names": names, "sentences": sentences, "byPieces": by_pieces}
    write_page(path, "attention", content=content, blobs=blobs, script=script, digest=digest)


def _described(
    found: Alignment, expressions: Sequence[tuple[Span, Span | None]], reference: str | None
) -> dict[str, Any]:
    def side(units: Units, spans: Iterable[Span | None]) -> dict[str, Any]:
        marked = sorted({place for span in spans if span for place in np.flatnonzero(units.covering(span)).tolist()})
        return {"words": units.words, "pieces": units.pieces, "owners": units.owners.tolist(), "expression": marked}

    target = side(found.target, (span for _, span in expressions))
    changes = [] if reference is None else list(word_changes(found.target.words[:-1], reference.split()))
    target["differs"] = [kind is Change.REMOVED for kind, words in changes if kind is not Change.ADDED for _ in words]
    return {
        "source": side(found.source, (span for span, _ in expressions)),
        "target": target,
        "missed": [kind is Change.ADDED for kind, words in changes if kind is not Change.REMOVED for _ in words],
        "shape": found.weights.shape[:2],
        "scatter": round(found.scatter(), 3),
    }


def _packed(found: Alignment) -> str:
    """All low bytes, then all high bytes, which are mostly zero."""
    planes = np.rint(found.weights * _STEPS).astype("<u2").reshape(-1, 1).view(np.uint8).T
    return base64.b64encode(zlib.compress(planes.tobytes(), 1)).decode()
