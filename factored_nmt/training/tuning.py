"""The rules of fine-tuning: which checkpoints are bad, which is the result, and what a rollback changes."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from factored_nmt.config.schema import Finetuning
from factored_nmt.model.folder import Model, Weights
from factored_nmt.training.validation import Results

# A run makes some dozens of comparisons, so two standard errors would often raise a false alarm.
_STANDARD_ERRORS = 2.5
_MAX_DIP = 0.15
BACK_OFFS = 4


class Verdict(NamedTuple):
    faults: list[str]
    """One phrase for each way in which a set has become worse than noise allows."""
    loss: float
    """The largest share of its chrF that such a set has lost."""
    needs_rollback: bool


@dataclass(frozen=True)
class Tuning:
    settings: Finetuning
    start: Model
    goal_sets: Collection[str]
    """The valid sets whose route is being tuned."""
    borrowed_sets: Collection[str] = ()
    """Sets of one domain that are translated with another, whose wording may rightly differ."""

    def replay_share(self, rollbacks: int) -> float:
        """Each rollback halves the share of the new data."""
        return 1 - (1 - (self.settings.replay or 0)) / 2**rollbacks

    def backed_off(self, weights: Weights) -> Weights:
        return {name: own + (self.start.weights[name] - own) / 3 for name, own in weights.items()}

    def score(self, results: Results, update: int) -> float:
        """Without a guard or a valid set to go by, later is better."""
        if self.settings.guard and self.goal_sets:
            return fmean(results[name]["chrf"] for name in self.goal_sets)
        return update

    def judge(self, results: Results, at_start: Results, last_loss: float) -> Verdict:
        """`last_loss` is that of the verdict before."""
        faults, lost_language, loss = [], False, 0.0
        for name, now in results.items() if self.settings.guard else ():
            before = at_start[name]
            wrong_now, wrong_before = (round(each["wrong_percent"] * each["lines"] / 100) for each in (now, before))
            # Two counts of rare events differ by the root of their sum; the half allows for a count of zero.
            if wrong_now - wrong_before > 2 * math.sqrt(2 * (wrong_before + 0.5)):
                change = f"{before['wrong_percent']:.1f}% to {now['wrong_percent']:.1f}%"
                faults.append(f"wrong-language lines in {name} rose from {change}")
                lost_language = True
            elif name not in self.borrowed_sets and before["chrf"] - now["chrf"] > _STANDARD_ERRORS * now["chrf_noise"]:
                faults.append(f"chrF on {name} fell from {before['chrf']:.1f} to {now['chrf']:.1f}")
                loss = max(loss, 1 - now["chrf"] / before["chrf"])
        # Any model gets a little worse when its learning rate is raised again, and recovers as the rate falls.
        return Verdict(faults, loss, needs_rollback=lost_language or loss > _MAX_DIP or 0 < last_loss <= loss)
