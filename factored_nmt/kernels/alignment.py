"""Word alignment: IBM model 1 both ways, with a preference for the diagonal, and trained to agree.

Words and their pairs are counted under their hashes, in one table with no keys. Few pairs keep any weight, so a clash
is rare, and memory does not grow with the vocabulary.
"""

import numpy as np

from factored_nmt.kernels.compiling import inner_kernel, kernel

Array = np.ndarray
_TENSION, _UNALIGNED, _LEAST_COUNT = 2.0, 0.002, 0.01
_ODD_MULTIPLIER, _SOURCE, _TARGET = np.uint64(0x9E3779B97F4A7C15), np.uint64(1), np.uint64(2)


@inner_kernel
def _slot(source: np.uint64, target: np.uint64, table: Array) -> int:
    return np.int64((source * _ODD_MULTIPLIER + target) * _ODD_MULTIPLIER >> np.uint64(32)) & (len(table) - 1)  # type: ignore[return-value]


@kernel
def links(source: Array, target: Array, table: Array) -> tuple[Array, Array]:
    """Each [source word, target word]: that the source word comes from the target word, and the reverse."""
    from_target, from_source = np.empty((len(source), len(target))), np.empty((len(source), len(target)))
    row_sums, column_sums = np.full(len(source), _UNALIGNED), np.full(len(target), _UNALIGNED)
    target_counts = np.empty(len(target))
    for column in range(len(target)):
        target_counts[column] = table[_slot(_TARGET, target[column], table)]
    for row in range(len(source)):
        source_count = table[_slot(source[row], _SOURCE, table)]
        for column in range(len(target)):
            count = table[_slot(source[row], target[column], table)] + 1e-6
            prior = 1 / (1 + _TENSION * abs((row + 0.5) / len(source) - (column + 0.5) / len(target))) ** 2
            prior *= 4 if source[row] == target[column] else 1
            from_target[row, column] = prior * count / (max(target_counts[column], count) + 1)
            from_source[row, column] = prior * count / (max(source_count, count) + 1)
            row_sums[row] += from_target[row, column]
            column_sums[column] += from_source[row, column]
    for row in range(len(source)):
        for column in range(len(target)):
            from_target[row, column] /= row_sums[row]
            from_source[row, column] /= column_sums[column]
    return from_target, from_source


@kernel
def expected_counts(
    sources: Array, source_bounds: Array, targets: Array, target_bounds: Array, table: Array, is_first: bool
) -> tuple[Array, Array]:
    """The slots and amounts to add to the next table. At first, all links are equally likely."""
    most = 0
    for line in range(len(source_bounds) - 1):
        most += (source_bounds[line + 1] - source_bounds[line] + 1) * (
            target_bounds[line + 1] - target_bounds[line] + 1
        )
    slots, amounts, size = np.empty(most, np.int32), np.empty(most, np.float32), 0
    for line in range(len(source_bounds) - 1):
        source = sources[source_bounds[line] : source_bounds[line + 1]]
        target = targets[target_bounds[line] : target_bounds[line + 1]]
        one, other = links(source[: len(source) * (not is_first)], target, table)
        for row in range(len(source)):
            slots[size], amounts[size], size = _slot(source[row], _SOURCE, table), 1, size + 1
            for column in range(len(target)):
                amount = 2 / (len(source) + len(target)) if is_first else np.sqrt(one[row, column] * other[row, column])
                if is_first or amount >= _LEAST_COUNT:
                    slots[size], amounts[size], size = _slot(source[row], target[column], table), amount, size + 1
        for column in range(len(target)):
            slots[size], amounts[size], size = _slot(_TARGET, target[column], table), 1, size + 1
    return slots[:size], amounts[:size]


@inner_kernel
def _held(links: Array, weighty: Array, own: Array, other: Array) -> float:
    """The least share that a word of one span draws from the other, and no more than outsiders leave of it."""
    least = 1.0
    for row in range(len(weighty)):
        if weighty[row] or row == own[0] or row == own[1] - 1:
            share = 0.0
            for column in range(other[0], other[1]):
                share += links[row, column]
            least = min(least, share if own[0] <= row < own[1] else 1.25 - share)
    return least


@kernel
def match_spans(
    words: tuple[Array, Array], weighty: tuple[Array, Array], spans: tuple[Array, Array], table: Array
) -> Array:
    """[source span, target span], in one sentence pair: how surely each translates the other, from 0 to 1."""
    from_target, from_source = links(words[0], words[1], table)
    transposed, scores = from_source.T.copy(), np.zeros((len(spans[0]), len(spans[1])))
    for row in range(len(spans[0])):
        for column in range(len(spans[1])):
            one, other = spans[0][row], spans[1][column]
            if one[1] - one[0] > 1 or other[1] - other[0] > 1:
                held = _held(from_target, weighty[0], one, other) * _held(transposed, weighty[1], other, one)
                scores[row, column] = np.sqrt(held)
    return scores
