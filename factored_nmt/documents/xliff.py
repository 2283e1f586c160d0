"""XLIFF 1.2: the segments that need translating, and the same file with their targets."""

import copy
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from lxml import etree

from factored_nmt.corpus.tmx import XML_LANG, xml_safe
from factored_nmt.errors import UserError
from factored_nmt.languages import language_code

log = logging.getLogger(__name__)
Element: TypeAlias = etree._Element
MAX_BYTES, _MAX_DEPTH = 512 << 20, 100
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_TO_DO, _APPROVED = ("new", "needs-translation"), ("final", "signed-off")


class Suggestion(NamedTuple):
    source: str
    target: str
    similarity: int
    origin: str


@dataclass
class Segment:
    text: str
    """With a made-up tag for each inline element."""
    language: str
    item: str
    source: Element
    target: Element
    unit: Element
    tag: str
    inline: list[Element] = field(default_factory=list)

    @property
    def plain_text(self) -> str:
        return re.sub(rf"</?{self.tag}\d+/?>", "", self.text)


class XliffFile:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".xlf", ".xliff"):
            raise UserError(
                f"{path} records approvals in its tool's own way, and they would be lost; export plain XLIFF"
            )
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MiB")
        try:
            # Converters embed the original file as one huge text.
            self._tree = etree.parse(path, etree.XMLParser(resolve_entities=False, huge_tree=True, strip_cdata=False))
        except etree.XMLSyntaxError as error:
            raise UserError(f"{path} is not well-formed XLIFF: {error.msg}") from None
        root, self._path = self._tree.getroot(), path
        if etree.QName(root).localname != "xliff" or not root.get("version", "1.2").startswith("1."):
            raise UserError(f"{path} is not XLIFF 1.2; export that version from the CAT tool")
        self.target_language = next((name for each in self._files() if (name := each.get("target-language"))), None)
        self.kept = 0

    def segments(self, language: str, tag: str, redo: bool) -> list[Segment]:
        """Those without a translation, and with `redo` all that are not approved. `tag` spells the language."""
        found, others = list[Segment](), set[str]()
        for file in self._files():
            stated = file.get("target-language")
            if is_other := bool(stated) and language_code(stated) != language:
                if stated not in others:
                    log.warning(
                        "%s was set up for %s; its targets are replaced by %s ones", self._path, stated, language
                    )
                others.add(stated)
            if is_other or not stated:
                file.set("target-language", tag)
            for unit in file.iter("{*}trans-unit"):
                found += self._segments_of(unit, file, redo or is_other, is_other)
        return found

    def set_target(self, segment: Segment, text: str, from_memory: bool, near: Suggestion | None) -> None:
        _fill(segment, xml_safe(text))
        target = segment.unit.find("{*}target")
        mixed = not from_memory or target.get("state-qualifier") == "mt-suggestion"
        target.set("state", "needs-review-translation")
        target.set("state-qualifier", "mt-suggestion" if mixed else "exact-match")
        if segment.unit.get("approved") == "yes":
            segment.unit.set("approved", "no")
        if near:
            offer = etree.Element(_sibling_tag(target, "alt-trans"), {"match-quality": f"{near.similarity}%"})
            offer.set("origin", xml_safe(near.origin))
            if mid := segment.source.get("mid"):
                offer.set("mid", mid)
            for name, content in (("source", near.source), ("target", near.target)):
                etree.SubElement(offer, _sibling_tag(target, name)).text = xml_safe(content)
            offer.tail = target.tail
            target.addnext(offer)

    def content(self) -> bytes:
        return etree.tostring(self._tree, xml_declaration=True, encoding="UTF-8") + b"\n"

    def _files(self) -> Iterator[Element]:
        return self._tree.getroot().iterfind("{*}file")

    def _segments_of(self, unit: Element, file: Element, redo: bool, is_other: bool) -> list[Segment]:
        source, target = unit.find("{*}seg-source"), unit.find("{*}target")
        source = unit.find("{*}source") if source is None else source
        if source is None or _inherited(unit, "translate") == "no":
            return []
        state = None if target is None else target.get("state")
        if (unit.get("approved") == "yes" or state in _APPROVED) and target is not None and _has_text(target):
            if is_other:
                raise UserError(f"{self._path}: unit '{unit.get('id')}' has an approved target in another language")
            self.kept += 1
            return []
        olds = {} if target is None else {part.get("mid"): part for part in _parts(target)}
        fresh, segments = copy.deepcopy(source), []
        done = {mid: old for mid, old in olds.items() if _has_text(old) and not redo and state not in _TO_DO}
        if done and done.keys() - {part.get("mid") for part in _parts(source)}:  # translated, with other segments
            self.kept += 1
            return []
        for part, place in zip(_parts(source), _parts(fresh), strict=True):
            old = done.get(part.get("mid"))
            if old is not None and (state or "".join(old.itertext()) != "".join(part.itertext())):
                self.kept += 1
                place.text, place[:] = old.text, copy.deepcopy(list(old))
            elif _has_text(part):
                segments.append(_segment(part, place, unit, file))
        if segments:
            fresh.tag, fresh.tail = _sibling_tag(source, "target"), source.tail if target is None else target.tail
            fresh.attrib.clear()
            fresh.attrib.update({} if target is None else target.attrib)
            fresh.attrib.pop("state-qualifier", None)
            if fresh.get(XML_LANG):
                fresh.set(XML_LANG, file.get("target-language"))
            source.addnext(fresh) if target is None else unit.replace(target, fresh)
        return segments


