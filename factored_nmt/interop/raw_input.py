"""Input that is already in pieces, in the forms that `sockeye-translate` reads."""

import json
from collections.abc import Sequence

import numpy as np

from factored_nmt.config.schema import MAX_PIECES
from factored_nmt.decoding.stepping import Source
from factored_nmt.errors import UserError
from factored_nmt.records import SPECIAL_SYMBOLS
from factored_nmt.text.codec import TextCodec
from factored_nmt.text.vocabulary import Vocabulary

_UNSUPPORTED_KEYS = ("source_prefix", "target_prefix", "constraints", "avoid", "restrict_lexicon")


class RawReader:
    def __init__(self, codec: TextCodec, to: str | None = None, domain: str | None = None) -> None:
        """`to` and `domain` supply the factors of tokens that have none."""
        self._pieces, self._streams = codec.subwords.source, codec.factors.streams
        self._vocabularies = [Vocabulary(stream.vocabulary) for stream in self._streams]
        self._defaults: tuple[int, ...] | None = None if self._streams else ()
        if to or domain:
            target = codec.factors.target(to)
            self._defaults = codec.factors.ids(target, codec.factors.domain(domain, target))

    def read(self, line: str, *factor_lines: str) -> Source:
        """`piece|factor|factor` tokens, or bare pieces with a line from each factor's own file."""
        tokens = line.split()
        if len(tokens) > MAX_PIECES:
            raise UserError(f"the line has {len(tokens)} pieces; the limit is {MAX_PIECES}")
        if not tokens:
            return Source([], [0] * len(self._streams))
        if factor_lines:
            return self._with_factors(tokens, [each.split() for each in factor_lines])
        if not self._streams or "|" not in line:
            if self._defaults is None:
                raise UserError(f"the pieces lack their {len(self._streams)} factors; write piece|factor or give --to")
            return Source(self._pieces.lookup(tokens), self._defaults)
        fields = [token.split("|") for token in tokens]
        for token, own in zip(tokens, fields, strict=True):
            if len(own) != 1 + len(self._streams):
                raise UserError(f"'{token}' has {len(own) - 1} factors, but the model takes {len(self._streams)}")
        pieces, *factors = zip(*fields, strict=True)
        return self._with_factors(pieces, factors)

    def read_json(self, line: str) -> Source:
        """An object with `text` and, optionally, a list of `factors`."""
        try:
            given = json.loads(line) if line.strip() else {"text": ""}
            text, factors = given["text"], given.get("factors") or []
            if not all(isinstance(each, str) for each in [text, *factors]):
                raise TypeError
        except (ValueError, KeyError, TypeError, RecursionError):
            raise UserError('expected JSON such as {"text": "▁a ▁dog", "factors": ["de de", "news news"]}') from None
        if unsupported := [key for key in _UNSUPPORTED_KEYS if given.get(key)]:
            raise UserError(f"the key '{unsupported[0]}' is not supported")
        return self.read(text, *factors)

    def _with_factors(self, pieces: Sequence[str], factors: Sequence[Sequence[str]]) -> Source:
        if len(factors) != len(self._streams):
            raise UserError(f"{len(factors)} factors are given, but the model takes {len(self._streams)}")
        for values, stream, vocabulary in zip(factors, self._streams, self._vocabularies, strict=True):
            if len(values) != len(pieces):
                raise UserError(f"there are {len(pieces)} pieces but {len(values)} values of a factor")
            if stream.role != "other" and (unknown := set(values) - vocabulary.ids.keys()):
                known = ", ".join(
                    name for name in stream.vocabulary[len(SPECIAL_SYMBOLS) :] if name[0] != "<" or "2" in name
                )
                raise UserError(f"the model has no {stream.role} '{min(unknown)}'; it has {known}")
        ids = [vocabulary.lookup(values) for vocabulary, values in zip(self._vocabularies, factors, strict=True)]
        return Source(self._pieces.lookup(pieces), np.array(ids))
