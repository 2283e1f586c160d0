"""Many lines as one array of code points, so that counting a class of characters costs no Python for each line."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import regex

from factored_nmt.kernels.compiling import kernel

Array = np.ndarray
LF, SPACE = b"\n "
Measure = Callable[[str], int]
_UNKNOWN = -1


@cache
def _table(_: Measure, bits: int) -> Array:
    return np.full(1 << bits, _UNKNOWN, np.int64)


@cache
def matching(pattern: str) -> Measure:
    match = regex.compile(pattern, regex.VERSION1).match
    return lambda character: bool(match(character))


def joined(lines: Sequence[str]) -> str:
    """One text in which each line ends in LF, and holds no other."""
    text = "\n".join([*lines, ""])
    return text if text.count("\n") == len(lines) else "".join(line.replace("\n", " ") + "\n" for line in lines)


def text_of(codes: Array) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


class Characters:
    def __init__(self, text: str) -> None:
        """Each line of `text` ends in LF."""
        self.codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        self.ends = np.flatnonzero(self.codes == LF)
        self._present = _distinct(self.codes)

    def total(self, measure: Measure) -> Array:
        """For each line, the sum over its characters."""
        return _count(self.codes, self.ends, self._table(measure))

    def count(self, pattern: str) -> Array:
        return self.total(matching(pattern))

    def words(self, pattern: str) -> tuple[str, Array]:
        """The text with only its runs of matching characters, and their number in each line."""
        codes, counts = _keep_runs(self.codes, len(self.ends), self._table(matching(pattern)))
        return text_of(codes), counts

    def _table(self, measure: Measure) -> Array:
        """The measure by code point. It is filled in as characters turn up."""
        table = _table(measure, int(self._present.max(initial=0)).bit_length())
        new = self._present[table[self._present] == _UNKNOWN]
        table[new] = [measure(chr(code)) for code in new.tolist()]
        return table


@kernel
def _distinct(codes: Array) -> Array:
    seen = np.zeros(codes.max() + 1 if len(codes) else 0, np.bool_)
    for code in codes:
        seen[code] = True
    return np.flatnonzero(seen)


@kernel
def _count(codes: Array, ends: Array, table: Array) -> Array:
    counts, start = np.empty(len(ends), np.int64), 0
    for line in range(len(ends)):
        total = 0
        for code in codes[start : ends[line]]:
            total += table[code]
        counts[line], start = total, ends[line] + 1
    return counts


@kernel
def _keep_runs(codes: Array, lines: int, table: Array) -> tuple[Array, Array]:
    kept, counts = np.empty(len(codes), np.uint32), np.zeros(lines, np.int64)
    line, before = 0, 0
    for at, code in enumerate(codes):
        inside = table[code]
        kept[at] = code if inside or code == LF else SPACE
        counts[line] += inside > before
        line, before = line + (code == LF), inside
    return kept, counts


def bare_words(lines: Sequence[str]) -> str:
    """Joined lines, in lower case and without punctuation."""
    return Characters(joined(lines).casefold()).words(r"[\p{L}\p{M}\p{N}]")[0]
