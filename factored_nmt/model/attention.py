"""What each layer and head attends to in the source. The fused routines never store it, so it is computed again."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from factored_nmt.model.packing import pack
from factored_nmt.model.transformer import Transformer
from factored_nmt.shards import Pairs


@torch.no_grad()
def source_attention(
    network: Transformer, pairs: Sequence[tuple[Sequence[int], Sequence[int]]], factors: np.ndarray
) -> list[np.ndarray]:
    """In fp32. For each pair, [layer, head, target piece, source piece], with the end symbol last on both sides."""
    device = network.output_bias.device
    batch = pack(Pairs.from_ids(pairs, 0), factors, device).to(device)
    source, target, seen = batch.source, batch.target, list[tuple[Tensor, Tensor]]()
    attend = target.attending_to(source)

    def noting(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
        seen.append((queries.unflatten(1, (heads, -1)), keys.unflatten(1, (heads, -1))))
        return attend(queries, keys, values, heads)

    attend_targets = [target.attending_to(target, causal=True)] * len(network.decoder)
    network.decode(target.ids, target.positions, network.encode(source), attend_targets, noting)
    queries, keys = (torch.stack(each).transpose(1, 2) for each in zip(*seen, strict=True))  # [layer, H, N, ·]
    found = []
    for row in range(len(pairs)):
        own, others = (
            each.narrow(2, side.starts[row], side.lengths[row]) for each, side in ((queries, target), (keys, source))
        )
        found.append((own @ others.mT * own.shape[3] ** -0.5).softmax(3).cpu().numpy())
    return found
