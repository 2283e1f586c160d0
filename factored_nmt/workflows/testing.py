"""The last part of the main job: translate, score and audit the test sets."""

from typing import Any

from factored_nmt.config.schema import Config
from factored_nmt.corpus.lines import write_line_groups
from factored_nmt.evaluation.report import assess
from factored_nmt.storage import write_json
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.translator import Translator
from factored_nmt.workflows.held_out import held_out_sets


def evaluate_tests(config: Config) -> list[dict[str, Any]]:
    """Translate each test set into `reports/`, and return its scores and audit, which go to `reports/test.json`."""
    if not config.test:
        return []
    # Pruning is off, as in every audit of a model, so that it can hide nothing.
    translator = Translator(
        config.workdir / "model", **dict(config.decoding), prune=False, device=config.training.device
    )
    identifier = LanguageIdentifier(translator.codec.factors.languages, config.filter.language_model)
    reports, results = config.workdir / "reports", []
    for test in held_out_sets(config, config.test):
        route = test.route
        outputs = translator.translate(test.sources, route.target, route.source, route.domain)
        write_line_groups(reports / f"test.{test.name}.txt", [outputs])
        results.append({"set": test.name, **assess(outputs, test.sources, [test.references], route.target, identifier)})
    write_json(reports / "test.json", results)
    return results
