"""One code for a language, however people write it."""

from contextlib import suppress
from functools import lru_cache

import langcodes

from factored_nmt.errors import UserError


@lru_cache(maxsize=1024)
def language_code(name: str) -> str:
    """`DE`, `de-AT`, `de_DE`, `deu`, `German` and `Deutsch` all give `de`."""
    name = name.strip()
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


@lru_cache(maxsize=4096)
def usual_script(code: str) -> str | None:
    """The ISO 15924 name, such as `Latn`."""
    try:
        return langcodes.Language.get(code).maximize().script
    except ValueError:
        return None
