"""Steps 2 to 4: tokenize, truecase and segment. Each side of a corpus is done once, whatever directions it serves."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from factored_nmt.config.schema import Corpus, TokenizerKind
from factored_nmt.prepare.filtering import kept_rows
from factored_nmt.prepare.plan import Plan, Stage, read_part, write_part
from factored_nmt.prepare.runner import Runner
from factored_nmt.shards import token_type
from factored_nmt.storage import read_json, write_json
from factored_nmt.text.codec import SUBWORDS_FILE, TextCodec
from factored_nmt.text.subwords import Subwords, learn_subwords, tokens_of
from factored_nmt.text.tokenizer import Tokenizer
from factored_nmt.text.truecaser import Casing, Truecaser, count_forms

_TRUECASER_LINES = 2_000_000
_FORMS_FILE = "forms.json"

# Workers keep their models, and the word caches inside them, from one part to the next.
_tokenizer = lru_cache(maxsize=8)(Tokenizer)


@lru_cache(maxsize=8)
def _truecaser(model: Stage) -> Truecaser:
    return Truecaser(read_json(model.folder / _FORMS_FILE))


@lru_cache(maxsize=1)
def _subwords(model: Stage) -> Subwords:
    return Subwords((model.folder / SUBWORDS_FILE).read_bytes())


def learnt_codec(plan: Plan) -> TextCodec:
    cased = plan.factors.languages if plan.config.text.truecase else []
    truecasers = {language: _truecaser(plan.truecaser(language)) for language in cased}
    return TextCodec.new(plan.config.text, plan.factors, _subwords(plan.vocabulary), truecasers)


def tokenize_corpora(plan: Plan, runner: Runner) -> None:
    kind = plan.config.text.tokenizer
    _transform(plan, runner, plan.filtered, plan.tokenized, _tokenize_part, lambda _: kind)


def truecase_corpora(plan: Plan, runner: Runner) -> None:
    enabled = plan.config.text.truecase
    for language in plan.factors.languages:
        if enabled and not (stage := plan.truecaser(language)).finished:
            counts, _ = _count_sample(plan, runner, plan.tokenized, language, _TRUECASER_LINES, count_forms)
            stage.begin()
            write_json(stage.folder / _FORMS_FILE, list(Truecaser.learn(counts).forms.values()))
            stage.finish()
    models = {language: plan.truecaser(language) if enabled else None for language in plan.factors.languages}
    _transform(plan, runner, plan.tokenized, plan.truecased, _truecase_part, models.get)


def segment_corpora(plan: Plan, runner: Runner) -> None:
    if not (stage := plan.vocabulary).finished:
        settings = plan.config.subwords
        sizes = {language: _lines(plan, plan.truecased, language) for language in plan.factors.languages}
        tokens: Counter[str] = Counter()
        for language, wanted in sample_sizes(sizes, settings.sample_lines, settings.temperature).items():
            counts, read = _count_sample(plan, runner, plan.truecased, language, wanted, _count_tokens)
            tokens.update({token: max(1, round(count * wanted / read)) for token, count in counts.items()})
        stage.begin()
        (stage.folder / SUBWORDS_FILE).write_bytes(learn_subwords(tokens, settings.vocab_size, runner.workers))
        stage.finish()
    _transform(plan, runner, plan.truecased, plan.segmented, _segment_part, lambda _: stage)


def sample_sizes(sizes: dict[str, int], most_lines: int, temperature: float) -> dict[str, float]:
    """Lines to draw from each language: small ones are repeated and large ones thinned out."""
    shares = {language: size ** (1 / temperature) for language, size in sizes.items()}
    total = min(most_lines, sum(sizes.values()))
    return {language: total * share / sum(shares.values()) for language, share in shares.items()}


def _transform(
    plan: Plan,
    runner: Runner,
    before: Callable[[Corpus], Stage],
    after: Callable[[Corpus], Stage],
    function: Callable[[Stage, Stage, int, str, Any], int],
    model_of: Callable[[str], Any],
) -> None:
    """Apply `function`, which returns how many lines it kept, to each side of each part of each stale corpus."""
    for corpus in plan.config.train:
        source, stage = before(corpus), after(corpus)
        if not stage.finished:
            source.result()
            stage.begin()
            sides = [(part, language) for language in plan.files(corpus) for part in plan.parts(corpus)]
            counts = runner.map(function, ((source, stage, *side, model_of(side[1])) for side in sides))
            lines: Counter[str] = Counter()
            for (_, language), count in zip(sides, counts, strict=True):
                lines[language] += count
            stage.finish(lines=lines)


def _tokenize_part(filtered: Stage, stage: Stage, part: int, language: str, kind: TokenizerKind) -> int:
    used = np.any([kept for pair, kept in kept_rows(filtered, part).items() if language in pair], axis=0)
    tokenize = _tokenizer(language, kind).tokenize
    # A line that no pair uses stays as an empty one, which keeps the sides aligned.
    lines = zip(read_part(filtered.text(part, language)), used.tolist(), strict=True)
    write_part(stage.text(part, language), [tokenize(line) if is_used else "" for line, is_used in lines])
    return int(used.sum())


def _truecase_part(tokenized: Stage, stage: Stage, part: int, language: str, model: Stage | None) -> int:
    lines = read_part(tokenized.text(part, language))
    if model:
        cased = map(_truecaser(model).truecase, lines)
        lines = [line if casing is Casing.SENTENCE else f"{line}\t{casing.value}" for line, casing in cased]
    write_part(stage.text(part, language), lines)
    return sum(map(bool, lines))


def _split_casing(lines: list[str]) -> Iterator[tuple[str, Casing]]:
    for line in lines:
        text, _, casing = line.partition("\t")
        yield text, Casing(casing) if casing else Casing.SENTENCE


def _segment_part(truecased: Stage, stage: Stage, part: int, language: str, model: Stage) -> int:
    subwords = _subwords(model)
    encoded = [subwords.encode(*line) for line in _split_casing(read_part(truecased.text(part, language)))]
    lengths = np.array(list(map(len, encoded)), np.int32)
    tokens = np.frombuffer(b"".join(encoded), np.int32).astype(token_type(len(subwords.target)))
    np.savez(stage.part(part, f".{language}.npz"), lengths=lengths, tokens=tokens)
    return int(np.count_nonzero(lengths))


def _lines(plan: Plan, stage_of: Callable[[Corpus], Stage], language: str) -> int:
    return sum(stage_of(corpus).result()["lines"][language] for corpus in plan.corpora_with(language))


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
    tasks = ((stage.text(part, language), stride, count) for stage, parts in stages for part in parts)
    total: Counter[str] = Counter()
    for counts in runner.map(_count_part, tasks):
        total.update(counts)
    return total, size / stride


def _count_part(path: Path, stride: int, count: Callable[[list[str]], Counter[str]]) -> Counter[str]:
    return count(list(filter(None, read_part(path)))[::stride])


def _count_tokens(lines: list[str]) -> Counter[str]:
    words = Counter(chain.from_iterable(text.split(" ") for text, _ in _split_casing(lines)))
    tokens: Counter[str] = Counter()
    for word, count in words.items():
        for token in tokens_of(word):
            tokens[token] += count
    return tokens
