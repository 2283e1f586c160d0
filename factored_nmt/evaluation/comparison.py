"""The audits of several systems and directions, arranged for the table, the JSON and the page."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from factored_nmt.evaluation.audit import Audit, total

REFERENCES = "Human references"


class Row(NamedTuple):
    direction: str
    """Or just the language, if the source's is not known."""
    domain: str = ""
    text: str = ""
    """The test corpus, where a domain does not tell."""
    trained: bool = True


class Entry(NamedTuple):
    system: str
    row: Row
    audit: Audit


def compare(entries: Sequence[Entry]) -> dict[str, Any]:
    """The top-level counts are over all systems, without the references."""
    by_system = defaultdict(list)
    for entry in entries:
        by_system[entry.system].append(entry)
    return {
        **total(entry.audit for entry in entries if entry.system != REFERENCES).counts(),
        "systems": [_system(name, own) for name, own in by_system.items()],
    }


def failure(comparison: dict[str, Any], max_percent: float) -> str | None:
    """Why the worst row fails. Combinations that training lacked often would, and nobody has promised them."""
    systems = [system for system in comparison["systems"] if system["system"] != REFERENCES]
    rows = [(system["system"], row) for system in systems for row in system["rows"] if row["trained"]]
    for system, row in sorted(rows, key=lambda entry: -entry[1]["wrong_percent"]):
        where = " ".join(filter(None, (system, row["direction"], row["domain"])))
        if 100 * row["wrong"] > max_percent * row["lines"]:
            return f"{where}: {row['wrong_percent']:.2f}% of the lines are wrong, and the limit is {max_percent:g}%"
        if row["undecided"] == row["lines"]:
            return f"{where}: none of its {row['lines']} lines could be judged"
    return None


def _system(name: str, entries: list[Entry]) -> dict[str, Any]:
    produced: dict[str, Counter[str]] = defaultdict(Counter)
    for audit in (entry.audit for entry in entries if entry.row.trained):
        own = {audit.language: audit.lines - audit.wrong - audit.undecided, "undecided": audit.undecided}
        produced[audit.language].update(audit.wrong_languages + Counter(own))
    totals = {
        key: total(audits).counts()
        for key, trained in (("total", True), ("untrained_total", False))
        if (audits := [entry.audit for entry in entries if entry.row.trained == trained])
    }
    rows = [{**entry.row._asdict(), **entry.audit.counts(), "offenders": entry.audit.offenders} for entry in entries]
    return {"system": name, **totals, "produced": produced, "rows": rows}
