"""Scoring system outputs against references."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from factored_nmt.cli import options


def evaluate(
    hypotheses: Annotated[
        list[Path], Argument(metavar="HYP...", help="One file for each system; - is standard input.")
    ],
    references: Annotated[list[Path], Option("--ref", help="A reference. Repeat it for several.")],
    lang: Annotated[str | None, Option(help="The language, which matters to BLEU for zh, ja and th.")] = None,
    as_json: options.AsJson = False,
    output: options.Output = None,
) -> None:
    """Compute BLEU and chrF, with sacreBLEU's signatures."""
    from factored_nmt.corpus.lines import read_aligned, write_line_groups
    from factored_nmt.evaluation.metrics import Scorer
    from factored_nmt.languages import language_code

    options.protect_inputs(output, *references, *hypotheses)
    texts = read_aligned([*references, *map(options.dash_is_standard, hypotheses)])
    scorer = Scorer(texts[: len(references)], language_code(lang) if lang else None)
    results = list(zip(map(str, hypotheses), map(scorer.score, texts[len(references) :]), strict=True))
    if as_json:
        lines = [json.dumps([{"system": name, **scores.as_json()} for name, scores in results], indent=1)]
    else:
        lines = [options.table(("System", "BLEU", "chrF"), ((name, *scores[:2]) for name, scores in results))]
        lines += [f"BLEU {results[0][1].bleu_signature}", f"chrF {results[0][1].chrf_signature}"]
        lines += [f"{name}: {scores.note}" for name, scores in results if scores.note]
    write_line_groups(output, [lines])
