"""Which stages `fnmt prepare` has to make, where they go, and what each depends on.

Keys go down to the contents of the user's files. Where a stage can run again and come out the same, such as a corpus'
verdicts after a new test set, later keys digest what it made, and so nothing after it is redone.
"""

from collections.abc import Callable
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, TypeVar

from factored_nmt.config.data import Corpus, Filter
from factored_nmt.config.schema import Config
from factored_nmt.errors import UserError
from factored_nmt.prepare.stages import Stage
from factored_nmt.records import Route
from factored_nmt.shards import MANIFEST_FILE, ShardFolder
from factored_nmt.storage import differences, file_digest, fingerprint, read_json, write_json
from factored_nmt.text.codec import TextCodec
from factored_nmt.text.factors import Factors
from factored_nmt.text.language_id import CALIBRATED

Result = TypeVar("Result")
STEPS = ("filter", "tokenize", "truecase", "sentencepiece", "factor", "shard")
REUSED = "reused"
_FORMAT_KEYS = {"columns", "header", "languages"}


def shard_folder(config: Config) -> Path:
    return config.workdir / "prepared" / "6-shard"


def codec_folder(config: Config) -> Path:
    return shard_folder(config) / "text"


def language_pair(route: Route) -> str:
    return "-".join(sorted(route.direction))


