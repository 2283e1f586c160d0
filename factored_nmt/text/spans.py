"""Finding what must come through translation unchanged, and hiding it from the model.

Each such span becomes one private-use character, so the line stays a string and can be split into sentences. Text that
holds such a character itself is safe, since the character is then a span like any other.
"""

from collections.abc import Container
from enum import Enum
from typing import NamedTuple

import regex

from factored_nmt.errors import UserError
from factored_nmt.text.truecaser import is_in_capitals

_FIRST_MARK, MAX_SPANS = 0xF0000, 0xFFFE
MARK = regex.compile("[\U000f0000-\U000ffffd]")
_URL_END = r"""(?:\([^\s()<>]*\)|[^\s<>"()])*(?<![.,;:!?'’”“»\]])"""
_ATTRIBUTE = r"""\s++[\w:.\-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>"']++)"""
# Attributes without a value count only after one with, or `x<y and z>w` would be a tag.
PATTERNS = {
    "tag": rf"</?[A-Za-z][\w:.\-]*+(?:{_ATTRIBUTE}(?:{_ATTRIBUTE}|\s++[\w\-]++)*+)?+\s*+/?>|<!--[^<>]*-->",
    "url": rf"(?i:\b[a-z]{{2,10}}://|\bwww\.)(?=\w){_URL_END}",
    "address": r"(?<![\w.+\-])[\w.+\-]++@[\w\-]++(?:\.[\w\-]++)++",
    "variable": r"\$\{[^{}]*+\}|\{\{[^{}]*+\}\}|\{[^{}\s]*+\}|(?<!\w)#\w++#|&(?:[A-Za-z]\w++|#[xX]?[\da-fA-F]++);"
    r"|(?<!\d)%(?:\d++\$|\(\w++\))?[\-+0]?\d*+(?:\.\d++)?[sdif@](?![a-z])",
    "brackets": r"\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]",
}
_SPAN = regex.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in PATTERNS.items()) + f"|{MARK.pattern}")
_SPAN_HINT = regex.compile("[<@{#%\\[&\U000f0000-\U000ffffd]|://|[wW]{3}\\.")
_ACRONYM = regex.compile(r"(?<![\w'’])\p{Lu}[\p{Lu}\d]{1,5}(?:-\d++)?(?![\w'’])")
# A word of an alphabet with case, or else one character as a reader sees it, which for an emoji is several code points.
_UNIT = regex.compile(r"[\p{Cased}\d][\p{Cased}\d\p{M}]*+|\X")
_INNER_APOSTROPHE = regex.compile(r"(?<=\w)['’](?=\w)")


class Kind(Enum):
    WORD = "word"
    """Plays a part in the sentence, as a URL or a name does."""
    BRACKETS = "brackets"
    """A word whose content is translated on its own."""
    SYMBOL = "symbol"
    OPEN = "open"
    CLOSE = "close"


class Span(NamedTuple):
    text: str
    kind: Kind
    shown: str = ""
    """What the model reads in its place, if not a letter."""


class Hider:
    def __init__(self, alphabet: frozenset[str]) -> None:
        """`alphabet` holds the characters that the model knows."""
        self._alphabet = alphabet | {" "}
        self._apostrophe = next((mark for mark in "'’" if mark in alphabet), "")

    def hide(self, line: str, known_words: Container[str] | None) -> tuple[str, dict[str, Span]]:
        """The line with marks, and the span for each mark. `known_words` are in lower case."""
        spans: dict[str, Span] = {}

        def mark(text: str, kind: Kind) -> str:
            if len(spans) == MAX_SPANS:
                raise UserError(f"a line holds more than {MAX_SPANS:,} tags, placeholders and unknown characters")
            spans[character := chr(_FIRST_MARK + len(spans))] = Span(text, kind)
            return character

        def hide_unknown(match: regex.Match[str]) -> str:
            unit = match[0]
            if unit[0] in spans or self._alphabet.issuperset(unit):
                return unit
            # Truecasing can leave a capital letter unseen, and it will take this one away too.
            if known_words is not None and unit.lower() in known_words and self._alphabet.issuperset(unit.lower()):
                return unit
            if unit[0].isspace():  # a no-break space, or a plain one with an accent on it
                return " " + (mark(unit[1:], Kind.SYMBOL) if unit[1:] else "")
            return mark(unit, Kind.WORD if unit[0].isalnum() else Kind.SYMBOL)

        if _SPAN_HINT.search(line):
            line = _SPAN.sub(lambda match: mark(match[0], _kind_of(match)), line)
        # An acronym that the model has never seen would come out as noise. In a line of capitals, none can be told.
        if known_words is not None and not line[1:].islower() and not (is_in_capitals(line) and " " in line):
            line = _ACRONYM.sub(
                lambda word: word[0] if word[0].lower() in known_words else mark(word[0], Kind.WORD), line
            )
        if not self._alphabet.issuperset(line):
            if self._apostrophe:
                line = _INNER_APOSTROPHE.sub(lambda old: old[0] if old[0] in self._alphabet else self._apostrophe, line)
            line = _UNIT.sub(hide_unknown, line)
        return line, spans


def _kind_of(match: regex.Match[str]) -> Kind:
    text = match[0]
    if match.lastgroup == "tag" and not text.endswith(("/>", "-->")):
        return Kind.CLOSE if text.startswith("</") else Kind.OPEN
    if match.lastgroup in ("tag", None):
        return Kind.SYMBOL
    return Kind.BRACKETS if match.lastgroup == "brackets" else Kind.WORD
