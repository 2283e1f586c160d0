"""Checks on the model-written sample corpus."""

import re
from pathlib import Path

import pytest
from sample.write_sample import write_sample

DOMAINS = ("everyday", "survey")
LANGUAGES = ("en", "de", "fr", "cs")
SPLITS = ("train", "valid", "test")
SHARED_LINE = "Do you have time on Monday?"

Corpus = dict[tuple[str, str, str], list[str]]


def generate(folder: Path) -> Corpus:
    write_sample(folder)
    return {
        (domain, split, language): (folder / domain / f"{split}.{language}").read_text(encoding="utf-8").splitlines()
        for domain in DOMAINS
        for split in SPLITS
        for language in LANGUAGES
    }


@pytest.fixture(scope="module")
def corpus(tmp_path_factory: pytest.TempPathFactory) -> Corpus:
    return generate(tmp_path_factory.mktemp("sample"))


def test_files_are_aligned(corpus: Corpus) -> None:
    for (domain, split, _), lines in corpus.items():
        assert len(lines) == len(corpus[domain, split, "en"])
        assert 2900 < len(lines) < 3100 if split == "train" else len(lines) == 100


def test_output_is_deterministic(corpus: Corpus, tmp_path: Path) -> None:
    assert generate(tmp_path) == corpus


@pytest.mark.parametrize("domain", DOMAINS)
def test_english_lines_are_distinct(corpus: Corpus, domain: str) -> None:
    lines = [line for split in SPLITS for line in corpus[domain, split, "en"]]
    assert len(set(lines)) == len(lines)


@pytest.mark.parametrize("language", LANGUAGES)
def test_held_out_lines_are_new_but_their_words_are_not(corpus: Corpus, language: str) -> None:
    train = {line for domain in DOMAINS for line in corpus[domain, "train", language]}
    held_out = {line for domain in DOMAINS for split in ("valid", "test") for line in corpus[domain, split, language]}
    assert not held_out & train
    assert set(re.findall(r"\w+", " ".join(held_out))) <= set(re.findall(r"\w+", " ".join(train)))


def test_no_slot_is_left_unfilled(corpus: Corpus) -> None:
    assert not [line for lines in corpus.values() for line in lines if not line or re.search(r"[{}|]|  ", line)]


def test_quickstart_lines_open_the_test_files(corpus: Corpus) -> None:
    assert corpus["everyday", "test", "en"][:2] == ["My sister is reading a book in the garden.", SHARED_LINE]
    assert corpus["survey", "test", "en"][:2] == ["How much do you trust the police?", SHARED_LINE]
    assert corpus["everyday", "test", "fr"][1] == "As-tu le temps lundi\u00a0?"
    assert corpus["survey", "test", "fr"][1] == "Avez-vous le temps lundi\u00a0?"
