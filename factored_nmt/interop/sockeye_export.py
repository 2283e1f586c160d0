"""Writes a folder that stock Sockeye 3 loads as its own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import yaml

from factored_nmt.interop.sockeye_format import FIXED_LAYER_SETTINGS, VERSION, regroup_keys_and_values, weight_names
from factored_nmt.model.folder import Model
from factored_nmt.model.shape import POSITIONS
from factored_nmt.storage import replacing, require_new_folder, write_json


@dataclass
class _Tagged:
    tag: str
    fields: dict[str, Any]


class _Dumper(yaml.SafeDumper):
    """Sockeye's config is YAML with a tag for each of its classes."""


_Dumper.add_representer(_Tagged, lambda dumper, node: dumper.represent_mapping(f"!{node.tag}", node.fields))


def export_sockeye(model: Model, folder: Path) -> None:
    require_new_folder(folder)
    shape, subwords = model.settings.shape, model.codec.subwords
    tensors = {
        name: torch.from_numpy(regroup_keys_and_values(name, weight, shape.heads, to_sockeye=True))
        for name, weight in model.weights.items()
    }
    sources = [subwords.source.names, *(stream.vocabulary for stream in model.codec.factors.streams)]
    vocabularies = {f"src.{number}": names for number, names in enumerate(sources)} | {"trg.0": subwords.target.names}
    with replacing(folder) as scratch:
        scratch.mkdir()
        torch.save({theirs: tensors[ours] for ours, theirs in weight_names(shape)}, scratch / "params.best")
        (scratch / "config").write_text(yaml.dump(_config(model), Dumper=_Dumper))
        (scratch / "version").write_text(VERSION)
        for side, names in vocabularies.items():
            write_json(scratch / f"vocab.{side}.json", {name: id_ for id_, name in enumerate(names)})


def _config(model: Model) -> _Tagged:
    settings, shape = model.settings, model.settings.shape
    lengths = {"max_seq_len_source": POSITIONS, "max_seq_len_target": POSITIONS}

    def stack(layers: int, width: int) -> _Tagged:
        sizes = {"model_size": width, "attention_heads": shape.heads, "feed_forward_num_hidden": shape.feed_forward}
        dropouts = dict.fromkeys(("dropout_attention", "dropout_act", "dropout_prepost"), 0.0)
        others = {"num_layers": layers, "positional_embedding_type": "fixed", "depth_key_value": shape.encoder_width}
        return _Tagged("TransformerConfig", sizes | dropouts | others | lengths | FIXED_LAYER_SETTINGS)

    def embedding(size: int, factors: list[tuple[int, int]]) -> _Tagged:
        common = {"combine": shape.factor_combine, "share_embedding": False}
        configs = [_Tagged("FactorConfig", {"vocab_size": n, "num_embed": width, **common}) for n, width in factors]
        fields = {"vocab_size": size, "num_embed": shape.width, "dropout": 0.0, "allow_sparse_grad": False}
        return _Tagged("EmbeddingConfig", fields | {"num_factors": 1 + len(factors), "factor_configs": configs or None})

    # Of the data's statistics, Sockeye's decoder reads only the length ratio, as its limit on the output.
    unread = (
        "num_sents",
        "num_discarded",
        "num_tokens_source",
        "num_tokens_target",
        "num_unks_source",
        "num_unks_target",
    )
    statistics = {
        **dict.fromkeys(unread, 0),
        **{name: [] for name in ("buckets", "num_sents_per_bucket", "average_len_target_per_bucket")},
        **dict.fromkeys(("max_observed_len_source", "max_observed_len_target"), settings.longest_source + 1),
        "size_vocab_source": shape.source_vocab_size,
        "size_vocab_target": shape.target_vocab_size,
        "length_ratio_mean": settings.length_ratio,
        "length_ratio_std": 0.0,
    }
    data = {"num_source_factors": 1 + len(shape.factors), "num_target_factors": 1, **lengths}
    tied = ["src"] * shape.ties_source + ["trg"] + ["softmax"] * shape.ties_output
    return _Tagged(
        "ModelConfig",
        {
            "config_data": _Tagged("DataConfig", {"data_statistics": _Tagged("DataStatistics", statistics), **data}),
            "vocab_source_size": shape.source_vocab_size,
            "vocab_target_size": shape.target_vocab_size,
            "config_embed_source": embedding(shape.source_vocab_size, shape.factors),
            "config_embed_target": embedding(shape.target_vocab_size, []),
            "config_encoder": stack(shape.encoder_layers, shape.encoder_width),
            "config_decoder": stack(shape.decoder_layers, shape.width),
            "weight_tying_type": "_".join(tied) if len(tied) > 1 else "none",
            "dtype": "float32",
        },
    )
