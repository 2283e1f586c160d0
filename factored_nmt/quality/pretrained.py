"""As TransQuest: a multilingual encoder such as XLM-R reads the translation and the source together.

Its embeddings and its lowest third stay as they are, and it runs without dropout. Two passes over a few thousand
pairs need neither, and on a CPU that halves the time.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from factored_nmt.model.devices import choose_dtype, computing_in
from factored_nmt.quality.layers import padded
from factored_nmt.quality.network import Inputs, Reader
from factored_nmt.quality.sentences import Pair

ENCODER_FOLDER = "encoder"
_MOST_PIECES = 504


class PretrainedReader(Reader):
    def __init__(self, tokenizer: Any, encoder: Any) -> None:
        super().__init__()
        self._tokenizer, self.encoder = tokenizer, encoder
        self.state_width = encoder.config.hidden_size
        self.summary_width = 2 * self.state_width
        self._most_pieces = min(_MOST_PIECES, (encoder.config.max_position_embeddings - 2) // 8 * 8)
        depth = encoder.config.num_hidden_layers
        stacks = (each for each in encoder.modules() if isinstance(each, nn.ModuleList) and len(each) == depth)
        if (layers := next(stacks, None)) is not None:
            encoder.requires_grad_(False)
            layers[depth // 3 :].requires_grad_(True)

    def train(self, mode: bool = True) -> "PretrainedReader":
        return super().train(False)

    def prepare(self, pairs: Sequence[Pair]) -> list[Inputs]:
        if not pairs:
            return []
        translations = [pair.translation.spaced() for pair in pairs]
        encoded = self._tokenizer(
            list(map("".join, translations)),
            ["".join(pair.source.spaced()) for pair in pairs],
            truncation=True,
            max_length=self._most_pieces,
            return_offsets_mapping=True,
            return_token_type_ids=True,
        )
        found = []
        for row, (pair, tokens) in enumerate(zip(pairs, translations, strict=True)):
            starts = [start for start, _ in encoded["offset_mapping"][row]]
            places = np.cumsum(list(map(len, tokens))).searchsorted(starts, "right")
            words = np.array([*pair.translation.owners, -1])[places]
            words[[side != 0 for side in encoded.sequence_ids(row)]] = -1
            arrays = np.array(encoded["input_ids"][row]), np.array(encoded["token_type_ids"][row])
            found.append(Inputs(arrays, words))
        return found

    def forward(self, batch: Sequence[Inputs], device: torch.device) -> tuple[Tensor, Tensor]:
        ids = padded([each.arrays[0] for each in batch], device, self._tokenizer.pad_token_id)
        present = padded([np.ones(len(each.owners), np.int64) for each in batch], device)
        sides = {}
        if getattr(self.encoder.config, "type_vocab_size", 0) > 1:
            sides["token_type_ids"] = padded([each.arrays[1] for each in batch], device)
        with computing_in(choose_dtype("auto", device), device):
            states = self.encoder(ids, attention_mask=present, **sides).last_hidden_state
        states = nn.functional.layer_norm(states.float(), states.shape[2:])
        own = padded([each.owners >= 0 for each in batch], device)[..., None]
        return states, torch.cat([states[:, 0], (states * own).sum(1) / own.sum(1).clamp(min=1)], dim=1) / 2

    def save_parts(self, folder: Path) -> None:
        self._tokenizer.save_pretrained(folder / ENCODER_FOLDER)
        self.encoder.config.save_pretrained(folder / ENCODER_FOLDER)
