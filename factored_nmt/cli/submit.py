"""Making a WMT submission."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError


def submit(
    test_set: Annotated[Path, Argument(metavar="FILE", description="WMT SGML, XML or JSON lines, or plain text.")],
    models: options.ModelFolders,
    output: Annotated[Path, Option("-o", "--output", description="The system file. Its record is written beside it.")],
    to: options.To = None,
    source: Annotated[
        str | None, Option("--from", description="Default: what the file says, or else detected.")
    ] = None,
    domain: options.Domain = None,
    references: Annotated[list[Path] | None, Option("--ref", description="A reference in its own file.")] = None,
    system: Annotated[str, Option(description="The system's name in the file.")] = "fnmt",
    beam: options.Beam = None,
    length_penalty: options.LengthPenalty = None,
    weights: options.Weights = None,
    log_linear: options.LogLinear = False,
    guard: options.Guard = True,
    device: options.Device = "auto",
    precision: Annotated[str, Option(description="auto, int8, bf16 or fp32.")] = "auto",
) -> None:
    """Translate a WMT test set into its system file; audit, score and record it."""
    from factored_nmt.workflows.submit import submit as make_submission

    options.protect_files([output], [test_set, *(references or [])])
    for path in (test_set, *(references or []), output):
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a regular file")
    decoding = {"beam": beam, "length_penalty": length_penalty, "weights": weights, "log_linear": log_linear}
    decoding |= {"guard": guard, "device": device, "precision": precision}  # type: ignore[dict-item]
    record = make_submission(test_set, output, models, decoding, (source, to, domain), references or [], system)
    print(options.assessment_table([{"set": output.name, **record}]))
