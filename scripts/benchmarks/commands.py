"""Every command as a whole process, on a small input and a large one. The text is a shuffle of Tatoeba."""

import random
import shlex
import shutil
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from xml.sax.saxutils import escape

import xlsxwriter
import yaml

from benchmarks.bench import FNMT, Bench, print_table
from factored_nmt.corpus.lines import read_lines, write_line_groups
from factored_nmt.corpus.tmx import write_tmx
from factored_nmt.records import Direction

_SMALL = 100
_ROUTE = "-m MODEL --from en --to de"
_PAIRS = "--expressions expressions.tsv --source en --ref de --from en --to de"
_API = "import factored_nmt as f; en, de = (open(n).read().split('\\n')[:-1] for n in ('en', 'de')); "
# A name, the command, and the lines of its large input. Later ones use what earlier ones wrote.
_CASES = (
    ("`prepare`", "prepare config.yaml", 100_000),
    ("`export tokens`", "export tokens config.yaml -o tokens", 100_000),
    ("`train`, 10 updates", "train config.yaml", 100_000),
    ("`test`", "test config.yaml start_from=MODEL workdir=known", 5000),
    ("`backtranslate`", "backtranslate config.yaml start_from=MODEL", 5000),
    ("`finetune`, 10 updates", "finetune config.yaml start_from=MODEL finetuning.guard=false test=[]", 5000),
    ("`translate`", f"translate {_ROUTE} -i en -o out", 5000),
    ("`translate` with XLIFF", f"translate {_ROUTE} -i in.xlf -o out.xlf", 5000),
    ("`translate --qe`", f"translate {_ROUTE} -i en -o out --qe ESTIMATOR", 5000),
    ("`Translator.translate`", f"-c \"{_API}f.Translator('MODEL').translate(en, 'de', 'en')\"", 5000),
    ("`score`", f"score {_ROUTE} -i en -t de -o out", 5000),
    ("`submit`, two models", f"submit en {_ROUTE} -m MODEL --ref de -o out", 5000),
    ("`review`", f"review en {_ROUTE} --memory memory.tmx -o review.xlsx", 5000),
    ("`sheet`", f"sheet in.xlsx {_ROUTE} --column text -o out.xlsx", 5000),
    ("`attention`, as a page", f"attention {_ROUTE} -i en -o out.html", 5000),
    ("`encode`", f"encode {_ROUTE} -i en -o pieces", 100_000),
    ("`decode`", "decode -m MODEL --lang en -i pieces -o out", 100_000),
    ("`audit`", "audit --lang de de --source en", 100_000),
    ("`evaluate`", "evaluate --ref de spoilt", 100_000),
    ("`evaluate --html`", "evaluate --ref de spoilt --html out.html", 100_000),
    ("`export tmx`", "export tmx memory.tmx --from en --to de -o out.tmx", 100_000),
    ("`qe label`", "qe label -i edits.tsv -o out.tsv", 100_000),
    ("`qe train`, birnn", "qe train --arch birnn --train edits.tsv --valid few.tsv -o estimator", 5000),
    ("`qe predict`", "qe predict -m ESTIMATOR -i edits.tsv -o out", 100_000),
    ("`Estimator.predict`", f"-c \"{_API}f.Estimator.load('ESTIMATOR').predict(list(zip(en, de)))\"", 100_000),
    ("`qe evaluate`", "qe evaluate -m ESTIMATOR -i edits.tsv", 5000),
    ("`mwe tag`", "mwe tag -m ../en.udpipe --lang en -i en -o en.conllu", 100_000),
    ("", "mwe tag -m ../de.udpipe --lang de -i de -o de.conllu", 100_000),
    ("`mwe extract`", "mwe extract en.conllu de.conllu --from en --to de -o expressions.tsv --min-count 1", 100_000),
    ("`mwe testset`", f"mwe testset {_PAIRS} -o picked", 100_000),
    ("`mwe evaluate`", f"mwe evaluate {_PAIRS} spoilt", 100_000),
)
_WITHOUT_TEXT = (
    ("`--help`", "--help"),
    ("`average`, two models", "average MODEL MODEL -o mean"),
    ("`export sockeye`", "export sockeye MODEL -o sockeye"),
    ("`import sockeye`", "import sockeye sockeye -o imported"),
    ("`export ctranslate2`", "export ctranslate2 MODEL -o ctranslate2"),
)


def every_command(bench: Bench) -> None:
    """Seconds for each command and for the Python API. The model must translate en-de and de-en."""
    root, model = bench.fresh("commands"), bench.options.model[0].resolve()
    pairs = list(zip(*(read_lines(bench.data / f"everyday/en-de.{side}.gz") for side in ("en", "de")), strict=True))
    random.Random(0).shuffle(pairs)
    folders = {size: _inputs(root / str(size), pairs[:size], model) for size in (_SMALL, 5000, 100_000)}

    def seconds(command: str, folder: Path) -> float:
        words = shlex.split(command.replace("MODEL", str(model)).replace("ESTIMATOR", str(root / "estimator")))
        return bench.run([*([sys.executable] if words[0] == "-c" else FNMT), *words], folder / "log")

    def rows() -> Iterator[list[object]]:
        for name, command in _WITHOUT_TEXT:
            yield [name, seconds(command, root), "", ""]
        for language in ("de", "en"):
            taken = seconds(f"mwe tagger {bench.data}/treebanks/pud.{language}.conllu.gz -o {language}.udpipe", root)
        yield ["`mwe tagger`", "", "1,000", taken]
        seconds("qe train --arch birnn --train edits.tsv --valid edits.tsv -o ../estimator", folders[_SMALL])
        for name, command, size in _CASES:
            times = [seconds(command, folders[each]) for each in (_SMALL, size)]
            if name:
                yield [name, times[0], f"{size:,}", times[1]]

    print_table("Whole commands", ["Command", f"Seconds for {_SMALL} lines", "Large input", "Seconds"], rows())


def _inputs(folder: Path, pairs: list[tuple[str, str]], model: Path) -> Path:
    shutil.copytree(model, folder / "known" / "model")
    chance, (sources, targets) = random.Random(0), zip(*pairs, strict=True)
    words = " ".join(targets).split()
    spoilt = [" ".join(chance.choice([w, w, w, chance.choice(words)]) for w in line.split()) for line in targets]
    edits = ["src\tmt\tpe", *map("\t".join, zip(sources, spoilt, targets, strict=True))]
    units = (f'<trans-unit id="{n}"><source>{escape(line)}</source></trans-unit>' for n, line in enumerate(sources))
    texts = {"en": sources, "de": targets, "spoilt": spoilt, "edits.tsv": edits, "few.tsv": edits[:_SMALL]}
    texts["in.xlf"] = ['<xliff version="1.2"><file source-language="en"><body>', *units, "</body></file></xliff>"]
    for name, lines in texts.items():
        write_line_groups(folder / name, [lines])
    with (folder / "memory.tmx").open("wb") as file:  # every other line, so that the rest get near matches
        write_tmx(file, ((*pair, "", "") for pair in islice(pairs, 0, None, 2)), Direction("en", "de"))
    with xlsxwriter.Workbook(folder / "in.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", *sources])
    corpus = [{"files": {"en": "en", "de": "de"}}]
    config = {"workdir": "run", "train": corpus, "test": corpus, "monolingual": [{"files": {"de": "spoilt"}}]}
    config |= {"training": {"max_updates": 10}, "finetuning": {"max_updates": 10}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder
