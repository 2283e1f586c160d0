"""Tagged sentences from CoNLL-U. A token is a word as written: German `zum` is one, with its first part's tag."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from factored_nmt.corpus.lines import read_lines
from factored_nmt.errors import UserError

TAGS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)
_KNOWN_TAGS = {tag: tag for tag in TAGS} | {"CONJ": "CCONJ"}  # its name before version 2 of Universal Dependencies


class Token(NamedTuple):
    form: str
    lemma: str
    tag: str
    space_after: bool


Sentence = list[Token]


class Block(NamedTuple):
    """A sentence as it stands in its file."""

    first_line: int
    text: str


def is_conllu(path: Path) -> bool:
    lines = (line for line in islice(read_lines(path), 1000) if line.strip() and not line.startswith("#"))
    columns = next(lines, "").split("\t")
    return len(columns) > 3 and columns[0].partition("-")[0].isdigit()


def blocks(path: Path) -> Iterator[Block]:
    """Parsing is left to the workers."""
    lines: list[str] = []
    number = 0
    for number, line in enumerate(read_lines(path), 1):
        if line and not line.isspace():
            lines.append(line)
        elif lines:
            if _is_sentence(lines):
                yield Block(number - len(lines), "\n".join(lines))
            lines = []
    if lines and _is_sentence(lines):
        yield Block(number + 1 - len(lines), "\n".join(lines))


def _is_sentence(lines: list[str]) -> bool:
    """An empty one has its text or its number, unlike a comment on the whole file."""
    return lines[-1][0] != "#" or any(line.startswith(("# text", "# sent_id")) for line in lines)


def parse(block: Block, path: Path) -> Sentence:
    tokens: Sentence = []
    joined_to, untagged = 0, False
    for number, line in enumerate(unicodedata.normalize("NFC", block.text).split("\n"), block.first_line):
        if line[0] == "#":
            continue
        columns = line.split("\t")
        if len(columns) < 4 or not (place := columns[0]).replace("-", "").replace(".", "").isdecimal():
            raise UserError(f"{path}, line {number}: CoNLL-U has a number, form, lemma and tag, parted by tabs")
        _, form, lemma, tag = columns[:4]
        space_after = len(columns) < 10 or "SpaceAfter=No" not in columns[9]
        if "-" in place:
            tokens.append(Token(form, form, "X", space_after))
            joined_to, untagged = int(place.rpartition("-")[2] or 0), True
        elif "." not in place and tag != "SPACE":  # spaCy makes a token of a second space
            if tag not in _KNOWN_TAGS:
                raise UserError(f"{path}, line {number}: '{tag}' is not a universal tag, such as NOUN or ADP")
            if int(place) > joined_to:
                tokens.append(Token(form, form if lemma == "_" else lemma, _KNOWN_TAGS[tag], space_after))
            elif untagged:
                tokens[-1], untagged = tokens[-1]._replace(tag=_KNOWN_TAGS[tag]), False
    return tokens


def written(tokens: Iterable[Token]) -> str:
    return " ".join("".join(token.form + " " * token.space_after for token in tokens).split())


def as_conllu(sentence: Sentence) -> str:
    """With its text, so that an empty sentence has a block too."""
    rows = (
        f"{number}\t{form}\t{lemma}\t{tag}\t_\t_\t_\t_\t_\t{'_' if space_after else 'SpaceAfter=No'}\n"
        for number, (form, lemma, tag, space_after) in enumerate(sentence, 1)
    )
    return f"# text = {written(sentence)}\n{''.join(rows)}"
