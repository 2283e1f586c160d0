"""The last part of the main job: translate, score and audit the test sets."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from factored_nmt.config.corpora import held_out_sets
from factored_nmt.config.schema import Config
from factored_nmt.corpus.lines import write_line_groups
from factored_nmt.evaluation.report import assess
from factored_nmt.prepare.summary import SEEN_FILE
from factored_nmt.storage import read_json, write_json
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.translator import Translator


def evaluate_tests(config: Config, model: Path, reports: Path) -> list[dict[str, Any]]:
    """Translate each test set into `reports`, and return its scores and audit, which go to `test.json` there."""
    if not (corpora := config.held_out("test")):
        return []
    # Pruning and the guard are off, as in every audit of a model, so that they can hide nothing.
    translator = Translator(model, **dict(config.decoding), prune=False, guard=False, device=config.training.device)
    identifier = LanguageIdentifier(translator.codec.factors.languages, config.filter.language_model)
    results, seen = [], defaultdict[str, list[int]](list)
    for path in {config.workdir / "reports" / SEEN_FILE, reports / SEEN_FILE}:  # of training, and of fine-tuning
        for key, rows in read_json(path).items() if path.is_file() else ():
            seen[key] += rows
    for test in held_out_sets(config, corpora):
        route = test.route
        domain = route.domain if route.domain in translator.codec.factors.domains else None  # fine-tuning may add it
        outputs = translator.translate(test.sources, route.target, route.source, domain)
        write_line_groups(reports / f"test.{test.name}.txt", [outputs])
        rows = seen[f"test/{test.name.rpartition('.')[0]} {route.source}"]
        results.append(
            {"set": test.name, **assess(outputs, test.sources, [test.references], route.target, identifier, rows)}
        )
    write_json(reports / "test.json", results)
    return results
