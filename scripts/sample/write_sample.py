"""Expand the phrase tables beside this file into a small parallel corpus.

The tables were written by a language model and have not been checked by native speakers. The corpus is for the
quickstart and the tests: scores on it say nothing about translation quality on real text.
"""

import argparse
import itertools
import random
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

DOMAINS = ("everyday", "survey")
LANGUAGES = ("en", "de", "fr", "cs")
GENERATED_LINES = 3200
HELD_OUT_LINES = 100

Row = tuple[str, ...]  # One text per language, in the order of LANGUAGES.


def parse_rows(block: str) -> list[Row]:
    return [tuple(cell.strip() for cell in line.split("|")) for line in block.splitlines()]


def expand(template: Row, slots: dict[str, list[Row]], rng: random.Random) -> Iterator[tuple[Row, list[Row]]]:
    """Yield every sentence of a template in random order, with the template and fillers it is made of."""
    names = re.findall(r"{(\w+)}", template[0])
    choices = list(itertools.product(*(slots[name] for name in names)))
    rng.shuffle(choices)
    for fillers in choices:
        texts = [
            text.format_map({name: filler[column] for name, filler in zip(names, fillers, strict=True)})
            for column, text in enumerate(template)
        ]
        yield tuple(text[0].upper() + text[1:] for text in texts), [template, *fillers]


def split_domain(domain: str) -> dict[str, list[Row]]:
    table = yaml.safe_load(Path(__file__).with_name(f"{domain}.yaml").read_text(encoding="utf-8"))
    rng = random.Random(domain)
    slots = {name: parse_rows(block) for name, block in table["slots"].items()}
    shared = parse_rows(table["shared_templates"])
    expansions = [list(expand(template, slots, rng)) for template in parse_rows(table["templates"]) + shared]
    # Templates take turns, so that those with many combinations do not crowd out the rest.
    sentences = {item[0][0]: item for turn in itertools.zip_longest(*expansions) for item in turn if item}
    test = [sentences.pop(english)[0] for english in table["quickstart"]]
    chosen = list(sentences.values())[:GENERATED_LINES]
    rng.shuffle(chosen)

    train, valid = parse_rows(table.get("fixed", "")), []
    trained: set[Row] = set()
    for row, parts in chosen:
        held_out = valid if len(valid) < HELD_OUT_LINES else test
        # Held-out lines only recombine what train has. A shared line could be in the other domain's train.
        if len(held_out) < HELD_OUT_LINES and trained.issuperset(parts) and parts[0] not in shared:
            held_out.append(row)
        else:
            train.append(row)
            trained.update(parts)
    rng.shuffle(train)
    return {"train": train, "valid": valid, "test": test}


def write_sample(folder: Path) -> None:
    """Write the line-aligned files folder/DOMAIN/SPLIT.LANGUAGE."""
    for domain in DOMAINS:
        (folder / domain).mkdir(parents=True, exist_ok=True)
        for split, rows in split_domain(domain).items():
            for language, lines in zip(LANGUAGES, zip(*rows, strict=True), strict=True):
                text = "\n".join(lines) + "\n"
                if language == "fr":
                    # Added here because no-break spaces would be invisible in the tables.
                    text = re.sub(r" (?=[?!:»])|(?<=«) ", "\u00a0", text)
                (folder / domain / f"{split}.{language}").write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path, help="folder to write the corpus to")
    write_sample(parser.parse_args().out_dir)
