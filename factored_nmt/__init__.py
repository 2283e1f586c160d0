"""Multilingual, multi-domain translation with a Sockeye-compatible factored Transformer."""

from importlib import import_module
from typing import Any

from factored_nmt.errors import UserError

__all__ = ["Estimator", "Translator", "UserError"]
_MODULES = {"Translator": "translator", "Estimator": "quality.estimator"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that commands which need no torch start at once.
    if name in _MODULES:
        return getattr(import_module(f"factored_nmt.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
