"""Translating lines, and scoring given translations."""

import json
import logging
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError

if TYPE_CHECKING:
    from factored_nmt.decoding.results import Translation
    from factored_nmt.decoding.search import Hypothesis

log = logging.getLogger(__name__)
XLIFF_SUFFIXES = (".xlf", ".xliff", ".sdlxliff", ".mxliff", ".mqxliff")
Raw = Annotated[bool, Option("--raw", description="Read piece|factor|factor tokens and write pieces, as Sockeye does.")]
Precision = Annotated[
    str | None, Option(description="int8, bf16 or fp32. Default: the fastest for translating text, and otherwise fp32.")
]


def translate(
    models: options.ModelFolders,
    to: options.To = None,
    source: options.From = None,
    domain: options.Domain = None,
    input_path: options.Input = None,
    output: options.Output = None,
    memory: options.Memories = None,
    glossary: options.Glossaries = None,
    fills: options.Fills = None,
    country: options.Country = None,
    qe: options.Qe = None,
    redo: Annotated[
        bool, Option("--redo", description="In XLIFF, also replace targets that are not approved.")
    ] = False,
    beam: options.Beam = None,
    length_penalty: options.LengthPenalty = None,
    n_best: Annotated[
        int, Option("--n-best", "--nbest", description="Translations for each line; implies --json.")
    ] = 1,
    as_json: Annotated[bool, Option("--json", description="Write one JSON object for each line, with scores.")] = False,
    sample: Annotated[int | None, Option(metavar="K", description="Draw each piece from the K most probable.")] = None,
    temperature: Annotated[float, Option(description="For --sample.")] = 1.0,
    seed: Annotated[int, Option(description="For --sample.")] = 1,
    weights: options.Weights = None,
    log_linear: options.LogLinear = False,
    prune: Annotated[bool, Option(description="Drop hypotheses that are far behind the best.")] = True,
    guard: options.Guard = True,
    raw: Raw = False,
    input_factors: Annotated[
        list[Path] | None, Option(description="With --raw: a factor's own file. Repeat it.")
    ] = None,
    json_input: Annotated[bool, Option("--json-input", description="With --raw: read Sockeye's JSON lines.")] = False,
    device: options.Device = "auto",
    precision: Precision = None,
    threads: Annotated[int | None, Option(description="For int8. Default: one for each usable core.")] = None,
) -> None:
    """Translate text, one output line for each input line, or an XLIFF file."""
    from factored_nmt.corpus.lines import aligned_groups, parse_each, write_line_groups
    from factored_nmt.decoding.results import Translation
    from factored_nmt.interop.raw_input import RawReader
    from factored_nmt.translator import Translator

    if (input_factors or json_input) and not raw:
        raise UserError("--input-factors and --json-input go with --raw")
    paths = [input_path, *(input_factors or [])]
    approved = [*(memory or []), *(glossary or []), *(fills or [])]
    options.protect_files([output], [*paths, *approved])
    if approved and (raw or n_best > 1):
        raise UserError("--raw and --n-best show the model alone; drop them, or --memory, --glossary and --fills")
    if qe and raw:
        raise UserError("--qe judges text, not pieces; drop it, or --raw")
    document = None
    if input_path and input_path.suffix.lower() in XLIFF_SUFFIXES:
        from factored_nmt.documents.xliff import XliffFile

        if raw or as_json or qe or n_best > 1:
            raise UserError("XLIFF is written as XLIFF; drop --raw, --json, --qe and --n-best")
        document = XliffFile(input_path)
    translator = Translator(
        models,
        memory=memory,
        glossary=glossary,
        fills=fills,
        country=options.country_of(country, to or (document.target_language if document else None)),
        qe=qe,
        beam=beam,
        length_penalty=length_penalty,
        weights=weights,
        log_linear=log_linear,
        prune=prune,
        guard=guard,
        sample=sample,
        temperature=temperature,
        seed=seed,
        device=device,
        precision=precision or ("fp32" if raw else "auto"),
        threads=threads,
    )
    if document:
        from factored_nmt.workflows.xliff import translate_xliff

        translate_xliff(document, output, translator, (to, source, domain), redo)
        return
    offers: deque[dict[str, object]] = deque()

    def from_text() -> Iterator[list[list[Translation]]]:
        translator.routes([], to, source, domain)  # a wrong name is refused before anyone has typed
        for rows in aligned_groups(paths):
            lines = [row[0] for row in rows]
            if as_json and memory:
                for line, route in zip(lines, translator.routes(lines, to, source, domain), strict=True):
                    near = translator.wording.nearest(line, route.direction)
                    offers.append({"near_match": near._asdict()} if near and near.similarity < 100 else {})
            yield translator.n_best(lines, n_best, to, source, domain)

    def from_pieces() -> Iterator[list[list[Translation]]]:
        reader, pieces = RawReader(translator.codec, to, domain), translator.codec.subwords.target
        for sources in parse_each(paths, reader.read_json if json_input else reader.read):
            found = translator.translate_ids(sources, n_best)
            yield [[Translation.of(pieces.format(each.ids), each) for each in line] for line in found]

    write_line_groups(
        output, _formatted(from_pieces() if raw else from_text(), as_json or n_best > 1, n_best > 1, bool(qe), offers)
    )


