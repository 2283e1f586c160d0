"""Training as a job: check the shards against the config, hold the folder, and lend the loop a translator."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import torch

from factored_nmt.config.corpora import held_out_sets
from factored_nmt.config.schema import Config
from factored_nmt.errors import RunError
from factored_nmt.hardware import keep_freed_memory
from factored_nmt.model.folder import Model, ModelSettings
from factored_nmt.model.shape import Shape
from factored_nmt.prepare.plan import codec_folder, current_shards, shard_folder
from factored_nmt.records import HeldOutSet
from factored_nmt.shards import ShardFolder
from factored_nmt.storage import exclusive, fingerprint
from factored_nmt.text.codec import TextCodec
from factored_nmt.training.course import Course, Data
from factored_nmt.training.gang import Gang, join_gang
from factored_nmt.training.loop import Trainer
from factored_nmt.training.schedule import Progress
from factored_nmt.training.validation import Translate, Validator
from factored_nmt.translator import Translator


def train(config: Config) -> None:
    with training_gang(config) as gang, exclusive(config.workdir) if gang.leads else nullcontext():
        shards = current_shards(config) if gang.leads else None
        gang.barrier()
        course = first_course(config, shards or ShardFolder(shard_folder(config)))
        follow(course, list(held_out_sets(config, config.held_out("valid"))), gang)


def first_course(config: Config, shards: ShardFolder) -> Course:
    codec = TextCodec.load(codec_folder(config))
    shape = Shape.of(config.model, len(codec.subwords.target), [len(each.vocabulary) for each in codec.factors.streams])
    settings = ModelSettings(shape=shape, decoding=config.decoding, longest_source=shards.manifest.longest_source)
    identity = {
        **config.model_dump(include={"model": True, "training": {"optimizer", "metric"}}),
        **shards.manifest.recipe,
        "vocabulary": fingerprint(codec.subwords.target.names),
    }
    data = Data(shards, {corpus.name: corpus.total_weight for corpus in config.train})
    return Course(config.workdir, config.training, config.seed, codec, settings, data, identity)


def follow(course: Course, valid_sets: Sequence[HeldOutSet], gang: Gang) -> Progress:
    def translator_of(model: Model) -> Translate:
        # Pruning and the guard would hide the faults that validation is there to find.
        translator = Translator(
            model, beam=1, prune=False, guard=False, device=str(gang.device), threads=torch.get_num_threads()
        )
        return lambda lines, route: [each.text for each in translator.results_by_route(lines, [route] * len(lines))]

    trainer = Trainer(course, Validator(valid_sets, course.codec, course.settings, gang, translator_of), gang)
    trainer.run()
    return trainer.progress


@contextmanager
def training_gang(config: Config) -> Iterator[Gang]:
    keep_freed_memory()
    try:
        with join_gang(config.training.device, config.training.timeout_minutes) as gang:
            if not gang.leads:
                logging.getLogger("factored_nmt").setLevel(logging.WARNING)
            yield gang
    except torch.OutOfMemoryError:
        raise RunError("the GPU is out of memory; halve training.batch_tokens and double training.accumulate") from None
    except torch._dynamo.exc.ShortenTraceback as error:
        cause = str(error).strip().splitlines()[0]
        raise RunError(f"torch.compile failed ({cause}); training.compile=false does without it") from None
