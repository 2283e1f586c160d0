"""Writing so that a crash never leaves a half-written file under its final name, and reading our own formats back."""

import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from factored_nmt.errors import Busy, UserError

_held: set[Path] = set()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which takes the name `path` once the block has succeeded."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    remove(scratch)
    try:
        yield scratch
        sync(scratch)
        if path.exists():
            shutil.copymode(path, scratch)  # a private file stays private
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename is None:  # a full disk reports no name
            error.filename = str(path)
        raise
    finally:
        remove(scratch)


def sync(path: Path) -> None:
    """Wait until a file, or each file in a folder, is on the disk."""
    for written in filter(Path.is_file, [path, *path.rglob("*")]):
        with written.open("rb") as file:
            os.fsync(file.fileno())


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def set_aside(path: Path, label: str) -> Path:
    """Renames `wave.xlsx` to `wave.LABEL-TIME.xlsx`, or waits a second for a free name."""
    ending = "".join(path.suffixes[-2:]) if path.suffix in (".gz", ".bz2", ".xz", ".zst") else path.suffix
    stem = path.name.removesuffix(ending)
    while (kept := path.with_name(f"{stem}.{label}-{time.strftime('%Y%m%d-%H%M%S')}{ending}")).exists():
        time.sleep(1)
    return path.rename(kept)


def require_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists; choose a new or empty folder")


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_array(path: Path, array: np.ndarray) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.save(file, array)


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as arrays:
        return dict(arrays)


def write_json(path: Path, content: Any) -> None:
    write_bytes(path, f"{json.dumps(content, ensure_ascii=False, indent=1)}\n".encode(errors="backslashreplace"))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}") from None


def check_format(path: Path, content: Mapping[str, Any], version: int) -> None:
    if (found := content.get("format_version")) != version:
        raise UserError(f"{path} has format version {found}, and this release reads version {version}; upgrade fnmt")


def fingerprint(*values: Any) -> str:
    """A short digest of JSON values."""
    return xxhash.xxh3_64_hexdigest(json.dumps(values, sort_keys=True).encode())


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def differences(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> list[str]:
    """One phrase for each value that changed between two nested mappings."""
    found = []
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, Mapping) and isinstance(after, Mapping):
            found += differences(before, after, f"{prefix}{key}.")
        elif before != after:
            found.append(f"{prefix}{key} was {before}, now {after}")
    return found


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Hold a folder for this process. The kernel frees the lock when the process dies, however it dies."""
    if folder in _held:  # closing a second handle would free the lock
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("a") as file:
        try:
            # Unlike flock, this lock is not inherited by workers, which might outlive a killed parent.
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise Busy(f"another fnmt process is working in {folder}; wait for it or set workdir") from None
        _held.add(folder)
        try:
            yield
        finally:
            _held.remove(folder)
