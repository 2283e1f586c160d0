"""Labelling translations, and training, running and measuring quality estimators."""

import json
from collections.abc import Iterator
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError
from factored_nmt.hardware import collect_garbage_rarely

if TYPE_CHECKING:
    from factored_nmt.quality.estimator import Estimator
    from factored_nmt.quality.examples import Columns

Languages = tuple[str | None, str | None]
EstimatorFolder = Annotated[Path, Option("-m", "--model", description="An estimator's folder.")]
Table = Annotated[Path, Option("-i", "--input", description="TSV, CSV or xlsx with the columns src and mt.")]
Source = Annotated[str | None, Option("--from", description="Source language. Default: detected for each file.")]
Target = Annotated[str | None, Option("--to", description="Target language. Default: detected for each file.")]


def label(
    tables: Annotated[
        list[Path], Option("-i", "--input", description="Columns src, mt and pe, or a review workbook. Repeat it.")
    ],
    documents: Annotated[
        list[Path] | None,
        Option(
            "--docs", description="For each -i, which then has system, doc_id, seg and mt: doc_id, seg, src and ref."
        ),
    ] = None,
    systems: Annotated[
        Literal["all", "extremes"], Option(description="With --docs: all, or each set's best and worst by BLEU.")
    ] = "all",
    output: options.Output = None,
) -> None:
    """Compute HTER and word tags from post-edits, or documents' BLEU, wBLEU and tBLEU from references."""
    from factored_nmt.corpus.lines import write_line_groups
    from factored_nmt.quality import labelling

    collect_garbage_rarely()
    options.require_tsv(output)
    options.protect_files([output], [*tables, *(documents or [])])
    if documents and len(documents) != len(tables):
        raise UserError(f"there are {len(tables)} of -i and {len(documents)} of --docs; give them in pairs")
    if documents:
        header: tuple[str, ...] = labelling.DOCUMENT_HEADER
        names = (
            [path.name for path in tables] if len({path.name for path in tables}) == len(tables) else map(str, tables)
        )
        sets = zip(names, documents, tables, strict=True)
        rows = [list(labelling.document_rows(*each, extremes=systems == "extremes")) for each in sets]
    else:
        header, rows = labelling.SENTENCE_HEADER, labelling.sentence_rows(tables)
    write_line_groups(output, [map("\t".join, chain([header], *rows))])


def train(
    tables: Annotated[list[Path], Option("--train", description="What qe label writes, or what it reads. Repeat it.")],
    valid: Annotated[list[Path], Option(description="The same, to choose the checkpoint and the tags' thresholds.")],
    output: options.NewFolder,
    architecture: Annotated[Literal["birnn", "postech", "pretrained"] | None, Option("--arch")] = None,
    predictor: Annotated[
        Path | None, Option("--predictor", "-m", description="For postech: a translation model.")
    ] = None,
    encoder: Annotated[
        str | None, Option(description="For pretrained: a name on the hub, or a folder. Default: XLM-R base.")
    ] = None,
    start_from: Annotated[Path | None, Option(description="An estimator to fine-tune, instead of --arch.")] = None,
    label: Annotated[
        Literal["hter", "bleu", "wbleu", "tbleu"] | None, Option(description="Default: hter, or tbleu for documents.")
    ] = None,
    source: Source = None,
    to: Target = None,
    epochs: Annotated[float | None, Option(ge=0.01, le=1000, description="Default: by architecture.")] = None,
    max_minutes: Annotated[float | None, Option(ge=0.001, description="End sooner than the epochs would.")] = None,
    learning_rate: Annotated[float | None, Option(ge=1e-8, le=1, description="Default: by architecture.")] = None,
    batch_size: Annotated[
        int | None, Option(ge=1, le=10_000, description="Sentences. Default: by architecture.")
    ] = None,
    seed: Annotated[int, Option(ge=0, le=2**32 - 1)] = 1,
    device: options.Device = "auto",
) -> None:
    """Train an estimator, or fine-tune one on your own post-edits."""
    if not architecture and not start_from:
        raise UserError("give --arch birnn, postech or pretrained, or an estimator to --start-from")
    if not start_from and (architecture == "postech") != bool(predictor):
        raise UserError("--arch postech, and no other, needs --predictor: a translation model for these languages")
    if encoder and architecture != "pretrained":
        raise UserError("--encoder goes with --arch pretrained")
    from factored_nmt.workflows.estimators import train_estimator

    given = {"epochs": epochs, "max_minutes": max_minutes, "learning_rate": learning_rate, "batch_size": batch_size}
    train_estimator(
        tables,
        valid,
        output,
        architecture=architecture,
        basis=predictor or encoder,
        start_from=start_from,
        label=label,
        languages=_codes(source, to),
        recipe={name: value for name, value in given.items() if value is not None},
        seed=seed,
        device=device,
    )


