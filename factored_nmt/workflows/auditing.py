"""The audits that `fnmt audit` compares: of output files, or of models on a config's test sets."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from factored_nmt.config.corpora import read_corpus
from factored_nmt.config.schema import Config
from factored_nmt.corpus.lines import aligned_groups, read_lines
from factored_nmt.errors import UserError
from factored_nmt.evaluation.audit import Audit
from factored_nmt.evaluation.comparison import REFERENCES, Entry, Row
from factored_nmt.records import Route
from factored_nmt.text.language_id import LanguageIdentifier

PROBE_LINES = 200


def audit_file(path: Path | None, source: Path | None, language: str, identifier: LanguageIdentifier) -> Audit:
    if language not in identifier.languages:
        raise UserError(f"fastText cannot identify '{language}'; it knows {', '.join(sorted(identifier.languages))}")
    audit = Audit(language, copied=0 if source else None)
    for rows in aligned_groups([path, *([source] if source else [])]):
        audit.add([row[0] for row in rows], [row[1] for row in rows] if source else None, identifier)
    return audit


def audit_models(config: Config, systems: dict[str, Sequence[Path]]) -> Iterator[Entry]:
    """Each test set in full, and some of its lines for every language and domain that the model was not trained on."""
    from factored_nmt.translator import Translator

    if not (corpora := config.held_out("test") or config.held_out("valid")):
        raise UserError("the config has no test or valid sets to audit a model on")
    texts = {each.name: dict(zip(each.sides, read_corpus(each, each.sides), strict=True)) for each in corpora}
    identifier = LanguageIdentifier("-".join(config.directions).split("-"), config.filter.language_model)

    def entry(system: str, name: str, route: Route, trained: bool, sources: list[str], outputs: list[str]) -> Entry:
        row = Row(str(route.direction), route.domain, "" if name == route.domain else name, trained)
        return Entry(system, row, Audit(route.target).add(outputs, sources, identifier))

    for system, models in systems.items():
        translator = Translator(
            models, **dict(config.decoding), prune=False, guard=False, device=config.training.device
        )
        factors = translator.codec.factors
        usable = (route for corpus in corpora for route in config.routes(corpus) if route.source in factors.sources)
        if not any(route.target in factors.targets for route in usable):
            raise UserError(f"{system} translates none of the config's directions")
        for corpus in corpora:
            own = [each for each in config.routes(corpus) if each.source in factors.sources]
            own = [each for each in own if each.target in factors.targets]
            sources = dict.fromkeys(route.source for route in own)
            every = [Route(s, t, d) for s in sources for t in factors.targets for d in factors.domains if s != t]
            for route in dict.fromkeys(own + [route for route in every if route not in factors.routes]):
                lines = texts[corpus.name][route.source]
                lines = lines if route in own else lines[:: -(-len(lines) // PROBE_LINES)]
                domain = route.domain if route.domain in factors.domains else None
                outputs = [each.text for each in translator.results(lines, route.target, route.source, domain)]
                yield entry(system, corpus.name, route, route in own, lines, outputs)
    for corpus in corpora:
        for route in config.routes(corpus):
            yield entry(REFERENCES, corpus.name, route, True, *(texts[corpus.name][side] for side in route.direction))


def rates_over_checkpoints(workdir: Path) -> list[dict[str, Any]]:
    """What validation found, in training and in each round of fine-tuning."""
    rounds = sorted((path for path in workdir.glob("rounds/*") if path.name.isdigit()), key=lambda path: int(path.name))
    runs = []
    for name, folder in [("Training", workdir), *((f"Fine-tuning, round {path.name}", path) for path in rounds)]:
        curves, rejected, metrics = defaultdict(list), [], folder / "reports" / "metrics.jsonl"
        for record in map(json.loads, read_lines(metrics) if metrics.is_file() else []):
            if record["kind"] == "valid" and "wrong_percent" in record:
                curves[record["set"]].append([record["update"], record["wrong_percent"]])
            elif record["kind"] == "rejected":
                rejected.append({"update": record["update"], "faults": record["faults"]})
        if curves:
            runs.append({"run": name, "wrong_percent": curves, "rejected": rejected})
    return runs
