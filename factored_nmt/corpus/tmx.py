"""Translation units of a TMX file of any size."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lxml import etree
from xopen import xopen

from factored_nmt.errors import UserError
from factored_nmt.languages import language_code

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the formatting codes of the original document, which are not part of the text.
_CODES = frozenset({"bpt", "ept", "it", "ph", "ut"})


def read_units(path: Path, languages: Sequence[str]) -> Iterator[list[str]]:
    """Each unit's text in the wanted languages, and "" for one that it lacks."""
    seen: set[str] = set()
    try:
        with xopen(path, "rb", threads=0) as file:
            for _, unit in etree.iterparse(file, tag="{*}tu", resolve_entities="internal", no_network=True):
                texts: dict[str, str] = {}
                for variant in unit.iterfind("{*}tuv"):
                    if (segment := variant.find("{*}seg")) is not None:
                        texts.setdefault(_language(variant), _text(segment).replace("\n", " "))
                seen.update(texts)
                yield [texts.get(language, "") for language in languages]
                unit.clear()
                while unit.getprevious() is not None:
                    del unit.getparent()[0]
    except etree.XMLSyntaxError as error:
        raise UserError(f"{path} is not well-formed TMX: {error.msg}") from None
    except Exception as error:  # each decompressor has error types of its own
        raise UserError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if missing := [language for language in languages if language not in seen]:
        raise UserError(f"{path} has no unit in '{missing[0]}'; it has {', '.join(sorted(seen)) or 'no units'}")


def _language(variant: etree._Element) -> str:
    name = variant.get(_XML_LANG) or variant.get("lang") or ""  # TMX 1.1 has `lang`
    try:
        return language_code(name)
    except UserError:
        return name


def _text(element: etree._Element) -> str:
    parts = [element.text or ""]
    for child in element:
        if isinstance(child.tag, str) and etree.QName(child).localname not in _CODES:
            parts.append(_text(child))
        elif isinstance(child.tag, str) and etree.QName(child).localname == "ph":
            parts.append(" " if parts[-1][-1:].isalnum() and (child.tail or "")[:1].isalnum() else "")  # a line break
        parts.append(child.tail or "")
    return "".join(parts)
