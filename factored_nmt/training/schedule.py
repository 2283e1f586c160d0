"""How far training has come, and the learning rate that follows from it."""

from pydantic import BaseModel

from factored_nmt.config.schema import Training
from factored_nmt.training.sampling import Position


class Progress(BaseModel):
    """All that a checkpoint holds beside the weights and the optimizers."""

    update: int = 0
    seconds: float = 0.0
    """By rank 0's clock, summed across resumes."""
    target_tokens: int = 0
    position: Position = Position()
    validated_update: int = 0
    averaged_update: int = 0
    best_score: float | None = None
    """Higher is better, so perplexity is negated."""
    best_update: int | None = None
    """None while nothing is validated, and 0 if the best model is a mean of snapshots or the starting model."""
    validations_since_best: int = 0
    plateau_cuts: int = 0
    metrics_bytes: int = 0
    # Fine-tuning alone uses these.
    replay_position: Position = Position()
    checks_passed: int = 0
    """Of the points in the budget at which a check is due."""
    rollbacks: int = 0
    rejected_update: int | None = None
    faults: list[str] = []
    """Of the last checkpoint that was refused."""
    chrf_loss: float = 0.0
    given_up: bool = False

    def spent(self, settings: Training) -> float:
        """The share of the budget that is used; with two budgets, of the one that runs out first."""
        by_updates = self.update / settings.max_updates if settings.max_updates else 0.0
        return max(by_updates, self.seconds / 60 / settings.max_minutes if settings.max_minutes else 0.0)

    def out_of_patience(self, settings: Training) -> bool:
        return settings.patience is not None and self.validations_since_best >= settings.patience

    def finished(self, settings: Training) -> bool:
        return self.spent(settings) >= 1 or self.out_of_patience(settings) or self.given_up

    def beaten_by(self, score: float) -> bool:
        return self.best_score is None or score > self.best_score

    def note_validation(self, score: float | None, settings: Training) -> None:
        self.validated_update = self.update
        if score is None:
            return
        if self.beaten_by(score):
            self.best_score, self.best_update, self.validations_since_best = score, self.update, 0
        else:
            self.validations_since_best += 1
            self.plateau_cuts += self.validations_since_best % settings.plateau_patience == 0

    def learning_rate(self, settings: Training) -> float:
        """The rate for the next update."""
        number, warmup = self.update + 1, max(settings.warmup_updates, 1)
        if settings.schedule == "linear":
            decay = min(1.0, (1 - self.spent(settings)) / settings.decay_share)
        elif settings.schedule == "inverse_sqrt":
            decay = min(1.0, (warmup / number) ** 0.5)
        else:
            decay = settings.plateau_factor**self.plateau_cuts
        return settings.learning_rate * min(1.0, number / warmup) * decay / 2**self.rollbacks
