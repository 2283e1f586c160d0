"""Learning the truecasers and the vocabulary from a sample, or taking a model's, and loading them in workers."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from math import ceil
from pathlib import Path

import numpy as np

from factored_nmt.config.data import Corpus
from factored_nmt.config.schema import TokenizerKind
from factored_nmt.corpus.lines import batched
from factored_nmt.hardware import usable_cores
from factored_nmt.parallel import Runner
from factored_nmt.prepare.plan import REUSED, Plan
from factored_nmt.prepare.stages import Stage, read_part
from factored_nmt.storage import file_digest, read_json, write_bytes, write_json
from factored_nmt.text.codec import SUBWORDS_FILE, TextCodec
from factored_nmt.text.imported_subwords import ImportedSubwords
from factored_nmt.text.subwords import Subwords, learn_subwords, tokens_of
from factored_nmt.text.tokenizer import Tokenizer
from factored_nmt.text.truecaser import CASING_MARK, Truecaser, count_forms
from factored_nmt.text.words import Words

_TRUECASER_LINES = 2_000_000
_COUNTED_AT_ONCE = 200_000
_FORMS_FILE = "forms.json"


# Workers keep their models, and the word caches inside them, from one part to the next.
@lru_cache(maxsize=1)
def _reused(model: Stage) -> TextCodec:
    return TextCodec.load(model.folder)


@lru_cache(maxsize=4)
def tokenizer(model: Stage | TokenizerKind, language: str) -> Tokenizer:
    return _reused(model).tokenizers[language] if isinstance(model, Stage) else Tokenizer(language, model)


@lru_cache(maxsize=4)
def truecaser(model: Stage, language: str) -> Truecaser | None:
    if model.step == REUSED:
        return _reused(model).truecasers.get(language)
    return Truecaser(read_json(model.folder / _FORMS_FILE))


@lru_cache(maxsize=1)
def subwords(model: Stage) -> Subwords | ImportedSubwords:
    return _reused(model).subwords if model.step == REUSED else Subwords((model.folder / SUBWORDS_FILE).read_bytes())


def finished_codec(plan: Plan, piece_counts: dict[str, np.ndarray]) -> TextCodec:
    languages = plan.factors.languages
    if plan.reused:
        codec = _reused(plan.reused)
        tokenizers = {language: codec.tokenizers[language] for language in languages}
        return replace(codec, factors=plan.factors, tokenizers=tokenizers, piece_counts=piece_counts)
    cased = languages if plan.config.text.truecase else []
    truecasers = {each: model for each in cased if (model := truecaser(plan.truecaser(each), each))}
    codec = TextCodec.new(plan.config.text, plan.factors, subwords(plan.vocabulary), truecasers)
    return replace(codec, piece_counts=piece_counts)


def learn_truecasers(plan: Plan, runner: Runner) -> None:
    for language in plan.factors.languages if plan.config.text.truecase and not plan.reused else ():
        if not (stage := plan.truecaser(language)).finished:
            counts, _ = _count_sample(plan, runner, plan.tokenized, language, _TRUECASER_LINES, count_forms)
            stage.begin()
            write_json(path := stage.folder / _FORMS_FILE, list(Truecaser.learn(counts).forms.values()))
            stage.finish(digest=file_digest(path))


def learn_vocabulary(plan: Plan, runner: Runner) -> None:
    if plan.reused or (stage := plan.vocabulary).finished:
        return
    settings = plan.config.subwords
    sizes = {language: _lines(plan, plan.truecased, language) for language in plan.factors.languages}
    tokens: Counter[str] = Counter()
    for language, wanted in sample_sizes(sizes, settings.sample_lines, settings.temperature).items():
        counts, read = _count_sample(plan, runner, plan.truecased, language, wanted, _count_tokens)
        tokens.update({token: max(1, round(count * wanted / read)) for token, count in counts.items()})
    stage.begin()
    write_bytes(path := stage.folder / SUBWORDS_FILE, learn_subwords(tokens, settings.vocab_size, usable_cores()))
    stage.finish(digest=file_digest(path))


def sample_sizes(sizes: dict[str, int], most_lines: int, temperature: float) -> dict[str, float]:
    """Lines to draw from each language: small ones are repeated and large ones thinned out."""
    shares = {language: size ** (1 / temperature) for language, size in sizes.items()}
    total = min(most_lines, sum(sizes.values()))
    return {language: total * share / sum(shares.values()) for language, share in shares.items()}


def _lines(plan: Plan, stage_of: Callable[[Corpus], Stage], language: str) -> int:
    return sum(stage_of(corpus).result()["sides"][language]["lines"] for corpus in plan.corpora_with(language))


def _count_sample(
    plan: Plan,
    runner: Runner,
    stage_of: Callable[[Corpus], Stage],
    language: str,
    wanted: float,
    count: Callable[[list[str]], Counter[str]],
) -> tuple[Counter[str], float]:
    """Counts over at most `wanted` evenly spaced lines of a language, and how many lines those were."""
    size = _lines(plan, stage_of, language)
    stride = ceil(size / wanted)
    stages = [(stage_of(corpus), plan.parts(corpus)) for corpus in plan.corpora_with(language)]
    paths = [stage.text(part, language) for stage, parts in stages for part in parts]
    # Few tasks, since this process adds up their counts alone.
    shares = min(len(paths), runner.workers)
    total: Counter[str] = Counter()
    for counts in runner.map(_count_parts, ((paths[first::shares], stride, count) for first in range(shares))):
        total.update(counts)
    return total, size / stride


def _count_parts(paths: list[Path], stride: int, count: Callable[[list[str]], Counter[str]]) -> Counter[str]:
    lines = chain.from_iterable(list(filter(None, read_part(path)))[::stride] for path in paths)
    total: Counter[str] = Counter()
    for batch in batched(lines, _COUNTED_AT_ONCE):
        total.update(count(batch))
    return total


def _count_tokens(lines: list[str]) -> Counter[str]:
    return Words(lines).count(lambda word: () if word[0] == CASING_MARK else tokens_of(word))
