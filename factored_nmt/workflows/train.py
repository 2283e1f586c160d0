"""Training as a job: check the shards against the config, hold the folder, and lend the loop a translator."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from factored_nmt.config.schema import Config
from factored_nmt.errors import RunError
from factored_nmt.hardware import keep_freed_memory
from factored_nmt.model.folder import Model
from factored_nmt.prepare.plan import codec_folder, current_shards, shard_folder
from factored_nmt.shards import ShardFolder
from factored_nmt.storage import exclusive
from factored_nmt.text.codec import TextCodec
from factored_nmt.training.gang import join_gang
from factored_nmt.training.loop import Trainer
from factored_nmt.training.validation import Translate
from factored_nmt.translator import Translator
from factored_nmt.workflows.held_out import held_out_sets


def train(config: Config) -> None:
    keep_freed_memory()
    with (
        join_gang(config.training.device, config.training.timeout_minutes) as gang,
        _explaining_gpu_failures(),
        exclusive(config.workdir) if gang.leads else nullcontext(),
    ):
        if not gang.leads:
            logging.getLogger("factored_nmt").setLevel(logging.WARNING)
        shards = current_shards(config) if gang.leads else None
        gang.barrier()

        def translator_of(model: Model) -> Translate:
            translator = Translator(model, beam=1, device=str(gang.device), threads=torch.get_num_threads())
            return lambda lines, route: [
                found[0].text for found in translator.n_best(lines, 1, route.target, route.source, route.domain)
            ]

        codec, valid_sets = TextCodec.load(codec_folder(config)), list(held_out_sets(config, config.valid))
        Trainer(config, shards or ShardFolder(shard_folder(config)), codec, valid_sets, translator_of, gang).run()


@contextmanager
def _explaining_gpu_failures() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise RunError("the GPU is out of memory; halve training.batch_tokens and double training.accumulate") from None
    except torch._dynamo.exc.ShortenTraceback as error:
        cause = str(error).strip().splitlines()[0]
        raise RunError(f"torch.compile failed ({cause}); training.compile=false does without it") from None
