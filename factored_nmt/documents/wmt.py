"""WMT's test set formats: SGML (until 2020), XML (2021 to 2024) and JSON lines (2025), and their system files."""

import html
import json
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from lxml import etree

from factored_nmt.corpus.lines import raw_lines, read_lines, uncompressed_name
from factored_nmt.corpus.tmx import xml_safe
from factored_nmt.errors import UserError
from factored_nmt.languages import language_code


class Segment(NamedTuple):
    key: tuple[str, str]
    """The document's id and the segment's."""
    text: str
    language: str | None = None


class TestSet(Protocol):
    segments: list[Segment]
    references: list[list[str]]
    """Those that the file holds for the target language, each aligned with the segments."""

    def system_file(self, translations: Sequence[str], system: str) -> str: ...


def read_test_set(path: Path, target: str) -> TestSet:
    """The format is told from the file's name or from how it begins."""
    suffix = uncompressed_name(path).suffix.lower()
    start = next((line.lstrip() for line in raw_lines(path) if line.strip()), b"").lower()
    found: TestSet
    if suffix in (".sgm", ".sgml") or re.match(rb"<(src|ref|tst)set\b", start):
        found = Sgml(path, target)
    elif suffix == ".xml" or start.startswith((b"<?xml", b"<dataset")):
        found = Xml(path, target)
    elif suffix in (".jsonl", ".json") or re.match(rb'\{\s*"', start):
        found = JsonLines(path, target)
    else:
        found = PlainText(path)
    if not found.segments:
        raise UserError(f"{path} holds no segments to translate into {target}")
    return found


def read_references(path: Path, test_set: TestSet, target: str) -> list[list[str]]:
    """The references in a file of their own, in the order of the test set's segments."""
    other = read_test_set(path, target)
    # These formats hold the source, and the references only beside it.
    versions = other.references if isinstance(other, Xml | JsonLines) else [[each.text for each in other.segments]]
    if not versions:
        raise UserError(f"{path} holds no complete reference in {target}")
    wanted, given = ([segment.key for segment in each.segments] for each in (test_set, other))
    if len(wanted) != len(given):
        raise UserError(f"{path} has {len(given)} segments, but the test set has {len(wanted)}")
    if type(other) is not type(test_set) or wanted == given:
        return versions
    rows = {key: row for row, key in enumerate(given)}
    if missing := [key for key in wanted if key not in rows]:
        raise UserError(f"{path} lacks segment {missing[0][1]} of the document {missing[0][0]}")
    return [[texts[rows[key]] for key in wanted] for texts in versions]


def _code(name: str | None) -> str | None:
    return language_code(name) if name and name != "any" else None


class PlainText:
    def __init__(self, path: Path) -> None:
        self.segments = [Segment(("", str(number)), line) for number, line in enumerate(read_lines(path), 1)]
        self.references: list[list[str]] = []

    def system_file(self, translations: Sequence[str], system: str) -> str:
        return "".join(f"{line}\n" for line in translations)


class Sgml:
    """Not XML: the text holds bare ampersands and angle brackets. WMT's scorer reads it by pattern, and so do we."""

    _PART = re.compile(
        r"(<seg\b[^>]*>)(.*?)</seg>|<(/?)(srcset|refset|tstset|doc)\b([^>]*)>|<seg\b", re.IGNORECASE | re.DOTALL
    )
    _ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos);")

    def __init__(self, path: Path, target: str) -> None:
        self._text, self._target = "\n".join(read_lines(path)) + "\n", target
        self.segments: list[Segment] = []
        self.references: list[list[str]] = []
        document, language = "", None
        for part in self._PART.finditer(self._text):
            if part[1] and not re.search(r"<seg\b", part[2], re.IGNORECASE):
                text = self._ENTITY.sub(lambda entity: html.unescape(entity[0]), " ".join(part[2].split("\n")))
                self.segments.append(Segment((document, self._attribute(part[1], "id") or ""), text, language))
            elif not part[4]:
                raise UserError(
                    f"{path}, line {self._text.count(chr(10), 0, part.start()) + 1}: the <seg> is not closed"
                )
            elif not part[3] and part[4].lower() == "doc":
                document = self._attribute(part[5], "docid") or ""
            elif not part[3]:
                language = _code(self._attribute(part[5], "srclang"))

    def system_file(self, translations: Sequence[str], system: str) -> str:
        remaining = iter(translations)

        def rewrite(part: re.Match[str]) -> str:
            if part[1]:
                return f"{part[1]}{re.sub('<(?=/?(?i:seg|doc))', '&lt;', next(remaining))}</seg>"
            name, key, value = (
                ("doc", "sysid", system) if part[4].lower() == "doc" else ("tstset", "trglang", self._target)
            )
            others = re.sub(rf"""\s+{key}\s*=\s*("[^"]*"|\S+)""", "", part[5], flags=re.IGNORECASE)
            return f"</{name}>" if part[3] else f'<{name} {key}="{html.escape(value)}"{others}>'

        return self._PART.sub(rewrite, self._text)

    @staticmethod
    def _attribute(tag: str, name: str) -> str | None:
        match = re.search(rf"""\b{name}\s*=\s*(?:"([^"]*)"|([^\s>]+))""", tag, re.IGNORECASE)
        return match and (match[1] or match[2])


