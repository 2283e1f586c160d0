"""Tagging text, extracting multi-word expressions, and testing how they are translated."""

import json
import logging
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError
from factored_nmt.records import Direction

log = logging.getLogger(__name__)
From = Annotated[str, Option("--from", description="Source language.")]
To = Annotated[str, Option("--to", description="Target language.")]
Expressions = Annotated[Path, Option(description="What mwe extract wrote, or any glossary.")]
Source = Annotated[Path, Option("--source", "-i", description="The test set's source text.")]
Reference = Annotated[Path, Option("--ref", description="Its reference.")]
Workers = Annotated[int | None, Option(ge=1, le=1024, description="Default: one for each usable core.")]


def tagger(
    treebanks: Annotated[list[Path], Argument(metavar="TREEBANK...", description="CoNLL-U files of one language.")],
    output: Annotated[Path, Option("-o", "--output", description="The UDPipe model to write.")],
    iterations: Annotated[int, Option(ge=1, le=100)] = 5,
) -> None:
    """Train a UDPipe model that gives parts of speech and lemmas."""
    from factored_nmt.mwe import tagged
    from factored_nmt.mwe.udpipe import train_tagger
    from factored_nmt.storage import write_bytes

    options.protect_files([output], treebanks)
    sentences = (tagged.parse(block, path) for path in treebanks for block in tagged.blocks(path))
    write_bytes(output, train_tagger(sentences, iterations))


def tag(
    model: Annotated[Path, Option("-m", "--model", description="A UDPipe model.")],
    lang: Annotated[str, Option(description="The text's language.")],
    input_path: options.Input = None,
    output: options.Output = None,
    workers: Workers = None,
) -> None:
    """Write plain text as CoNLL-U, one sentence for each line."""
    from factored_nmt.corpus.lines import batched, read_lines, write_line_groups
    from factored_nmt.hardware import usable_cores
    from factored_nmt.languages import language_code
    from factored_nmt.mwe.udpipe import load_tagger, tag_as_conllu
    from factored_nmt.parallel import local_runner

    options.protect_files([output], [input_path, model])
    load_tagger(model, language := language_code(lang))
    with local_runner(workers or usable_cores()) as runner:
        tasks = ((lines, model, language) for lines in batched(read_lines(input_path), 1000))
        write_line_groups(output, runner.map(tag_as_conllu, tasks))


def extract(
    source_text: Annotated[
        Path, Argument(metavar="SOURCE", description="CoNLL-U, or plain text with --source-tagger.")
    ],
    target_text: Annotated[Path, Argument(metavar="TARGET", description="Its translation, sentence by sentence.")],
    source: From,
    to: To,
    output: options.Output = None,
    sentences: Annotated[
        Path | None, Option(description="Also write the sentence pairs that hold an expression.")
    ] = None,
    source_tagger: Annotated[Path | None, Option(description="A UDPipe model.")] = None,
    target_tagger: Annotated[Path | None, Option(description="A UDPipe model.")] = None,
    source_patterns: Annotated[Path | None, Option(description="Default: ours, for en, de, cs and lv.")] = None,
    target_patterns: Annotated[Path | None, Option(description="Default: ours, for en, de, cs and lv.")] = None,
    min_count: Annotated[int, Option(ge=1, description="How often a pair must be found.")] = 2,
    min_association: Annotated[float, Option(ge=-1, le=1, description="0 is chance, and 1 is always together.")] = 0.2,
    workers: Workers = None,
) -> None:
    """Find pairs of expressions in a parallel corpus, and write them as a table with scores, best first."""
    from factored_nmt.corpus.lines import write_line_groups
    from factored_nmt.hardware import usable_cores
    from factored_nmt.mwe.extraction import MOST_TOKENS, Extraction, Text
    from factored_nmt.mwe.matching import shipped_patterns

    direction = _direction(source, to)
    given = [(source_text, source_patterns, source_tagger), (target_text, target_patterns, target_tagger)]
    options.require_tsv(output, sentences)
    options.protect_files([output, sentences], list(chain(*given)))
    texts = [
        Text(path, language, patterns or shipped_patterns(language), model)
        for language, (path, patterns, model) in zip(direction, given, strict=True)
    ]
    with TemporaryDirectory(prefix="fnmt-mwe-") as scratch:
        extraction = Extraction(texts, Path(scratch), workers or usable_cores(), min_count)
        found = extraction.expressions(min_association)
        header = "\t".join([*direction, "score", "occurrences", "association", "alignment"])
        write_line_groups(output, [[header], ("{}\t{}\t{:.3f}\t{}\t{:.3f}\t{:.3f}".format(*each) for each in found)])
        if sentences:
            groups = (map("\t".join, group) for group in extraction.sentences())
            write_line_groups(sentences, chain([["\t".join(direction)]], groups))
    skipped = f"; {extraction.skipped:,} had a side empty or over {MOST_TOKENS} tokens" * bool(extraction.skipped)
    log.info("%s expressions from %s sentence pairs%s", f"{len(found):,}", f"{extraction.pairs:,}", skipped)


