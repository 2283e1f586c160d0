"""Translating what an XLIFF file still lacks."""

import logging
from pathlib import Path

from factored_nmt.corpus.lines import open_output
from factored_nmt.decoding.results import MODEL, Faults
from factored_nmt.documents.xliff import Suggestion, XliffFile
from factored_nmt.translator import Translator

log = logging.getLogger(__name__)


def translate_xliff(
    document: XliffFile, output: Path | None, translator: Translator, names: tuple[str | None, ...], redo: bool
) -> None:
    """`names` are the target and source languages and the domain. The file's own languages are the default."""
    to, source, domain = names
    target = translator.codec.factors.target(to or document.target_language)
    tag = to.replace("_", "-") if to and to.lower().replace("_", "-").startswith(f"{target}-") else target
    segments = document.segments(target, tag, redo)
    for language in dict.fromkeys(segment.language for segment in segments):
        own = [segment for segment in segments if segment.language == language]
        texts, items = [segment.text for segment in own], [segment.item for segment in own]
        routes = translator.routes(texts, target, source or language or None, domain)
        found = translator.results_by_route(texts, routes, items)
        Faults(found).warn()
        for segment, route, each in zip(own, routes, found, strict=True):
            near = translator.wording.nearest(segment.plain_text, route.direction, segment.item)
            offer = (
                Suggestion(near.source, near.target, near.similarity, near.origin)
                if near and near.differences
                else None
            )
            document.set_target(segment, each.text, MODEL not in each.origin.split(" + "), offer)
    with open_output(output) as file:
        file.write(document.content())
    log.info("Translated %d segments, and kept %d that had a translation", len(segments), document.kept)
