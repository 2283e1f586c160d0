"""Counting lines in the wrong language."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError


def audit(
    file: Annotated[Path, Argument(metavar="FILE", help="Any system's output; - is standard input.")],
    lang: Annotated[str, Option(help="The language that it should be in.")],
    source: Annotated[Path | None, Option(help="The source text, to count copied lines.")] = None,
    language_model: Annotated[Path | None, Option(help="A fastText model such as lid.176.bin.")] = None,
    as_json: options.AsJson = False,
    output: options.Output = None,
) -> None:
    """Count the lines that are in the wrong language, and those too short to tell."""
    from factored_nmt.corpus.lines import aligned_groups, write_line_groups
    from factored_nmt.evaluation.audit import audit as audit_lines
    from factored_nmt.languages import language_code
    from factored_nmt.text.language_id import LanguageIdentifier

    options.protect_inputs(output, file, source)
    language = language_code(lang)
    identifier = LanguageIdentifier([language], language_model)
    if language not in identifier.languages:
        raise UserError(f"fastText cannot identify '{lang}'; it knows {', '.join(sorted(identifier.languages))}")
    groups = aligned_groups([options.dash_is_standard(file), *([source] if source else [])])
    result = audit_lines(
        ((row[0], row[1] if source else None) for rows in groups for row in rows), language, identifier
    )
    counts = result.as_json(with_copies=source is not None)
    if as_json:
        text = json.dumps(counts, indent=1)
    else:
        found = ", ".join(f"{count:,} {name}" for name, count in counts.pop("wrong_languages").items())
        header = [*map(str.capitalize, counts), "Wrong %", "Found"]
        text = options.table(header, [[*counts.values(), 100 * result.wrong / max(result.lines, 1), found]])
    write_line_groups(output, [[text]])
