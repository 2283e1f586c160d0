"""One code for a language, however people write it."""

from functools import lru_cache

import langcodes

from factored_nmt.errors import UserError


@lru_cache(maxsize=1024)
def language_code(name: str) -> str:
    """`DE`, `de-AT`, `de_DE`, `deu`, `German` and `Deutsch` all give `de`."""
    name = name.strip()
    try:
        code = langcodes.Language.get(name).language
    except ValueError:
        try:
            code = langcodes.find(name).language
        except LookupError:
            code = None
    if not code:
        raise UserError(f"'{name}' is not a language; give a code such as 'de' or a name such as 'German'")
    return code
