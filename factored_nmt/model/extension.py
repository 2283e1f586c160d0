"""Giving a trained model further routes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from factored_nmt.model.folder import Model
from factored_nmt.records import Route
from factored_nmt.text.factors import Factors


def with_routes(model: Model, routes: Sequence[Route]) -> Model:
    """A new domain starts as a copy of its target language's default one, so the model translates as before."""
    old, weights, shape = model.codec.factors, dict(model.weights), model.settings.shape.model_copy(deep=True)
    streams = [stream.model_copy(deep=True) for stream in old.streams]
    for route in routes:
        old.source(route.source)
        like = old.domain(None, old.target(route.target))
        for number, stream in enumerate(streams):
            if stream.role == "domain" and route.domain not in stream.vocabulary:
                table = weights[name := f"factor_embeddings.{number}.weight"]
                weights[name] = np.insert(table, len(stream.vocabulary), table[stream.vocabulary.index(like)], axis=0)
                stream.vocabulary.append(route.domain)
                shape.factors[number] = weights[name].shape
    factors = Factors(routes=list(dict.fromkeys([*old.routes, *routes])), streams=streams)
    return Model(model.settings.model_copy(update={"shape": shape}), replace(model.codec, factors=factors), weights)
