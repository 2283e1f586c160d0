"""This rank's batches for each update, laid out and pinned by a thread while the last update runs."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from factored_nmt.config.schema import Training
from factored_nmt.model.packing import Batch, pack
from factored_nmt.shards import Pairs
from factored_nmt.training.gang import Gang
from factored_nmt.training.sampling import Draw, PairStream, Position


class Update(NamedTuple):
    batches: dict[int, Batch]
    """By their number among the batches of all ranks."""
    target_tokens: int
    """Of all ranks."""
    positions: list[Position]
    """Where each stream stands after this update."""


class Feed(NamedTuple):
    stream: PairStream
    factors: np.ndarray
    """[group, factor]."""
    tokens: int
    """Its share of each batch."""


def updates(feeds: Sequence[Feed], settings: Training, gang: Gang) -> Generator[Update, None, None]:
    def batch_of(draws: list[Draw]) -> Batch:
        parts = [draw.read() for draw in draws]
        factors = np.concatenate([feed.factors[part.index["group"]] for feed, part in zip(feeds, parts, strict=True)])
        return pack(Pairs.concatenate(parts), factors, gang.device).to(gang.device)

    def load() -> Update:
        draws = [[feed.stream.draw(feed.tokens) for feed in feeds] for _ in range(settings.accumulate * gang.size)]
        batches = {number: batch_of(draws[number]) for number in range(gang.rank, len(draws), gang.size)}
        tokens = sum(draw.target_tokens for batch in draws for draw in batch)
        return Update(batches, tokens, [feed.stream.position for feed in feeds])

    def choose_device() -> None:
        if gang.device.type == "cuda":  # the current device belongs to a thread
            torch.cuda.set_device(gang.device)

    with ThreadPoolExecutor(1, initializer=choose_device) as loader:
        upcoming = loader.submit(load)
        while True:
            ready, upcoming = upcoming.result(), loader.submit(load)
            yield ready
