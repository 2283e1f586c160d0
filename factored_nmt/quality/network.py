"""What the three architectures share: a reader gives states, from which one head predicts tags and a score.

B is the batch, U a translation's units (tokens or pieces, as the reader chooses), W its words, D a width.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from factored_nmt.quality.layers import BidirectionalRnn, attention_weights, padded
from factored_nmt.quality.sentences import Pair
from factored_nmt.quality.surface import FEATURES, surface_features

_HIDDEN_WIDTH = 64
VECTOR_WIDTH = FEATURES + _HIDDEN_WIDTH


class Inputs(NamedTuple):
    arrays: tuple[np.ndarray, ...]
    """For the reader alone."""
    owners: np.ndarray
    """The word of each unit, or -1 for a unit that is not of the translation."""


class Reader(nn.Module):
    state_width: int
    summary_width: int

    def prepare(self, pairs: Sequence[Pair]) -> list[Inputs]:
        raise NotImplementedError

    def forward(self, batch: Sequence[Inputs], device: torch.device) -> tuple[Tensor, Tensor]:
        """The states, [B, U, D], and a summary of each pair, [B, D]."""
        raise NotImplementedError

    def save_parts(self, folder: Path) -> None:
        """Whatever it needs beside its weights."""


class Prepared(NamedTuple):
    inputs: Inputs
    features: np.ndarray
    words: int


class Output(NamedTuple):
    scores: Tensor
    tag_logits: Tensor
    """[B, 2W + 1]: gaps and words in turn."""
    vectors: Tensor


class SentenceNetwork(nn.Module):
    feature_mean: Tensor
    feature_deviation: Tensor

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self.reader = reader
        self.tags = nn.Linear(reader.state_width, 3)  # the gap before a word, the word, and the gap after it
        self.vector = nn.Linear(reader.summary_width + FEATURES + 2, _HIDDEN_WIDTH)
        self.score = nn.Linear(_HIDDEN_WIDTH + 2, 1)
        self.register_buffer("feature_mean", torch.zeros(FEATURES))
        self.register_buffer("feature_deviation", torch.ones(FEATURES))
        with torch.no_grad():
            self.tags.bias.copy_(torch.tensor([-1.7, -1.5, -1.7]))
            self.score.weight[0, :2] = torch.tensor([0.3, 0.7])

    def prepare(self, pairs: Sequence[Pair]) -> list[Prepared]:
        inputs = self.reader.prepare(pairs)
        return [
            Prepared(own, surface_features(pair), len(pair.translation.words))
            for pair, own in zip(pairs, inputs, strict=True)
        ]

    def standardize(self, prepared: Sequence[Prepared]) -> None:
        features = np.array([each.features for each in prepared])
        self.feature_mean.copy_(torch.from_numpy(features.mean(0)))
        self.feature_deviation.copy_(torch.from_numpy(features.std(0) + 0.01))

    def forward(self, batch: Sequence[Prepared]) -> Output:
        device = self.feature_mean.device
        states, summary = self.reader([each.inputs for each in batch], device)
        owners = padded([each.inputs.owners for each in batch], device, -1)
        logits, present = self.tags(states), (owners >= 0)[..., None]
        # An edit rate is close to the share of bad words, which the many tags teach sooner than the few scores do.
        bad = torch.stack([logits[..., 0] + logits[..., 2], logits[..., 1]], dim=2).sigmoid()
        rates = 8 * ((bad * present).sum(1) / present.sum(1).clamp(min=1) - bad.new_tensor([0.04, 0.2]))
        features = torch.from_numpy(np.array([each.features for each in batch])).to(device)
        features = ((features - self.feature_mean) / self.feature_deviation).clamp(-4, 4)
        vectors = self.vector(torch.cat([rates, features / 2, summary], dim=1)).tanh()
        scores = self.score(torch.cat([rates, vectors], dim=1))[:, 0]
        return Output(
            scores, _by_word(logits, owners, [each.words for each in batch]), torch.cat([features, vectors], dim=1)
        )


def _by_word(logits: Tensor, owners: Tensor, words: list[int]) -> Tensor:
    belongs = (owners[:, None] == torch.arange(max(words) + 1, device=owners.device)[:, None]).float()  # [B, W+1, U]
    before, own, after = (belongs @ logits / belongs.sum(2, keepdim=True).clamp(min=1)).unbind(2)
    places = torch.arange(own.shape[1], device=owners.device)
    at_an_end = (places == 0) | (places == owners.new_tensor(words)[:, None])
    gaps = (before + nn.functional.pad(after[:, :-1], (1, 0))) * (1 + at_an_end)
    return torch.stack([gaps, own], dim=2).flatten(1)[:, :-1]


class DocumentNetwork(nn.Module):
    """A weighted mean of corrected sentence scores, so the weights are each sentence's share in the result."""

    def __init__(self) -> None:
        super().__init__()
        self.rnn = BidirectionalRnn(VECTOR_WIDTH + 2, 32)
        self.dropout = nn.Dropout(0.3)
        self.attention_and_correction = nn.Linear(32, 2)
        # A count that says little of one sentence can say much when a whole document shares it.
        self.surface = nn.Linear(FEATURES, 1)
        for parameter in (*self.attention_and_correction.parameters(), *self.surface.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, documents: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        """Each is [sentence, its score, the logarithm of its length and its vector]. Returns scores and weights."""
        device = self.attention_and_correction.weight.device
        sentences, present = padded(documents, device), padded([np.ones(len(each), bool) for each in documents], device)
        states = self.rnn(torch.cat([sentences[..., :2], self.dropout(sentences[..., 2:])], dim=2), present)
        attention, correction = self.attention_and_correction(self.dropout(states)).unbind(2)
        weights = attention_weights(attention + sentences[..., 1], present)
        correction = correction + self.surface(sentences[..., 2 : 2 + FEATURES])[..., 0]
        return (weights * (sentences[..., 0] + correction)).sum(1), weights
