"""Counting lines in the wrong language."""

import json
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from factored_nmt.cli import options
from factored_nmt.errors import RunError, UserError

if TYPE_CHECKING:
    from factored_nmt.evaluation.comparison import Entry


def audit(
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="[FILE ...]", description="One for each system; - is standard input. With --config: key=value."
        ),
    ] = None,
    lang: Annotated[str | None, Option(description="The language that the files should be in.")] = None,
    directions: Annotated[
        list[str] | None,
        Option("--direction", description="Instead of --lang; fills {src} and {tgt} in names. Repeat it."),
    ] = None,
    domains: Annotated[list[str] | None, Option("--domain", description="Fills {domain} in names. Repeat it.")] = None,
    source: Annotated[str | None, Option(metavar="FILE", description="The source text, to count copied lines.")] = None,
    reference: Annotated[
        str | None, Option("--ref", metavar="FILE", description="Human text, whose rate is the floor.")
    ] = None,
    config_path: Annotated[
        Path | None, Option("--config", description="Audit models on this config's test sets.")
    ] = None,
    models: Annotated[
        list[str] | None,
        Option("-m", "--model", description="A system; A,B is an ensemble. Repeat it. Default: model/ and finetuned/."),
    ] = None,
    language_model: Annotated[Path | None, Option(description="A fastText model such as lid.176.bin.")] = None,
    max_wrong: Annotated[
        float | None, Option(metavar="PERCENT", ge=0, le=100, description="Exit with 1 if any row has more.")
    ] = None,
    as_json: options.AsJson = False,
    html: options.Html = None,
    output: options.Output = None,
) -> None:
    """Count the lines that are in the wrong language, in files or in a model's output."""
    from factored_nmt.corpus.lines import write_line_groups
    from factored_nmt.evaluation.comparison import compare, failure
    from factored_nmt.workflows.auditing import audit_models, rates_over_checkpoints

    if config_path:
        from factored_nmt.cli.system import checked_config

        if lang or directions or domains or source or reference:
            raise UserError("--config brings its own test sets; drop --lang, --direction, --domain, --source and --ref")
        overrides = (files or []) + ([f"filter.language_model={language_model}"] if language_model else [])
        config = checked_config(config_path, overrides, "valid", "test")
        own = {name: [config.workdir / name] for name in ("model", "finetuned") if (config.workdir / name).is_dir()}
        systems = {each: list(map(Path, each.split(","))) for each in models or []} or own
        if not systems:
            raise UserError(f"{config.workdir} has no model yet; train one, or name one with -m")
        if not (config.held_out("test") or config.held_out("valid") or models or max_wrong is not None):
            print("The config has no test or valid sets to audit", file=sys.stderr)
            return
        result = compare(list(audit_models(config, dict(systems))))
        html = html or (None if models else config.workdir / "reports" / "audit.html")
        result["checkpoints"] = rates_over_checkpoints(config.workdir)
    elif models:
        raise UserError("a model is audited on test sets; name their config with --config")
    elif not files or bool(lang) == bool(directions):
        raise UserError("give the files and either --lang or --direction, or else --config")
    else:
        names = _Names(directions or [str(lang)], bool(directions), domains or [""], (output, html))
        result = compare(list(names.audits(files, source, reference, language_model)))

    if html:
        from factored_nmt.reports.audit_page import write_audit_page

        write_audit_page(html, result)
    write_line_groups(output, [[json.dumps(result, indent=1, ensure_ascii=False) if as_json else _table(result)]])
    if max_wrong is not None and (cause := failure(result, max_wrong)):
        raise RunError(cause)


class _Names:
    """File names with {src}, {tgt} and {domain} in them, filled in for each row."""

    def __init__(self, given: list[str], as_pairs: bool, domains: list[str], outputs: tuple[Path | None, ...]) -> None:
        from factored_nmt.languages import language_code

        if as_pairs and (odd := [name for name in given if name.count("-") != 1]):
            raise UserError(f"'{odd[0]}' is not a direction such as en-de")
        sides = [name.split("-") if as_pairs else ["", name] for name in given]
        self._rows = [(*pair, domain) for pair, domain in product(sides, domains)]
        self._codes = {name: language_code(name) for pair in sides for name in pair if name}
        self._outputs = outputs

    def audits(
        self, files: list[str], source: str | None, reference: str | None, language_model: Path | None
    ) -> Iterator["Entry"]:
        from factored_nmt.evaluation.comparison import REFERENCES, Entry, Row
        from factored_nmt.text.language_id import LanguageIdentifier
        from factored_nmt.workflows.auditing import audit_file

        identifier = LanguageIdentifier(self._codes.values(), language_model)
        for name in files:
            if len({self._filled(name, row) for row in self._rows}) < len(self._rows):
                raise UserError(f"{name} names one file for several rows; put {{src}}, {{tgt}} or {{domain}} into it")
        for system, name in [*zip(files, files, strict=True), *([(REFERENCES, reference)] if reference else [])]:
            for row in self._rows:
                path, source_path = self._filled(name, row), self._filled(source, row) if source else None
                direction = "-".join(self._codes[side] for side in row[:2] if side)
                found = audit_file(options.dash_is_standard(path), source_path, self._codes[row[1]], identifier)
                yield Entry(system, Row(direction, row[2]), found)

    def _filled(self, name: str, row: tuple[str, ...]) -> Path:
        for field, value in zip(("{src}", "{tgt}", "{domain}"), row, strict=True):
            name = name.replace(field, value)
        options.protect_files(self._outputs, [Path(name)])
        return Path(name)


def _table(result: dict[str, Any]) -> str:
    rows = []
    for system in result["systems"]:
        for key, trained, label in (("total", True, "Total"), ("untrained_total", False, "Total untrained")):
            own = [row for row in system["rows"] if row["trained"] == trained]
            for row in own + ([{**system[key], "direction": label}] if len(own) > 1 else []):
                found = ", ".join(f"{count:,} {name}" for name, count in list(row["wrong_languages"].items())[:3])
                cells = {
                    "System": system["system"],
                    "Direction": row["direction"] + "*" * (row.get("trained") is False),
                }
                cells |= {"Domain": row.get("domain", ""), "Text": row.get("text", "")}
                cells |= {name.capitalize(): row.get(name, "") for name in ("lines", "wrong", "undecided", "copied")}
                interval = "{:.2f}–{:.2f}".format(*row["interval"])
                rows.append(cells | {"Wrong %": float(row["wrong_percent"]), "95% interval": interval, "Found": found})
    header = [name for name in rows[0] if any(row[name] != "" for row in rows)]
    untrained = any("untrained_total" in system for system in result["systems"])
    note = "\n* A combination of languages and domain that training lacked" * untrained
    return options.table(header, ([row[name] for name in header] for row in rows)) + note
