"""A model folder: weights, settings and text models, complete and movable. Reading it needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from factored_nmt.config.schema import Decoding
from factored_nmt.errors import UserError
from factored_nmt.model.shape import Shape
from factored_nmt.storage import check_format, read_json, replacing, write_bytes, write_json
from factored_nmt.text.codec import TextCodec

FORMAT_VERSION = 1
SETTINGS_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"

Weights = dict[str, np.ndarray]


class ModelSettings(BaseModel):
    shape: Shape
    decoding: Decoding
    longest_source: int
    """The most pieces that a source in training had. Longer input is split."""
    length_ratio: float = 3.0
    """A translation is cut off at this many times its source's pieces."""


@dataclass(frozen=True)
class Model:
    settings: ModelSettings
    codec: TextCodec
    weights: Weights

    @classmethod
    def load(cls, folder: Path) -> Self:
        codec = TextCodec.load(folder)
        stored = read_json(folder / SETTINGS_FILE)
        check_format(folder / SETTINGS_FILE, stored, FORMAT_VERSION)
        try:
            return cls(ModelSettings(**stored), codec, load_file(folder / WEIGHTS_FILE))
        except SafetensorError as error:
            raise UserError(f"{folder / WEIGHTS_FILE} is damaged or was not copied whole: {error}") from None

    def save(self, folder: Path) -> None:
        """Write a new folder, or renew the weights and settings of this model's own. Readers never see a part."""
        if (folder / SETTINGS_FILE).is_file():
            self._save_network(folder)
        else:
            with replacing(folder) as scratch:
                self.codec.save(scratch)
                self._save_network(scratch)

    def _save_network(self, folder: Path) -> None:
        write_bytes(folder / WEIGHTS_FILE, save(self.weights))  # `save_file` would hide it from the user's group
        write_json(folder / SETTINGS_FILE, {"format_version": FORMAT_VERSION, **self.settings.model_dump()})


def average_models(folders: Sequence[Path]) -> Model:
    first = Model.load(folders[0])
    total = {name: weight.astype(np.float64) for name, weight in first.weights.items()}
    for folder in folders[1:]:
        other = Model.load(folder)
        if other.settings.shape != first.settings.shape or not other.codec.same_ids_as(first.codec):
            raise UserError(f"{folders[0]} and {folder} differ in shape or vocabulary, so they cannot be averaged")
        for name, weight in other.weights.items():
            total[name] += weight
    return replace(first, weights={name: (weight / len(folders)).astype(np.float32) for name, weight in total.items()})
