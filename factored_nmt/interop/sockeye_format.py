"""How Sockeye 3 names and lays out weights. Both directions of conversion read this one table."""

from collections.abc import Iterator

import numpy as np

from factored_nmt.model.shape import Shape

VERSION = "3.1.34"
FIXED_LAYER_SETTINGS = {
    "act_type": "relu",
    "block_prepended_cross_attention": False,
    "decoder_type": "transformer",
    "use_glu": False,
    "use_lhuc": False,
    "preprocess_sequence": "n",
    "postprocess_sequence": "dr",
}
"""Options of Sockeye's layers that have one value here."""

_FEED_FORWARD = {
    "feed_forward.norm": "pre_ff.layer_norm",
    "feed_forward.expand": "ff.ff1",
    "feed_forward.output": "ff.ff2",
}
_MODULES = {
    "encoder": {
        "self_attention.norm": "pre_self_attention.layer_norm",
        "self_attention.query_key_value": "self_attention.ff_in",
        "self_attention.output": "self_attention.ff_out",
        **_FEED_FORWARD,
    },
    "decoder": {
        "self_attention.norm": "pre_autoregr_layer.layer_norm",
        "self_attention.query_key_value": "autoregr_layer.ff_in",
        "self_attention.output": "autoregr_layer.ff_out",
        "source_attention.norm": "pre_enc_attention.layer_norm",
        "source_attention.query": "enc_attention.ff_q",
        "source_attention.key_value": "enc_attention.ff_kv",
        "source_attention.output": "enc_attention.ff_out",
        **_FEED_FORWARD,
    },
}


def weight_names(shape: Shape) -> Iterator[tuple[str, str]]:
    """(ours, Sockeye's). Tied weights have one name here and several there."""
    yield shape.source_weight_name, "embedding_source.embedding.weight"
    yield "embedding.weight", "embedding_target.embedding.weight"
    yield shape.output_weight_name, "output_layer.weight"
    yield "output_bias", "output_layer.bias"
    yield "source_positions", "encoder.pos_embedding.weight"
    yield "target_positions", "decoder.pos_embedding.weight"
    for number in range(len(shape.factors)):
        yield f"factor_embeddings.{number}.weight", f"embedding_source.factor_embeds.{number}.weight"
    for side, layers in (("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)):
        modules = {f"{side}_norm": f"{side}.final_process.layer_norm"}
        for layer in range(layers):
            modules |= {
                f"{side}.{layer}.{ours}": f"{side}.layers.{layer}.{theirs}" for ours, theirs in _MODULES[side].items()
            }
        for ours, theirs in modules.items():
            yield f"{ours}.weight", f"{theirs}.weight"
            if ours.endswith("norm") or "feed_forward" in ours:
                yield f"{ours}.bias", f"{theirs}.bias"


def regroup_keys_and_values(name: str, weight: np.ndarray, heads: int, to_sockeye: bool) -> np.ndarray:
    """We store all keys, then all values. Sockeye stores each head's keys and then that head's values."""
    if not name.endswith("key_value.weight"):
        return weight
    queries, rest = np.split(weight, [len(weight) // 3 if "query" in name else 0])
    groups = (2, heads) if to_sockeye else (heads, 2)
    return np.concatenate([queries, rest.reshape(*groups, -1).swapaxes(0, 1).reshape(rest.shape)])
