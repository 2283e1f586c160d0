"""This rank's batches for each update, laid out and pinned by a thread while the last update runs."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from factored_nmt.config.schema import Training
from factored_nmt.model.packing import Batch, pack
from factored_nmt.training.gang import Gang
from factored_nmt.training.sampling import PairStream, Position


class Update(NamedTuple):
    batches: dict[int, Batch]
    """By their number among the batches of all ranks."""
    target_tokens: int
    """Of all ranks."""
    position: Position
    """Where the stream stands after this update."""


def updates(stream: PairStream, factors: np.ndarray, settings: Training, gang: Gang) -> Generator[Update, None, None]:
    """`factors` is [group, 2]."""

    def load() -> Update:
        draws = [stream.draw(settings.batch_tokens) for _ in range(settings.accumulate * gang.size)]
        own = {number: draws[number].read() for number in range(gang.rank, len(draws), gang.size)}
        batches = {
            n: pack(pairs, factors[pairs.index["group"]], gang.device).to(gang.device) for n, pairs in own.items()
        }
        return Update(batches, sum(draw.target_tokens for draw in draws), stream.position)

    def choose_device() -> None:
        if gang.device.type == "cuda":  # the current device belongs to a thread
            torch.cuda.set_device(gang.device)

    with ThreadPoolExecutor(1, initializer=choose_device) as loader:
        upcoming = loader.submit(load)
        while True:
            ready, upcoming = upcoming.result(), loader.submit(load)
            yield ready