def _remembered(method: Callable[..., Result]) -> Callable[..., Result]:
    """Each key digests those of all corpora before it, which would take cubic time to work out anew."""

    @wraps(method)
    def remembering(plan: "Plan", *arguments: Any) -> Result:
        key = method, *(each.name if isinstance(each, Corpus) else each for each in arguments)
        if key not in plan.known:
            plan.known[key] = method(plan, *arguments)
        return plan.known[key]

    return remembering


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.known: dict[tuple[Any, ...], Any] = {}
        self.root = shard_folder(config).parent
        self.groups = [(corpus.name, route) for corpus in config.train for route in config.routes(corpus)]
        self.factors = Factors.of(route for _, route in self.groups)

    def language_pairs(self, corpus: Corpus) -> list[str]:
        """Filters judge a pair of languages once, for both of its directions."""
        return list(dict.fromkeys(map(language_pair, self.config.routes(corpus))))

    @_remembered
    def corpora_with(self, language: str) -> list[Corpus]:
        return [corpus for corpus in self.config.train if language in self.config.languages(corpus)]

    def routes_by_group(self, corpus: Corpus) -> dict[int, Route]:
        return {group: route for group, (name, route) in enumerate(self.groups) if name == corpus.name}

    def exclusive_sides(self, held_out: Corpus) -> list[str]:
        """The languages in which no train pair may share a line with this valid or test set."""
        drops = held_out.filter and held_out.filter.drop_overlap
        return [route.source for route in self.config.routes(held_out) if drops]

    @_remembered
    def parts(self, corpus: Corpus) -> range:
        return range(self.judged(corpus).result()["parts"])

    @_remembered
    def cut(self, corpus: Corpus) -> Stage:
        return self._stage("filter", f"{corpus.name}/raw", self._contents(corpus), self._format(corpus))

    @_remembered
    def judged(self, corpus: Corpus) -> Stage:
        rules = self._rules(self.config.filter_of(corpus)) | {"drop_overlap": None}
        in_play = sorted(set(self.factors.languages) - CALIBRATED)  # only these change the identifier's thresholds
        inputs = self.cut(corpus).key, self.language_pairs(corpus), rules, in_play
        return self._stage("filter", f"{corpus.name}/judged", *inputs)

    @_remembered
    def split(self, corpus: Corpus) -> Stage:
        assert corpus.split
        sources = [route.source for route in self.config.routes(corpus)]
        key = fingerprint(self.judged(corpus).key, corpus.split.model_dump(), sources, self.config.seed)
        return Stage("filter", self.config.workdir / "held_out" / corpus.name, key)

    @_remembered
    def peers(self, corpus: Corpus, pair: str) -> list[Corpus]:
        """The corpora, this one included, whose pairs would teach the same as its own."""

        def lesson(each: Corpus) -> tuple[object, ...]:
            routes = [route for route in self.config.routes(each) if language_pair(route) == pair]
            return routes, each.tag, self.config.filter_of(each).drop_duplicates

        own = lesson(corpus)
        return [each for each in self.config.train if each.domain == corpus.domain and lesson(each) == own]

    def repeats(self, peers: list[Corpus], pair: str) -> Stage:
        return self._stage("filter", f"{peers[0].name}/repeats.{pair}", [self.judged(each).key for each in peers])

    @_remembered
    def filtered(self, corpus: Corpus) -> Stage:
        repeats = [self.repeats(self.peers(corpus, pair), pair).key for pair in self.language_pairs(corpus)]
        splits = [self.split(each).key for each in self.config.train if each.split]
        inputs = self.judged(corpus).key, repeats, splits, self._held_out, self.config.filter_of(corpus).drop_overlap
        return self._stage("filter", f"{corpus.name}/verdicts", *inputs)

    @_remembered
    def tokenized(self, corpus: Corpus) -> Stage:
        tokenizer = self.reused.key if self.reused else self.config.text.tokenizer
        inputs = self.cut(corpus).key, self.filtered(corpus).result()["digest"], tokenizer
        return self._stage("tokenize", corpus.name, *inputs)

    @_remembered
    def truecaser(self, language: str) -> Stage:
        inputs = [self.tokenized(corpus).key for corpus in self.corpora_with(language)]
        return self._stage("truecase", f"@{language}", inputs)

    @_remembered
    def truecased(self, corpus: Corpus) -> Stage:
        learns = self.config.text.truecase and not self.reused
        models = [self.truecaser(each).result()["digest"] for each in self.config.languages(corpus) if learns]
        return self._stage("truecase", corpus.name, self.tokenized(corpus).key, models)

    @cached_property
    def vocabulary(self) -> Stage:
        inputs = [self.truecased(corpus).key for corpus in self.config.train]
        return self._stage("sentencepiece", "@vocabulary", inputs, self.recipe["subwords"])

    @_remembered
    def segmented(self, corpus: Corpus) -> Stage:
        model = None if self.reused else self.vocabulary.result()["digest"]
        return self._stage("sentencepiece", corpus.name, self.truecased(corpus).key, model)

    @_remembered
    def factored(self, corpus: Corpus) -> Stage:
        settings = self.routes_by_group(corpus), self.config.shards.model_dump(exclude={"pairs"}), self.config.seed
        return self._stage("factor", corpus.name, self.segmented(corpus).key, settings, corpus.tag)

    @cached_property
    def sharded(self) -> Stage:
        inputs = [self.factored(corpus).key for corpus in self.config.train]
        return Stage("shard", shard_folder(self.config), fingerprint(inputs, self.recipe))

    @cached_property
    def reused(self) -> Stage | None:
        """Stands in for the stages that would learn the text models."""
        if not (folder := self.config.text_models):
            return None
        codec = TextCodec.load(folder)
        if codec.subwords.source.names != codec.subwords.target.names:
            raise UserError(f"{folder} has two vocabularies, and shards need one for both sides")
        languages = list(map(codec.factors.language, self.factors.languages))
        return Stage(REUSED, folder, codec.fingerprint(languages))

    @cached_property
    def recipe(self) -> dict[str, Any]:
        """Everything that decides what is trained and validated on, free of paths so that folders can move."""
        config = self.config
        recipe = config.model_dump(mode="json", include={"directions", "seed", "text", "subwords", "shards"})
        recipe["filter"] = self._rules(config.filter)
        recipe["train"] = {corpus.name: self._described(corpus) for corpus in config.train}
        recipe["train_order"] = list(recipe["train"])  # it decides the factors' ids
        recipe["valid"] = {corpus.name: self._described(corpus) for corpus in config.valid}
        if self.reused:
            recipe["text_models"] = self.reused.key
        if any(config.filter_of(corpus).drop_overlap for corpus in config.train + config.test):
            recipe["test"] = self._held_out["test"]
        return recipe

    def changes_since(self, shards: ShardFolder) -> list[str]:
        # A rule that did not exist when the shards were made is no change of the user's.
        earlier = shards.manifest.recipe
        return differences(earlier | {"filter": Filter().model_dump() | earlier["filter"]}, self.recipe)

    @cached_property
    def _held_out(self) -> dict[str, Any]:
        splits = {"valid": self.config.valid, "test": self.config.test}
        return {
            split: {each.name: self._contents(each) | self._format(each) | self._exclusion(each) for each in corpora}
            for split, corpora in splits.items()
        }

    def _exclusion(self, held_out: Corpus) -> dict[str, list[str]]:
        return {"exclusive": sides} if (sides := self.exclusive_sides(held_out)) else {}

    def _rules(self, settings: Filter) -> dict[str, Any]:
        model = settings.language_model
        return settings.model_dump() | {"language_model": model and self._digests[str(model)]}

    def _described(self, corpus: Corpus) -> dict[str, Any]:
        options = corpus.model_dump(include={"directions", "tag", "split", *_FORMAT_KEYS}, exclude_defaults=True)
        if corpus.filter:
            options["filter"] = self._rules(self.config.filter_of(corpus))
        return {"domain": corpus.domain, "checksum": self._contents(corpus), **options}

    def _format(self, corpus: Corpus) -> dict[str, Any]:
        return corpus.model_dump(include=_FORMAT_KEYS, exclude_defaults=True)

    def _contents(self, corpus: Corpus) -> dict[str, str]:
        return {language: self._digests[str(corpus.path(language))] for language in self.config.languages(corpus)}

    def _stage(self, step: str, name: str, *inputs: Any) -> Stage:
        return Stage(step, self.root / f"{STEPS.index(step) + 1}-{step}" / name, fingerprint(*inputs))

    @cached_property
    def _digests(self) -> dict[str, str]:
        """A checksum of each input file. It is computed again only when the file's size or times have changed."""
        config, memo = self.config, self.root / "checksums.json"
        corpora = config.train + config.valid + config.test
        paths = [corpus.path(language) for corpus in corpora for language in config.languages(corpus)]
        models = [config.filter.language_model, *(config.filter_of(corpus).language_model for corpus in corpora)]
        known, current = read_json(memo) if memo.is_file() else {}, {}
        for path in dict.fromkeys([*paths, *filter(None, models)]):
            status = path.stat()
            stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            entry = known.get(str(path))
            current[str(path)] = entry if entry and entry[1:] == stamp else [file_digest(path), *stamp]
        if current != known:
            write_json(memo, current)
        return {path: str(entry[0]) for path, entry in current.items()}


def existing_shards(config: Config) -> ShardFolder | None:
    return ShardFolder(shard_folder(config)) if (shard_folder(config) / MANIFEST_FILE).is_file() else None


def current_shards(config: Config) -> ShardFolder:
    if not (shards := existing_shards(config)):
        raise UserError(f"{config.workdir} has no shards yet; run 'fnmt prepare' with this config first")
    if changed := Plan(config).changes_since(shards):
        raise UserError(f"the shards were made from other data or settings ({'; '.join(changed)}); run 'fnmt prepare'")
    return shards
