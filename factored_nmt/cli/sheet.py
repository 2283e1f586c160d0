"""Translating spreadsheets: one file, or whatever arrives in a folder."""

import logging
import time
from functools import cache, partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from factored_nmt.cli import options
from factored_nmt.errors import RunError, UserError

log = logging.getLogger(__name__)


def sheet(
    path: Annotated[Path, Argument(metavar="FILE", description="xlsx, CSV or TSV; an XLSForm; or a folder of them.")],
    to: Annotated[str, Option("--to", description="Target language, such as en or English.")],
    models: Annotated[
        list[Path] | None, Option("-m", "--model", description="A model folder. Repeat it for an ensemble.")
    ] = None,
    columns: Annotated[list[str] | None, Option("--column", description="A column of text. Repeat it.")] = None,
    source: Annotated[
        str | None, Option("--from", description="Source language. Default: detected for each answer.")
    ] = None,
    language_column: Annotated[
        str | None, Option(description="The column with each row's language, such as de_DE.")
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", description="Default: NAME_TRANSLATED beside the file.")
    ] = None,
    sheet: Annotated[str | None, Option(description="Default: the one with those columns.")] = None,
    missing: Annotated[
        list[str] | None, Option(description="A further missing-value code, such as REFUSED. Repeat it.")
    ] = None,
    encoding: Annotated[
        str | None, Option(description="Of a CSV file that is not Unicode, such as windows-1252.")
    ] = None,
    domain: options.Domain = None,
    memory: options.Memories = None,
    glossary: options.Glossaries = None,
    fills: options.Fills = None,
    country: options.Country = None,
    qe: options.Qe = None,
    service: Annotated[
        str | None,
        Option(metavar="URL", description="Send answers to this LINDAT-style server: all, or what -m lacks."),
    ] = None,
    watch: Annotated[
        float | None, Option(metavar="SECONDS", ge=0.1, description="Look into the folder again and again.")
    ] = None,
    settle: Annotated[
        float, Option(metavar="SECONDS", ge=0, description="How long a file must have been left alone.")
    ] = 5,
    beam: options.Beam = None,
    device: options.Device = "auto",
) -> None:
    """Add translated columns to a spreadsheet or an XLSForm, and leave all else as it is."""
    from factored_nmt.interop.lindat import Service
    from factored_nmt.languages import language_code
    from factored_nmt.memory.wording import Wording
    from factored_nmt.storage import fingerprint
    from factored_nmt.translator import Translator
    from factored_nmt.workflows.answers import Answering
    from factored_nmt.workflows.sheets import Layout, described, translate_beside, translate_sheet
    from factored_nmt.workflows.watching import Watcher, output_name

    if not models and not service:
        raise UserError("give a model with -m, or a server with --service")
    if (glossary or fills or qe) and not models:
        raise UserError("--glossary, --fills and --qe need a model, and do nothing for a service")
    layout, target = Layout(columns or [], language_column, sheet, encoding), language_code(to)
    approved = {"memory": memory, "glossary": glossary, "fills": fills, "country": options.country_of(country, to)}

    @cache
    def answering() -> Answering:
        translator = Translator(models, qe=qe, beam=beam, device=device, **approved) if models else None  # type: ignore[arg-type]
        wording = translator.wording if translator else Wording(**approved)  # type: ignore[arg-type]
        client = Service(service) if service else None
        return Answering(translator, client, wording, target, source and language_code(source), domain, missing or ())

    if not path.is_dir():
        if watch:
            raise UserError(f"--watch needs a folder, and {path} is none")
        translate, output = translate_sheet if output else translate_beside, output or path.with_name(output_name(path))
        options.protect_files([output], [path, *(memory or []), *(glossary or []), *(fills or [])])
        log.info("%s: %s", output, described(translate(path, output, layout, answering)))
        return

    def set_up() -> Answering:
        try:
            return answering()
        except UserError as error:  # no fault of the file's, so it must not be recorded as one
            raise RunError(str(error)) from None

    files = [str(each.resolve()) for given in (models, memory, glossary, fills, qe and [qe]) for each in given or []]
    versions, loaded = Wording(**approved).versions, None  # type: ignore[arg-type]

    def run_pass() -> int:
        nonlocal loaded
        if (current := versions()) != loaded and loaded is not None:
            answering.cache_clear()
        loaded, given = current, (layout, target, source, domain, missing, service, country, files)
        settings = fingerprint(*given, *current, *filter(None, [beam]))
        translate = partial(translate_sheet, layout=layout, answering=set_up)
        return Watcher(path, output or path, settings, settle, translate).run_pass()

    if watch:
        answering()
    while watch:
        run_pass()
        time.sleep(watch)
    if failures := run_pass():
        raise RunError(f"{failures} of the files in {path} failed")