def predict(
    model: EstimatorFolder,
    table: Table,
    source: Source = None,
    to: Target = None,
    as_json: Annotated[
        bool, Option("--json", description="Add tags and phrases, or a document's sentence weights.")
    ] = False,
    output: options.Output = None,
    device: options.Device = "auto",
) -> None:
    """Write one HTER for each row; or, from an estimator of documents, each document's name and score."""
    from factored_nmt.corpus.lines import batched, write_line_groups
    from factored_nmt.quality.estimator import Estimator
    from factored_nmt.quality.examples import read_columns

    collect_garbage_rarely()
    options.protect_files([output], [table])
    columns, estimator = read_columns(table, every_row=True), Estimator.load(model, device)
    label, for_documents = estimator.settings.label, estimator.settings.for_documents
    found = (_documents if for_documents else _sentences)(estimator, columns, _codes(source, to), as_json)
    form = f"{{document}}\t{{{label}:.2f}}" if for_documents else "{hter:.4f}"
    lines = (json.dumps(each, ensure_ascii=False) if as_json else form.format_map(each) for each in found)
    write_line_groups(output, batched(lines, 1000))


def evaluate(
    model: EstimatorFolder,
    table: Annotated[Path, Option("-i", "--input", description="What qe label writes, or what it reads.")],
    source: Source = None,
    to: Target = None,
    as_json: options.AsJson = False,
    device: options.Device = "auto",
) -> None:
    """Compare an estimator's predictions with labels: Pearson, Spearman and MAE, and MCC for tags."""
    from factored_nmt.quality.estimator import Estimator
    from factored_nmt.quality.examples import read_examples
    from factored_nmt.workflows.estimators import measure

    estimator = Estimator.load(model, device)
    settings = estimator.settings
    found = measure(estimator, read_examples(table, settings.label, *_codes(source, to), settings.directions)[1])
    if as_json:
        print(json.dumps(found, indent=1))
        return
    tags = found.pop("tags", None)
    rows = [
        [name.replace("_", " "), own["count"], *(f"{own[key]:.3f}" for key in ("pearson", "spearman", "mae"))]
        for name, own in found.items()
    ]
    print(options.table([settings.label, "Count", "Pearson", "Spearman", "MAE"], rows))
    if tags:
        names = {"mcc_words": "words", "mcc_gaps": "gaps", "mcc": "both"}
        print(f"MCC of the tags: {', '.join(f'{names[key]} {value:.3f}' for key, value in tags.items())}")


def _codes(source: str | None, target: str | None) -> Languages:
    from factored_nmt.languages import language_code

    return source and language_code(source), target and language_code(target)


def _sentences(
    estimator: "Estimator", columns: "Columns", languages: Languages, details: bool
) -> Iterator[dict[str, Any]]:
    from factored_nmt.quality.examples import format_tags, pairs_of

    pairs, again = tee(pairs_of(columns, *languages, estimator.settings.directions))
    for pair, found in zip(pairs, estimator.estimate(again), strict=True):
        result: dict[str, Any] = {"hter": round(found.score, 4)}
        if details and estimator.settings.thresholds:
            result["tags"] = format_tags(estimator.tags(found))
            result["probabilities"] = [round(each, 3) for each in found.probabilities.tolist()]
            result["phrases"] = [each._asdict() for each in estimator.phrases(pair, found)]
        yield result


def _documents(estimator: "Estimator", columns: "Columns", languages: Languages, _: bool) -> Iterator[dict[str, Any]]:
    from factored_nmt.quality.examples import pairs_of

    columns = columns.without_blank_rows()
    documents = columns.documents()
    found = list(estimator.estimate(pairs_of(columns, *languages, estimator.settings.directions)))
    wholes = estimator.estimate_documents(
        [estimator.document_inputs([found[n] for n in own]) for own in documents.values()]
    )
    for (name, places), (score, weights) in zip(documents.items(), wholes, strict=True):
        sentences = [
            {"row": columns.rows[place], "score": round(found[place].score, 2), "weight": round(weight, 4)}
            for place, weight in zip(places, weights.tolist(), strict=True)
        ]
        yield {"document": name, estimator.settings.label: round(score, 4), "sentences": sentences}


COMMANDS = {function.__name__: function for function in (label, train, predict, evaluate)}
