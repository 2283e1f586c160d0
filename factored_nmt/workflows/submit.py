"""From a WMT test set to a system file, with its checks and a record of how it was made."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from factored_nmt.corpus.lines import open_output
from factored_nmt.documents.wmt import read_references, read_test_set
from factored_nmt.errors import RunError
from factored_nmt.evaluation.report import assess
from factored_nmt.model.folder import WEIGHTS_FILE
from factored_nmt.storage import file_digest, write_json
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.translator import Translator

log = logging.getLogger(__name__)


def submit(
    path: Path,
    output: Path,
    models: Sequence[Path],
    decoding: dict[str, Any],
    route: tuple[str | None, str | None, str | None],
    reference_paths: Sequence[Path],
    system: str,
) -> dict[str, Any]:
    """Write the system file, and beside it the record, which is also returned. `route` is (from, to, domain)."""
    translator = Translator(models, prune=False, **decoding)
    factors = translator.codec.factors
    target = factors.target(route[1])
    domain = factors.domain(route[2], target)
    test_set = read_test_set(path, target)
    segments = test_set.segments
    references = [texts for each in reference_paths for texts in read_references(each, test_set, target)]

    by_language = defaultdict(list)
    for number, segment in enumerate(segments):
        language = route[0] or segment.language
        by_language[language and factors.source(language)].append(number)
    translations = [""] * len(segments)
    for language, numbers in by_language.items():
        log.info("Translating %d segments into %s, as %s", len(numbers), target, factors.domain(domain, target))
        found = translator.translate([segments[number].text for number in numbers], target, language, domain)
        for number, translation in zip(numbers, found, strict=True):
            translations[number] = translation
    for segment, translation in zip(segments, translations, strict=True):
        if segment.text.strip() and not translation.strip():
            raise RunError(f"segment {segment.key[1]} of '{segment.key[0]}' has no translation; nothing was written")

    with open_output(output) as file:
        file.write(test_set.system_file(translations, system).encode())
    sources, identifier = [segment.text for segment in segments], LanguageIdentifier(factors.languages)
    record = {
        "system": system,
        "fnmt": version("factored_nmt"),
        "input": _described(path, path),
        "output": _described(output, output),
        "models": [_described(model, model / WEIGHTS_FILE) for model in models],
        "settings": {"from": route[0], "to": target, "domain": domain, **translator.settings},
        **assess(translations, sources, references or test_set.references, target, identifier),
    }
    write_json(output.with_name(f"{output.name}.record.json"), record)
    return record


def _described(path: Path, content: Path) -> dict[str, str]:
    return {"path": str(path.resolve()), "xxh3": file_digest(content)}
