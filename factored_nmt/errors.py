"""The failures that the command line reports in one line, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Input or settings that cannot be used. The message names the cause."""


class LanguageMissing(UserError):
    """A file is sound, but lacks a language that was asked for."""


class Busy(UserError):
    """Another process holds the folder."""


class RunError(RuntimeError):
    """Work that began well and could not go on. What was saved before stays usable."""


class Interrupted(Exception):
    """A signal asked us to stop, and the work so far is saved."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def suggestion(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """The end of an error message that offers the nearest choice, or nothing."""
    nearest = get_close_matches(word, list(choices), n=1, cutoff=cutoff)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""


def missing_extra(name: str) -> UserError:
    return UserError(f"this needs the {name} extra; in the checkout, run: pip install '.[{name}]'")
