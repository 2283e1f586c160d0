"""The commands that build a system from its config."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from typer import Option

from factored_nmt.cli.data_tables import data_tables, synthetic_table
from factored_nmt.cli.options import ConfigFile, Overrides, assessment_table
from factored_nmt.errors import UserError
from factored_nmt.hardware import process_count, process_rank

if TYPE_CHECKING:
    from factored_nmt.config.schema import Config


def run(path: ConfigFile, overrides: Overrides = None) -> None:
    """Prepare, train, then evaluate and audit the test sets."""
    from factored_nmt.prepare.pipeline import prepare as prepare_data
    from factored_nmt.storage import exclusive

    _refuse_torchrun("start only 'fnmt train' under torchrun; pipeline/run_all.sh does the whole job on all GPUs")
    config = checked_config(path, overrides)
    with exclusive(config.workdir):
        _show_data(prepare_data(config), sys.stderr)
        from factored_nmt.workflows.train import train as train_model

        train_model(config)
        _test(config, config.workdir)
    print(f"The model is in {config.workdir / 'model'}", file=sys.stderr)


def prepare(
    path: ConfigFile,
    overrides: Overrides = None,
    step: Annotated[
        str | None, Option(description="Only filter, tokenize, truecase, sentencepiece, factor or shard.")
    ] = None,
) -> None:
    """Turn raw parallel text into shards. Finished work is not redone."""
    from factored_nmt.prepare.pipeline import prepare as prepare_data
    from factored_nmt.storage import exclusive

    config = checked_config(path, overrides)
    with exclusive(config.workdir):
        report = prepare_data(config, step)
    if step in (None, "filter", "shard"):
        _show_data(report, sys.stdout)


def train(path: ConfigFile, overrides: Overrides = None) -> None:
    """Train on the shards, or resume. For several GPUs, start it with torchrun."""
    config = checked_config(path, overrides)
    from factored_nmt.workflows.train import train as train_model

    train_model(config)


def backtranslate(path: ConfigFile, overrides: Overrides = None) -> None:
    """Make synthetic pairs from the monolingual text, on all GPUs, or resume."""
    from factored_nmt.workflows.backtranslate import backtranslate as make_pairs

    _refuse_torchrun("'fnmt backtranslate' uses all GPUs by itself; start it without torchrun")
    print(synthetic_table(make_pairs(checked_config(path, overrides, "monolingual", "valid", "test"))))


def finetune(
    path: ConfigFile,
    overrides: Overrides = None,
    prepare_only: Annotated[bool, Option("--prepare-only", description="Stop once the new text is in shards.")] = False,
) -> None:
    """Fine-tune on synthetic or in-domain pairs without losing any direction, or resume."""
    config = checked_config(path, overrides, "train", "valid", "test", "finetuning")
    from factored_nmt.workflows import finetune as job
    from factored_nmt.workflows.rounds import round_folder

    if prepare_only:
        _show_data(job.prepare_finetuning(config), sys.stdout)
        return
    job.finetune(config, lambda report: _show_data(report, sys.stderr))
    if process_rank() == 0 and config.held_out("test"):
        _test(config, round_folder(config))


def test(path: ConfigFile, overrides: Overrides = None) -> None:
    """Translate, evaluate and audit the test sets with the trained model."""
    config = checked_config(path, overrides, "test")
    _test(config, config.workdir)


def _test(config: "Config", folder: Path) -> None:
    from factored_nmt.workflows.testing import evaluate_tests

    if results := evaluate_tests(config, folder / "model", folder / "reports"):
        print(assessment_table(results))
    else:
        print("The config has no test sets", file=sys.stderr)


def checked_config(path: Path, overrides: list[str] | None, *sections: str) -> "Config":
    """The files of these sections must exist. Default: train, valid and test."""
    from factored_nmt.config.loading import ensure_files, load_config

    config = load_config(path, overrides or ())
    for name in sections or ("train", "valid", "test"):
        tuning = config.finetuning
        ensure_files(config, tuning.train + tuning.valid if name == "finetuning" else getattr(config, name))
    return config


def _refuse_torchrun(advice: str) -> None:
    if process_count() > 1:
        raise UserError(advice)


def _show_data(report: dict[str, Any] | None, file: TextIO) -> None:
    if report:
        print(data_tables(report), file=file)
