"""Many lines as numbers of their distinct words, so that Python sees each word once however often it occurs."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from factored_nmt.kernels.compiling import inner_kernel, kernel
from factored_nmt.text.characters import LF, SPACE

Array = np.ndarray


class Words:
    def __init__(self, lines: Sequence[str]) -> None:
        """The lines hold no LF. Spaces part their words."""
        text = np.frombuffer("\n".join([*lines, ""]).encode(), np.uint8)
        self.numbers, self.line_ends, distinct = _number(text, len(lines), np.count_nonzero(text <= SPACE))
        self.distinct = distinct.tobytes().decode().split("\n")[:-1]

    def count(self, parts_of: Callable[[str], Iterable[str]]) -> Counter[str]:
        counts: Counter[str] = Counter()
        for word, count in zip(self.distinct, np.bincount(self.numbers).tolist(), strict=True):
            for part in parts_of(word):
                counts[part] = counts.get(part, 0) + count
        return counts

    def replaced(self, replacements: Sequence[bytes], numbers: Array | None = None) -> tuple[Array, Array]:
        """The bytes of each word's replacement, end to end, and where each line ends in them."""
        bounds = np.cumsum([0, *map(len, replacements)])
        table = np.frombuffer(b"".join(replacements), np.uint8)
        return _replace(self.numbers if numbers is None else numbers, self.line_ends, table, bounds)


@inner_kernel
def _same(text: Array, start: int, end: int, other: Array, other_start: int, other_end: int) -> bool:
    if end - start != other_end - other_start:
        return False
    differences = 0
    for offset in range(end - start):
        differences |= text[start + offset] ^ other[other_start + offset]
    return not differences


@kernel
def _number(text: Array, lines: int, most_words: int) -> tuple[Array, Array, Array]:
    """Each word's number, the words before each line's end, and the distinct words, each followed by LF."""
    size = 16
    while size < most_words + most_words // 4:
        size *= 2
    table, numbers = np.zeros(size, np.int32), np.empty(most_words, np.int64)  # the table holds a number plus one
    distinct, bounds, line_ends = np.empty_like(text), np.zeros(most_words + 1, np.int64), np.empty(lines, np.int64)
    words, known, line, start, key = 0, 0, 0, 0, np.uint64(0)
    for end in range(len(text)):
        byte = text[end]
        if byte != SPACE and byte != LF:
            key = (key + np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
            continue
        if end > start:
            place = np.int64(key >> np.uint64(32)) & (size - 1)
            while table[place] and not _same(
                text, start, end, distinct, bounds[table[place] - 1], bounds[table[place]] - 1
            ):
                place = (place + 1) & (size - 1)
            if not table[place]:
                for offset in range(end - start):
                    distinct[bounds[known] + offset] = text[start + offset]
                bounds[known + 1] = bounds[known] + end - start + 1
                known += 1
                distinct[bounds[known] - 1], table[place] = LF, known
            numbers[words] = table[place] - 1
            words += 1
        start, key = end + 1, np.uint64(0)
        if byte == LF:
            line_ends[line] = words
            line += 1
    return numbers[:words], line_ends, distinct[: bounds[known]]


@kernel
def _replace(numbers: Array, line_ends: Array, table: Array, bounds: Array) -> tuple[Array, Array]:
    size = 0
    for number in numbers:
        size += bounds[number + 1] - bounds[number]
    result, ends, size, first = np.empty(size, np.uint8), np.empty_like(line_ends), 0, 0
    for line in range(len(line_ends)):
        for number in numbers[first : line_ends[line]]:
            for at in range(bounds[number], bounds[number + 1]):
                result[size] = table[at]
                size += 1
        ends[line], first = size, line_ends[line]
    return result, ends
