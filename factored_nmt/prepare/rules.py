"""Why a sentence pair is dropped. Each side is measured once, however many pairs it is in; the rules then decide."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import xxhash

from factored_nmt.config.corpora import MALFORMED
from factored_nmt.config.data import Filter
from factored_nmt.languages import usual_script
from factored_nmt.text.characters import Characters, joined
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.text.normalize import normalize

Array = np.ndarray
# Combining marks are not symbols: many scripts write their vowels with them.
_SYMBOL = r"[\p{P}\p{S}\p{Cc}\p{Co}]"
_SYLLABLE_SIGN = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
# UTF-8 that was read as Latin-1 or Windows-1252, or that lost a character.
_GARBLED = re.compile("[ÃÅÄÐÑâ\ufffd](?:(?<=\ufffd)|(?<=â)[€\x80]|(?<!â)[\x80-\x9f¡-ª¬-³µ-º¼-¿]|(?<=Ã)[Ÿœ–„])")
_SCRIPTS = {"Hans": "Hani", "Hant": "Hani", "Jpan": "Hani Hira Kana", "Kore": "Hang Hani"}
_MIN_SYMBOLS = 5
_LENGTH_SLACK = 15  # characters; lets `no` stand beside `überhaupt nicht`
_MAX_CHARACTERS_PER_WORD = 20
_MIN_LETTERS_BESIDE_NUMBERS = 12  # response options such as `£220 to £280` are adapted on purpose


class Reason(IntEnum):
    """A dropped pair is counted under the first reason that applies."""

    KEPT = 0
    MALFORMED = 1
    NOT_UTF8 = 2
    EMPTY = 3
    TOO_LONG = 4
    GARBLED = 5
    SYMBOLS = 6
    WRONG_SCRIPT = 7
    LENGTH_RATIO = 8
    IDENTICAL = 9
    WRONG_LANGUAGE = 10
    NUMBERS = 11
    DUPLICATE = 12
    SPLIT_OFF = 13
    OVERLAP = 14
    TOO_MANY_PIECES = 15
    UNFINISHED = 16
    """The model was still writing this synthetic line at the length limit."""


def hash_lines(lines: Sequence[str]) -> Array:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, lines)), np.uint64, len(lines))


@dataclass
class Side:
    lines: list[str]
    hashes: Array
    lengths: Array
    letters: Array
    digits: Array
    """Equal for lines with the same digits in any order. Zeros do not count, since `2 million` is `2 000 000`."""
    faults: Array
    """The reason, if any, for which a line cannot be in any pair."""


def measure_side(raw: Sequence[bytes], language: str, settings: Filter, identifier: LanguageIdentifier) -> Side:
    lines, faults = _decoded(raw)
    characters = Characters(text := joined(lines))
    sizes, spaces = np.diff(characters.ends, prepend=-1) - 1, characters.count(r"\s")
    symbols, letters = characters.count(_SYMBOL), characters.count(r"\p{L}")
    applies = {
        Reason.EMPTY: spaces == sizes,
        Reason.TOO_LONG: (spaces >= settings.max_words) | (sizes > _MAX_CHARACTERS_PER_WORD * settings.max_words),
    }
    if settings.drop_garbled:
        garbled = np.searchsorted(characters.ends, [match.start() for match in _GARBLED.finditer(text)])
        applies[Reason.GARBLED] = np.bincount(garbled, minlength=len(lines)) > 0
    applies[Reason.SYMBOLS] = (symbols >= _MIN_SYMBOLS) & (symbols > settings.max_symbol_share * (sizes - spaces))
    if settings.drop_wrong_script and (script := usual_script(language)):
        own = "".join(rf"\p{{Script={name}}}" for name in f"Latn Zyyy {_SCRIPTS.get(script, script)}".split())
        applies[Reason.WRONG_SCRIPT] = 2 * characters.count(rf"[\p{{L}}--[{own}]]") > letters
    if settings.drop_wrong_language:
        applies[Reason.WRONG_LANGUAGE] = identifier.judge(lines, language).evidence > settings.language_evidence
    # A Chinese, Japanese or Korean sign says as much as about three letters.
    lengths = sizes + 2 * characters.count(_SYLLABLE_SIGN)
    faults = np.where(faults, faults, _first_reason(applies))
    return Side(lines, hash_lines(lines), lengths, letters, characters.total(_digit_weight), faults)


def judge_pairs(one: Side, other: Side, settings: Filter) -> Array:
    """The reason for each pair, short of those that depend on other pairs."""
    shorter, longer = np.sort([one.lengths, other.lengths], axis=0) + _LENGTH_SLACK
    applies = {reason: (one.faults == reason) | (other.faults == reason) for reason in list(Reason)[1:]}
    applies[Reason.LENGTH_RATIO] = longer > settings.max_length_ratio * shorter
    applies[Reason.IDENTICAL] = (one.hashes == other.hashes) & settings.drop_identical
    applies[Reason.NUMBERS] = (one.digits != other.digits) & (settings.numbers != "ignore")
    if settings.numbers == "lenient":
        wordy = np.minimum(one.letters, other.letters) >= _MIN_LETTERS_BESIDE_NUMBERS
        applies[Reason.NUMBERS] &= wordy & (one.digits != 0) & (other.digits != 0)
    for row in np.flatnonzero(applies[Reason.NUMBERS]).tolist():
        applies[Reason.NUMBERS][row] = _on_a_12_hour_clock(one.lines[row]) != _on_a_12_hour_clock(other.lines[row])
    return _first_reason(applies)


def _on_a_12_hour_clock(line: str) -> list[str]:
    """The digits, so that `18 Uhr` equals `6 pm`."""
    numbers = map(int, re.findall(r"\d{1,18}", line))
    return sorted("".join(str(each - 12 if 13 <= each <= 24 else each) for each in numbers).replace("0", ""))


def _first_reason(applies: dict[Reason, Array]) -> Array:
    return np.select(list(applies.values()), list(applies), Reason.KEPT).astype(np.uint8)


def _decoded(raw: Sequence[bytes]) -> tuple[list[str], Array]:
    lines, faults = [], np.zeros(len(raw), np.uint8)
    for line in raw:
        try:
            lines.append(normalize(line.decode()))
        except UnicodeDecodeError:
            faults[len(lines)] = Reason.MALFORMED if line == MALFORMED else Reason.NOT_UTF8
            lines.append(normalize(line.decode(errors="replace")))
    return lines, faults


def _digit_weight(character: str) -> int:
    value = unicodedata.digit(character, 0)
    return 1 << 6 * (value - 1) if value else 0
