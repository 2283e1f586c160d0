"""Fine-tuning as a job: prepare the new text with the model's own vocabulary, and set a watch on every direction."""

import logging
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from factored_nmt.config.corpora import held_out_sets
from factored_nmt.config.data import Corpus
from factored_nmt.config.schema import Config, Finetuning, Training
from factored_nmt.errors import UserError
from factored_nmt.hardware import process_rank
from factored_nmt.model.extension import with_routes
from factored_nmt.model.folder import WEIGHTS_FILE, Model
from factored_nmt.prepare.pipeline import ensure_split_sets, prepare
from factored_nmt.prepare.plan import Plan, codec_folder, existing_shards, shard_folder
from factored_nmt.records import Direction, HeldOutSet, Route
from factored_nmt.shards import ShardFolder
from factored_nmt.storage import exclusive, file_digest, remove, replacing, set_aside, write_json
from factored_nmt.text.codec import TextCodec
from factored_nmt.training.course import Course, Data
from factored_nmt.training.tuning import Tuning
from factored_nmt.workflows.backtranslate import synthetic_corpora
from factored_nmt.workflows.rounds import FINISHED_FILE, domain_to_tune, round_folder, start_model
from factored_nmt.workflows.train import follow, training_gang

log = logging.getLogger(__name__)
_REPLAY, _REPLAY_BESIDE_SYNTHETIC = 0.5, 0.7
_NOT_ABOUT_THE_PAIRS = ("valid.", "seed", "subwords.", "text", "shards.pairs")
_ENOUGH_VALID_LINES = 300
_PASSES, _MIN_UPDATES, _MAX_UPDATES = 5, 100, 20_000


def prepare_finetuning(config: Config) -> dict | None:
    """Returns the data report of the new text."""
    with exclusive(round_folder(config)):
        ensure_split_sets(config)
        new = _new_data(config)
        with_routes(Model.load(start_model(config)), [route for each in new.train for route in new.routes(each)])
        if (old := _old_data(config)) is not config:
            log.info("Preparing the train corpora with the model's vocabulary, for replay and for the checks")
            prepare(old)
        return prepare(new)


def finetune(config: Config, show: Callable[[dict | None], None] = lambda _: None) -> None:
    """`show` gets the data report of the new text, before training starts."""
    folder, leads = round_folder(config), process_rank() == 0
    with exclusive(folder) if leads else nullcontext():
        if leads:
            show(prepare_finetuning(config))
        with training_gang(config) as gang:
            course, valid_sets = _course(config, gang.size)
            progress = follow(course, valid_sets, gang)
        if leads:
            outcome = progress.model_dump(include={"update", "best_update", "rollbacks", "faults", "given_up"})
            write_json(folder / "reports" / FINISHED_FILE, outcome)
            _replace_folder(config.workdir / "finetuned", folder / "model")
            if not progress.best_update:
                why = "passed the guard" if progress.faults else "translates the tuned valid sets better"
                log.warning("no checkpoint %s, so the result has the starting model's weights", why)
            log.info("The model of update %d is in %s", progress.best_update, config.workdir / "finetuned")


def _with_corpora(config: Config, workdir: Path, train: list[Corpus], valid: list[Corpus]) -> Config:
    changes = {"workdir": workdir, "train": train, "valid": valid, "test": config.held_out("test")}
    return config.model_copy(update=changes | {"text_models": start_model(config)})


def _new_data(config: Config) -> Config:
    factors, synthetic = TextCodec.load(start_model(config)).factors, synthetic_corpora(config)
    if not synthetic and not config.finetuning.train:
        raise UserError(
            f"round {config.round} has no new pairs to learn from; run 'fnmt backtranslate', or set finetuning.train"
        )

    def own(corpus: Corpus) -> Corpus:
        domain = domain_to_tune(corpus, factors, config.routes(corpus)[0].target)
        return corpus.model_copy(update={"name": f"{corpus.name}+new", "domain": domain})

    train, valid = (list(map(own, corpora)) for corpora in (config.finetuning.train, config.finetuning.valid))
    return _with_corpora(config, round_folder(config), train + synthetic, config.held_out("valid") + valid)


def _old_data(config: Config) -> Config:
    """The config whose shards hold the train corpora in the starting model's ids."""
    if shards := existing_shards(config):
        prepared, start = TextCodec.load(codec_folder(config)), TextCodec.load(start_model(config))
        shared = [language for language in prepared.factors.languages if language in start.factors.languages]
        changes = [each for each in Plan(config).changes_since(shards) if not each.startswith(_NOT_ABOUT_THE_PAIRS)]
        if not changes and prepared.fingerprint(shared) == start.fingerprint(shared):
            return config
    return _with_corpora(config, config.workdir / "replay", config.train, config.valid).model_copy(
        update={"test": config.test}
    )


