"""Making one model folder from others, and moving models between toolkits."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError

ModelArgument = Annotated[Path, Argument(metavar="MODEL", description="A model folder.")]


def average(
    models: Annotated[list[Path], Argument(metavar="MODEL...", description="Snapshots of one run.")],
    output: options.NewFolder,
) -> None:
    """Write a model whose weights are the mean of several."""
    from factored_nmt.model.folder import average_models
    from factored_nmt.storage import require_new_folder

    require_new_folder(output)
    average_models(models).save(output)


def export_sockeye(model: ModelArgument, output: options.NewFolder) -> None:
    """Write a model that stock Sockeye 3 loads."""
    from factored_nmt.interop.sockeye_export import export_sockeye as export
    from factored_nmt.model.folder import Model

    export(Model.load(model), output)


def export_tokens(path: options.ConfigFile, output: options.NewFolder, overrides: options.Overrides = None) -> None:
    """Write the prepared data as files of pieces and factors."""
    from factored_nmt.cli.system import checked_config
    from factored_nmt.workflows.token_files import write_token_files

    write_token_files(checked_config(path, overrides), output)


def export_ctranslate2(
    model: ModelArgument,
    output: options.NewFolder,
    quantization: Annotated[str, Option(description="float32, int8, float16 or bfloat16.")] = "float32",
) -> None:
    """Write a model that CTranslate2 loads."""
    from factored_nmt.interop.ctranslate2_export import export_ctranslate2 as export
    from factored_nmt.model.folder import Model

    export(Model.load(model), output, quantization)


def import_sockeye(
    folder: Annotated[Path, Argument(metavar="DIR", description="A Sockeye 3 model folder.")],
    output: options.NewFolder,
    params: Annotated[Path | None, Option(description="A file of weights. Default: params.best.")] = None,
    sentencepiece: Annotated[
        Path | None, Option(description="Its SentencePiece model. Without it, only --raw works.")
    ] = None,
    sources: Annotated[list[str] | None, Option("--from", description="A source language. Repeat it.")] = None,
    targets: Annotated[
        list[str] | None, Option("--to", description="The target language, if no factor chooses it.")
    ] = None,
    factors: Annotated[
        list[str] | None, Option("--factor", description="language, domain or other; one for each.")
    ] = None,
    moses: Annotated[bool, Option("--moses", description="Its text was tokenized by Moses, without escaping.")] = False,
    truecase: Annotated[list[str] | None, Option(metavar="LANG=FILE", description="A Moses truecasing model.")] = None,
) -> None:
    """Read a model that Sockeye 3 trained."""
    from factored_nmt.interop import sockeye_import
    from factored_nmt.storage import require_new_folder

    require_new_folder(output)
    if malformed := [each for each in truecase or [] if "=" not in each]:
        raise UserError(f"--truecase {malformed[0]} lacks its language; write it as de={malformed[0]}")
    truecasers = {language: Path(path) for language, _, path in (each.partition("=") for each in truecase or [])}
    text = sockeye_import.TextProcessing(sources or [], targets or [], factors or [], sentencepiece, moses, truecasers)
    sockeye_import.import_sockeye(folder, text, params).save(output)


IMPORTS = {"sockeye": import_sockeye}
EXPORTS = {"sockeye": export_sockeye, "ctranslate2": export_ctranslate2, "tokens": export_tokens}
