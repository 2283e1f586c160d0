"""deepQuest's light model: a bidirectional RNN each for source and translation, pooled by attention."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from factored_nmt.quality.layers import AttentionPooling, BidirectionalRnn, TokenEmbedding, padded
from factored_nmt.quality.network import Inputs, Reader
from factored_nmt.quality.sentences import Pair

_EMBEDDING_WIDTH, _WIDTH = 32, 96


class BirnnReader(Reader):
    state_width = summary_width = 2 * _WIDTH

    def __init__(self) -> None:
        super().__init__()
        self.embeddings = nn.ModuleList(TokenEmbedding(_EMBEDDING_WIDTH) for _ in range(2))
        self.rnns = nn.ModuleList(BidirectionalRnn(_EMBEDDING_WIDTH, _WIDTH) for _ in range(2))
        self.poolings = nn.ModuleList(AttentionPooling(_WIDTH) for _ in range(2))
        self.dropout = nn.Dropout(0.3)

    def prepare(self, pairs: Sequence[Pair]) -> list[Inputs]:
        keys = TokenEmbedding.keys
        return [
            Inputs((keys(one, other), keys(other, one)), np.array(other.owners, np.int64)) for one, other, _ in pairs
        ]

    def forward(self, batch: Sequence[Inputs], device: torch.device) -> tuple[Tensor, Tensor]:
        summaries = []
        for side in range(2):
            keys = padded([each.arrays[side] for each in batch], device)
            states = self.rnns[side](self.embeddings[side](keys), keys[..., 0] > 0)
            summaries.append(self.poolings[side](states, keys[..., 0] > 0))
        beside_source = torch.cat([states, self.dropout(summaries[0])[:, None].expand_as(states)], dim=2)
        return beside_source, self.dropout(torch.cat(summaries, dim=1))