def score(
    models: options.ModelFolders,
    target: Annotated[Path, Option("-t", "--target", description="The translations, aligned with the input.")],
    to: options.To = None,
    source: options.From = None,
    domain: options.Domain = None,
    input_path: options.Input = None,
    output: options.Output = None,
    length_penalty: options.LengthPenalty = None,
    as_json: Annotated[bool, Option("--json", description="Write one JSON object for each line.")] = False,
    weights: options.Weights = None,
    log_linear: options.LogLinear = False,
    raw: Raw = False,
    device: options.Device = "auto",
    precision: Precision = None,
) -> None:
    """Write each given translation's log probability, after the length penalty."""
    from factored_nmt.corpus.lines import aligned_groups, parse_each, write_line_groups
    from factored_nmt.interop.raw_input import RawReader
    from factored_nmt.translator import Translator

    paths = [input_path, target]
    options.protect_files([output], [*paths])
    translator = Translator(
        models,
        length_penalty=length_penalty,
        weights=weights,
        log_linear=log_linear,
        device=device,
        precision=precision or "fp32",
    )
    groups: Iterator[list]
    if raw:
        reader, pieces = RawReader(translator.codec, to, domain), translator.codec.subwords.target
        parsed = parse_each(paths, lambda line, translation: (reader.read(line), pieces.lookup(translation.split())))
        groups = (translator.score_ids(*zip(*pairs, strict=True)) for pairs in parsed)
    else:
        groups = (
            translator.score([(row[0], row[1]) for row in rows], to, source, domain) for rows in aligned_groups(paths)
        )
    write_line_groups(
        output, ([json.dumps(_scores(each)) if as_json else f"{each.score:.6f}" for each in group] for group in groups)
    )


def _scores(found: "Translation | Hypothesis") -> dict[str, float]:
    return {"score": round(found.score, 6), "log_probability": round(found.log_probability, 6)}


def _formatted(
    groups: Iterator[list[list["Translation"]]],
    as_json: bool,
    with_all: bool,
    marked: bool,
    offers: deque[dict[str, object]],
) -> Iterator[list[str]]:
    from factored_nmt.decoding.results import MEMORY, Faults

    def described(found: "Translation") -> dict[str, object]:
        flags = {"complete": found.complete} | ({"wrong_language": True} if found.wrong_language else {})
        figures = {"model_confidence": found.model_confidence, "hter": found.hter}
        quality = {name: round(value, 4) for name, value in figures.items() if value is not None}
        mark = {"mark": found.mark} if found.mark else {}
        return {"translation": found.text, **_scores(found), **flags, "origin": found.origin, **quality, **mark}

    recalled, faults = 0, Faults()
    for group in groups:
        lines = []
        for found in group:
            recalled += MEMORY in found[0].origin
            faults.note(found[0])
            if as_json:
                others: dict[str, object] = {"n_best": list(map(described, found))} if with_all else {}
                others |= offers.popleft() if offers else {}
                lines.append(json.dumps({"line": faults.lines, **described(found[0]), **others}, ensure_ascii=False))
            elif marked:
                hter = "" if found[0].hter is None else f"{found[0].hter:.2f}"
                lines.append("\t".join([found[0].text.replace("\t", " "), found[0].mark, hter]))
            else:
                lines.append(found[0].text)
        yield lines
    if recalled:
        log.info("%d of %d lines came from the memory, in whole or in part; --json tells which", recalled, faults.lines)
    faults.warn()