def testset(
    expressions: Expressions,
    source_text: Source,
    reference: Reference,
    source: From,
    to: To,
    stem: Annotated[Path, Option("-o", "--output", metavar="NAME", description="Writes NAME.en and NAME.de, say.")],
) -> None:
    """Pick the lines that hold an expression, and whose reference holds its translation."""
    from factored_nmt.corpus.lines import read_aligned, write_line_groups
    from factored_nmt.workflows.expressions import holders, read_finder

    direction = _direction(source, to)
    paths = [Path(f"{stem}.{language}") for language in direction]
    options.protect_files(paths, [expressions, source_text, reference])
    texts = read_aligned([source_text, reference])
    found = holders(read_finder(expressions, direction), *texts)
    for path, lines in zip(paths, texts, strict=True):
        write_line_groups(path, [[lines[each.row] for each in found]])
    count = sum(len(each.occurrences) for each in found)
    log.info("%d of %d lines hold %d expressions: %s and %s", len(found), len(texts[0]), count, *paths)


def evaluate(
    expressions: Expressions,
    source_text: Source,
    reference: Reference,
    source: From,
    to: To,
    hypotheses: Annotated[list[Path] | None, Argument(metavar="[HYP...]", description="System outputs.")] = None,
    models: Annotated[
        list[Path] | None,
        Option("-m", "--model", description="A model to run, whose attention is measured too. Repeat it."),
    ] = None,
    domain: options.Domain = None,
    as_json: options.AsJson = False,
    device: options.Device = "auto",
) -> None:
    """Give the share of expressions that are translated as in the reference, and of attention that stays in them."""
    from factored_nmt.corpus.lines import read_aligned
    from factored_nmt.workflows.expressions import assess_expressions, holders, read_finder

    if not hypotheses and not models:
        raise UserError("give system outputs, or models with -m")
    direction = _direction(source, to)
    sources, references, *outputs = read_aligned([source_text, reference, *(hypotheses or [])])
    lines, results = holders(read_finder(expressions, direction), sources, references), []
    for path, own in zip(hypotheses or [], outputs, strict=True):
        results.append(
            {"system": str(path)} | assess_expressions(lines, [own[each.row] for each in lines], direction.target)
        )
    for folder in models or []:
        from factored_nmt.workflows.attention import Watched

        watched, own = Watched(folder, (to, source, domain), device=device), [each.source for each in lines]
        forced = watched.alignments(own, [each.reference for each in lines])
        results.append(
            {"system": str(folder)} | assess_expressions(lines, watched.translate(own), direction.target, forced)
        )
    titles = {
        "system": "System",
        "lines": "Lines",
        "expressions": "Expressions",
        "as_in_reference": "As in reference %",
    }
    titles |= {"attention_within": "Attention within %", "attention_if_even": "If even %"} if models else {}
    titles |= options.METRIC_TITLES
    rows = ([result.get(key, "") for key in titles] for result in results)
    print(json.dumps(results, indent=1) if as_json else options.table(list(titles.values()), rows))


def _direction(source: str, to: str) -> Direction:
    from factored_nmt.languages import language_code

    if (direction := Direction(language_code(source), language_code(to))).source == direction.target:
        raise UserError(f"--from and --to are both {direction.source}")
    return direction


COMMANDS = {function.__name__: function for function in (tagger, tag, extract, testset, evaluate)}
