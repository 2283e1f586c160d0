#!/usr/bin/env python3
"""Reproduces wrong-language output after fine-tuning, separates its causes, and measures both guards.

Usage: wrong_language.py [FOLDER]. It takes about 40 minutes on one core, and needs FNMT_DATA.
"""

import json
import random
from collections.abc import Iterator
from pathlib import Path

import lab

from factored_nmt import Translator
from factored_nmt.corpus.lines import read_lines, write_line_groups
from factored_nmt.evaluation.metrics import Scorer
from factored_nmt.text.language_id import LanguageIdentifier

CONFIG = lab.ROOT / "configs" / "backtranslation.yaml"
FOLDER = lab.folder("wrong_language")
BASE = FOLDER / "base"
DIRECTIONS = [("en", "de"), ("en", "fr"), ("en", "cs"), ("de", "en")]
UNGUARDED, SHORT, REPLAY = "finetuning.guard=false", "finetuning.max_updates=200", "finetuning.replay=0.5"
FULL_RATE = "finetuning.learning_rate=0.003"


def written(name: str, lines: list[str]) -> Path:
    write_line_groups(FOLDER / name, [lines])
    return FOLDER / name


def dirty_german() -> Path:
    """45,000 German captions, and 5,000 in English, French and Czech."""
    lines = lab.lines("captions/mono.de")[:45_000] + lab.lines("captions/mono.en")[:3_000]
    lines += lab.lines("captions/train.fr")[:1_000] + lab.lines("captions/train.cs")[:1_000]
    random.Random(1).shuffle(lines)
    return written("dirty.de", lines)


def corpus(direction: str, source: Path, target: Path) -> dict:
    files = dict(zip(direction.split("-"), map(str, (source, target)), strict=True))
    return {"domain": "captions", "directions": [direction], "files": files, "filter": {"drop_wrong_language": False}}


def tuned(name: str, *overrides: str, on: list[dict] | None = None) -> Path:
    """Fine-tunes on these corpora, or else on the model's back-translation of the dirty text."""
    settings = [CONFIG, f"workdir={FOLDER / name}", f"start_from={BASE / 'model'}", *overrides]
    if not (FOLDER / name / "finetuned").exists():
        if not on:
            lab.fnmt("backtranslate", *settings, f"monolingual.0.files.de={dirty_german()}")
        lab.fnmt("finetune", *settings, "test=[]", f"finetuning.train={json.dumps(on or [])}")
    return FOLDER / name / "finetuned"


def synthetic(name: str) -> list[Path]:
    return [FOLDER / name / "rounds" / "1" / "synthetic" / f"captions.en-de.{side}.gz" for side in ("en", "de")]


def measured(name: str, models: list[Path], guard: bool = False) -> list[object]:
    translator, identifier = Translator(models, prune=False, guard=guard), LanguageIdentifier()
    wrong, bleu = [], []
    for source, target in DIRECTIONS:
        outputs = [best.text for (best,) in translator.n_best(lab.lines(f"captions/test.{source}"), 1, target, source)]
        wrong.append(100 * identifier.judge(outputs, target).wrong.mean())
        bleu.append(Scorer([lab.lines(f"captions/test.{target}")]).score(outputs).bleu)
    return [name, *wrong, *bleu]


def last_snapshots(folder: Path) -> list[Path]:
    return sorted((folder / "snapshots").iterdir())[-2:]


def outcomes() -> Iterator[list[object]]:
    yield measured("Starting model", [BASE / "model"])
    unchecked = "backtranslation.check_monolingual=false", "backtranslation.check_synthetic=false"
    plain = tuned("unguarded", UNGUARDED, FULL_RATE, *unchecked, "backtranslation.tag=false")
    yield measured("No checks, no replay, no guard, training's learning rate", [plain])
    yield measured("The same, decoded with the guard", [plain], guard=True)
    ensemble = last_snapshots(BASE) + last_snapshots(FOLDER / "unguarded" / "rounds" / "1")
    yield measured("Ensemble of two starting and two such snapshots", ensemble)
    yield measured("The same, decoded with the guard", ensemble, guard=True)
    yield measured("Defaults", [tuned("defaults")])
    real = corpus("en-de", lab.data("captions/train.en"), lab.data("captions/train.de"))
    # This gives en-de the share of each batch that it has above.
    yield measured("Real pairs in place of synthetic ones", [tuned("continued", "finetuning.replay=0.56", on=[real])])
    clean = corpus("en-de", *synthetic("defaults"))
    reckless = tuned("rolled-back", "finetuning.replay=0", FULL_RATE, "finetuning.max_updates=400", on=[clean])
    yield measured("The guard alone: no replay at first, training's rate, 400 updates", [reckless])


def causes() -> Iterator[list[object]]:
    (english, german), dirty = synthetic("defaults"), corpus("en-de", *synthetic("unguarded"))
    sources = list(read_lines(english))[:15_000]
    sources[::3] = Translator(BASE / "model", beam=1).translate(sources[::3], "fr", "en")
    mixed = corpus("en-de", written("mixed.en", sources), written("mixed.de", list(read_lines(german))[:15_000]))
    # Each pair is filed under a direction whose target is the language of its source.
    train = {language: lab.data(f"captions/train.{language}") for language in ("en", "de", "fr", "cs")}
    swapped = [corpus("de-en", english, german), corpus("en-de", train["de"], train["en"])]
    swapped += [corpus("de-en", train["en"], train[language]) for language in ("fr", "cs")]
    variants = {
        "None": ([corpus("en-de", english, german)], [REPLAY]),
        "10% foreign lines in the monolingual text": ([dirty], [REPLAY]),
        "A third of the synthetic sources in French": ([mixed], [REPLAY]),
        "Only German is tuned, without replay": ([corpus("en-de", english, german)], []),
        "The factor names the source's language in all pairs": (swapped, []),
    }
    for number, (name, (corpora, overrides)) in enumerate(variants.items()):
        quick = UNGUARDED, FULL_RATE, SHORT, "finetuning.checks=1", "finetuning.check_lines=100"
        yield measured(name, [tuned(f"cause-{number}", *quick, *overrides, on=corpora)])


def main() -> None:
    if not (BASE / "reports" / "test.json").exists():
        lab.fnmt("run", CONFIG, f"workdir={BASE}")
    names = ["-".join(direction) for direction in DIRECTIONS]
    header = [f"Wrong %, {names[0]}", *names[1:], f"BLEU, {names[0]}", *names[1:]]
    lab.print_table(["Fine-tuning", *header], outcomes())
    lab.print_table(["Fault", *header], causes())


if __name__ == "__main__":
    main()
