"""Which stretch of a text each of its subword pieces came from."""

import re
from collections.abc import Sequence

import numpy as np

from factored_nmt.text.subwords import RESERVED_PIECES

_ESCAPE = re.compile(r"<U\+([0-9A-F]{4,})>")
_BYTE = re.compile(r"<0x[0-9A-F]{2}>")


def shown(piece: str) -> str:
    """A piece's name, with the characters that Sockeye's format does not allow put back."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), piece)


def piece_bounds(pieces: Sequence[str]) -> np.ndarray:
    """Where each piece starts, and the last ends, in the text's bytes without its white space."""
    return np.cumsum([0, *map(_size, pieces)])


def owners(pieces: Sequence[str], parts: Sequence[str]) -> np.ndarray:
    """For each piece, the number of the part in which it starts. The parts are the text's words, or its tokens."""
    bounds, ends = piece_bounds(pieces), np.cumsum([len("".join(part.split()).encode()) for part in parts])
    if not len(parts):
        return np.zeros(len(pieces), np.int64)
    starts = bounds[:-1] * ends[-1] // max(bounds[-1], 1)  # recasing can change the length a little
    return ends.searchsorted(starts, "right").clip(max=len(parts) - 1)


def character_shares(pieces: Sequence[str], text: str) -> np.ndarray:
    """[piece, character]: 1 where the character starts in the piece. White space belongs to none."""
    sizes = np.array([0 if each.isspace() else len(each.encode()) for each in text], np.int64)
    bounds, shares = piece_bounds(pieces), np.zeros((len(pieces), len(text)), np.float32)
    if bounds[-1] and len(places := np.flatnonzero(sizes)):
        starts = (sizes.cumsum() - sizes)[places] * bounds[-1] // sizes.sum()
        shares[bounds.searchsorted(starts, "right") - 1, places] = 1
    return shares


def _size(piece: str) -> int:
    if piece.startswith("<") and (piece in RESERVED_PIECES or _BYTE.fullmatch(piece)):
        return int(piece not in RESERVED_PIECES)
    return len("".join(shown(piece).lstrip("▁").split()).encode())