def _course(config: Config, ranks: int) -> tuple[Course, list[HeldOutSet]]:
    settings, new_config = config.finetuning.model_copy(), _new_data(config)
    # Synthetic pairs help most beside as many real ones of their own direction.
    synthetic = {route.direction for corpus in synthetic_corpora(config) for route in config.routes(corpus)}
    if settings.replay is None:
        settings.replay = (_REPLAY_BESIDE_SYNTHETIC if synthetic else _REPLAY) * settings.guard
    new, old = (
        Data(ShardFolder(shard_folder(each)), {corpus.name: corpus.total_weight for corpus in each.train})
        for each in (new_config, _old_data(config))
    )
    tuned, replayed = ([group.route for group in each.shards.manifest.groups if group.pairs] for each in (new, old))
    old = old._replace(favoured=synthetic)
    first = Model.load(start_model(config))
    if settings.guard and (
        lacking := {r.direction for r in first.codec.factors.routes} - {r.direction for r in replayed}
    ):
        raise UserError(
            f"the model translates {', '.join(sorted(map(str, lacking)))}, but train has no such pairs to replay; "
            "add some, or give up those directions with finetuning.guard=false"
        )
    start = with_routes(first, tuned + replayed)
    added = TextCodec.load(codec_folder(new_config)).piece_counts
    counts = {language: own + added.get(language, 0) for language, own in start.codec.piece_counts.items()}
    longest = max(start.settings.longest_source, new.shards.manifest.longest_source)
    start = Model(
        start.settings.model_copy(update={"longest_source": longest}),
        replace(start.codec, piece_counts=counts),
        start.weights,
    )
    valid_sets = list(held_out_sets(config, new_config.held_out("valid")))
    if unknown := {each.route.domain for each in valid_sets} - set(start.codec.factors.domains):
        raise UserError(f"a valid set has the domain '{unknown.pop()}', which no pairs teach; run 'fnmt backtranslate'")
    goal_sets = [each.name for each in valid_sets if each.route in tuned]
    valid_sets += _stand_ins(valid_sets, old.shards, start.codec, settings.check_lines)
    borrowed = list(_borrowed(valid_sets, tuned))
    identity = {
        **new.shards.manifest.recipe,
        "starting_model": file_digest(start_model(config) / WEIGHTS_FILE),
        "replayed": old.shards.manifest.recipe["train"],
        **config.model_dump(include={"training": {"optimizer"}, "finetuning": {"guard", "check_lines"}}),
    }
    training = _training_settings(config.training, settings, new.shards, ranks)
    tuning = Tuning(settings, start, goal_sets, [each.name for each in borrowed])
    course = Course(
        round_folder(config), training, config.seed, start.codec, start.settings, new, identity, tuning, old
    )
    return course, valid_sets + borrowed


def _training_settings(base: Training, own: Finetuning, shards: ShardFolder, ranks: int) -> Training:
    updates = own.max_updates
    if not updates and not own.max_minutes:
        tokens = sum(shards.manifest.shard_pairs) * (shards.open(0).index["target_length"].mean() + 1)
        needed = _PASSES * tokens / (base.batch_tokens * base.accumulate * ranks * (1 - (own.replay or 0)))
        updates = int(np.clip(needed, _MIN_UPDATES, _MAX_UPDATES))
    changes: dict[str, object] = {
        "max_minutes": own.max_minutes,
        "max_updates": updates,
        "patience": None,
        "average_last": 1,
    }
    changes |= {"learning_rate": own.learning_rate or base.learning_rate / 2, "schedule": "linear", "decay_share": 1.0}
    changes |= {
        "warmup_updates": min(base.warmup_updates // 3, (updates or 1000) // 10),
        "valid_lines": own.check_lines,
    }
    return base.model_copy(update=changes)


def _stand_ins(valid_sets: list[HeldOutSet], shards: ShardFolder, codec: TextCodec, lines: int) -> Iterator[HeldOutSet]:
    """Training pairs for each direction with few valid lines or none. Forgetting them shows as well as on new ones."""
    sizes: Counter[Direction] = Counter()
    for each in valid_sets:
        sizes[each.route.direction] += len(set(each.sources))
    # The largest corpus, of the valid set's own domain if there is one.
    watched = {each.route for each in valid_sets}
    for number, group in sorted(
        enumerate(shards.manifest.groups), key=lambda e: (e[1].route not in watched, -e[1].pairs)
    ):
        if group.pairs and sizes[(route := group.route).direction] < _ENOUGH_VALID_LINES:
            sizes[route.direction] = _ENOUGH_VALID_LINES
            sources: list[str] = []
            references = []
            for shard in map(shards.open, range(len(shards))):
                for row in np.flatnonzero(shard.index["group"] == number)[: lines - len(sources)]:
                    pair = shard.take(slice(row, row + 1))
                    sources.append(codec.decode(pair.sources().tolist(), route.source))
                    references.append(codec.decode(pair.targets().tolist(), route.target))
                if len(sources) == lines:
                    break
            yield HeldOutSet(f"train/{group.corpus}.{route.direction}", route, sources, references)


def _borrowed(valid_sets: list[HeldOutSet], tuned: list[Route]) -> Iterator[HeldOutSet]:
    """For a tuned route without a valid set, its direction's lines show at least that it keeps its language."""
    for route in sorted(set(tuned) - {each.route for each in valid_sets}):
        if lender := next((each for each in valid_sets if each.route.direction == route.direction), None):
            texts = lender.sources[:_ENOUGH_VALID_LINES], lender.references[:_ENOUGH_VALID_LINES]
            yield HeldOutSet(f"{route.domain}/{lender.name}", route, *texts)


def _replace_folder(folder: Path, original: Path) -> None:
    """Only a copy of some round's model is deleted. Anything else, a link included, is moved aside."""
    weights = folder / WEIGHTS_FILE
    of_rounds = map(file_digest, folder.parent.glob(f"rounds/*/model/{WEIGHTS_FILE}"))
    if folder.is_symlink() or (folder.exists() and not (weights.is_file() and file_digest(weights) in of_rounds)):
        kept = set_aside(folder, "before")
        log.warning("%s was no copy of a round's model, and is kept as %s", folder, kept.name)
    with replacing(folder) as scratch:
        shutil.copytree(original, scratch)
        remove(folder)
