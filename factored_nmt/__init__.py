"""Multilingual, multi-domain translation with a Sockeye-compatible factored Transformer."""

from importlib import import_module
from typing import Any

from factored_nmt.errors import UserError

__all__ = ["Translator", "UserError"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that commands which need no torch start at once.
    if name == "Translator":
        return import_module("factored_nmt.translator").Translator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
