"""What one run learns from, starts from and writes to. Training and fine-tuning differ in nothing else."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from factored_nmt.config.schema import Training
from factored_nmt.model.folder import ModelSettings
from factored_nmt.records import Direction
from factored_nmt.shards import ShardFolder
from factored_nmt.text.codec import TextCodec
from factored_nmt.training.tuning import Tuning


class Data(NamedTuple):
    shards: ShardFolder
    weights: Mapping[str, float]
    """By corpus."""
    favoured: Collection[Direction] = ()


@dataclass(frozen=True)
class Course:
    folder: Path
    settings: Training
    seed: int
    codec: TextCodec
    model_settings: ModelSettings
    data: Data
    identity: Mapping[str, Any]
    """What may not change between resumes."""
    tuning: Tuning | None = None
    replay: Data | None = None
