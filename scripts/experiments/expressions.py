#!/usr/bin/env python3
"""Extracts English-Czech and English-German expressions, and trains with none, with them once, and with them twice.

Usage: expressions.py [FOLDER]. Each of the three systems takes eight minutes on one core. Needs FNMT_DATA.
"""

import json
import random
import re
from collections.abc import Iterator
from pathlib import Path

import lab
import yaml

from factored_nmt import Translator
from factored_nmt.corpus.lines import read_lines, write_line_groups
from factored_nmt.mwe.matching import Patterns, shipped_patterns
from factored_nmt.mwe.tagged import Sentence, Token, written
from factored_nmt.mwe.udpipe import load_tagger
from factored_nmt.text.stems import stemmer

FOLDER = lab.folder("expressions")
CONFIG = lab.ROOT / "configs" / "expressions.yaml"
TREEBANKS = {"en": ["ewt_dev.en", "pud.en"], "de": ["pud.de"], "cs": ["pud.cs"]}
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


def stems(text: str) -> set[str]:
    return set(map(stemmer("en"), re.findall(r"\w+", text.lower())))


def share_found(marked: list[tuple[str, list[str]]]) -> list[object]:
    """An expression is found if one of its candidates has all its words, and at most two more."""
    found = [any(stems(text) <= own and len(own - stems(text)) <= 2 for own in map(stems, c)) for text, c in marked]
    return [len(found), 100 * sum(found) / len(found)]


def recall() -> Iterator[list[object]]:
    patterns = Patterns(shipped_patterns("en"))

    def candidates(sentence: Sentence) -> list[str]:
        return [written(sentence[start:end]) for start, end in patterns.spans([sentence])]

    marked = []
    for block in "\n".join(lab.lines("mwe/parseme.en.cupt")).split("\n\n"):
        rows = [row for line in block.split("\n") if (row := line.split("\t"))[0].isdigit()]
        words: dict[str, str] = {}
        for row in rows:
            for number in re.findall(r"\d+", row[10]):
                words[number] = f"{words.get(number, '')} {row[1]}"
        marked += [(text, candidates([Token(*row[1:4], True) for row in rows])) for text in words.values()]
    yield ["PARSEME", "English candidates, from its own tags", *share_found(marked)]

    rows = [line.split("\t") for line in lab.lines("mwe/alphamwe.en-de.tsv")[1:]]
    alpha = [
        (re.sub(r"\(.*?\)|, *non-MWE", " ", text), row[1])
        for row in rows
        for texts in re.findall(r"\[ *sourceV?MWE *:(.*?)\]", row[3])
        for text in texts.split(";")
        if text.strip()
    ]
    tag = load_tagger(tagger("en"), "en").tag
    yield ["AlphaMWE", "English candidates", *share_found([(text, candidates(tag(line))) for text, line in alpha])]
    files = [FOLDER / f"with_alphamwe.{language}" for language in ("en", "de")]
    for column, path in enumerate(files, 1):
        write_line_groups(path, [read_lines(FOLDER / f"train{path.suffix}"), (row[column] for row in rows)])
    options = ["--from", "en", "--to", "de", "--source-tagger", tagger("en"), "--target-tagger", tagger("de")]
    for count in (2, 1):
        found = [
            line.split("\t")[0]
            for line in lab.output_of("mwe", "extract", *files, *options, "--min-count", count).splitlines()
        ]
        marked = [(text, [each for each in found if text.split()[0].lower()[:3] in each.lower()]) for text, _ in alpha]
        yield ["AlphaMWE", f"Extracted pairs, `--min-count {count}`", *share_found(marked)]


def model(name: str) -> Path:
    if not (FOLDER / name / "reports" / "curves.png").exists():
        config = yaml.safe_load(CONFIG.read_text()) | {"workdir": str(FOLDER / name)}
        if copies := SYSTEMS[name]:
            config["text_models"] = str(FOLDER / "baseline" / "prepared" / "6-shard" / "text")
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
    lab.print_table(["Marked in", "Looked for among", "Expressions", "Recall, %"], list(recall()))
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
