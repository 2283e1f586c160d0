"""Runs the steps, and reports what they did to the data."""

import logging
import time
from typing import Any

from factored_nmt.config.schema import Config
from factored_nmt.errors import UserError, suggestion
from factored_nmt.hardware import usable_cores
from factored_nmt.parallel import cluster_runner, local_runner
from factored_nmt.prepare.filtering import filter_corpora
from factored_nmt.prepare.plan import STEPS, Plan, existing_shards
from factored_nmt.prepare.rejected import join_rejected
from factored_nmt.prepare.sharding import factor_corpora, write_shards
from factored_nmt.prepare.summary import SEEN_FILE, data_summary, result_if_any, seen_rows
from factored_nmt.prepare.text_steps import segment_corpora, tokenize_corpora, truecase_corpora
from factored_nmt.reports.pages import write_page
from factored_nmt.storage import exclusive, write_json

log = logging.getLogger(__name__)
_FUNCTIONS = (filter_corpora, tokenize_corpora, truecase_corpora, segment_corpora, factor_corpora, write_shards)


def prepare(config: Config, only_step: str | None = None) -> dict[str, Any] | None:
    """Do whatever is not yet done, and return the data report; None if the shards are all that is left, and current."""
    if only_step not in (None, *STEPS):
        raise UserError(f"there is no step '{only_step}' among {', '.join(STEPS)}{suggestion(str(only_step), STEPS)}")
    plan, shards = Plan(config), existing_shards(config)
    if shards and (config.workdir / "model").exists() and any(corpus.split for corpus in config.train):
        for change in plan.changes_since(shards):
            if change.startswith("seed ") or ".split" in change.partition(" was ")[0]:
                raise UserError(
                    f"{change}, which would split off lines that {config.workdir / 'model'} has been trained on; "
                    "undo the change, or choose another workdir"
                )
    has_cache = any(plan.judged(each).finished for each in config.train)
    if shards and not has_cache and not plan.changes_since(shards) and _has_split_sets(plan):
        log.info("The shards are up to date")
        return None
    with cluster_runner(config.cluster) if config.cluster else local_runner(config.workers or usable_cores()) as runner:
        for step, function in zip(STEPS, _FUNCTIONS, strict=True):
            if only_step in (None, step):
                started = time.monotonic()
                function(plan, runner)
                log.info("Step %s: %.1f s", step, time.monotonic() - started)
                if step in ("filter", "factor") and (lost := _lost_direction(plan, data_summary(plan))):
                    _report(plan)
                    raise UserError(lost)
    return _report(plan)


def ensure_split_sets(config: Config) -> None:
    if any(corpus.split for corpus in config.train) and not _has_split_sets(Plan(config)):
        with exclusive(config.workdir):
            prepare(config, "filter")


def _has_split_sets(plan: Plan) -> bool:
    return all(plan.split(corpus).finished for corpus in plan.config.train if corpus.split)


def _report(plan: Plan) -> dict[str, Any]:
    summary, reports = data_summary(plan), plan.config.workdir / "reports"
    write_json(reports / "data.json", summary)
    write_json(
        reports / SEEN_FILE,
        {f"{name} {language}": sorted(rows) for (name, language, _), rows in seen_rows(plan).items()},
    )
    write_page(reports / "data.html", "data", **summary)
    for corpus in plan.config.train:
        stages = [stage_of(corpus) for stage_of in (plan.filtered, plan.factored) if result_if_any(stage_of, corpus)]
        join_rejected(stages, reports / "rejected" / f"{corpus.name}.tsv.gz")
    return summary


def _lost_direction(plan: Plan, summary: dict[str, Any]) -> str | None:
    for direction in (str(route.direction) for route in plan.factors.routes):
        rows = [row for row in summary["corpora"] if direction in row["directions"]]
        if not any(row["kept"] for row in rows):
            causes = [f"{n} {rule} in {row['corpus']}" for row in rows for rule, n in row["dropped"].items() if n]
            return f"no {direction} pair is left; dropped: {', '.join(causes)}"
    return None