def _sibling_tag(element: Element, name: str) -> str:
    return etree.QName(etree.QName(element).namespace, name).text


def _inherited(element: Element, attribute: str) -> str | None:
    return next((value for each in (element, *element.iterancestors()) if (value := each.get(attribute))), None)


def _parts(container: Element) -> list[Element]:
    return [each for each in container.iter("{*}mrk") if each.get("mtype") == "seg"] or [container]


def _has_text(element: Element) -> bool:
    return any(map(str.strip, element.itertext()))


def _wraps_text(element: Element) -> bool:
    name = etree.QName(element).localname if isinstance(element.tag, str) else ""
    return name in ("g", "mrk") and element.get("mtype") != "protected" and element.get("translate") != "no"


def _segment(source: Element, target: Element, unit: Element, file: Element) -> Segment:
    tag, whole = "g", "".join(source.itertext())
    while re.search(rf"</?{tag}\d", whole):
        tag += "g"
    item = unit.get("resname") or unit.get("id") or ""
    segment = Segment("", file.get("source-language", ""), item, source, target, unit, tag)

    def flattened(element: Element, depth: int) -> str:
        if depth > _MAX_DEPTH:
            raise UserError(f"unit '{unit.get('id')}' has tags nested more than {_MAX_DEPTH} deep")
        parts = [element.text or ""]
        for child in element:
            name = f"{tag}{len(segment.inline)}"
            segment.inline.append(child)
            parts += [f"<{name}>{flattened(child, depth + 1)}</{name}>" if _wraps_text(child) else f"<{name}/>"]
            parts += [child.tail or ""]
        return "".join(parts)

    segment.text = flattened(source, 0)
    if _inherited(source, _XML_SPACE) != "preserve":  # line breaks are then only the file's layout
        segment.text = re.sub(r"\s*\n\s*", " ", segment.text)
    return segment


def _fill(segment: Segment, text: str) -> None:
    source = segment.text
    text = source[: len(source) - len(source.lstrip())] + text.strip() + source[len(source.rstrip()) :]
    first, *rest = re.split(rf"<(/?){segment.tag}(\d+)(/?)>", text)
    open_elements = [segment.target]
    segment.target.text, segment.target[:] = first, []
    for closes, number, is_empty, following in zip(*[iter(rest)] * 4, strict=True):
        if closes:
            open_elements.pop().tail = following
            continue
        open_elements[-1].append(element := copy.deepcopy(segment.inline[int(number)]))
        if is_empty:
            element.tail = following
        else:
            element.text, element.tail, element[:] = following, None, []
            open_elements.append(element)
