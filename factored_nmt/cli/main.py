"""Names the commands, and turns failures into one line and an exit status."""

import io
import logging
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from factored_nmt.cli import (
    attention,
    audit,
    convert,
    evaluate,
    expressions,
    pieces,
    quality,
    review,
    serve,
    sheet,
    submit,
    system,
    translate,
)
from factored_nmt.errors import Interrupted, RunError, UserError

_MISTAKES_IN_PATHS = (FileNotFoundError, IsADirectoryError, NotADirectoryError, FileExistsError, PermissionError)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"fnmt {version('factored_nmt')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, description="Show the version.")
    ] = False,
) -> None:
    """Train and run one translation model for many languages and domains."""


def _group(name: str, summary: str, commands: dict) -> typer.Typer:
    group = typer.Typer(
        name=name,
        description=summary,
        summary=summary,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for command, function in commands.items():
        group.command(command, summary=function.__doc__.splitlines()[0])(function)  # or the list would cut it short
    return group


_COMMANDS = (
    *(system.run, system.prepare, system.train, system.backtranslate, system.finetune, system.test),
    *(translate.translate, translate.score, pieces.encode, pieces.decode),
    *(review.review, sheet.sheet, serve.serve),
    *(evaluate.evaluate, audit.audit, attention.attention, submit.submit, convert.average),
)
app = _group("fnmt", str(_options.__doc__), {function.__name__: function for function in _COMMANDS})
app.callback()(_options)
app.add_typer(_group("qe", "Estimate the quality of translations that have no reference.", quality.COMMANDS))
app.add_typer(_group("mwe", "Extract multi-word expressions, and test how they are translated.", expressions.COMMANDS))
app.add_typer(_group("import", "Read a model from another toolkit.", convert.IMPORTS))
app.add_typer(
    _group("export", "Write a model or its data for another toolkit.", convert.EXPORTS | {"tmx": review.export_tmx})
)


class _StandardError(logging.Handler):
    """Looks the stream up for each line, since the progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        print(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(), file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # cron and Slurm may set no locale
    logger = logging.getLogger("factored_nmt")
    logger.setLevel(logging.INFO)
    logger.addHandler(_StandardError())
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="fnmt", standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except UserError as error:
        _fail(str(error), 2)
    except RunError as error:
        _fail(str(error), 1)
    except Interrupted as error:
        _fail(str(error), 128 + error.signal_number)
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)  # a normal exit would try to flush into the pipe again
    except OSError as error:
        _fail(
            f"{error.filename}: {error.strerror}" if error.filename else str(error),
            2 if isinstance(error, _MISTAKES_IN_PATHS) else 1,
        )


def _fail(message: str, status: int) -> NoReturn:
    print(f"fnmt: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(status)