class Xml:
    def __init__(self, path: Path, target: str) -> None:
        parser = etree.XMLParser(resolve_entities="internal", no_network=True)
        try:
            self._root = etree.fromstring(b"\n".join(raw_lines(path)).lstrip(), parser)
        except etree.XMLSyntaxError as error:
            raise UserError(f"{path} is not well-formed XML: {error.msg}") from None
        self._target = target
        self.segments = [segment for source in self._root.iter("src") for segment in self._segments(source)]
        by_translator: dict[str, dict[tuple[str, str], str]] = {}
        for reference in self._root.iter("ref"):
            if _code(reference.get("lang")) == target:
                texts = by_translator.setdefault(reference.get("translator", ""), {})
                texts.update((segment.key, segment.text) for segment in self._segments(reference))
        complete = [texts for texts in by_translator.values() if all(each.key in texts for each in self.segments)]
        self.references = [[texts[segment.key] for segment in self.segments] for texts in complete]

    def system_file(self, translations: Sequence[str], system: str) -> str:
        root, remaining = deepcopy(self._root), iter(translations)
        for source in list(root.iter("src")):
            document, hypothesis = source.getparent(), deepcopy(source)
            for earlier in document.findall("hyp"):  # a submission holds one system
                document.remove(earlier)
            hypothesis.tag = "hyp"
            hypothesis.attrib.clear()
            hypothesis.attrib.update({"system": system, "lang": self._target})
            for segment in list(hypothesis.iter("seg")):
                segment[:] = []
                segment.text = xml_safe(next(remaining))
            document.append(hypothesis)
        etree.indent(root)
        return etree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"

    @staticmethod
    def _segments(side: Any) -> Iterator[Segment]:
        for segment in side.iter("seg"):
            text = " ".join("".join(segment.itertext()).split("\n"))
            yield Segment((side.getparent().get("id", ""), segment.get("id", "")), text, _code(side.get("lang")))


class JsonLines:
    """Each line of a document is a segment, so its paragraphs come back as they were."""

    def __init__(self, path: Path, target: str) -> None:
        self._documents: list[tuple[dict[str, Any], list[str]]] = []
        self.segments: list[Segment] = []
        self.references: list[list[str]] = []
        for number, line in enumerate(read_lines(path), 1):
            if not line.strip():
                continue
            try:
                document = json.loads(line)
                name, lines = document["doc_id"], document["src_text"].split("\n")
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
                raise UserError(f"{path}, line {number}: expected a JSON object with doc_id and src_text") from None
            if _code(document.get("tgt_lang")) in (None, target):  # one file holds all of a year's language pairs
                self._documents.append((document, lines))
                language = _code(document.get("src_lang"))
                self.segments += [
                    Segment((str(name), str(n)), text, language) for n, text in enumerate(lines, 1) if text.strip()
                ]

    def system_file(self, translations: Sequence[str], system: str) -> str:
        remaining, records = iter(translations), []
        for document, lines in self._documents:
            hypothesis = "\n".join([next(remaining) if line.strip() else line for line in lines])
            kept = {key: document[key] for key in ("doc_id", "dataset_id", "tgt_lang") if key in document}
            records.append(json.dumps(kept | {"hypothesis": hypothesis}, ensure_ascii=False) + "\n")
        return "".join(records)
