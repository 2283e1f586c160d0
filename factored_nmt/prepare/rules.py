"""Why a sentence pair is dropped. Each side is measured once, however many pairs it is in; the rules then decide."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import regex
import xxhash

from factored_nmt.config.schema import Filter
from factored_nmt.text.language_id import LanguageIdentifier, Verdict
from factored_nmt.text.normalize import normalize

# Combining marks are not symbols: many scripts write their vowels with them.
_SYMBOL = regex.compile(r"[\p{P}\p{S}\p{Cc}\p{Co}]")
_SYLLABLE_SIGN = regex.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_MIN_SYMBOLS = 5
_LENGTH_SLACK = 15  # characters; lets `no` stand beside `überhaupt nicht`
_MAX_CHARACTERS_PER_WORD = 20


class Reason(IntEnum):
    """A dropped pair is counted under the first reason that applies."""

    KEPT = 0
    NOT_UTF8 = 1
    EMPTY = 2
    TOO_LONG = 3
    SYMBOLS = 4
    LENGTH_RATIO = 5
    IDENTICAL = 6
    WRONG_LANGUAGE = 7
    DUPLICATE = 8
    OVERLAP = 9


def hash_lines(lines: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, lines)), np.uint64, len(lines))


@dataclass
class Side:
    lines: list[str]
    hashes: np.ndarray
    lengths: np.ndarray
    faults: np.ndarray
    """The reason, if any, for which a line cannot be in any pair."""


def measure_side(raw: Sequence[bytes], language: str, settings: Filter, identifier: LanguageIdentifier) -> Side:
    lines, faults = [], []
    for line in raw:
        try:
            lines.append(normalize(line.decode()))
            faults.append(_fault(lines[-1], language, settings, identifier))
        except UnicodeDecodeError:
            lines.append("")
            faults.append(Reason.NOT_UTF8)
    return Side(lines, hash_lines(lines), np.array(list(map(_length, lines))), np.array(faults, np.uint8))


def judge_pairs(one: Side, other: Side, settings: Filter) -> np.ndarray:
    """The reason for each pair, short of those that depend on other pairs."""
    shorter, longer = np.sort([one.lengths, other.lengths], axis=0) + _LENGTH_SLACK
    applies = {reason: (one.faults == reason) | (other.faults == reason) for reason in list(Reason)[1:]}
    applies[Reason.LENGTH_RATIO] = longer > settings.max_length_ratio * shorter
    applies[Reason.IDENTICAL] = (one.hashes == other.hashes) & settings.drop_identical
    return np.select(list(applies.values()), list(applies), Reason.KEPT).astype(np.uint8)


def _length(line: str) -> int:
    # A Chinese, Japanese or Korean sign says as much as about three letters.
    return len(line) if line.isascii() else len(line) + 2 * len(_SYLLABLE_SIGN.findall(line))


def _fault(line: str, language: str, settings: Filter, identifier: LanguageIdentifier) -> Reason:
    if not line or line.isspace():
        return Reason.EMPTY
    spaces = line.count(" ")
    if spaces >= settings.max_words or len(line) > _MAX_CHARACTERS_PER_WORD * settings.max_words:
        return Reason.TOO_LONG
    symbols = len(_SYMBOL.findall(line))
    if symbols >= _MIN_SYMBOLS and symbols > settings.max_symbol_share * (len(line) - spaces):
        return Reason.SYMBOLS
    if settings.drop_wrong_language and identifier.judge(line, language).verdict is Verdict.WRONG:
        return Reason.WRONG_LANGUAGE
    return Reason.KEPT
