"""Showing what a model attends to."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError

if TYPE_CHECKING:
    from factored_nmt.mwe.occurrences import Finder
    from factored_nmt.reports.alignments import Alignment

Format = Literal["html", "svg", "png", "pdf", "json", "pharaoh"]
_FORMATS = {".html": "html", ".htm": "html", ".svg": "svg", ".png": "png", ".pdf": "pdf", ".json": "json"}
_FORMATS |= {".jsonl": "json", ".align": "pharaoh", ".pharaoh": "pharaoh", ".txt": "pharaoh"}


def attention(
    models: Annotated[list[Path], Option("-m", "--model", help="A model folder. Give two to compare them.")],
    to: options.To = None,
    source: options.From = None,
    domain: options.Domain = None,
    input_path: options.Input = None,
    output: options.Output = None,
    file_format: Annotated[Format | None, Option("--format", help="Default: by the output's name, or json.")] = None,
    reference: Annotated[Path | None, Option("--ref", help="For the page: mark the differences from this.")] = None,
    target: Annotated[Path | None, Option("-t", "--target", help="Use these translations, not the model's.")] = None,
    expressions: Annotated[
        Path | None, Option(help="For the page: mark these, from mwe extract or a glossary.")
    ] = None,
    line: Annotated[int | None, Option(min=1, help="Only this line. A picture shows the first by default.")] = None,
    layer: Annotated[int | None, Option(min=1, help="From 1. Default: the mean. The page has them all.")] = None,
    head: Annotated[int | None, Option(min=1, help="From 1. Default: the mean. The page has them all.")] = None,
    pieces: Annotated[bool, Option("--pieces", help="By pieces, not words.")] = False,
    view: Annotated[Literal["matrix", "lines"], Option(help="For a picture.")] = "matrix",
    beam: options.Beam = None,
    device: options.Device = "auto",
) -> None:
    """Write attention as a page, a picture, JSON lines or Pharaoh alignments."""
    from factored_nmt.corpus.lines import display_name, open_output, read_aligned, uncompressed_name, write_line_groups

    kind = file_format or (_FORMATS.get(uncompressed_name(output).suffix.lower()) if output else "json")
    if not kind:
        raise UserError(f"{output} must end in {', '.join(_FORMATS)}; or give --format")
    if kind == "pharaoh" and (len(models) > 1 or pieces):
        raise UserError("Pharaoh alignments are of one model, and between words")
    options.protect_files([output], [input_path, reference, target, expressions])
    texts = read_aligned([input_path, *filter(None, [reference, target])])
    first = line or 1
    if first > len(texts[0]):
        raise UserError(f"{display_name(input_path)} has {len(texts[0])} lines, so there is no line {first}")
    if line or kind in ("svg", "png", "pdf"):
        texts = [each[first - 1 : first] for each in texts]

    from factored_nmt.workflows.attention import Watched

    lines, names = texts[0], list(map(str, models))
    watched = [Watched(folder, (to, source, domain), beam, device) for folder in models]
    for name, own in zip(names, watched, strict=True):
        if (layer or 1) > own.shape.decoder_layers or (head or 1) > own.shape.heads:
            raise UserError(f"{name} has {own.shape.decoder_layers} layers of {own.shape.heads} heads")
    found = zip(*(own.alignments(lines, texts[-1] if target else own.translate(lines)) for own in watched), strict=True)

    def chosen(own: "Alignment") -> tuple[list[str], list[str], Any]:
        if pieces:
            return own.source.pieces, own.target.pieces, own.by_pieces(layer, head)
        return own.source.words, own.target.words, own.by_words(layer, head)

    def records() -> Iterator[list[str]]:
        for number, alignments in enumerate(found, first):
            for name, own in zip(names, alignments, strict=True):
                sources, targets, weights = chosen(own)
                record = {"line": number, "model": name, "translation": own.target.text, "source": sources}
                record |= {"target": targets, "attention": weights.astype(float).round(6).tolist()}
                record |= {"alignment": own.pharaoh(layer, head), "scatter": round(own.scatter(), 4)}
                yield [json.dumps(record, ensure_ascii=False)]

    if kind == "json":
        write_line_groups(output, records())
    elif kind == "pharaoh":
        write_line_groups(output, ([own.pharaoh(layer, head)] for (own,) in found))
    elif kind == "html":
        from factored_nmt.reports.attention_page import Shown, write_attention_page
        from factored_nmt.text.normalize import normalize
        from factored_nmt.workflows.expressions import read_finder

        routes = watched[0].translator.routes(lines, to, source, domain)
        direction = max({route.direction for route in routes}, key=[route.direction for route in routes].count)
        finder = read_finder(expressions, direction) if expressions else None
        wanted = [" ".join(normalize(each).split()) for each in texts[1]] if reference else [None] * len(lines)
        shown = (
            Shown(number, alignments, text, [_marked(finder, own, text) for own in alignments])
            for number, (alignments, text) in enumerate(zip(found, wanted, strict=True), first)
        )
        write_attention_page(output, names, shown, pieces)
    else:
        from factored_nmt.reports.attention_figure import draw

        picture = draw(
            [(name, *chosen(own)) for name, own in zip(names, next(found), strict=True)], view == "lines", kind
        )
        with open_output(output) as file:
            file.write(picture)


def _marked(finder: "Finder | None", found: "Alignment", reference: str | None) -> list[tuple[Any, Any]]:
    """An expression that only the reference has is marked in the source alone."""
    if not finder:
        return []
    missed = [(each.source, None) for each in finder.occurrences(found.source.text, reference or "")]
    return [*finder.occurrences(found.source.text, found.target.text), *missed]
