"""What can be counted in a sentence pair without knowing its languages."""

from itertools import pairwise
from math import log1p

import numpy as np

from factored_nmt.quality.sentences import Pair

FEATURES = 18


def surface_features(pair: Pair) -> np.ndarray:
    """The first four are the two lengths, their ratio, and the share of the translation that is in the source."""
    source, target = pair.source.tokens, pair.translation.tokens
    lower, in_source = [token.lower() for token in target], {token.lower() for token in source}
    copied = [token for token, key in zip(target, lower, strict=True) if key in in_source]
    lengths, size = (log1p(len(source)), log1p(len(target))), max(len(target), 1)
    letters = log1p(sum(map(len, source))), log1p(sum(map(len, target)))
    features = [*lengths, lengths[1] - lengths[0], len(copied) / size]
    features += [letters[1] - letters[0], letters[0] - lengths[0], letters[1] - lengths[1]]
    features += [sum(token.islower() and len(token) > 3 for token in copied) / size]
    features += [1 - len(set(lower)) / size, (size - 1 - len(set(pairwise(lower)))) / size]
    for tokens in (source, target):
        kinds = [(t[0].isupper(), t[0].isdigit(), not t[0].isalnum(), len(t) > 11) for t in tokens]
        features += [sum(column) / len(tokens) for column in zip(*kinds, strict=True)] or [0.0] * 4
    return np.array(features, np.float32)
