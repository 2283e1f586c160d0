"""Edit distance between lists of word numbers, and TER's greedy search for shifts on top of it.

Tercom's limits and tie-breaks decide the result, so they are kept as sacreBLEU has them; tests compare the two.
"""

import numpy as np

from factored_nmt.kernels.compiling import inner_kernel, kernel

Array = np.ndarray
_BAND, _LONGEST_SHIFT, _FARTHEST_SHIFT, _MOST_TRIES = 25, 10, 50, 1000
_OUT_OF_BAND = 1 << 28


@inner_kernel
def _band(words: int, wanted: int) -> int:
    ratio = wanted / max(words, 1)
    return int(np.ceil(ratio / 2 + _BAND)) if ratio / 2 > _BAND else _BAND


@inner_kernel
def _first_column(row: int, words: int, wanted: int) -> int:
    return max(0, int(row * (wanted / words)) - _band(words, wanted)) if row else 0


@inner_kernel
def _cost(table: Array, row: int, column: int, words: int, wanted: int) -> int:
    """Only a band around the diagonal is stored, so memory grows with the length and not its square."""
    place = column - _first_column(row, words, wanted)
    return column if not row else table[row, place] if 0 <= place < table.shape[1] else _OUT_OF_BAND


@inner_kernel
def _distance(words: Array, reference: Array, table: Array, known_rows: int) -> int:
    count, wanted = len(words), len(reference)
    for row in range(known_rows + 1, count + 1):
        first, above = _first_column(row, count, wanted), _first_column(row - 1, count, wanted)
        end = wanted + 1 if row == count else min(wanted + 1, int(row * (wanted / count)) + _band(count, wanted))
        left, diagonal = _OUT_OF_BAND, _cost(table, row - 1, first - 1, count, wanted) if first else _OUT_OF_BAND
        for column in range(first, end):
            up = (
                column
                if row == 1
                else table[row - 1, column - above]
                if column - above < table.shape[1]
                else _OUT_OF_BAND
            )
            left = min(diagonal + (column > 0 and words[row - 1] != reference[column - 1]), up + 1, left + 1)
            table[row, column - first], diagonal = left, up
    return _cost(table, count, wanted, count, wanted)


@kernel
def _blank_table(words: int, wanted: int) -> Array:
    return np.full((words + 1, min(wanted + 1, 2 * _band(words, wanted) + 2)), _OUT_OF_BAND, np.int32)


@kernel
def _trace(words: Array, reference: Array, table: Array) -> tuple[Array, Array, Array]:
    count, wanted = len(words), len(reference)
    wrong, missed, places = np.ones(count, np.bool_), np.ones(wanted, np.bool_), np.empty(wanted, np.int64)
    row, column = count, wanted
    while column:
        cost, differ = _cost(table, row, column, count, wanted), row and words[row - 1] != reference[column - 1]
        if row and cost == _cost(table, row - 1, column - 1, count, wanted) + differ:
            row, column = row - 1, column - 1
            wrong[row] = missed[column] = differ
            places[column] = row
        elif row and cost == _cost(table, row - 1, column, count, wanted) + 1:
            row -= 1
        else:
            column -= 1
            places[column] = row - 1
    return wrong, missed, places


@kernel
def align(words: Array, reference: Array) -> tuple[Array, Array, Array]:
    """Without shifts: the wrong words, the missed reference words, and the word at or before each reference word."""
    table = _blank_table(len(words), len(reference))
    _distance(words, reference, table, 0)
    return _trace(words, reference, table)


@inner_kernel
def _move(words: Array, start: int, length: int, place: int, moved: Array) -> int:
    """Returns how many words at the start are as before."""
    goal = place - length if place > start + length else min(place, len(words) - length)
    for at in range(len(words)):
        rest = at if at < goal else at - length
        moved[at] = words[start + at - goal if goal <= at < goal + length else rest if rest < start else rest + length]
    return min(start, goal)


@kernel
def _best_shift(words: Array, reference: Array, table: Array, tries: int) -> tuple[int, tuple[int, int, int, int], int]:
    """The distance, the best shift as (gain, length, start, place), and the tries so far."""
    distance = _distance(words, reference, table, 0)
    wrong, missed, places = _trace(words, reference, table)
    best, moved, scratch = (0, 0, 0, 0), np.empty_like(words), table.copy()
    sound_rows = len(words)  # of the scratch table, which each try overwrites from its first change
    for start in range(len(words)):
        for origin in range(max(0, start - _FARTHEST_SHIFT), min(len(reference), start + _FARTHEST_SHIFT + 1)):
            any_wrong = any_missed = False
            for length in range(1, min(_LONGEST_SHIFT, len(words) - start, len(reference) - origin) + 1):
                if words[start + length - 1] != reference[origin + length - 1]:
                    break
                any_wrong, any_missed = (
                    any_wrong or wrong[start + length - 1],
                    any_missed or missed[origin + length - 1],
                )
                if not (any_wrong and any_missed) or start <= places[origin] < start + length:
                    continue
                previous = -1
                for anchor in range(origin - 1, origin + length):
                    place = places[anchor] + 1 if anchor >= 0 else 0
                    if place != previous:
                        same = _move(words, start, length, place, moved)
                        for row in range(sound_rows + 1, same + 1):
                            for column in range(table.shape[1]):
                                scratch[row, column] = table[row, column]
                        gain = distance - _distance(moved, reference, scratch, same)
                        sound_rows, tries = same, tries + 1
                        if (
                            gain > best[0]
                            or (gain == best[0] and length > best[1])
                            or (gain == best[0] and length == best[1] and start == best[2] and place < best[3])
                        ):
                            best = gain, length, start, place
                    previous = place
                if tries >= _MOST_TRIES:
                    return distance, (0, 0, 0, 0), tries
    return distance, best, tries


@kernel
def translation_edits(words: Array, word_bounds: Array, references: Array, reference_bounds: Array) -> Array:
    """For each line, the edits and shifts that turn it into its reference."""
    edits = np.zeros(len(word_bounds) - 1, np.int64)
    for line in range(len(edits)):
        own = words[word_bounds[line] : word_bounds[line + 1]].copy()
        reference = references[reference_bounds[line] : reference_bounds[line + 1]]
        table, tries = _blank_table(len(own), len(reference)), np.int64(0)
        while True:
            distance, (gain, length, start, place), tries = _best_shift(own, reference, table, tries)
            if gain <= 0:
                break
            _move(own.copy(), start, length, place, own)
            edits[line] += 1
        edits[line] += distance
    return edits
