"""Reads a Sockeye 3 model, and refuses by name whatever our network lacks."""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
import torch
import yaml

from factored_nmt.config.schema import MAX_PIECES, Decoding, Text
from factored_nmt.corpus.lines import read_lines
from factored_nmt.errors import UserError
from factored_nmt.interop.sockeye_format import FIXED_LAYER_SETTINGS, regroup_keys_and_values, weight_names
from factored_nmt.languages import language_code
from factored_nmt.model.folder import Model, ModelSettings, Weights
from factored_nmt.model.shape import POSITIONS, Shape
from factored_nmt.records import SPECIAL_SYMBOLS, Route
from factored_nmt.storage import read_json
from factored_nmt.text.codec import TextCodec
from factored_nmt.text.factors import Factor, Factors
from factored_nmt.text.imported_subwords import ImportedSubwords
from factored_nmt.text.truecaser import Truecaser

_LENGTH_DEVIATIONS = 2  # Sockeye's default limit on the output is the mean length ratio plus this many
_UNSUPPORTED_PARTS = {"lhuc": "LHUC", "neural_vocab_selection": "neural vocabulary selection"}
_SETTING_NAMES = {"act_type": "the activation", "decoder_type": "the decoder"}


@dataclass
class TextProcessing:
    """What the user did to the text before Sockeye saw it."""

    sources: Sequence[str] = ()
    targets: Sequence[str] = ()
    factor_roles: Sequence[str] = ()
    sentencepiece: Path | None = None
    moses: bool = False
    truecase_models: Mapping[str, Path] = field(default_factory=dict)


class _Loader(yaml.SafeLoader):
    """Reads Sockeye's tagged classes as plain mappings."""


_Loader.add_multi_constructor("!", lambda loader, _, node: loader.construct_mapping(node, deep=True))
_Loader.add_multi_constructor("tag:yaml.org,2002:python/tuple", lambda loader, _, node: loader.construct_sequence(node))


def import_sockeye(folder: Path, processing: TextProcessing, params: Path | None = None) -> Model:
    for name in ("version", "config"):
        if not (folder / name).is_file():
            raise UserError(f"{folder} is not a Sockeye model: it has no file '{name}'")
    if not (version := (folder / "version").read_text(errors="replace").strip()).startswith("3."):
        raise UserError(f"{folder} is from Sockeye {version}; convert it with Sockeye 3.0's sockeye.mx_to_pt first")
    try:
        config = yaml.load((folder / "config").read_bytes(), _Loader)
        if lacking := _unsupported(config):
            raise UserError(f"{folder} uses what fnmt lacks: {'; '.join(lacking)}")
        shape, data = _shape(config), config["config_data"]
        statistics = data["data_statistics"]
        settings = ModelSettings(
            shape=shape,
            decoding=Decoding(),
            longest_source=min(statistics["max_observed_len_source"] - 1, MAX_PIECES),
            length_ratio=statistics["length_ratio_mean"] + _LENGTH_DEVIATIONS * statistics["length_ratio_std"],
        )
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise UserError(f"{folder / 'config'} is not a Sockeye config: {error}") from None
    return Model(settings, _codec(folder, shape, processing), _weights(params or folder / "params.best", shape))


def _unsupported(config: dict[str, Any]) -> list[str]:
    encoder, decoder = config["config_encoder"], config["config_decoder"]
    factors = config["config_embed_source"]["factor_configs"] or []
    found = [name for key, name in _UNSUPPORTED_PARTS.items() if config.get(key)]
    for stack in (encoder, decoder):
        for key, supported in FIXED_LAYER_SETTINGS.items():
            if (value := stack.get(key, supported)) != supported:
                found.append(f"{_SETTING_NAMES.get(key, key)} {str(value).replace('ssru_transformer', 'SSRU')}")
    checks = {
        "target factors": config["config_embed_target"]["factor_configs"],
        "a length ratio task": config.get("config_length_task"),
        "prepended source tokens": config["config_data"].get("eop_id", -1) >= 0,
        "source factors combined in different ways": len({factor["combine"] for factor in factors}) > 1,
        "different source and target embedding sizes": config["config_embed_source"]["num_embed"]
        != decoder["model_size"],
    }
    for key in ("attention_heads", "feed_forward_num_hidden"):
        checks[f"different {key} in encoder and decoder"] = encoder[key] != decoder[key]
    return list(dict.fromkeys(found + [name for name, applies in checks.items() if applies]))


