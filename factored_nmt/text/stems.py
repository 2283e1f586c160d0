"""Snowball's stems."""

from collections.abc import Callable

import Stemmer


def stemmer(language: str) -> Callable[[str], str] | None:
    """For words in lower case. None if Snowball lacks the language."""
    try:
        return Stemmer.Stemmer({"nb": "no"}.get(language, language)).stemWord
    except KeyError:
        return None
