"""Writes a model that CTranslate2 loads. Its input joins each piece and its factors with U+FFE8."""

from pathlib import Path
from typing import Any

from factored_nmt.errors import UserError, missing_extra
from factored_nmt.kernels.norm import EPSILON
from factored_nmt.model.folder import Model, Weights
from factored_nmt.storage import replacing, require_new_folder

_QUANTIZATIONS = ("float32", "int8", "float16", "bfloat16")


def export_ctranslate2(model: Model, folder: Path, quantization: str = "float32") -> None:
    try:
        from ctranslate2.specs import TransformerSpec, common_spec
    except ImportError:
        raise missing_extra("ctranslate2") from None
    if quantization not in _QUANTIZATIONS:
        raise UserError(f"the quantization is '{quantization}'; it must be one of {', '.join(_QUANTIZATIONS)}")
    require_new_folder(folder)
    shape, weights, codec = model.settings.shape, model.weights, model.codec
    merge = common_spec.EmbeddingsMerge.CONCAT if shape.factor_combine == "concat" else common_spec.EmbeddingsMerge.ADD
    layers = shape.encoder_layers, shape.decoder_layers
    spec = TransformerSpec.from_config(
        layers, shape.heads, num_source_embeddings=1 + len(shape.factors), embeddings_merge=merge
    )
    spec.config.layer_norm_epsilon, spec.config.add_source_eos = EPSILON, True

    # CTranslate2 scales by the root of the width and cannot average, so the division goes into the weights.
    sources = [
        shape.source_weight_name,
        *(f"factor_embeddings.{number}.weight" for number in range(len(shape.factors))),
    ]
    for embedding, name in zip(spec.encoder.embeddings, sources, strict=True):
        embedding.weight = weights[name] * (shape.source_scale / shape.encoder_width**0.5)
    spec.decoder.embeddings.weight = weights["embedding.weight"]
    spec.decoder.projection.weight, spec.decoder.projection.bias = (
        weights[shape.output_weight_name],
        weights["output_bias"],
    )
    for side, positions in (("encoder", "source_positions"), ("decoder", "target_positions")):
        _fill_stack(getattr(spec, side), weights, side)
        getattr(spec, side).position_encodings.encodings = weights[positions]

    for names in (codec.subwords.source.names, *(stream.vocabulary for stream in codec.factors.streams)):
        spec.register_source_vocabulary(names)
    spec.register_target_vocabulary(codec.subwords.target.names)
    spec.validate()
    spec.optimize(quantization)
    with replacing(folder) as scratch:
        scratch.mkdir()
        spec.save(str(scratch))


def _fill_stack(stack: Any, weights: Weights, side: str) -> None:
    def fill(norm: Any, name: str, linears: dict[str, Any]) -> None:
        norm.gamma, norm.beta = weights[f"{name}norm.weight"], weights[f"{name}norm.bias"]
        for part, linear in linears.items():
            linear.weight = weights[f"{name}{part}.weight"]
            if f"{name}{part}.bias" in weights:
                linear.bias = weights[f"{name}{part}.bias"]

    fill(stack.layer_norm, f"{side}_", {})
    for number, layer in enumerate(stack.layer):
        attentions = [(layer.self_attention, "self_attention", ("query_key_value", "output"))]
        if side == "decoder":
            attentions.append((layer.attention, "source_attention", ("query", "key_value", "output")))  # type: ignore[arg-type]
        for attention, name, parts in attentions:
            fill(attention.layer_norm, f"{side}.{number}.{name}.", dict(zip(parts, attention.linear, strict=True)))
        fill(
            layer.ffn.layer_norm,
            f"{side}.{number}.feed_forward.",
            {"expand": layer.ffn.linear_0, "output": layer.ffn.linear_1},
        )