def _shape(config: dict[str, Any]) -> Shape:
    decoder, source = config["config_decoder"], config["config_embed_source"]
    factors, tying = source["factor_configs"] or [], config["weight_tying_type"]
    return Shape(
        encoder_layers=config["config_encoder"]["num_layers"],
        decoder_layers=decoder["num_layers"],
        width=decoder["model_size"],
        heads=decoder["attention_heads"],
        feed_forward=decoder["feed_forward_num_hidden"],
        source_vocab_size=config["vocab_source_size"],
        target_vocab_size=config["vocab_target_size"],
        factor_combine=factors[0]["combine"] if factors else "sum",
        factors=[(each["vocab_size"], each["num_embed"]) for each in factors],
        ties_source="src" in tying,
        ties_output="softmax" in tying,
    )


def _weights(path: Path, shape: Shape) -> Weights:
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        weights = {ours: stored[theirs].float().numpy() for ours, theirs in weight_names(shape)}
    except (RuntimeError, pickle.UnpicklingError, EOFError, KeyError) as error:
        raise UserError(f"{path} does not hold this model's weights: {str(error).splitlines()[0]}") from None
    for name in ("source_positions", "target_positions"):
        # Past the end of its table, Sockeye repeats the last position.
        weights[name] = weights[name][np.arange(POSITIONS).clip(max=len(weights[name]) - 1)]
    return {name: regroup_keys_and_values(name, each, shape.heads, to_sockeye=False) for name, each in weights.items()}


def _codec(folder: Path, shape: Shape, processing: TextProcessing) -> TextCodec:
    def vocabulary(side: str) -> list[str]:
        ids = read_json(folder / f"vocab.{side}.json")
        return sorted(ids, key=ids.get)

    roles = processing.factor_roles or ["other"] * len(shape.factors)
    if len(roles) != len(shape.factors) or not set(roles) <= {"language", "domain", "other"}:
        raise UserError(
            f"the model has {len(shape.factors)} source factors; give --factor language, domain or other for each"
        )
    streams = [_factor(role, vocabulary(f"src.{number}")) for number, role in enumerate(roles, 1)]
    values = {stream.role: _values(stream.vocabulary) for stream in streams}
    spelt = [code for stream in streams for code in stream.spellings]
    targets = spelt or list(map(language_code, processing.targets))
    if processing.sentencepiece and not (processing.sources and targets and (spelt or len(targets) == 1)):
        raise UserError("to read text, the model needs its languages: --from, and one --to or --factor language")
    routes = [
        Route(language_code(source), target, domain)
        for source in processing.sources
        for target in targets
        for domain in values.get("domain", ["general"])
    ]
    factors = Factors(routes=routes, streams=streams)
    truecasers = {language_code(name): _read_truecaser(path) for name, path in processing.truecase_models.items()}
    if truecasers and (missing := [language for language in factors.languages if language not in truecasers]):
        raise UserError(f"there is no --truecase model for {', '.join(missing)}")
    subwords = ImportedSubwords(_read_sentencepiece(processing.sentencepiece), vocabulary("src.0"), vocabulary("trg.0"))
    settings = Text(tokenizer="moses" if processing.moses else "none", truecase=bool(truecasers))
    return TextCodec.new(settings, factors, subwords, truecasers)


def _values(vocabulary: list[str]) -> list[str]:
    """Sockeye fills a vocabulary up to a multiple of eight with `<pad7>` and the like."""
    return [name for name in vocabulary[len(SPECIAL_SYMBOLS) :] if not name.startswith("<pad")]


def _factor(role: Any, vocabulary: list[str]) -> Factor:
    def code(value: str) -> str:
        return language_code(value.strip("<>_").removeprefix("2").removeprefix("to_"))

    spellings = {code(value): value for value in _values(vocabulary)} if role == "language" else {}
    return Factor(role=role, vocabulary=vocabulary, spellings=spellings)


def _read_sentencepiece(path: Path | None) -> bytes | None:
    if path is None:
        return None
    try:
        sentencepiece.SentencePieceProcessor(model_proto=(model := path.read_bytes())).encode("")
    except (RuntimeError, ValueError):
        raise UserError(f"{path} is not a SentencePiece model") from None
    return model


def _read_truecaser(path: Path) -> Truecaser:
    """Moses writes a word's forms on one line, the usual one first: `the (90/100) The (10)`."""
    rows = [line.split() for line in read_lines(path) if line.strip()]
    if not rows or not all(len(row) > 1 and row[1].startswith("(") for row in rows):
        raise UserError(f"{path} is not a Moses truecasing model")
    return Truecaser(row[0] for row in rows)
