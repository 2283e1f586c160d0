"""Monolingual text, cut into parts and filtered by the rules that parallel text must pass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from factored_nmt.config.corpora import read_corpus
from factored_nmt.config.data import Corpus, Filter
from factored_nmt.config.schema import Config
from factored_nmt.parallel import Runner
from factored_nmt.prepare.judging import cutting, refuse_if_mostly_faulty
from factored_nmt.prepare.repeats import Repeats, note_pairs, search
from factored_nmt.prepare.rules import Reason, hash_lines, measure_side
from factored_nmt.prepare.stages import Job, Stage, complete, read_part, write_part
from factored_nmt.storage import file_digest, fingerprint, write_array
from factored_nmt.text.characters import bare_words
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.text.normalize import normalize

Array = np.ndarray


class CleanText(NamedTuple):
    judged: Stage
    repeats: Repeats | None
    language: str

    def read(self, part: int) -> tuple[list[str], Array]:
        """A part's lines, and the reason why each is dropped."""
        reasons = np.load(self.judged.part(part, ".npy"))
        if self.repeats:
            reasons[self.repeats.rows(part)] = Reason.DUPLICATE
        return read_part(self.judged.text(part, self.language)), reasons


def loose_hashes(lines: Sequence[str]) -> Array:
    """Equal for lines that differ only in case, spacing and punctuation."""
    bare = bare_words(lines)
    return hash_lines(bare.replace(" ", "").split("\n")[:-1])


def held_out_hashes(config: Config) -> Array:
    """Of every valid and test line in any language."""
    corpora = config.held_out("valid") + config.held_out("test") + config.finetuning.valid
    sides = [side for corpus in corpora for side in read_corpus(corpus, corpus.sides)]
    return np.unique(loose_hashes([normalize(line) for side in sides for line in side]))


def clean_text(config: Config, corpus: Corpus, language: str, in_play: list[str], runner: Runner) -> CleanText:
    settings, most = config.filter_of(corpus), config.backtranslation.max_lines
    settings.drop_wrong_language = config.backtranslation.check_monolingual
    contents = file_digest(corpus.path(language)), corpus.model_dump(include={"columns", "header"}), most
    folder = config.workdir / "prepared" / "monolingual" / f"{corpus.name}.{language}"
    key = fingerprint(contents, settings.model_dump(mode="json"), in_play)
    cut, judged, repeats = (Stage("filter", folder / name, key) for name in ("raw", "judged", "repeats"))

    def summarise(faults: list[list[int]]) -> dict:
        refuse_if_mostly_faulty(corpus.path(language), faults)
        return cut.result()

    if not judged.finished:
        complete(runner, [cutting(cut, corpus, [language], most)])
        tasks = [(part, cut, language, settings, in_play) for part in range(cut.result()["parts"])]
        complete(runner, [Job(judged, _judge_part, tasks, summarise)])
    cut.discard()
    if not settings.drop_duplicates:
        return CleanText(judged, None, language)
    complete(runner, [search(repeats, [judged], language)])
    return CleanText(judged, Repeats(repeats, repeats.result()["ranges"], 0), language)


def _judge_part(stage: Stage, part: int, cut: Stage, language: str, settings: Filter, in_play: list[str]) -> list[int]:
    raw = cut.text(part, language).read_bytes().split(b"\n")
    side = measure_side(raw, language, settings, LanguageIdentifier(in_play, settings.language_model))
    write_part(stage.text(part, language), side.lines)
    if settings.drop_duplicates:
        note_pairs(stage, part, language, side.hashes, side.hashes, side.faults)
    write_array(stage.part(part, ".npy"), side.faults)
    return np.bincount(side.faults, minlength=len(Reason)).tolist()
