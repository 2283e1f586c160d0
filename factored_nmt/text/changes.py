"""The words in which two texts differ."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from enum import StrEnum


class Change(StrEnum):
    KEPT = "kept"
    REMOVED = "removed"
    ADDED = "added"


def word_changes(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[Change, Sequence[str]]]:
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        if kind != "equal" and old_end > old_start:
            yield Change.REMOVED, old[old_start:old_end]
        if new_end > new_start:
            yield Change.KEPT if kind == "equal" else Change.ADDED, new[new_start:new_end]
