"""What can be counted in a sentence pair without knowing its languages."""

from functools import lru_cache
from itertools import pairwise
from math import log1p

import numpy as np

from factored_nmt.quality.sentences import Pair

FEATURES = 18


def surface_features(pair: Pair) -> np.ndarray:
    """The first four are the two lengths, their ratio, and the share of the translation that is in the source."""
    source, target = pair.source.tokens, pair.translation.tokens
    lower, in_source = list(map(str.lower, target)), set(map(str.lower, source))
    copied = [token for token, key in zip(target, lower, strict=True) if key in in_source]
    lengths, size = (log1p(len(source)), log1p(len(target))), max(len(target), 1)
    letters = log1p(sum(map(len, source))), log1p(sum(map(len, target)))
    features = [*lengths, lengths[1] - lengths[0], len(copied) / size]
    features += [letters[1] - letters[0], letters[0] - lengths[0], letters[1] - lengths[1]]
    features += [sum(token.islower() and len(token) > 3 for token in copied) / size]
    features += [1 - len(set(lower)) / size, (size - 1 - len(set(pairwise(lower)))) / size]
    for tokens in (source, target):
        kinds = "".join(map(_kinds, tokens))
        features += [kinds.count(kind) / max(len(tokens), 1) for kind in "UDPL"]
    return np.array(features, np.float32)


@lru_cache(1 << 18)
def _kinds(token: str) -> str:
    """Upper case, digit, punctuation, long."""
    return (
        "U" * token[0].isupper() + "D" * token[0].isdigit() + "P" * (not token[0].isalnum()) + "L" * (len(token) > 11)
    )
