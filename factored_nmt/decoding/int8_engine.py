"""Runs models in int8 on one CPU core, without torch. Several batches can run at once in threads."""

from collections.abc import Sequence

import numpy as np

from factored_nmt.decoding.stepping import Ensemble, Source
from factored_nmt.kernels import choices, inference, simd
from factored_nmt.kernels.int8 import Matrices, quantize_matrices
from factored_nmt.model.folder import Model
from factored_nmt.records import EOS
from factored_nmt.shards import span_indices, starts_of

Array = np.ndarray
_NO_ATTENTION, _ALL_ALLOWED = np.empty((0, 0), np.float32), np.empty((0, 0), bool)


class _Network:
    def __init__(self, model: Model) -> None:
        shape, weights = model.settings.shape, model.weights
        self.shape, self._weights = shape, weights
        self.encoder = self._stack("encoder", ["self_attention", "feed_forward"])
        self.encoder_head = simd.lanes(shape.encoder_width // shape.heads)
        self.key_value = self._matrices("decoder", "source_attention.key_value")
        output = quantize_matrices([weights[shape.output_weight_name]], [weights["output_bias"]])
        output.biases[:, shape.target_vocab_size :] = choices.IMPOSSIBLE
        self.padded_vocab_size = output.biases.shape[1]
        self.decoder = (
            self._stack("decoder", ["self_attention", "source_attention", "feed_forward"]),
            inference.SourceAttention(
                *(self._matrices("decoder", f"source_attention.{n}") for n in ("query", "output"))
            ),
            output,
            simd.lanes(shape.width // shape.heads),
        )

    def embed_source(self, table: Array, positions: Array) -> Array:
        shape, weights = self.shape, self._weights
        parts = [weights[shape.source_weight_name][table[0]]]
        parts += [weights[f"factor_embeddings.{number}.weight"][ids] for number, ids in enumerate(table[1:])]
        combined = np.concatenate(parts, axis=1) if shape.factor_combine == "concat" else sum(parts[1:], parts[0])
        return combined * shape.source_scale + weights["source_positions"][positions]

    def embed_target(self, tokens: Array, position: int) -> Array:
        return (
            self._weights["embedding.weight"][tokens] * self.shape.width**0.5
            + self._weights["target_positions"][position]
        )

    def _layers(self, side: str) -> list[str]:
        return [f"{side}.{layer}" for layer in range(getattr(self.shape, f"{side}_layers"))]

    def _matrices(self, side: str, name: str) -> Matrices:
        names = [f"{layer}.{name}" for layer in self._layers(side)]
        biases = [self._weights[f"{name}.bias"] for name in names if f"{name}.bias" in self._weights]
        return quantize_matrices([self._weights[f"{name}.weight"] for name in names], biases)

    def _stack(self, side: str, sublayers: list[str]) -> inference.Stack:
        norms = [f"{layer}.{sublayer}.norm" for layer in self._layers(side) for sublayer in sublayers] + [
            f"{side}_norm"
        ]
        return inference.Stack(
            np.array([[self._weights[f"{norm}.{part}"] for part in ("weight", "bias")] for norm in norms]),
            self._matrices(side, "self_attention.query_key_value"),
            self._matrices(side, "self_attention.output"),
            self._matrices(side, "feed_forward.expand"),
            self._matrices(side, "feed_forward.output"),
            self.shape.feed_forward,
        )


class Int8Engine:
    name = "int8 on cpu"
    batch_tokens = 768
    batch_logits = 1 << 24
    is_single_threaded = True

    def __init__(self, ensemble: Ensemble) -> None:
        self.networks = [_Network(model) for model in ensemble.models]
        self.shares, self.linear = np.array(ensemble.shares, np.float32), ensemble.is_linear

    def start(self, sources: Sequence[Source], with_attention: bool = False) -> "Int8Stepper":
        return Int8Stepper(self, sources, with_attention)


class Int8Stepper:
    def __init__(self, engine: Int8Engine, sources: Sequence[Source], with_attention: bool) -> None:
        self._engine, self._with_attention = engine, with_attention
        lengths = self._lengths = np.array([len(source.ids) + 1 for source in sources])
        starts, sentences = starts_of(lengths), np.repeat(np.arange(len(sources)), lengths)
        self._source_rows = starts[:, None] + np.arange(lengths.max())  # [B, S]
        table = np.full((1 + len(sources[0].factors), lengths.sum()), EOS)
        body = span_indices(starts, lengths - 1)
        table[0, body], table[1:, body] = Source.joined(sources)
        positions = np.arange(len(sentences)) - starts[sentences]
        layout = self._source_rows[sentences], lengths[sentences]
        self._memories = [
            inference.encode(
                each.embed_source(table, positions), *layout, each.encoder, each.encoder_head, each.key_value
            )
            for each in engine.networks
        ]
        self._caches = [
            np.empty((each.shape.decoder_layers, 3 * len(sentences), 2 * each.shape.width), np.int16)
            for each in engine.networks
        ]
        self._used = 0
        self._allowed = _ALL_ALLOWED if (allowed := Source.allowed(sources)) is None else allowed
        self._ancestors = np.empty((len(sources), 0), np.int64)

    def advance(self, tokens: Array, parents: Array, sentences: Array) -> None:
        engine, used, position = self._engine, self._used, self._ancestors.shape[1]
        self._used += len(tokens)
        while self._used > self._caches[0].shape[1]:
            self._caches = [np.concatenate([cache, cache], axis=1) for cache in self._caches]
        self._ancestors = np.concatenate([self._ancestors[parents], np.arange(used, self._used)[:, None]], axis=1)
        layout = self._source_rows[sentences], self._lengths[sentences]
        self._attention = np.zeros(layout[0].shape, np.float32) if self._with_attention else _NO_ATTENTION
        logits = np.empty((len(engine.networks), len(tokens), engine.networks[0].padded_vocab_size), np.float32)
        for network, memories, cache, own in zip(engine.networks, self._memories, self._caches, logits, strict=True):
            stream, history = network.embed_target(tokens, position), (cache, used, self._ancestors)
            inference.decode_step(stream, network.decoder, (memories, *layout), history, own, self._attention)
        self._normalisers = choices.combine(logits, engine.shares, engine.linear)[:, None]
        self._merged, self._sentences = logits[0], sentences

    def best(self, count: int) -> tuple[Array, Array]:
        size = self._engine.networks[0].shape.target_vocab_size
        values, ids = choices.best_columns(self._merged, size, count, self._allowed, self._sentences)
        return self._as_log_probabilities(values), ids

    def log_probabilities(self, tokens: Array) -> Array:
        return self._as_log_probabilities(np.take_along_axis(self._merged, tokens[:, None], axis=1))[:, 0]

    def attention(self) -> Array:
        return self._attention / self._attention.sum(1, keepdims=True)

    def _as_log_probabilities(self, values: Array) -> Array:
        # A linear ensemble holds probabilities, and only the few that are asked for need a logarithm.
        return np.log(values.clip(min=1e-38)) if self._engine.linear else values - self._normalisers
