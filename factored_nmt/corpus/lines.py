"""The one reader and writer of line-aligned text.

Only LF ends a line. Python's text mode and `splitlines` also break at CR, U+0085 or U+2028, which would shift one side
of a corpus against the other, so lines are cut as bytes and decoded afterwards.
"""

import codecs
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from io import BufferedIOBase
from itertools import chain, islice
from pathlib import Path
from typing import IO, TypeVar, cast

from xopen import xopen

from factored_nmt.errors import UserError
from factored_nmt.storage import replacing

MAX_LINE_BYTES = 16 << 20
_BLOCK_BYTES = 1 << 18
_COMPRESSED_SUFFIXES = {".gz", ".bz2", ".xz", ".zst"}

Item = TypeVar("Item")


def display_name(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


def uncompressed_name(path: Path) -> Path:
    return Path(path.stem if path.suffix in _COMPRESSED_SUFFIXES else path.name)


@contextmanager
def reading(path: Path | None, *let_through: type[Exception]) -> Iterator[None]:
    try:
        yield
    except let_through:
        raise
    except Exception as error:  # each decompressor has error types of its own
        raise UserError(f"cannot read {display_name(path)}: {getattr(error, 'strerror', None) or error}") from None


def _blocks(path: Path | None) -> Iterator[bytes]:
    """The decompressed bytes of a file, or of standard input, as soon as each is available."""
    with reading(path):
        if path is None or not path.is_file():  # a pipe cannot be rewound after a look at its first bytes
            opened = nullcontext(sys.stdin.buffer) if path is None else path.open("rb")
        else:
            opened = cast(nullcontext, xopen(path, "rb", threads=0))
        with opened as file:
            while block := cast(BufferedIOBase, file).read1(_BLOCK_BYTES):
                yield block


def raw_line_groups(path: Path | None) -> Iterator[list[bytes]]:
    """Lines without their LF, in the groups in which they arrive: many from a file, one from someone typing."""
    blocks = _blocks(path)
    first = next(blocks, b"")
    while len(first) < len(codecs.BOM_UTF8) and b"\n" not in first and (more := next(blocks, b"")):
        first += more
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UserError(f"{display_name(path)}, line 1: the file is UTF-16; save it as UTF-8")
    rest, count = b"", 0
    for block in chain([first.removeprefix(codecs.BOM_UTF8)], blocks):
        *lines, rest = (rest + block).split(b"\n")
        count += len(lines)
        if len(rest) > MAX_LINE_BYTES:
            raise UserError(f"{display_name(path)}, line {count + 1}: longer than {MAX_LINE_BYTES >> 20} MiB")
        if lines:
            yield lines
    if not count and rest.endswith(b"\r") and b"\r" in rest[:-1]:
        raise UserError(f"{display_name(path)}: its lines end in CR alone; save it with LF or CRLF line endings")
    if rest:
        yield [rest]


def raw_lines(path: Path) -> Iterator[bytes]:
    return chain.from_iterable(raw_line_groups(path))


def line_groups(path: Path | None) -> Iterator[list[str]]:
    """`raw_line_groups` as text, without the CR of a CRLF."""
    count = 0
    for group in raw_line_groups(path):
        lines: list[str] = []
        try:
            for line in group:
                lines.append(line.removesuffix(b"\r").decode())
        except UnicodeDecodeError:
            where = f"{display_name(path)}, line {count + len(lines) + 1}"
            raise UserError(f"{where}: the text is not UTF-8; save the file as UTF-8") from None
        count += len(lines)
        yield lines


def read_lines(path: Path | None) -> Iterator[str]:
    return chain.from_iterable(line_groups(path))


def count_lines(path: Path) -> int:
    return sum(map(len, raw_line_groups(path)))


def check_aligned(paths: Sequence[Path | None], counts: Sequence[int]) -> None:
    for path, count in zip(paths, counts, strict=True):
        if count != counts[0]:
            raise UserError(
                f"{display_name(paths[0])} has {counts[0]} lines but {display_name(path)} has {count}; "
                "they must align line by line"
            )


def read_aligned(paths: Sequence[Path | None]) -> list[list[str]]:
    """Files that fit in memory, checked to be of equal length."""
    sides = [list(read_lines(path)) for path in paths]
    check_aligned(paths, [len(side) for side in sides])
    return sides


def aligned_groups(paths: Sequence[Path | None]) -> Iterator[list[tuple[str, ...]]]:
    """Rows of files of any size, in the groups in which the first file's lines arrive."""
    if len(paths) > 1 and all(path and path.is_file() for path in paths):  # a pipe can be read only once
        check_aligned(paths, [count_lines(path) for path in paths if path])
    groups, others, count = line_groups(paths[0]), [read_lines(path) for path in paths[1:]], 0
    for lines in chain(groups, [[]]):
        sides = [lines, *(list(islice(other, len(lines) or 1)) for other in others)]
        if any(len(side) != len(lines) for side in sides):
            rests = [chain.from_iterable(groups), *others]
            check_aligned(
                paths, [count + len(side) + sum(1 for _ in rest) for side, rest in zip(sides, rests, strict=True)]
            )
        count += len(lines)
        if lines:
            yield list(zip(*sides, strict=True))


def parse_each(paths: Sequence[Path | None], parse: Callable[..., Item]) -> Iterator[list[Item]]:
    """`parse` applied to the rows of `aligned_groups`. Its complaints gain the file and line."""
    count = 0
    for rows in aligned_groups(paths):
        parsed: list[Item] = []
        try:
            for row in rows:
                parsed.append(parse(*row))
        except UserError as error:
            raise UserError(f"{display_name(paths[0])}, line {count + len(parsed) + 1}: {error}") from None
        count += len(rows)
        yield parsed


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that is compressed as its name says and appears only once it is whole."""
    if path is None:
        yield sys.stdout.buffer
    elif (path.exists() and not path.is_file()) or path.is_relative_to("/dev/fd") or path == Path("/dev/stdout"):
        with path.open("ab") as file:
            yield file
    else:
        compression = path.suffix[1:] if path.suffix in _COMPRESSED_SUFFIXES else None
        with replacing(path) as scratch, xopen(scratch, "wb", threads=0, format=compression) as compressed:
            yield compressed


def write_line_groups(path: Path | None, groups: Iterable[Iterable[str]]) -> None:
    with open_output(path) as file:
        for lines in groups:
            file.write("".join(f"{line}\n" for line in lines).encode())
            file.flush()
