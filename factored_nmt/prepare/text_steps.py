"""Steps 2 to 4: tokenize, truecase and segment. Each side of a corpus is done once, whatever directions it serves."""

from collections import Counter
from collections.abc import Callable
from itertools import starmap
from typing import Any

import numpy as np

from factored_nmt.config.data import Corpus
from factored_nmt.config.schema import TokenizerKind
from factored_nmt.parallel import Runner
from factored_nmt.prepare import text_models
from factored_nmt.prepare.filtering import kept_rows
from factored_nmt.prepare.plan import Plan
from factored_nmt.prepare.stages import Job, Stage, complete, read_part, write_part
from factored_nmt.shards import token_type
from factored_nmt.storage import read_arrays, write_arrays
from factored_nmt.text.truecaser import with_casing

LENGTH_BINS = (1, 2, 3, 5, 8, 12, 17, 25, 35, 50, 75, 100)
"""The fewest words in each bin of the histograms."""


def tokenize_corpora(plan: Plan, runner: Runner) -> None:
    def arguments(corpus: Corpus, _: str) -> tuple[Any, ...]:
        return plan.judged(corpus), plan.filtered(corpus), plan.reused or plan.config.text.tokenizer

    _transform(plan, runner, plan.tokenized, _tokenize_part, arguments)


def truecase_corpora(plan: Plan, runner: Runner) -> None:
    text_models.learn_truecasers(plan, runner)

    def arguments(corpus: Corpus, language: str) -> tuple[Any, ...]:
        return plan.tokenized(corpus), plan.reused or (plan.truecaser(language) if plan.config.text.truecase else None)

    _transform(plan, runner, plan.truecased, _truecase_part, arguments)


def segment_corpora(plan: Plan, runner: Runner) -> None:
    text_models.learn_vocabulary(plan, runner)
    model = plan.reused or plan.vocabulary
    _transform(plan, runner, plan.segmented, _segment_part, lambda corpus, _: (plan.truecased(corpus), model))


def piece_counts(plan: Plan) -> dict[str, np.ndarray]:
    """How often each language uses each piece."""
    counts: dict[str, Any] = dict.fromkeys(plan.factors.languages, 0)
    for corpus in plan.config.train:
        stage = plan.segmented(corpus)
        for language in plan.config.languages(corpus):
            for part in plan.parts(corpus):
                with np.load(stage.part(part, f".{language}.npz")) as arrays:
                    counts[language] = counts[language] + arrays["counts"]
    return counts


def read_segmented(stage: Stage, part: int, language: str) -> tuple[np.ndarray, np.ndarray]:
    """Each line's length, and the pieces end to end."""
    arrays = read_arrays(stage.part(part, f".{language}.npz"))
    return arrays["lengths"], arrays["tokens"]


def _transform(
    plan: Plan,
    runner: Runner,
    stage_of: Callable[[Corpus], Stage],
    function: Callable[..., dict[str, int]],
    arguments: Callable[[Corpus, str], tuple[Any, ...]],
) -> None:
    """Apply `function` to each side of each part of each stale corpus, and add up its counts for each language.

    The first of the `arguments` is the stage that it reads.
    """

    def job(corpus: Corpus) -> Job:
        shared = {language: arguments(corpus, language) for language in plan.config.languages(corpus)}
        next(iter(shared.values()))[0].result()
        tasks = [(part, language, *shared[language]) for language in shared for part in plan.parts(corpus)]

        def summarise(results: list[dict[str, int]]) -> dict[str, Any]:
            totals: dict[str, Counter[str]] = {language: Counter() for language in shared}
            for task, counts in zip(tasks, results, strict=True):
                totals[str(task[1])].update(counts)
            return {"sides": totals}

        return Job(stage_of(corpus), function, tasks, summarise)

    complete(runner, map(job, plan.config.train))


def _tokenize_part(
    stage: Stage, part: int, language: str, judged: Stage, filtered: Stage, model: Stage | TokenizerKind
) -> dict[str, int]:
    used = np.any([kept for pair, kept in kept_rows(filtered, part).items() if language in pair.split("-")], axis=0)
    # A line that no pair uses stays as an empty one, which keeps the sides aligned.
    lines = read_part(judged.text(part, language))
    for row in np.flatnonzero(~used).tolist():
        lines[row] = ""
    write_part(stage.text(part, language), text_models.tokenizer(model, language).tokenize_all(lines))
    words = np.array([line.count(" ") for line in lines])[used] + 1
    histogram = np.bincount(np.searchsorted(LENGTH_BINS, words, "right") - 1, minlength=len(LENGTH_BINS))
    bins = dict(zip(map(str, LENGTH_BINS), histogram.tolist(), strict=True))
    return {"lines": len(words), "words": int(words.sum()), **bins}


def _truecase_part(stage: Stage, part: int, language: str, tokenized: Stage, model: Stage | None) -> dict[str, int]:
    lines = read_part(tokenized.text(part, language))
    if model and (truecaser := text_models.truecaser(model, language)):
        lines = list(starmap(with_casing, map(truecaser.truecase, lines)))
    write_part(stage.text(part, language), lines)
    return {"lines": len(lines) - lines.count("")}


def _segment_part(stage: Stage, part: int, language: str, truecased: Stage, model: Stage) -> dict[str, int]:
    subwords = text_models.subwords(model)
    lengths, tokens = subwords.encode_all(read_part(truecased.text(part, language)))
    counts = np.bincount(tokens, minlength=len(subwords.target))
    arrays = {"lengths": lengths.astype(np.int32), "tokens": tokens.astype(token_type(len(counts))), "counts": counts}
    write_arrays(stage.part(part, f".{language}.npz"), arrays)
    return {"pieces": len(tokens)}
