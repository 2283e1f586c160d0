"""What became of the data, as text for a terminal."""

from typing import Any

from factored_nmt.cli.options import table

_BARS = " ▁▂▃▄▅▆▇█"


def data_tables(report: dict[str, Any]) -> str:
    corpora, pairs = report["corpora"], report["pairs"]
    rows = [
        (
            row["corpus"],
            row["languages"],
            row["read"],
            row["kept"],
            _losses(row["dropped"] | {"(clipped)": row["clipped"]}),
        )
        for row in corpora
    ]
    tables = [table(("Corpus", "Pair", "Read", "Kept", "Dropped"), rows)]
    if len(corpora) > 1:
        domains = list(dict.fromkeys(row["domain"] for row in corpora))
        grid = {pair: [counts.get(domain, 0) for domain in domains] for pair, counts in sorted(pairs.items())}
        grid["Total"] = list(map(sum, zip(*grid.values(), strict=True)))
        tables.append(table(("Pair", *domains, "Total"), ([pair, *row, sum(row)] for pair, row in grid.items())))
    if sides := report["languages"]:
        lengths = f"Words a line, 1 to {list(sides[0]['lengths'])[-1]}+"
        described = ((e["language"], e["lines"], e["pieces_per_word"], _histogram(e["lengths"])) for e in sides)
        tables.append(table(("Language", "Lines", "Pieces a word", lengths), described))
    shared: dict[str, list[str]] = {}
    for row in report["overlap"]:
        if row["in_train"]:
            shared.setdefault(row["set"], []).append(f"{row['in_train']:,} of {row['lines']:,} {row['language']}")
    if shared:
        lines = [f"Overlap: {', '.join(counts)} lines of {name} are in train" for name, counts in shared.items()]
        tables.append("\n".join([*lines, "filter.drop_overlap=true drops those pairs"]))
    return "\n\n".join(tables)


def synthetic_table(report: list[dict[str, Any]]) -> str:
    header = ("Corpus", "Read", "Kept", "Dropped before translation", "Dropped after it")
    return table(header, ((e["name"], e["read"], e["kept"], *map(_losses, e["dropped"].values())) for e in report))


def _losses(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {rule.replace('_', ' ')}" for rule, count in counts.items() if count)


def _histogram(counts: dict[str, int]) -> str:
    return "".join(_BARS[-(-count * (len(_BARS) - 1) // max(*counts.values(), 1))] for count in counts.values())
