"""The training loop, for one process or many.

Every rank holds the same `Progress` and takes the same decisions from it. Only the clock and signals differ between
ranks, and they agree on both after each update. Only rank 0 writes.
"""

import logging
import math
import signal
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing

import numpy as np
import torch

from factored_nmt.errors import Interrupted, RunError
from factored_nmt.model.folder import Model, average_models
from factored_nmt.model.network import weights_of
from factored_nmt.model.transformer import Transformer
from factored_nmt.reports.curves import plot_curves
from factored_nmt.training.batches import Feed, Update, updates
from factored_nmt.training.checkpoints import Checkpoints
from factored_nmt.training.course import Course, Data
from factored_nmt.training.gang import Gang
from factored_nmt.training.learner import Learner
from factored_nmt.training.monitor import Monitor
from factored_nmt.training.sampling import PairStream, Position, group_rates
from factored_nmt.training.stopping import StopRequest
from factored_nmt.training.tuning import BACK_OFFS, Tuning
from factored_nmt.training.validation import Results, Validator, overall_score

log = logging.getLogger(__name__)


class Trainer:
    def __init__(self, course: Course, validator: Validator, gang: Gang) -> None:
        self._course, self.settings, self._tuning, self.gang = course, course.settings, course.tuning, gang
        torch.manual_seed(course.seed)
        network = Transformer(course.model_settings.shape, self.settings.dropout)
        network.initialize()
        self.learner = Learner(network, self.settings, gang, course.seed)
        if course.tuning:
            self.learner.restart_from(course.tuning.start.weights)
        way_out = "go on with the next round" if course.tuning else "set another workdir"
        way_out += f", or remove checkpoint.pt, model/ and snapshots/ from {course.folder}" * bool(course.tuning)
        self._checkpoints = Checkpoints(course.folder, course.identity, way_out)
        self.progress = self._checkpoints.restore(self.learner)
        gang.barrier()  # nobody writes before everybody has read
        self._validator = validator
        self._at_start: Results = {}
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
                self._monitor = stack.enter_context(Monitor(self._course.folder / "reports", settings, progress))
            if self._tuning:
                self._measure_start(self._tuning)
            if progress.update:
                self._publish()
            if self._validation_due():  # a signal came first
                self._save(validate=True)
            while not progress.finished(settings):  # a rollback changes the mix of the batches
                with closing(self._updates()) as stream:
                    self._train(stream, stop)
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
        origin, rollbacks = None, progress.rollbacks
        for update in stream:
            self._learning_rate = progress.learning_rate(settings)
            self._loss += self.learner.backward(update, progress.update)
            self.learner.step(self._learning_rate)
            progress.update += 1
            progress.target_tokens += update.target_tokens
            progress.position, progress.replay_position = [*update.positions, progress.replay_position][:2]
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
            if progress.finished(settings) or progress.rollbacks != rollbacks:
                return

    def _interruption(self, signal_number: float) -> Interrupted:
        number = signal.Signals(int(signal_number))
        return Interrupted(
            number, f"stopped by {number.name} at update {self.progress.update}; the same command resumes"
        )

    def _validation_due(self) -> bool:
        progress = self.progress
        due = progress.update % self.settings.validate_every == 0 or self._checks_reached() > progress.checks_passed
        return due and progress.validated_update < progress.update

    def _checks_reached(self) -> int:
        return int(self.progress.spent(self.settings) * self._tuning.settings.checks) if self._tuning else 0

    def _updates(self) -> Generator[Update, None, None]:
        course, progress, size = self._course, self.progress, self.settings.batch_tokens

        def feed(data: Data, position: Position, tokens: int) -> Feed:
            groups = data.shards.manifest.groups
            rates = group_rates(groups, data.weights, self.settings.temperature, data.favoured)
            factors = np.array([course.codec.factors.ids(group.route.target, group.route.domain) for group in groups])
            return Feed(PairStream(data.shards, rates, course.seed, position), factors, tokens)

        replayed = int(size * self._tuning.replay_share(progress.rollbacks)) if self._tuning else 0
        feeds = [feed(course.data, progress.position, size - replayed)]
        if course.replay and replayed:
            feeds.append(feed(course.replay, progress.replay_position, replayed))
        return updates(feeds, self.settings, self.gang)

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
            results = self._validate(self._model(), "valid")
            if self._tuning:
                self._judge_tuning(self._tuning, results)
            else:
                self.progress.note_validation(overall_score(results, self.settings.metric), self.settings)
        self._saved_seconds = self.progress.seconds
        if self.gang.leads:
            self._checkpoints.save(self.learner, self.progress)
        self._publish()

    def _publish(self) -> None:
        if self.gang.leads:
            self._checkpoints.publish(self._model, self.progress, self.settings.keep_last)
        self.gang.barrier()  # torchrun ends every rank as soon as one has left

    def _validate(self, model: Model, kind: str) -> Results:
        results = self._validator.validate(model, self.learner.dtype)
        score = overall_score(results, self.settings.metric)
        if score is not None and not math.isfinite(score):
            raise self._divergence(f"the validation {self.settings.metric} became {score}")
        if self._monitor:
            self._monitor.record_validation(results, kind)
        return results

    def _measure_start(self, tuning: Tuning) -> None:
        """The starting model is the baseline, and the result until a checkpoint has passed and beaten it."""
        self._at_start = self._validator.validate(tuning.start, self.learner.dtype, as_baseline=True)
        if self.progress.best_update is None and self._monitor:
            self._monitor.record_validation(self._at_start)
        if not self.progress.update:
            self.progress.best_score, self.progress.best_update = tuning.score(self._at_start, 0), 0
            self._save(validate=False)

    def _judge_tuning(self, tuning: Tuning, results: Results) -> None:
        progress = self.progress
        if progress.finished(self.settings):
            results = self._back_off(tuning, results)
        # Only between the evenly spread checks does the rate fall enough to show whether a dip is shrinking.
        is_spread = self._checks_reached() > progress.checks_passed
        verdict = tuning.judge(results, self._at_start, progress.chrf_loss if is_spread else 0.0)
        if is_spread:
            progress.checks_passed, progress.chrf_loss = self._checks_reached(), verdict.loss
        progress.note_validation(None if verdict.faults else tuning.score(results, progress.update), self.settings)
        if not verdict.faults:
            return
        progress.rejected_update, progress.faults = progress.update, verdict.faults
        if progress.finished(self.settings):
            consequence = "The budget is used up"
        elif not verdict.needs_rollback:
            consequence = "Going on, as a falling learning rate should mend that"
        elif progress.rollbacks >= tuning.settings.max_rollbacks:
            progress.given_up, consequence = True, f"Stopping, after {progress.rollbacks} rollbacks"
        else:
            progress.rollbacks, progress.chrf_loss = progress.rollbacks + 1, 0.0
            self.learner.restart_from(Model.load(self._checkpoints.model_folder).weights)
            share = tuning.replay_share(progress.rollbacks)
            consequence = (
                f"Going back to update {progress.best_update}, with half the learning rate and {share:.0%} replay"
            )
        if self._monitor:
            self._monitor.record_rejection(verdict.faults, consequence)

    def _back_off(self, tuning: Tuning, results: Results) -> Results:
        """With no budget left to mend a fault, a point on the way from the starting weights often keeps the gain."""
        for _ in range(BACK_OFFS):
            if not (faults := tuning.judge(results, self._at_start, 0.0).faults):
                break
            if self._monitor:
                self._monitor.record_rejection(faults, "Moving the weights a third of the way back to the start")
            self.learner.restart_from(tuning.backed_off(weights_of(self.learner.network)))
            results = self._validate(self._model(), "valid")
        return results

    def _try_average(self) -> None:
        progress = self.progress
        count = self.settings.average_last
        # Rank 0 says which, since another machine's listing of the folder may lag behind.
        kept = [0] * count + (self._checkpoints.snapshot_updates() if self.gang.leads else [])
        snapshots = [self._checkpoints.snapshot(int(update)) for update in self.gang.max(kept[-count:]) if update]
        if len(snapshots) < 2 or progress.best_score is None:
            return
        model = average_models(snapshots)
        score = overall_score(self._validate(model, "average"), self.settings.metric)
        if score is not None and progress.beaten_by(score):
            log.info("The mean of the last %d snapshots validates best, and becomes the model", len(snapshots))
            progress.best_score, progress.best_update = score, 0
            if self.gang.leads:
                model.save(self._checkpoints.model_folder)
        progress.averaged_update = progress.update
        if self.gang.leads:
            self._checkpoints.save(self.learner, progress)

    def _model(self) -> Model:
        return Model(self._course.model_settings, self._course.codec, weights_of(self.learner.network))

    def _announce(self) -> None:
        size = sum(parameter.numel() for parameter in self.learner.network.parameters()) / 1e6
        precision = "bf16" if self.learner.dtype == torch.bfloat16 else "fp32"
        where = f"{self.gang.size} × {self.gang.device.type}" if self.gang.size > 1 else self.gang.device
        start = f"Resuming at update {self.progress.update}" if self.progress.update else "Training"
        log.info("%s: %.1fM parameters, on %s in %s", start, size, where, precision)
