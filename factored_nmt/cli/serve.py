"""Serving models over HTTP."""

import logging
import os
import re
import socket
from pathlib import Path
from typing import Annotated

from typer import Option

from factored_nmt.cli import options
from factored_nmt.errors import UserError, missing_extra

log = logging.getLogger(__name__)
TOKEN_VARIABLE = "FNMT_TOKEN"
_MIN_TOKEN_CHARACTERS, _MAX_CONNECTIONS = 16, 2000


def serve(
    models: Annotated[
        list[str],
        Option("-m", "--model", metavar="[NAME=]MODEL", description="A model to offer; A,B is an ensemble. Repeat it."),
    ],
    port: Annotated[int, Option(ge=0, le=65535, description="0 takes a free one.")] = 8000,
    host: Annotated[str, Option(description="Anything but loopback needs a token in FNMT_TOKEN.")] = "127.0.0.1",
    memory: options.Memories = None,
    glossary: options.Glossaries = None,
    fills: options.Fills = None,
    country: options.Country = None,
    beam: options.Beam = None,
    device: options.Device = "auto",
) -> None:
    """Answer LINDAT's translation API, and show a page to try text."""
    try:
        import python_multipart  # noqa: F401
        import uvicorn

        from factored_nmt.server.app import create_app
    except ImportError:
        raise missing_extra("serve") from None
    from factored_nmt.interop.lindat import is_loopback
    from factored_nmt.translator import Translator

    token = os.environ.get(TOKEN_VARIABLE)
    if (token or not is_loopback(host)) and not re.fullmatch(f"[!-~]{{{_MIN_TOKEN_CHARACTERS},}}", token or ""):
        raise UserError(
            f"to listen on {host}, set {TOKEN_VARIABLE} to {_MIN_TOKEN_CHARACTERS} or more random characters"
        )
    translators = {}
    for given in models:
        name, _, paths = given.rpartition("=")
        folders = list(map(Path, paths.split(",")))
        name = name or re.sub(r"[^\w.+-]", "_", _name_of(folders[0]))
        if name in translators or not re.fullmatch(r"[\w.+-]+", name):
            raise UserError(f"'{name}' is taken or is not one word; name each model as in -m NAME={paths}")
        translators[name] = translator = Translator(
            folders, memory=memory, glossary=glossary, fills=fills, country=country, beam=beam, device=device
        )
        translator.warm_up()
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    log.info(
        "Serving %s at http://%s:%d",
        ", ".join(translators),
        f"[{host}]" if ":" in host else host,
        listener.getsockname()[1],
    )
    # The access log would hold query strings, into which some clients put their text.
    settings = {"access_log": False, "log_level": "warning", "limit_concurrency": _MAX_CONNECTIONS, "ws": "none"}
    uvicorn.Server(uvicorn.Config(create_app(translators, token), **settings)).run([listener])  # type: ignore[arg-type]


def _name_of(folder: Path) -> str:
    """`runs/captions/model` is `captions`."""
    folder = folder.resolve()
    return folder.parent.name if folder.name in ("model", "finetuned") and folder.parent.name else folder.name
