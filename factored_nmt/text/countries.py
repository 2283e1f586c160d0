"""Keeping a model from naming a country where the source only says "country".

A master questionnaire says "[country]", and its translations name their own. A model learns that, and would put
Germany into Austria's questionnaire. It does know where the name belongs, so the name is replaced, not forbidden.
"""

from collections.abc import Sequence
from functools import cache

import regex

COUNTRY_WORDS = {
    **{"cs": "země", "de": "Land", "en": "country", "es": "país", "et": "riik", "fi": "maa", "fr": "pays"},
    **{"it": "paese", "lt": "šalis", "lv": "valsts", "nl": "land", "pl": "kraj", "pt": "país", "ru": "страна"},
}
_ENGLISH_WORD = regex.compile(r"(?i)\bcountry\b")
_WORD = regex.compile(r"(?:\p{L}\.){2,}|\p{L}+")  # `U.S.` too
# How English speaks of a country, where that does not begin like its name.
_OTHER_NAMES = {
    **{"GB": "Britain England Scotland Wales Welsh UK", "US": "America US USA", "NL": "Dutch Holland", "FR": "French"},
    **{"IE": "Irish", "DK": "Danish", "ES": "Spanish", "PL": "Polish", "FI": "Finnish", "CH": "Swiss", "TR": "Turkey"},
    **{"AE": "UAE", "PH": "Filipino", "MM": "Burma", "CI": "Ivory", "SZ": "Swaziland", "IR": "Persia"},
}
# Stems of the names that questionnaires use beside the short ones.
_LONG_NAMES = {
    "de": {"DE": ["bundesrepublik deutschland", "bundesrepublik"], "GB": ["großbritannien"]},
    "cs": {"CZ": ["české republi", "českou republi", "česká republi", "čr", "česku"]},
    "ru": {"RU": ["российской федерац", "российскую федерац", "российская федерац", "рф"]},
}
_LETTERS_COMPARED = 4
_NOT_COUNTRIES = frozenset({"EU", "EZ", "UN", "QO", "ZZ", "XA", "XB"})
_MIN_STEM = 5


def is_slot(text: str, language: str) -> bool:
    """Such as `[country]`."""
    return text[1:-1].strip().casefold() == COUNTRY_WORDS.get(language, "[").casefold()


def slot(language: str) -> str:
    return f"[{COUNTRY_WORDS.get(language, 'country')}]"


def mentions_of_the_slot(text: str, language: str) -> int:
    return text.casefold().count(slot(language).casefold())


def says_country(source: str, language: str) -> bool:
    return language == "en" and bool(_ENGLISH_WORD.search(source))


def without_invented(translation: str, source: str, language: str, slots: Sequence[str], otherwise: str) -> str:
    """Each country that the source does not speak of becomes the next of `slots`, and after those, `otherwise`.

    Slots that remain take the place of the word for "country".
    """
    remaining, (pattern, territories) = list(slots), _names(language)
    # `Polish` speaks of Poland, and so does `poland`; `politics` does not.
    words = (word.replace(".", "") for word in _WORD.findall(source))
    spoken_of = {word[:_LETTERS_COMPARED].casefold() if word[0].isupper() else f"{word}." for word in words}

    def replaced(found: regex.Match[str]) -> str:
        return (
            found[0] if territories[found[1].casefold()] & spoken_of else remaining.pop(0) if remaining else otherwise
        )

    translation = pattern.sub(replaced, translation)
    if remaining and (word := COUNTRY_WORDS.get(language)):
        generic = rf"(?i)\b{word.rstrip('aěs') if len(word) > 3 else word}\p{{L}}{{0,2}}\b"
        translation = regex.sub(generic, lambda _: remaining.pop(0), translation, count=len(remaining))
    return translation


@cache
def _names(language: str) -> tuple[regex.Pattern[str], dict[str, set[str]]]:
    """A pattern for the language's names of countries, with endings; and for each, how its English names begin.

    A whole name ends in a full stop.
    """
    from language_data.name_data import CODE_TO_NAMES  # Unicode's CLDR

    territories: dict[str, set[str]] = {}
    for code, names in CODE_TO_NAMES.items():
        if len(code) == 2 and code.isupper() and code not in _NOT_COUNTRIES and language in names and "en" in names:
            name = names[language].casefold()
            stem = name[:-1] if len(name) > _MIN_STEM and name[-1] in "aeoаяě" else name
            others = [*names["en"].split(), *_OTHER_NAMES.get(code, "").split(), names[language]]
            for each in (stem, *_LONG_NAMES.get(language, {}).get(code, [])):
                territories.setdefault(each, set()).update(other[:_LETTERS_COMPARED].casefold() for other in others)
                territories[each].add(f"{names['en'].casefold()}.")
    long, short = ([stem for stem in territories if (len(stem) >= _MIN_STEM) == wanted] or ["\0"] for wanted in (1, 0))
    return regex.compile(
        r"\b(?=\p{Lu})(?|(?fi:(\L<long>))\p{L}{0,3}|(?fi:(\L<short>)))\b", long=long, short=short
    ), territories
