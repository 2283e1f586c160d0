"""Scoring system outputs against references."""

import json
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError


def evaluate(
    hypotheses: Annotated[
        list[Path],
        Argument(metavar="HYP...", help="One file for each system, the baseline first; - is standard input."),
    ],
    references: Annotated[list[Path], Option("--ref", help="A reference. Repeat it for several.")],
    source: Annotated[Path | None, Option(help="The source text, by which --train then tells the seen lines.")] = None,
    train: Annotated[
        list[Path] | None, Option(help="Training text in the language of --source, or else of --ref. Repeat it.")
    ] = None,
    lang: Annotated[str | None, Option(help="The language, which matters to BLEU for zh, ja and th.")] = None,
    as_json: options.AsJson = False,
    output: options.Output = None,
) -> None:
    """Compute BLEU and chrF, with intervals, significance, and scores for the lines that training has not seen."""
    from factored_nmt.corpus.lines import raw_lines, read_aligned, write_line_groups
    from factored_nmt.evaluation.metrics import Scorer
    from factored_nmt.evaluation.significance import compared, seen_lines
    from factored_nmt.languages import language_code

    if source and not train:
        raise UserError("--source goes with --train")
    options.protect_inputs(output, *references, *hypotheses, source, *(train or []))
    texts = read_aligned([*references, *map(options.dash_is_standard, hypotheses), *([source] if source else [])])
    scorer, seen = Scorer(texts[: len(references)], language_code(lang) if lang else None), None
    if train:
        training = (line.decode(errors="replace") for line in chain.from_iterable(map(raw_lines, train)))
        seen = seen_lines(texts.pop() if source else texts[0], training)
    found = compared(scorer, list(map(scorer.statistics, texts[len(references) :])), seen)
    results = [{"system": str(path), **result} for path, result in zip(hypotheses, found, strict=True)]
    write_line_groups(output, [[json.dumps(results, indent=1)] if as_json else _described(results)])


def _described(results: list[dict[str, Any]]) -> list[str]:
    first, rows = results[0], []
    for result in results:
        cells = [("System", result["system"])]
        for metric, title in options.METRIC_TITLES.items():
            cells += [(title, result[metric]), ("95% interval", "{:.1f}–{:.1f}".format(*result[f"{metric}_interval"]))]
            cells += [("p", f"{result[f'{metric}_p']:.3f}" if result is not first else "")] * (len(results) > 1)
        for part in ("seen", "unseen") if "seen" in result else ():
            cells += [
                (f"{title} {part}", options.or_blank(result[part][m])) for m, title in options.METRIC_TITLES.items()
            ]
        rows.append(cells)
    lines = [options.table([title for title, _ in rows[0]], ([value for _, value in row] for row in rows))]
    lines += [f"{title} {first[f'{metric}_signature']}" for metric, title in options.METRIC_TITLES.items()]
    if len(results) > 1:
        lines.append(f"p is the paired bootstrap's, for the difference from {first['system']}")
    if "seen" in first:
        seen, unseen = first["seen"]["lines"], first["unseen"]["lines"]
        lines.append(f"Overlap: {seen:,} of {seen + unseen:,} lines are in the training text")
    return lines + [f"{result['system']}: {result['note']}" for result in results if "note" in result]
