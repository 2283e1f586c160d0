"""Fetching a public corpus. Checksums cover the lines, so they hold however the host compresses the file."""

import hashlib
import logging
import shutil
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from factored_nmt.corpus.lines import raw_lines
from factored_nmt.errors import UserError
from factored_nmt.storage import replacing

log = logging.getLogger(__name__)
_TIMEOUT_SECONDS = 60


def text_sha256(path: Path) -> str:
    """What `zcat -f FILE | sha256sum` prints for a file that ends in a newline."""
    digest = hashlib.sha256()
    for line in raw_lines(path):
        digest.update(line + b"\n")
    return digest.hexdigest()


def download(url: str, sha256: str, path: Path) -> None:
    log.info("Downloading %s", url)
    with replacing(path) as scratch:
        try:
            with urlopen(url, timeout=_TIMEOUT_SECONDS) as response, scratch.open("wb") as file:
                shutil.copyfileobj(response, file)
        except (OSError, HTTPException) as error:
            raise UserError(f"{path} is missing, and downloading {url} failed: {error}") from None
        if (found := text_sha256(scratch)) != sha256.lower():
            raise UserError(f"the text at {url} has SHA-256 {found}, but the config expects {sha256}")
