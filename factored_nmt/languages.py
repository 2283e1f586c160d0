"""One code for a language, however people write it."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

import langcodes
from langcodes.data_dicts import TERRITORY_REPLACEMENTS

from factored_nmt.errors import UserError


@lru_cache(maxsize=1024)
def language_code(name: str) -> str:
    """`DE`, `de-AT`, `de_DE`, `deu`, `German` and `Deutsch` all give `de`."""
    name = _tidied(name)
    try:
        tag = langcodes.Language.get(name)
    except ValueError:
        tag = langcodes.Language()
    if len(name) > 3 and not (tag.language and tag.is_valid()):  # `Thai` has the form of a code, but is none
        with suppress(LookupError):
            tag = langcodes.find(name)
    code = tag.language
    if not code:
        raise UserError(f"'{name}' is not a language; give a code such as 'de' or a name such as 'German'")
    return code


def known_code(name: str) -> str | None:
    """For a name that need not be a language's."""
    try:
        return language_code(name)
    except UserError:
        return None


@lru_cache(maxsize=4096)
def usual_script(code: str) -> str | None:
    """The ISO 15924 name, such as `Latn`."""
    try:
        return langcodes.Language.get(code).maximize().script
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def country_code(name: str, tagged: bool = False) -> str:
    """`AT`, `de-AT`, `GER_AT` and `Austria` all give `AT`. A `tagged` name is a language's, and may have none."""
    name = _tidied(name)
    if found := re.search(r"[-_]([A-Za-z]{2})\)?$" if tagged else r"(?:^|[-_])([A-Za-z]{2})$", name):
        return found[1].upper().replace("UK", "GB")
    if tagged:  # `German (Austria)`, but not `German (de)` or `German (new)`
        return _named_country(found[1]) if (found := re.search(r"\((.{4,})\)$", name)) else ""
    return name and (TERRITORY_REPLACEMENTS.get(name.lower()) or _named_country(name) or name.upper())


def _tidied(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).strip()
    return name.removesuffix(".") if name.count(".") == 1 else name  # `DE.`, but not `U.K.`


def _named_country(name: str) -> str:
    from language_data.names import name_to_code

    code = name_to_code("territory", name, "en") or name_to_code("territory", name) or ""
    return "GB" if name.casefold() == "great britain" else code if code.isalpha() else ""


def language_name(code: str) -> str:
    return langcodes.Language.get(code).display_name()
