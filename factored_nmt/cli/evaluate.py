"""Scoring system outputs against references."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError

_TITLES = options.METRIC_TITLES | {"ter": "TER"}


def evaluate(
    hypotheses: Annotated[
        list[Path],
        Argument(metavar="HYP...", description="One file for each system, the baseline first; - is standard input."),
    ],
    references: Annotated[list[Path], Option("--ref", description="A reference. Repeat it for several.")],
    source: Annotated[
        Path | None, Option(description="The source text, for --html, and for --train to compare.")
    ] = None,
    train: Annotated[
        list[Path] | None, Option(description="Training text in the language of --source, or else of --ref. Repeat it.")
    ] = None,
    lang: Annotated[str | None, Option(description="The references' language. Default: detected.")] = None,
    ter: Annotated[bool, Option(description="Compute TER beside BLEU and chrF.")] = True,
    domains: Annotated[Path | None, Option(description="A file with each line's domain, to score each apart.")] = None,
    by_length: Annotated[
        bool, Option("--by-length", description="Print scores by length, which JSON always has.")
    ] = False,
    segments: Annotated[Path | None, Option(description="Write each segment's measures to this TSV file.")] = None,
    embeddings: Annotated[
        str | None, Option(metavar="MODEL", description="A sentence encoder, from the hub or a folder, for the cosine.")
    ] = None,
    html: options.Html = None,
    as_json: options.AsJson = False,
    output: options.Output = None,
    device: options.Device = "auto",
) -> None:
    """Compute BLEU, chrF and TER with intervals and significance, by domain and length, and for each segment."""
    from factored_nmt.corpus.lines import raw_lines, read_aligned, write_line_groups
    from factored_nmt.evaluation import significance
    from factored_nmt.evaluation.metrics import Scorer
    from factored_nmt.languages import language_code

    if source and not (train or html):
        raise UserError("--source goes with --train or --html")
    options.require_tsv(segments)
    options.protect_files([output, html, segments], [*references, *hypotheses, source, domains, *(train or [])])
    texts = read_aligned([*references, *map(options.dash_is_standard, hypotheses), *filter(None, [source, domains])])
    labels, sources = texts.pop() if domains else None, texts.pop() if source else None
    wanted, outputs, language = texts[: len(references)], texts[len(references) :], lang and language_code(lang)
    scorer, seen = Scorer(wanted, language, ter), None
    if train:
        training = (line.decode(errors="replace") for line in chain.from_iterable(map(raw_lines, train)))
        seen = significance.seen_lines(sources or wanted[0], training)
    statistics = list(map(scorer.statistics, outputs))
    parts = {"by_domain": significance.parts_by_label(labels)} if labels else {}
    parts["by_length"] = significance.parts_by_length(scorer)
    results = [
        {"system": str(path), **result} | {name: significance.by_part(scorer, own, parts[name]) for name in parts}
        for path, own, result in zip(
            hypotheses, statistics, significance.compared(scorer, statistics, seen), strict=True
        )
    ]
    if html or segments or embeddings:
        from factored_nmt.evaluation.segments import SegmentMeasures
        from factored_nmt.reports.evaluation_page import write_evaluation_page
        from factored_nmt.text.language_id import LanguageIdentifier

        embed = None
        if embeddings:
            from factored_nmt.model.hub import SentenceEmbedder

            embed = SentenceEmbedder(embeddings, device)
        measurer = SegmentMeasures(scorer, wanted, language or LanguageIdentifier().usual(wanted[0]), embed)
        measures = list(map(measurer.of, outputs, statistics))
        for result, own in zip(results, measures, strict=True):
            result["segment_means"] = {name: float(values.mean()) for name, values in own.items()}
            result["meteor_matches"] = measurer.meteor.matches
        if segments:
            write_line_groups(segments, [_segment_rows(results, measures)])
        if html:
            write_evaluation_page(html, results, measures, outputs, wanted[0], sources)
    write_line_groups(output, [[json.dumps(results, indent=1)] if as_json else _described(results, by_length)])


def _segment_rows(results: list[dict[str, Any]], measures: list[dict[str, Any]]) -> Iterator[str]:
    yield "\t".join(["system", "line", *measures[0]])
    for result, own in zip(results, measures, strict=True):
        for line, values in enumerate(zip(*own.values(), strict=True), 1):
            yield "\t".join([result["system"], str(line), *(f"{round(value, 4):g}" for value in values)])


def _described(results: list[dict[str, Any]], by_length: bool) -> list[str]:
    first, rows = results[0], []
    titles = {metric: title for metric, title in _TITLES.items() if metric in first}
    for result in results:
        cells = [("System", result["system"])]
        for metric, title in titles.items():
            cells += [(title, result[metric]), ("95% interval", "{:.1f}–{:.1f}".format(*result[f"{metric}_interval"]))]
            cells += [("p", f"{result[f'{metric}_p']:.3f}" if result is not first else "")] * (len(results) > 1)
        rows.append(cells)
    lines = [options.table([title for title, _ in rows[0]], ([value for _, value in row] for row in rows))]
    lines += [f"{title} {first[f'{metric}_signature']}" for metric, title in titles.items()]
    if len(results) > 1:
        lines.append(f"p is the paired bootstrap's, for the difference from {first['system']}")
    lines += [f"{result['system']}: {result['note']}" for result in results if "note" in result]

    def add_parts(heading: str, parts: list[dict[str, Any]]) -> None:
        rows = [
            [name, result["system"], own[name]["lines"], *(options.or_blank(own[name][metric]) for metric in titles)]
            for name in parts[0]
            for result, own in zip(results, parts, strict=True)
        ]
        lines.extend(["", options.table([heading, "System", "Lines", *titles.values()], rows)])

    if "seen" in first:
        add_parts("In training", [{part: result[part] for part in ("seen", "unseen")} for result in results])
        seen, unseen = first["seen"]["lines"], first["unseen"]["lines"]
        lines.append(f"Overlap: {seen:,} of {seen + unseen:,} lines are in the training text")
    if "by_domain" in first:
        add_parts("Domain", [result["by_domain"] for result in results])
    if by_length:
        add_parts("Words", [result["by_length"] for result in results])
    if "segment_means" in first:
        means = ([result["system"], *result["segment_means"].values()] for result in results)
        lines += ["", options.table(["Mean of the segments", *first["segment_means"]], means)]
        lines.append(f"METEOR matches {first['meteor_matches']}")
    return lines
