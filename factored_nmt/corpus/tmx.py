"""Reading and writing TMX files of any size."""

import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import IO, NamedTuple

from lxml import etree
from xopen import xopen

from factored_nmt.corpus.lines import reading
from factored_nmt.errors import LanguageMissing, UserError
from factored_nmt.languages import known_code
from factored_nmt.records import Direction

ITEM, COUNTRY = "x-item", "x-country"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the formatting codes of the original document, which are not part of the text.
_CODES = frozenset({"bpt", "ept", "it", "ph", "ut"})


class Variant(NamedTuple):
    tag: str
    text: str


class Unit(NamedTuple):
    variants: dict[str, list[Variant]]
    """By language."""
    properties: dict[str, str]


def looks_like_xml(path: Path) -> bool:
    with reading(path), xopen(path, "rb", threads=0) as file:
        return (
            file.read(200)
            .replace(b"\0", b"")
            .lstrip(b"\xef\xbb\xbf\xff\xfe \r\n")
            .startswith((b"<?xml", b"<tmx", b"<!"))
        )


def read_units(path: Path, languages: Sequence[str]) -> Iterator[Unit]:
    """Each of the `languages` must occur somewhere in the file."""
    seen: set[str] = set()
    try:
        with reading(path, etree.XMLSyntaxError), xopen(path, "rb", threads=0) as file:
            for _, unit in etree.iterparse(file, tag="{*}tu", resolve_entities="internal", no_network=True):
                variants: dict[str, list[Variant]] = {}
                for variant in unit.iterfind("{*}tuv"):
                    tag = variant.get(XML_LANG) or variant.get("lang") or ""  # TMX 1.1 has `lang`
                    if (segment := variant.find("{*}seg")) is not None:
                        variants.setdefault(_language(tag), []).append(Variant(tag, _text(segment)))
                seen.update(variants)
                yield Unit(variants, {each.get("type"): (each.text or "").strip() for each in unit.iterfind("{*}prop")})
                unit.clear()
                while unit.getprevious() is not None:
                    del unit.getparent()[0]
    except etree.XMLSyntaxError as error:
        raise UserError(f"{path} is not well-formed TMX: {error.msg}") from None
    if missing := [language for language in languages if language not in seen]:
        raise LanguageMissing(f"{path} has no unit in '{missing[0]}'; it has {', '.join(sorted(seen)) or 'no units'}")


def write_tmx(file: IO[bytes], units: Iterable[tuple[str, str, str, str]], direction: Direction) -> None:
    """Each unit is a source, a target, and any item and country."""
    header = {"creationtool": "fnmt", "creationtoolversion": version("factored_nmt"), "segtype": "sentence"}
    header |= {"o-tmf": "fnmt", "adminlang": "en", "srclang": direction.source, "datatype": "plaintext"}
    with etree.xmlfile(file, encoding="utf-8") as xml:
        xml.write_declaration()
        with xml.element("tmx", version="1.4"):
            xml.write(etree.Element("header", header))
            with xml.element("body"):
                for *texts, item, country in units:
                    unit = etree.Element("tu")
                    for kind, value in ((ITEM, item), (COUNTRY, country)):
                        if value:
                            etree.SubElement(unit, "prop", type=kind).text = xml_safe(value)
                    for language, text in zip(direction, texts, strict=True):
                        etree.SubElement(etree.SubElement(unit, "tuv", {XML_LANG: language}), "seg").text = xml_safe(
                            text
                        )
                    xml.write("\n", unit)
    file.write(b"\n")


def xml_safe(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)


def _language(name: str) -> str:
    return known_code(name) or name


def _text(element: etree._Element) -> str:
    parts = [element.text or ""]
    for child in element:
        if isinstance(child.tag, str) and etree.QName(child).localname not in _CODES:
            parts.append(_text(child))
        elif isinstance(child.tag, str) and etree.QName(child).localname == "ph":
            parts.append(" " if parts[-1][-1:].isalnum() and (child.tail or "")[:1].isalnum() else "")  # a line break
        parts.append(child.tail or "")
    return "".join(parts)
