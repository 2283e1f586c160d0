"""Runs the steps, and sums up what they did to the data."""

import logging
import time
from typing import Any

from factored_nmt.config.schema import Config
from factored_nmt.errors import UserError, suggestion
from factored_nmt.hardware import usable_cores
from factored_nmt.prepare.filtering import filter_corpora
from factored_nmt.prepare.plan import STEPS, Plan, language_pair
from factored_nmt.prepare.runner import local_runner
from factored_nmt.prepare.sharding import factor_corpora, write_shards
from factored_nmt.prepare.text_steps import segment_corpora, tokenize_corpora, truecase_corpora
from factored_nmt.storage import write_json

log = logging.getLogger(__name__)
_FUNCTIONS = (filter_corpora, tokenize_corpora, truecase_corpora, segment_corpora, factor_corpora, write_shards)


def prepare(config: Config, only_step: str | None = None) -> dict[str, Any]:
    """Do whatever is not yet done, and return the data report."""
    if only_step not in (None, *STEPS):
        raise UserError(f"there is no step '{only_step}' among {', '.join(STEPS)}{suggestion(str(only_step), STEPS)}")
    plan = Plan(config)
    with local_runner(config.workers or usable_cores()) as runner:
        for step, function in zip(STEPS, _FUNCTIONS, strict=True):
            if only_step in (None, step):
                started = time.monotonic()
                function(plan, runner)
                log.info("Step %s: %.1f s", step, time.monotonic() - started)
                report = _data_report(plan)
                write_json(config.workdir / "reports" / "data.json", report)
                _check_every_direction_has_pairs(plan, report)
    return report


def _data_report(plan: Plan) -> dict[str, Any]:
    corpora = []
    seen_lines: dict[tuple[str, str, int], set[int]] = {}
    for corpus in plan.config.train:
        filtered, factored = plan.filtered(corpus).result(), plan.factored(corpus)
        pairs = ["-".join(language_pair(route)) for route in plan.config.routes(corpus)]
        overlong = dict(zip(pairs, factored.result()["overlong"], strict=True)) if factored.finished else {}
        for pair, counts in filtered["pairs"].items():
            counts["clipped"] = overlong.get(pair, 0) if plan.config.shards.overlong == "clip" else 0
            counts["dropped"]["too_many_pieces"] = overlong.get(pair, 0) - counts["clipped"]
            counts["kept"] -= counts["dropped"]["too_many_pieces"]
            corpora.append({"corpus": corpus.name, "languages": pair, "read": filtered["lines"], **counts})
        for name, language, lines, rows in filtered["held_out"]:
            seen_lines.setdefault((name, language, lines), set()).update(rows)
    overlap = [
        {"set": name, "language": language, "lines": lines, "in_train": len(rows)}
        for (name, language, lines), rows in seen_lines.items()
    ]
    return {"corpora": corpora, "overlap": overlap, "overlap_dropped": plan.config.filter.drop_overlap}


def _check_every_direction_has_pairs(plan: Plan, report: dict[str, Any]) -> None:
    for route in plan.factors.routes:
        rows = [row for row in report["corpora"] if row["languages"] == "-".join(language_pair(route))]
        if not any(row["kept"] for row in rows):
            causes = [f"{n} {rule} in {row['corpus']}" for row in rows for rule, n in row["dropped"].items() if n]
            raise UserError(f"no {route.direction} pair is left; dropped: {', '.join(causes)}")
