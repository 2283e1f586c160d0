"""Arguments that several commands share, and how their results are printed."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from factored_nmt.errors import UserError


def dash_is_standard(path: Path | None) -> Path | None:
    return None if path == Path("-") else path


ConfigFile = Annotated[Path, Argument(metavar="CONFIG", description="The system's YAML file.")]
Overrides = Annotated[
    list[str] | None, Argument(metavar="[key=value ...]", description="Such as training.max_minutes=5.")
]
ModelFolder = Annotated[Path, Option("-m", "--model", description="A model folder.")]
ModelFolders = Annotated[list[Path], Option("-m", "--model", description="A model folder. Repeat it for an ensemble.")]
To = Annotated[str | None, Option("--to", description="Target language, such as de or German.")]
From = Annotated[str | None, Option("--from", description="Source language. Default: detected for each line.")]
Domain = Annotated[str | None, Option(description="Default: the first that the model has for the target language.")]
Input = Annotated[
    Path | None, Option("-i", "--input", callback=dash_is_standard, description="Default: standard input.")
]
Output = Annotated[
    Path | None, Option("-o", "--output", callback=dash_is_standard, description="Default: standard output.")
]
NewFolder = Annotated[Path, Option("-o", "--output", description="A new folder.")]
Html = Annotated[Path | None, Option(description="Also write a self-contained page.")]
Guard = Annotated[
    bool, Option(description="Keep to the target language's pieces, and decode wrong-language lines again.")
]
AsJson = Annotated[bool, Option("--json", description="Write JSON.")]
Beam = Annotated[int | None, Option(description="1 is greedy search. Default: the model's, usually 5.")]
Device = Annotated[str, Option(description="auto, cpu, cuda or cuda:N.")]
Weights = Annotated[list[float] | None, Option("--weight", description="One for each model. Default: equal.")]
LogLinear = Annotated[
    bool, Option("--log-linear", description="Average the models' log probabilities, not their probabilities.")
]
LengthPenalty = Annotated[
    float | None, Option(description="Power of the length that divides a score. Default: the model's.")
]


Memories = Annotated[
    list[Path] | None,
    Option("--memory", description="TMX, a table whose header names the languages, or aligned files."),
]
Glossaries = Annotated[
    list[Path] | None, Option("--glossary", description="A table of terms that the output must use.")
]
Fills = Annotated[list[Path] | None, Option("--fills", description="A table of what replaces [country] and the like.")]
Country = Annotated[
    str | None, Option(description="Whose entries of those three come first. Default: as in --to de-AT.")
]
Qe = Annotated[
    Path | None, Option("--qe", description="A quality estimator, to mark each line keep, post-edit or redo.")
]
METRIC_TITLES = {"bleu": "BLEU", "chrf": "chrF"}


def country_of(country: str | None, to: str | None) -> str:
    from factored_nmt.languages import country_code

    return country or country_code(to or "", tagged=True)


def or_blank(value: object) -> object:
    return "" if value is None else value


def protect_files(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """No output may replace an input, or another output."""
    written = [path for path in outputs if path and (path.is_file() or not path.exists())]
    for number, output in enumerate(written):
        if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
            raise UserError(f"the output {output} is also an input, and would be lost; name another")
        if output.resolve() in map(Path.resolve, written[:number]):
            raise UserError(f"{output} is named for two outputs; name another for one")


def require_tsv(*outputs: Path | None) -> None:
    for path in outputs:
        if path and {".csv", ".xlsx", ".xls", ".tmx"} & {suffix.lower() for suffix in path.suffixes}:
            raise UserError(f"{path} would hold tab-separated text; end its name in .tsv")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Plain aligned columns, numbers to the right, which read well in a terminal and in a log."""
    rows = list(rows)
    numeric = [any(isinstance(row[column], int | float) for row in rows) for column in range(len(header))]
    formats = {int: ",", float: ".2f"}
    cells = [list(header), *([format(value, formats.get(type(value), "")) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric, strict=True)
        ).rstrip()
        for row in cells
    )


def assessment_table(results: Sequence[dict[str, Any]]) -> str:
    """Test sets with their audit and, where they have references, their scores."""
    titles = {"set": "Test set", **METRIC_TITLES, "lines": "Lines", "wrong": "Wrong language"}
    titles |= {"undecided": "Undecided", "copied": "Copied"}
    keys = [key for key in titles if key in results[0]]
    lines = [table([titles[key] for key in keys], ([result[key] for key in keys] for result in results))]
    for metric in ("bleu", "chrf") if "bleu" in keys else ():
        lines += dict.fromkeys(f"{titles[metric]} {result[f'{metric}_signature']}" for result in results)
    for result in results:
        if "seen" in result and 100 * result["seen"]["lines"] >= result["lines"]:
            rest = ", ".join(f"{title} {result['unseen'][m] or 0:.2f}" for m, title in METRIC_TITLES.items())
            others = f"; on the others, {rest}" if result["unseen"]["lines"] else ""
            lines.append(f"{result['set']}: {result['seen']['lines']:,} sources are in train{others}")
    return "\n".join(lines + [f"{result['set']}: {result['note']}" for result in results if "note" in result])
