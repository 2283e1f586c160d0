"""Small parts that the recurrent estimators and the document network share. L is a padded length."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from xxhash import xxh32_intdigest

from factored_nmt.quality.sentences import Sentence

_BUCKETS, _KEYS_OF_A_TOKEN, _SHAPES = 1 << 16, 6, 16
_LENGTH_MULTIPLE = 8  # oneDNN builds and caches a routine for each shape


def padded(rows: Sequence[np.ndarray], device: torch.device, fill: int = 0) -> Tensor:
    longest = max(1, *map(len, rows))
    table = np.full((len(rows), longest + -longest % _LENGTH_MULTIPLE, *rows[0].shape[1:]), fill, rows[0].dtype)
    for place, row in zip(table, rows, strict=True):
        place[: len(row)] = row
    return torch.from_numpy(table).to(device)


class BidirectionalRnn(nn.Module):
    """Two LSTMs on padded rows, since PyTorch's fused CPU routine takes no packed sequences."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.ahead, self.back = (nn.LSTM(inputs, width // 2, batch_first=True) for _ in range(2))

    def forward(self, inputs: Tensor, present: Tensor) -> Tensor:
        rows, length = present.shape
        mirror = (present.sum(1, keepdim=True) - 1 - torch.arange(length, device=inputs.device)) % length
        mirror = (mirror + length * torch.arange(rows, device=inputs.device)[:, None]).flatten()

        def mirrored(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, mirror).view_as(states)

        return torch.cat([self.ahead(inputs)[0], mirrored(self.back(mirrored(inputs))[0])], dim=2)


def attention_weights(scores: Tensor, present: Tensor) -> Tensor:
    """[B, L]. They are all 0 in an empty row."""
    return scores.masked_fill(~present, -1e4).softmax(1) * present


class AttentionPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, 1)

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        return (attention_weights(self.score(states)[..., 0], present)[..., None] * states).sum(1)


class TokenEmbedding(nn.Module):
    """A token's spelling, hashed, and its shape. With no vocabulary, fine-tuning can take up any new word."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(_BUCKETS, width)
        nn.init.normal_(self.table.weight, std=0.02)

    @staticmethod
    def keys(sentence: Sentence, other: Sentence) -> np.ndarray:
        """[token, key]. No key is 0, which marks padding."""
        in_other = set(map(str.lower, other.tokens))
        rows = map(_keys, sentence.tokens, map(in_other.__contains__, map(str.lower, sentence.tokens)))
        return np.frombuffer(b"".join(rows), np.int32).reshape(-1, _KEYS_OF_A_TOKEN)

    def forward(self, keys: Tensor) -> Tensor:
        kept = torch.ones(keys.shape, device=keys.device)
        if self.training:  # a few thousand sentences are soon learnt by heart
            kept[..., 1:] = nn.functional.dropout(kept[..., 1:], 0.3)
        sums = nn.functional.embedding_bag(
            keys.flatten(0, 1), self.table.weight, mode="sum", per_sample_weights=kept.flatten(0, 1)
        )
        return 3 * sums.view(*keys.shape[:2], -1)


@lru_cache(1 << 18)
def _keys(token: str, is_shared: bool) -> bytes:
    lower = token.lower()
    kind = 3 if token[0].isupper() else 2 if token[0].isalpha() else int(token[0].isdigit())
    shape = 1 + (is_shared * 4 + kind) * _SHAPES + min(len(token), _SHAPES - 1)
    spellings = f"={lower}", f"<{lower[:5]}", f"<{lower[:3]}", f">{lower[-4:]}", f">{lower[-2:]}"
    first = 8 * _SHAPES + 1
    keys = shape, *(first + xxh32_intdigest(each.encode()) % (_BUCKETS - first) for each in spellings)
    return np.array(keys, np.int32).tobytes()
