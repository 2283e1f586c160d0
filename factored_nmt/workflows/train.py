"""Training as a job: check the shards against the config, hold the folder, and lend the loop a translator."""

import logging
from collections.abc import Iterator
from contextlib import nullcontext

from factored_nmt.config.schema import Config, Corpus
from factored_nmt.corpus.lines import read_aligned
from factored_nmt.errors import UserError
from factored_nmt.hardware import keep_freed_memory
from factored_nmt.model.folder import Model
from factored_nmt.prepare.plan import Plan, codec_folder, shard_folder
from factored_nmt.shards import MANIFEST_FILE, ShardFolder
from factored_nmt.storage import differences, exclusive
from factored_nmt.text.codec import TextCodec
from factored_nmt.training.gang import join_gang
from factored_nmt.training.loop import Trainer
from factored_nmt.training.validation import Translate, ValidSet
from factored_nmt.translator import Translator


def train(config: Config) -> None:
    keep_freed_memory()
    with (
        join_gang(config.training.device, config.training.timeout_minutes) as gang,
        exclusive(config.workdir) if gang.leads else nullcontext(),
    ):
        if not gang.leads:
            logging.getLogger("factored_nmt").setLevel(logging.WARNING)
        shards = current_shards(config) if gang.leads else None
        gang.barrier()

        def translator_of(model: Model) -> Translate:
            translator = Translator(model, beam=1, device=str(gang.device))
            return lambda lines, route: translator.translate(lines, route.target, route.source, route.domain)

        codec, valid_sets = TextCodec.load(codec_folder(config)), list(held_out_sets(config, config.valid))
        Trainer(config, shards or ShardFolder(shard_folder(config)), codec, valid_sets, translator_of, gang).run()


def current_shards(config: Config) -> ShardFolder:
    if not (shard_folder(config) / MANIFEST_FILE).is_file():
        raise UserError(f"{config.workdir} has no shards yet; run 'fnmt prepare' with this config first")
    shards = ShardFolder(shard_folder(config))
    if changed := differences(shards.manifest.recipe, Plan(config).recipe):
        raise UserError(f"the shards were made from other data or settings ({'; '.join(changed)}); run 'fnmt prepare'")
    return shards


def held_out_sets(config: Config, corpora: list[Corpus]) -> Iterator[ValidSet]:
    for corpus in corpora:
        for route in config.routes(corpus):
            sources, references = read_aligned([corpus.files[language] for language in route.direction])
            yield ValidSet(f"{corpus.name}.{route.direction}", route, sources, references)
