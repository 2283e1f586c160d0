"""The training loop, for one process or many.

Every rank holds the same `Progress` and takes the same decisions from it. Only the clock and signals differ between
ranks, and they agree on both after each update. Only rank 0 writes.
"""

import logging
import math
import signal
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing

import numpy as np
import torch

from factored_nmt.config.schema import Config
from factored_nmt.errors import Interrupted, RunError
from factored_nmt.model.folder import Model, ModelSettings, average_models
from factored_nmt.model.network import weights_of
from factored_nmt.model.shape import Shape
from factored_nmt.model.transformer import Transformer
from factored_nmt.records import HeldOutSet
from factored_nmt.reports.curves import plot_curves
from factored_nmt.shards import ShardFolder
from factored_nmt.storage import fingerprint
from factored_nmt.text.codec import TextCodec
from factored_nmt.training.batches import Update, updates
from factored_nmt.training.checkpoints import Checkpoints
from factored_nmt.training.gang import Gang
from factored_nmt.training.learner import Learner
from factored_nmt.training.monitor import Monitor
from factored_nmt.training.sampling import PairStream, group_rates
from factored_nmt.training.stopping import StopRequest
from factored_nmt.training.validation import Translate, Validator, overall_score

log = logging.getLogger(__name__)


class Trainer:
    def __init__(
        self,
        config: Config,
        shards: ShardFolder,
        codec: TextCodec,
        valid_sets: Sequence[HeldOutSet],
        translator_of: Callable[[Model], Translate],
        gang: Gang,
    ) -> None:
        self.config, self.settings, self.gang = config, config.training, gang
        self._shards, self._codec = shards, codec
        torch.manual_seed(config.seed)
        factor_sizes = [len(stream.vocabulary) for stream in codec.factors.streams]
        network = Transformer(Shape.of(config.model, len(codec.subwords.target), factor_sizes), self.settings.dropout)
        network.initialize()
        self.learner = Learner(network, self.settings, gang, config.seed)
        identity = {
            **config.model_dump(include={"model": True, "training": {"optimizer", "metric"}}),
            **shards.manifest.recipe,
            "vocabulary": fingerprint(codec.subwords.target.names),
        }
        self._checkpoints = Checkpoints(config.workdir, identity)
        self.progress = self._checkpoints.restore(self.learner)
        gang.barrier()  # nobody writes before everybody has read
        self._validator = Validator(valid_sets, codec, self.settings, gang, translator_of)
        self._monitor: Monitor | None = None
        self._loss = torch.zeros((), device=gang.device)
        self._reported = self.progress.model_copy()
        self._saved_seconds = self.progress.seconds
        self._learning_rate = 0.0

    def run(self) -> None:
        progress, settings = self.progress, self.settings
        self._announce()
        with ExitStack() as stack:
            stop = stack.enter_context(StopRequest(stop_if_orphaned=self.gang.size > 1))
            if self.gang.leads:
                self._monitor = stack.enter_context(Monitor(self.config.workdir / "reports", settings, progress))
            if progress.update:
                self._publish()
            if self._validation_due():  # a signal came first
                self._save(validate=True)
            if not progress.finished(settings):
                self._train(stack.enter_context(closing(self._updates())), stop)
            if progress.validated_update < progress.update:
                self._save(validate=True)
            if progress.averaged_update < progress.update:
                self._try_average()
            if signal_number := self.gang.max([stop.signal_number])[0]:
                raise self._interruption(signal_number)
        if self._monitor:
            plot_curves(self._monitor.metrics_path)
        why = f", as {settings.metric} stopped improving" if progress.out_of_patience(settings) else ""
        log.info("Training ended after %d updates and %.1f minutes%s", progress.update, progress.seconds / 60, why)

    def _train(self, stream: Iterator[Update], stop: StopRequest) -> None:
        progress, settings = self.progress, self.settings
        origin = None
        for update in stream:
            self._learning_rate = progress.learning_rate(settings)
            self._loss += self.learner.backward(update, progress.update)
            self.learner.step(self._learning_rate)
            progress.update += 1
            progress.target_tokens += update.target_tokens
            progress.position = update.position
            if origin is None:  # the first update is mostly compilation, and is not charged
                origin = time.monotonic() - progress.seconds
            clock = time.monotonic() - origin if self.gang.leads else 0.0
            progress.seconds, signal_number = self.gang.max([clock, stop.signal_number])

            if progress.update % settings.report_every == 0:
                self._report()
            if self._monitor:
                self._monitor.show_progress()
            if signal_number:
                self._save(validate=False)
                raise self._interruption(signal_number)
            if self._validation_due():
                self._save(validate=True)
            elif progress.seconds - self._saved_seconds >= 60 * settings.checkpoint_minutes:
                self._save(validate=False)
            if progress.finished(settings):
                return

    def _interruption(self, signal_number: float) -> Interrupted:
        number = signal.Signals(int(signal_number))
        return Interrupted(
            number, f"stopped by {number.name} at update {self.progress.update}; the same command resumes"
        )

    def _validation_due(self) -> bool:
        progress = self.progress
        return progress.update % self.settings.validate_every == 0 and progress.validated_update < progress.update

    def _updates(self) -> Generator[Update, None, None]:
        groups = self._shards.manifest.groups
        rates = group_rates(
            groups, {corpus.name: corpus.weight for corpus in self.config.train}, self.settings.temperature
        )
        stream = PairStream(self._shards, rates, self.config.seed, self.progress.position)
        factors = np.array([self._codec.factors.ids(group.route.target, group.route.domain) for group in groups])
        return updates(stream, factors, self.settings, self.gang)

    def _report(self) -> None:
        progress = self.progress
        if not (tokens := progress.target_tokens - self._reported.target_tokens):
            return
        loss = self.gang.sum([self._loss.item()])[0] / tokens
        if not math.isfinite(loss):
            raise self._divergence(f"the loss became {loss}")
        if self._monitor:
            seconds = progress.seconds - self._reported.seconds
            self._monitor.record_training(loss, self._learning_rate, tokens / seconds if seconds else 0.0)
        self._loss.zero_()
        self._reported = progress.model_copy()

    def _divergence(self, symptom: str) -> RunError:
        kept = "the last good checkpoint is kept" if self._checkpoints.file.exists() else "nothing was saved"
        advice = "lower training.learning_rate or set training.clip_norm"
        return RunError(f"{symptom} by update {self.progress.update}; {kept}; {advice}")

    def _save(self, validate: bool) -> None:
        self._report()
        if not self.learner.is_finite():
            raise self._divergence("the weights became NaN or infinite")
        if validate:
            self.progress.note_validation(self._validate(self._model(), "valid"), self.settings)
        self._saved_seconds = self.progress.seconds
        if self.gang.leads:
            self._checkpoints.save(self.learner, self.progress)
        self._publish()

    def _publish(self) -> None:
        if self.gang.leads:
            self._checkpoints.publish(self._model(), self.progress, self.settings.keep_last)
        self.gang.barrier()  # torchrun ends every rank as soon as one has left

    def _validate(self, model: Model, kind: str) -> float | None:
        results = self._validator.validate(model, self.learner.dtype)
        score = overall_score(results, self.settings.metric)
        if score is not None and not math.isfinite(score):
            raise self._divergence(f"the validation {self.settings.metric} became {score}")
        if self._monitor:
            self._monitor.record_validation(results, kind)
        return score

    def _try_average(self) -> None:
        progress = self.progress
        count = self.settings.average_last
        # Rank 0 says which, since another machine's listing of the folder may lag behind.
        kept = [0] * count + (self._checkpoints.snapshot_updates() if self.gang.leads else [])
        snapshots = [self._checkpoints.snapshot(int(update)) for update in self.gang.max(kept[-count:]) if update]
        if len(snapshots) < 2 or progress.best_score is None:
            return
        model = average_models(snapshots)
        score = self._validate(model, "average")
        if score is not None and progress.beaten_by(score):
            log.info("The mean of the last %d snapshots validates best, and becomes the model", len(snapshots))
            progress.best_score, progress.best_update = score, 0
            if self.gang.leads:
                model.save(self._checkpoints.model_folder)
        progress.averaged_update = progress.update
        if self.gang.leads:
            self._checkpoints.save(self.learner, progress)

    def _model(self) -> Model:
        shape, longest = self.learner.network.shape, self._shards.manifest.longest_source
        settings = ModelSettings(shape=shape, decoding=self.config.decoding, longest_source=longest)
        return Model(settings, self._codec, weights_of(self.learner.network))

    def _announce(self) -> None:
        size = sum(parameter.numel() for parameter in self.learner.network.parameters()) / 1e6
        precision = "bf16" if self.learner.dtype == torch.bfloat16 else "fp32"
        where = f"{self.gang.size} × {self.gang.device.type}" if self.gang.size > 1 else self.gang.device
        start = f"Resuming at update {self.progress.update}" if self.progress.update else "Training"
        log.info("%s: %.1fM parameters, on %s in %s", start, size, where, precision)
