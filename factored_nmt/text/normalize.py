"""The only changes to text that cannot be undone: composed accents and collapsed white space."""

import re
import unicodedata

# No-break spaces are typography (`3,5 %`, `« oui »`), so they stay.
_BREAKING_SPACE = re.compile("[^\\S\u00a0\u2007\u202f]+")


def normalize(text: str) -> str:
    text = unicodedata.normalize("NFC", text)
    if "  " in text or not text.isprintable():  # the plain space is the only printable white space
        text = _BREAKING_SPACE.sub(" ", text)
    return text.strip(" ")


def plain_spaced(text: str) -> str:
    """For comparing texts: line breaks and the kind of space make no other text."""
    return " ".join(normalize(text).split())
