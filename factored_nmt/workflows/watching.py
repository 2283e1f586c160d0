"""One pass over a folder into which spreadsheets arrive, perhaps slowly and perhaps broken."""

import logging
import time
import zipfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from factored_nmt.corpus.lines import uncompressed_name
from factored_nmt.corpus.tables import WORKBOOK_SUFFIXES, is_table
from factored_nmt.documents.responses import TRANSLATED
from factored_nmt.errors import Busy, UserError
from factored_nmt.storage import check_format, exclusive, file_digest, read_json, set_aside, write_bytes, write_json
from factored_nmt.workflows.sheets import described

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
_RECORD_FILE = ".fnmt-sheets.json"
_STALLED_SECONDS = 3600  # a workbook that has been incomplete for so long is broken


def output_name(path: Path) -> str:
    plain = uncompressed_name(path)
    return plain.stem + TRANSLATED + path.name[len(plain.stem) :]


class Watcher:
    def __init__(
        self, folder: Path, results: Path, settings: str, settle: float, translate: Callable[[Path, Path], Counter[str]]
    ) -> None:
        """A file is done again if it or the `settings` change. It must have been left alone for `settle` seconds."""
        self._folder, self._results, self._settings = folder, results, settings
        self._settle, self._translate = settle, translate

    def run_pass(self) -> int:
        """Returns how many files failed in this pass."""
        try:
            with exclusive(self._results):
                return self._pass()
        except Busy:
            log.info("Another pass is working in %s", self._results)
            return 0

    def _pass(self) -> int:
        path, files = self._results / _RECORD_FILE, {}
        if path.is_file():
            check_format(path, stored := read_json(path), FORMAT_VERSION)
            files = stored["files"]
        stamps = {each: _stamp(each) for each in sorted(self._folder.iterdir()) if _is_input(each)}
        new = {each: stamp for each, stamp in stamps.items() if stamp and not self._is_done(each, stamp, files)}
        # Copying may set an old modification time, but it cannot set the time of the last change.
        youngest = max((stamp[2] / 1e9 for stamp in new.values()), default=0)
        time.sleep(min(self._settle, max(0, youngest + self._settle - time.time())))
        failures = 0
        for each, stamp in new.items():
            try:
                if _stamp(each) != stamp or _is_half_a_workbook(each, stamp):
                    log.info("%s is still arriving", each.name)
                    continue
                record = self._process(each, files.get(each.name, {}))
            except Exception as error:  # the service or the disk may recover, so nothing is recorded
                log.warning("%s will be tried again: %s", each.name, error)
                failures += 1
                continue
            failures += record["failed"]
            files[each.name] = record | {"stamp": stamp, "settings": self._settings}
            write_json(path, {"format_version": FORMAT_VERSION, "files": files})
        return failures

    def _is_done(self, path: Path, stamp: list[int], files: dict[str, dict]) -> bool:
        record = files.get(path.name, {})
        return record.get("stamp") == stamp and self._is_current(path, record)

    def _is_current(self, path: Path, record: dict) -> bool:
        result = self._error_note(path) if record.get("failed") else self._results / output_name(path)
        return record.get("settings") == self._settings and result.exists()

    def _process(self, path: Path, record: dict) -> dict:
        output, digest = self._results / output_name(path), file_digest(path)
        if digest == record.get("input") and self._is_current(path, record):  # a sync client only touched it
            return record
        fresh = output.with_name(f".{output.name}")
        try:
            counts = self._translate(path, fresh)
        except UserError as error:
            log.warning("%s", error)
            write_bytes(self._error_note(path), f"{error}\n".encode(errors="replace"))
            return record | {"input": digest, "failed": True}
        if output.exists() and file_digest(output) != record.get("output"):
            kept = set_aside(output, "edited")
            log.warning("%s had been edited, and is kept as %s", output.name, kept.name)
        fresh.replace(output)
        self._error_note(path).unlink(missing_ok=True)
        log.info("%s: %s", output.name, described(counts))
        return {"input": digest, "output": file_digest(output), "failed": False}

    def _error_note(self, path: Path) -> Path:
        return self._results / f"{output_name(path)}.error.txt"


def _is_input(path: Path) -> bool:
    """Not a lock file of Excel or LibreOffice, a download under way, or anything of our own."""
    return is_table(path) and not path.name.startswith(("~", ".")) and TRANSLATED not in path.name and path.is_file()


def _stamp(path: Path) -> list[int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns] if status.st_size else None


def _is_half_a_workbook(path: Path, stamp: list[int]) -> bool:
    if path.suffix.lower() not in WORKBOOK_SUFFIXES or time.time() - stamp[2] / 1e9 > _STALLED_SECONDS:
        return False
    with path.open("rb") as file:
        return file.read(2) == b"PK" and not zipfile.is_zipfile(file)
