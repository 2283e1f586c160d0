"""What `fnmt prepare` has to make, where it goes, and whether it is already there.

The work is divided into stages: one step for one corpus, or the learning of one text model. A stage's key digests its
settings and the keys of the stages that it reads, down to the contents of the user's files. It is finished when its
marker, written last, holds that key.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from factored_nmt.config.schema import Config, Corpus
from factored_nmt.errors import UserError
from factored_nmt.records import Route
from factored_nmt.shards import MANIFEST_FILE, ShardFolder
from factored_nmt.storage import differences, file_digest, fingerprint, read_json, remove, sync, write_json
from factored_nmt.text.factors import Factors

STEPS = ("filter", "tokenize", "truecase", "sentencepiece", "factor", "shard")
_MARKER = "done.json"


@dataclass(frozen=True)
class Stage:
    step: str
    folder: Path
    key: str

    @property
    def finished(self) -> bool:
        marker = self.folder / _MARKER
        return marker.is_file() and read_json(marker)["key"] == self.key

    def result(self) -> dict[str, Any]:
        if not self.finished:
            raise UserError(f"the {self.step} step has not run on the present data and settings; run it first")
        return read_json(self.folder / _MARKER)["result"]

    def begin(self) -> None:
        remove(self.folder / _MARKER)
        remove(self.folder)
        self.folder.mkdir(parents=True)

    def finish(self, **result: Any) -> None:
        sync(self.folder)  # or the marker could outlive, in a power cut, the files that it vouches for
        write_json(self.folder / _MARKER, {"key": self.key, "result": result})

    def part(self, number: int, suffix: str = "") -> Path:
        return self.folder / f"{number:05d}{suffix}"

    def text(self, number: int, language: str) -> Path:
        return self.part(number, f".{language}.txt")


def read_part(path: Path) -> list[str]:
    return path.read_bytes().decode().split("\n")[:-1]


def write_part(path: Path, lines: list[str]) -> None:
    path.write_bytes("\n".join([*lines, ""]).encode())


def shard_folder(config: Config) -> Path:
    return config.workdir / "prepared" / "6-shard"


def codec_folder(config: Config) -> Path:
    return shard_folder(config) / "text"


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.root = shard_folder(config).parent
        self.groups = [(corpus.name, route) for corpus in config.train for route in config.routes(corpus)]
        self.factors = Factors.of(route for _, route in self.groups)

    def language_pairs(self, corpus: Corpus) -> list[tuple[str, str]]:
        """Filters judge a pair of languages once, for both of its directions."""
        return list(dict.fromkeys(map(language_pair, self.config.routes(corpus))))

    def files(self, corpus: Corpus) -> dict[str, Path]:
        return {language: corpus.files[language] for pair in self.language_pairs(corpus) for language in pair}

    def corpora_with(self, language: str) -> list[Corpus]:
        return [corpus for corpus in self.config.train if language in self.files(corpus)]

    def parts(self, corpus: Corpus) -> range:
        return range(self.filtered(corpus).result()["parts"])

    def filtered(self, corpus: Corpus) -> Stage:
        return self._stage("filter", corpus.name, self._kept(corpus), self._held_out)

    def tokenized(self, corpus: Corpus) -> Stage:
        return self._stage("tokenize", corpus.name, self._kept(corpus), self.config.text.tokenizer)

    def truecaser(self, language: str) -> Stage:
        inputs = [self.tokenized(corpus).key for corpus in self.corpora_with(language)]
        return self._stage("truecase", f"@{language}", inputs, self.config.text.truecase)

    def truecased(self, corpus: Corpus) -> Stage:
        models = [self.truecaser(language).key for language in self.files(corpus)]
        return self._stage("truecase", corpus.name, self.tokenized(corpus).key, models)

    @cached_property
    def vocabulary(self) -> Stage:
        inputs = [self.truecased(corpus).key for corpus in self.config.train]
        return self._stage("sentencepiece", "@vocabulary", inputs, self.recipe["subwords"])

    def segmented(self, corpus: Corpus) -> Stage:
        return self._stage("sentencepiece", corpus.name, self.vocabulary.key)

    def factored(self, corpus: Corpus) -> Stage:
        settings = self.groups, self.config.shards.model_dump(exclude={"pairs"}), self.config.seed
        return self._stage("factor", corpus.name, self.segmented(corpus).key, settings)

    @cached_property
    def sharded(self) -> Stage:
        inputs = [self.factored(corpus).key for corpus in self.config.train]
        return Stage("shard", shard_folder(self.config), fingerprint(inputs, self.recipe))

    @cached_property
    def recipe(self) -> dict[str, Any]:
        """Everything that decides what is trained and validated on, free of paths so that folders can move."""
        config = self.config
        recipe = config.model_dump(mode="json", include={"directions", "seed", "filter", "text", "subwords", "shards"})
        if config.filter.language_model:
            recipe["filter"]["language_model"] = self._digests[str(config.filter.language_model)]
        recipe["train"] = {corpus.name: self._described(corpus) for corpus in config.train}
        recipe["train_order"] = list(recipe["train"])  # it decides the factors' ids
        recipe["valid"] = {corpus.name: self._described(corpus) for corpus in config.valid}
        return recipe | ({"test": self._held_out["test"]} if config.filter.drop_overlap else {})

    @cached_property
    def _held_out(self) -> dict[str, Any]:
        splits = {"valid": self.config.valid, "test": self.config.test}
        return {split: {each.name: self._contents(each) for each in corpora} for split, corpora in splits.items()}

    def _kept(self, corpus: Corpus) -> list[Any]:
        """What decides which pairs pass. A new test set changes only the report, unless overlap is dropped."""
        settings = [self.recipe["filter"], self.factors.languages, self.config.filter.drop_overlap and self._held_out]
        return [self._contents(corpus), self.language_pairs(corpus), *settings]

    def _described(self, corpus: Corpus) -> dict[str, Any]:
        return {"domain": corpus.domain, "checksum": self._contents(corpus)}

    def _contents(self, corpus: Corpus) -> dict[str, str]:
        return {language: self._digests[str(path)] for language, path in self.files(corpus).items()}

    def _stage(self, step: str, name: str, *inputs: Any) -> Stage:
        return Stage(step, self.root / f"{STEPS.index(step) + 1}-{step}" / name, fingerprint(*inputs))

    @cached_property
    def _digests(self) -> dict[str, str]:
        """A checksum of each input file. It is computed again only when the file's size or times have changed."""
        config, memo = self.config, self.root / "checksums.json"
        paths = [path for corpus in config.train + config.valid + config.test for path in self.files(corpus).values()]
        known, current = read_json(memo) if memo.is_file() else {}, {}
        for path in filter(None, [*paths, config.filter.language_model]):
            status = path.stat()
            stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            entry = known.get(str(path))
            current[str(path)] = entry if entry and entry[1:] == stamp else [file_digest(path), *stamp]
        if current != known:
            write_json(memo, current)
        return {path: str(entry[0]) for path, entry in current.items()}


def current_shards(config: Config) -> ShardFolder:
    if not (shard_folder(config) / MANIFEST_FILE).is_file():
        raise UserError(f"{config.workdir} has no shards yet; run 'fnmt prepare' with this config first")
    shards = ShardFolder(shard_folder(config))
    if changed := differences(shards.manifest.recipe, Plan(config).recipe):
        raise UserError(f"the shards were made from other data or settings ({'; '.join(changed)}); run 'fnmt prepare'")
    return shards


def language_pair(route: Route) -> tuple[str, str]:
    return min(route.direction), max(route.direction)
