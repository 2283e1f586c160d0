"""Showing what a model attends to."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError

Format = Literal["html", "svg", "png", "pdf", "json", "pharaoh"]
_FORMATS = {".html": "html", ".htm": "html", ".svg": "svg", ".png": "png", ".pdf": "pdf", ".json": "json"}
_FORMATS |= {".jsonl": "json", ".align": "pharaoh", ".pharaoh": "pharaoh", ".txt": "pharaoh"}


def attention(
    models: Annotated[list[Path], Option("-m", "--model", description="A model folder. Give two to compare them.")],
    to: options.To = None,
    source: options.From = None,
    domain: options.Domain = None,
    input_path: options.Input = None,
    output: options.Output = None,
    file_format: Annotated[
        Format | None, Option("--format", description="Default: by the output's name, or json.")
    ] = None,
    reference: Annotated[
        Path | None, Option("--ref", description="For the page: mark the differences from this.")
    ] = None,
    target: Annotated[
        Path | None, Option("-t", "--target", description="Use these translations, not the model's.")
    ] = None,
    expressions: Annotated[
        Path | None, Option(description="For the page: mark these, from mwe extract or a glossary.")
    ] = None,
    line: Annotated[
        int | None, Option(ge=1, description="Only this line. A picture shows the first by default.")
    ] = None,
    layer: Annotated[int | None, Option(ge=1, description="From 1. Default: the mean. The page has them all.")] = None,
    head: Annotated[int | None, Option(ge=1, description="From 1. Default: the mean. The page has them all.")] = None,
    pieces: Annotated[bool, Option("--pieces", description="By pieces, not words.")] = False,
    view: Annotated[Literal["matrix", "lines"], Option(description="For a picture.")] = "matrix",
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
    from factored_nmt.workflows.attention_outputs import Selection, json_lines, write_page

    lines, names = texts[0], list(map(str, models))
    watched = [Watched(folder, (to, source, domain), beam, device) for folder in models]
    for name, own in zip(names, watched, strict=True):
        if (layer or 1) > own.shape.decoder_layers or (head or 1) > own.shape.heads:
            raise UserError(f"{name} has {own.shape.decoder_layers} layers of {own.shape.heads} heads")
    by_model = [own.alignments(lines, texts[-1] if target else own.translate(lines)) for own in watched]
    found, selection = enumerate(zip(*by_model, strict=True), first), Selection(layer, head, pieces)
    if kind == "json":
        write_line_groups(output, json_lines(names, found, selection))
    elif kind == "pharaoh":
        write_line_groups(output, ([own.pharaoh(layer, head)] for _, (own,) in found))
    elif kind == "html":
        from factored_nmt.workflows.expressions import read_finder

        finder = read_finder(expressions, watched[0].usual_direction(lines)) if expressions else None
        write_page(output, names, found, texts[1] if reference else [None] * len(lines), finder, pieces)
    else:
        from factored_nmt.reports.attention_figure import draw

        panels = [(name, *selection.of(own)) for name, own in zip(names, next(found)[1], strict=True)]
        with open_output(output) as file:
            file.write(draw(panels, view == "lines", kind))
