#!/usr/bin/env python3
"""Extracts English-Czech and English-German expressions, and trains with none, with them once, and with them twice.

Usage: expressions.py [FOLDER]. Each of the three systems takes eight minutes on one core. Needs FNMT_DATA.
"""

import json
import random
from collections.abc import Iterator
from pathlib import Path

import lab
import yaml

from factored_nmt import Translator
from factored_nmt.corpus.lines import read_lines, write_line_groups

FOLDER = lab.folder("expressions")
CONFIG = lab.ROOT / "configs" / "expressions.yaml"
TREEBANKS = {"en": ["ewt_dev.en", "pud.en"], "de": ["pud.de"], "cs": ["pud.cs"], "lv": ["lvtb_dev.lv"]}
TARGETS, DOMAINS = ("cs", "de"), ("captions", "news")
SYSTEMS = {"baseline": 0, "once": 1, "twice": 2}


def tagger(language: str) -> Path:
    if not (path := FOLDER / f"{language}.udpipe").exists():
        lab.fnmt("mwe", "tagger", *(lab.data(f"treebanks/{name}.conllu") for name in TREEBANKS[language]), "-o", path)
    return path


def tagged(language: str) -> Path:
    if not (path := FOLDER / f"train.{language}.conllu").exists():
        write_line_groups(text := FOLDER / f"train.{language}", (lab.lines(f"{d}/train.{language}") for d in DOMAINS))
        lab.fnmt("mwe", "tag", "-m", tagger(language), "--lang", language, "-i", text, "-o", path)
    return path


def expressions(target: str) -> Path:
    if not (path := FOLDER / f"en-{target}.tsv").exists():
        lab.fnmt("mwe", "extract", tagged("en"), tagged(target), "--from", "en", "--to", target, "-o", path)
    return path


def counts() -> Iterator[list[object]]:
    for target in TARGETS:
        pairs = [line.split("\t")[:2] for line in read_lines(expressions(target))][1:]
        write_line_groups(FOLDER / f"sample.en-{target}.tsv", [map("\t".join, random.Random(2).sample(pairs, 100))])
        yield [f"en-{target}", len(pairs), sum(all(" " in side for side in pair) for pair in pairs)]


def model(name: str) -> Path:
    if not (FOLDER / name / "reports" / "curves.png").exists():
        config = yaml.safe_load(CONFIG.read_text()) | {"workdir": str(FOLDER / name)}
        if copies := SYSTEMS[name]:
            config["text_models"] = str(model("baseline"))
            config["train"] += [
                {"file": str(expressions(target)), "languages": ["en", target], "mix": {"copies": copies}}
                for target in TARGETS
            ]
        (FOLDER / f"{name}.yaml").write_text(yaml.safe_dump(config))
        lab.fnmt("run", FOLDER / f"{name}.yaml")
    return FOLDER / name / "model"


def results() -> Iterator[list[object]]:
    models = list(map(model, SYSTEMS))
    for target in TARGETS:
        for domain in DOMAINS:
            source, reference = lab.data(f"{domain}/test.en"), lab.data(f"{domain}/test.{target}")
            outputs = [FOLDER / name / f"{domain}.{target}" for name in SYSTEMS]
            for folder, output in zip(models, outputs, strict=True):
                write_line_groups(output, [Translator(folder).translate(list(read_lines(source)), target, "en")])
            whole = json.loads(lab.output_of("evaluate", "--ref", reference, *outputs, "--json"))
            command = ["mwe", "evaluate", "--expressions", expressions(target), "--source", source, "--ref", reference]
            command += ["--from", "en", "--to", target, "--json", *(part for each in models for part in ("-m", each))]
            for name, scores, own in zip(SYSTEMS, whole, json.loads(lab.output_of(*command)), strict=True):
                p = f"{scores['bleu_p']:.3f}" if "bleu_p" in scores else ""
                shares = own["as_in_reference"], own["attention_within"], own["attention_if_even"]
                yield [f"en-{target} {domain}", name, scores["bleu"], p, own["expressions"], *shares]


def main() -> None:
    lab.print_table(["Direction", "Pairs", "With several words on both sides"], list(counts()))
    header = [
        "Test set",
        "System",
        "BLEU",
        "p",
        "Expressions",
        "As in reference, %",
        "Attention within, %",
        "If even, %",
    ]
    lab.print_table(header, list(results()))


if __name__ == "__main__":
    main()
