"""The commands that build a system from its config."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from factored_nmt.cli.options import ConfigFile, Overrides, assessment_table, table
from factored_nmt.errors import UserError

if TYPE_CHECKING:
    from factored_nmt.config.schema import Config


def run(path: ConfigFile, overrides: Overrides = None) -> None:
    """Prepare, train, then evaluate and audit the test sets."""
    from factored_nmt.prepare.pipeline import prepare as prepare_data
    from factored_nmt.storage import exclusive

    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise UserError("start only 'fnmt train' under torchrun; pipeline/run_all.sh does the whole job on all GPUs")
    config = checked_config(path, overrides)
    with exclusive(config.workdir):
        print(_data_summary(prepare_data(config)), file=sys.stderr)
        from factored_nmt.workflows.train import train as train_model

        train_model(config)
        _test(config)
    print(f"The model is in {config.workdir / 'model'}", file=sys.stderr)


def prepare(
    path: ConfigFile,
    overrides: Overrides = None,
    step: Annotated[str | None, Option(help="Only filter, tokenize, truecase, sentencepiece, factor or shard.")] = None,
) -> None:
    """Turn raw parallel text into shards. Finished work is not redone."""
    from factored_nmt.prepare.pipeline import prepare as prepare_data
    from factored_nmt.storage import exclusive

    config = checked_config(path, overrides)
    with exclusive(config.workdir):
        report = prepare_data(config, step)
    if step in (None, "filter"):
        print(_data_summary(report))


def train(path: ConfigFile, overrides: Overrides = None) -> None:
    """Train on the shards, or resume. For several GPUs, start it with torchrun."""
    config = checked_config(path, overrides)
    from factored_nmt.workflows.train import train as train_model

    train_model(config)


def test(path: ConfigFile, overrides: Overrides = None) -> None:
    """Translate, evaluate and audit the test sets with the trained model."""
    _test(checked_config(path, overrides))


def _test(config: "Config") -> None:
    from factored_nmt.workflows.testing import evaluate_tests

    if results := evaluate_tests(config):
        print(assessment_table(results))
    else:
        print("The config has no test sets", file=sys.stderr)


def checked_config(path: Path, overrides: list[str] | None) -> "Config":
    from factored_nmt.config.loading import ensure_files, load_config

    config = load_config(path, overrides or ())
    ensure_files(config)
    return config


def _data_summary(report: dict[str, Any]) -> str:
    def losses(row: dict[str, Any]) -> str:
        counts = row["dropped"] | {"(clipped)": row["clipped"]}
        return ", ".join(f"{count:,} {rule.replace('_', ' ')}" for rule, count in counts.items() if count)

    rows = [(row["corpus"], row["languages"], row["read"], row["kept"], losses(row)) for row in report["corpora"]]
    lines = [table(("Corpus", "Pair", "Read", "Kept", "Dropped"), rows)]
    shared: dict[str, list[str]] = {}
    for row in report["overlap"]:
        if row["in_train"]:
            shared.setdefault(row["set"], []).append(f"{row['in_train']:,} of {row['lines']:,} {row['language']}")
    fate = "those pairs were dropped" if report["overlap_dropped"] else "filter.drop_overlap=true drops those pairs"
    lines += [f"Overlap: {', '.join(counts)} lines of {name} are in train; {fate}" for name, counts in shared.items()]
    return "\n".join(lines)
