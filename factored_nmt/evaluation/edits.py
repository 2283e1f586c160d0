"""TER's counts, and the words that an edit touched."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, compress

import numpy as np

from factored_nmt.hardware import usable_cores
from factored_nmt.kernels import edits

Words = Sequence[str]
_BLOCK_LINES = 200


def translation_edits(lines: Sequence[Words], references: Sequence[Words]) -> np.ndarray:
    (words, bounds), (wanted, wanted_bounds) = _numbered(lines), _numbered(references)

    def of_block(first: int) -> np.ndarray:
        rows = slice(first, first + _BLOCK_LINES + 1)
        return edits.translation_edits(words, bounds[rows], wanted, wanted_bounds[rows])

    with ThreadPoolExecutor(usable_cores()) as pool:
        return np.concatenate(list(pool.map(of_block, range(0, max(len(lines), 1), _BLOCK_LINES))))


def edited_places(words: Words, edited: Words) -> np.ndarray:
    """For the gaps and the words in turn, 2n + 1 of them: whether something was put in, or replaced or removed."""
    # As in MLQE-PE: aligned without regard to case, though a word whose case changed was edited.
    wrong, missed, places = edits.align(*(_numbered([list(map(str.lower, side))])[0] for side in (words, edited)))
    wrong[~wrong] = [
        one != other for one, other in zip(compress(words, ~wrong), compress(edited, ~missed), strict=True)
    ]
    found = np.zeros(2 * len(words) + 1, bool)
    found[1::2] = wrong
    # Of the words that share a place, the first stands for the word there, and the others follow it.
    found[2 * (places[np.diff(places, prepend=-1) == 0] + 1)] = True
    return found


def _numbered(lines: Sequence[Words]) -> tuple[np.ndarray, np.ndarray]:
    return np.fromiter(map(hash, chain.from_iterable(lines)), np.int64), np.cumsum([0, *map(len, lines)])
