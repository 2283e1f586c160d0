"""Handing a questionnaire to reviewers, and memories to other tools."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError


def review(
    questionnaire: Annotated[Path, Argument(metavar="FILE", description="xlsx, CSV or TSV, or one text a line.")],
    models: options.ModelFolders,
    output: Annotated[Path, Option("-o", "--output", description="A new .xlsx file.")],
    to: options.To = None,
    source: Annotated[str | None, Option("--from", description="Default: English, or the model's only source.")] = None,
    domain: options.Domain = None,
    column: Annotated[
        str | None, Option(description="Default: the one named for the language, or text, or source.")
    ] = None,
    sheet: Annotated[str | None, Option(description="Default: every sheet with that column.")] = None,
    memory: options.Memories = None,
    glossary: options.Glossaries = None,
    fills: options.Fills = None,
    country: options.Country = None,
    qe: options.Qe = None,
    beam: options.Beam = None,
    device: options.Device = "auto",
) -> None:
    """Translate a questionnaire into a workbook for translator, reviewer and adjudicator."""
    from factored_nmt.documents.questionnaire import read_questionnaire, write_review
    from factored_nmt.translator import Translator
    from factored_nmt.workflows.review import review_rows

    if output.suffix.lower() != ".xlsx":
        raise UserError(f"{output} must end in .xlsx")
    if output.exists():
        raise UserError(f"{output} already exists, and may hold reviewers' work; name another")
    country = options.country_of(country, to)
    translator = Translator(
        models, memory=memory, glossary=glossary, fills=fills, country=country, qe=qe, beam=beam, device=device
    )
    factors = translator.codec.factors
    others = [each for each in factors.sources if each != factors.target(to)]
    if not source and len(others) != 1 and "en" not in others:
        raise UserError(f"name the questionnaire's language with --from; the model has {', '.join(others)}")
    (route,) = translator.routes([""], to, source or ("en" if "en" in others else others[0]), domain)
    rows = review_rows(read_questionnaire(questionnaire, route.source, column, sheet), translator, route)
    write_review(output, rows, route.direction)
    exact, flagged = sum(row.similarity == 100 for row in rows), sum(bool(row.flags) for row in rows)
    print(f"{output}: {len(rows):,} rows, {exact:,} from the memory, {flagged:,} flagged", file=sys.stderr)


def export_tmx(
    memories: Annotated[list[Path], Argument(metavar="MEMORY...", description="Whatever --memory takes.")],
    source: Annotated[str, Option("--from", description="Source language.")],
    to: Annotated[str, Option("--to", description="Target language.")],
    output: options.Output = None,
) -> None:
    """Write translation memories, or finished review workbooks, as one TMX file."""
    from factored_nmt.corpus.lines import open_output
    from factored_nmt.corpus.tmx import write_tmx
    from factored_nmt.languages import language_code
    from factored_nmt.memory.wording import read_entries
    from factored_nmt.records import Direction

    options.protect_files([output], [*memories])
    direction = Direction(language_code(source), language_code(to))
    entries = [entry for path in memories for entry in read_entries(path, direction)]
    with open_output(output) as file:
        write_tmx(file, ((each.source, each.target, each.item, each.country) for each in entries), direction)
