"""What every section of a config has in common."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

from factored_nmt.languages import language_code
from factored_nmt.records import SPECIAL_SYMBOLS, Direction


def _check_label(label: str) -> str:
    label = unicodedata.normalize("NFC", label)
    # Labels become file names and the factors of `piece|language|domain` tokens.
    if not re.fullmatch(r"\w[\w.+-]{0,99}", label) or label in SPECIAL_SYMBOLS:
        raise ValueError(f"'{label}' must be one word of letters, digits, '_', '.', '+' or '-'")
    return label


Label = Annotated[str, AfterValidator(_check_label)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


def parse_direction(name: str, possible: list[Direction], owner: str = "no train corpus") -> Direction:
    # A language may hold a hyphen itself, as in `en-de-AT`.
    for hyphen in re.finditer("-", name):
        try:
            direction = Direction(language_code(name[: hyphen.start()]), language_code(name[hyphen.end() :]))
        except ValueError:
            continue
        if direction in possible:
            return direction
    raise ValueError(f"{owner} has the direction '{name}'; there are {', '.join(sorted({*map(str, possible)}))}")
