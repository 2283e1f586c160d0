"""What the steps did to the data, as far as they have run: the content of `data.json`."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from factored_nmt.config.data import Corpus
from factored_nmt.prepare.plan import Plan, language_pair
from factored_nmt.prepare.rules import Reason
from factored_nmt.prepare.stages import NotPrepared, Stage
from factored_nmt.prepare.text_steps import LENGTH_BINS

SEEN_FILE = "seen.json"


def result_if_any(stage_of: Callable[[Corpus], Stage], corpus: Corpus) -> dict[str, Any]:
    try:
        return stage_of(corpus).result()
    except NotPrepared:
        return {}


def data_summary(plan: Plan) -> dict[str, Any]:
    corpora = [row for corpus in plan.config.train for row in _corpus_rows(plan, corpus)]
    pairs: dict[str, Counter[str]] = defaultdict(Counter)
    for row in corpora:
        pairs[row["languages"]][row["domain"]] += row["kept"]
    return {"corpora": corpora, "pairs": pairs, "languages": _languages(plan), "overlap": _overlap(plan)}


def _corpus_rows(plan: Plan, corpus: Corpus) -> list[dict[str, Any]]:
    filtered, factored, rows = plan.filtered(corpus).result(), result_if_any(plan.factored, corpus), []
    for pair, counts in filtered["counts"].items():
        overlong, clips = factored.get("overlong", {}).get(pair, 0), plan.config.shards.overlong == "clip"
        counts[Reason.TOO_MANY_PIECES] = 0 if clips else overlong
        rows.append(
            {
                "corpus": corpus.name,
                "domain": corpus.domain,
                "languages": pair,
                "directions": [str(r.direction) for r in plan.config.routes(corpus) if language_pair(r) == pair],
                "read": plan.judged(corpus).result()["lines"],
                "kept": counts[Reason.KEPT] - counts[Reason.TOO_MANY_PIECES],
                "clipped": overlong if clips else 0,
                "dropped": {reason.name.lower(): counts[reason] for reason in list(Reason)[1 : Reason.UNFINISHED]},
                "examples": filtered["examples"].get(pair, {}) | factored.get("examples", {}).get(pair, {}),
            }
        )
    return rows


def _languages(plan: Plan) -> list[dict[str, Any]]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for corpus in plan.config.train:
        if not (segmented := result_if_any(plan.segmented, corpus)):
            return []
        for result in (plan.tokenized(corpus).result(), segmented):
            for language, counts in result["sides"].items():
                totals[language].update(counts)
    return [
        {
            "language": language,
            **{name: counts[name] for name in ("lines", "words", "pieces")},
            "pieces_per_word": round(counts["pieces"] / max(counts["words"], 1), 3),
            "lengths": {str(fewest): counts[str(fewest)] for fewest in LENGTH_BINS},
        }
        for language, counts in sorted(totals.items())
    ]


def seen_rows(plan: Plan) -> dict[tuple[str, str, int], set[int]]:
    """For each held-out set, language and size, the lines that are in train."""
    seen: dict[tuple[str, str, int], set[int]] = {}
    for corpus in plan.config.train:
        for name, language, lines, rows in plan.filtered(corpus).result()["held_out"]:
            seen.setdefault((name, language, lines), set()).update(rows)
    return seen


def _overlap(plan: Plan) -> list[dict[str, Any]]:
    return [
        {"set": name, "language": language, "lines": lines, "in_train": len(rows)}
        for (name, language, lines), rows in seen_rows(plan).items()
    ]
