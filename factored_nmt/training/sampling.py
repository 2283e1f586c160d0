"""Which pairs go into which batch.

There is one endless stream of pairs, which depends only on the data and the seed. Every rank cuts the same batches
from it by looking at lengths, and reads the pieces of its own batches alone. A place in the stream is three numbers,
and means the same on any number of devices.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from factored_nmt.records import Direction
from factored_nmt.shards import Group, Pairs, ShardFolder

_MIN_MEAN_RATE = 0.02
_MIN_FAVOURED_SHARE = 0.4


class Position(NamedTuple):
    epoch: int = 0
    shard: int = 0
    """How many shards of this epoch are used up."""
    pair: int = 0


class Draw(NamedTuple):
    """A batch that is chosen but not yet read."""

    parts: list[tuple[Pairs, np.ndarray]]
    target_tokens: int

    def read(self) -> Pairs:
        return Pairs.concatenate([shard.take(rows) for shard, rows in self.parts])


def group_rates(
    groups: Sequence[Group], weights: Mapping[str, float], temperature: float, favoured: Collection[Direction] = ()
) -> np.ndarray:
    """How often a pair of each group is drawn in an epoch. The most wanted are drawn once, the others less.

    Repeats would fall close together, so they happen only where a pass over a shard would yield too few pairs.
    """
    sizes: dict[Direction, float] = defaultdict(float)
    for group in groups:
        sizes[group.route.direction] += group.pairs * weights.get(group.corpus, 1)
    rates = np.array(
        [weights.get(g.corpus, 1) * (g.pairs and sizes[g.route.direction] ** (1 / temperature - 1)) for g in groups]
    )
    is_favoured = np.array([group.route.direction in favoured for group in groups])
    own, others = ((rates * [group.pairs for group in groups])[rows].sum() for rows in (is_favoured, ~is_favoured))
    if own:
        rates[is_favoured] *= max(1, others / own * _MIN_FAVOURED_SHARE / (1 - _MIN_FAVOURED_SHARE))
    mean = np.average(rates, weights=[group.pairs for group in groups])
    return rates / min(rates.max(), mean / _MIN_MEAN_RATE)


class PairStream:
    position: Position
    _shard: Pairs
    _order: np.ndarray

    def __init__(self, shards: ShardFolder, rates: np.ndarray, seed: int, position: Position) -> None:
        self._shards, self._rates, self._seed = shards, rates, seed
        self._enter(position)

    def draw(self, batch_tokens: int) -> Draw:
        """The next pairs that fit on both sides, end symbols included; one pair if that alone is larger."""
        parts: list[tuple[Pairs, np.ndarray]] = []
        room = np.array([batch_tokens, batch_tokens])
        while True:
            epoch, shard, first = self.position
            rows = self._order[first : first + batch_tokens // 2 + 1]
            index = self._shard.index[rows]
            used = np.cumsum(np.stack([index["source_length"], index["target_length"]], 1) + 1, 0, np.int64)
            count = max(int((used <= room).all(1).sum()), 0 if parts else min(1, len(rows)))
            if count:
                parts.append((self._shard, rows[:count]))
                room -= used[count - 1]
                self.position = Position(epoch, shard, first + count)
            if count < len(rows) or (parts and room.min() <= 0):
                return Draw(parts, int(batch_tokens - room[1]))
            self._enter(Position(epoch, shard + 1) if shard + 1 < len(self._shards) else Position(epoch + 1))

    def _enter(self, position: Position) -> None:
        self.position = epoch, shard, _ = position
        number = int(np.random.default_rng((self._seed, 0, epoch)).permutation(len(self._shards))[shard])
        self._shard = self._shards.open(number)
        # Each pair has a fixed phase, so one with a rate of 1/3 comes up exactly every third epoch.
        phases = np.random.default_rng((self._seed, 1, number)).random(len(self._shard))
        rates = self._rates[self._shard.index["group"]]
        counts = (phases + (epoch + 1) * rates).astype(np.int64) - (phases + epoch * rates).astype(np.int64)
        self._order = np.repeat(np.arange(len(counts)), counts)
        np.random.default_rng((self._seed, 2, epoch, number)).shuffle(self._order)
