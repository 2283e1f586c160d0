"""Subwords for a model that Sockeye trained: its two vocabularies, and the user's own SentencePiece model, if any."""

from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import sentencepiece

from factored_nmt.errors import UserError
from factored_nmt.records import EOS
from factored_nmt.text.truecaser import CASING_MARK, Casing
from factored_nmt.text.vocabulary import Vocabulary


class ImportedSubwords:
    def __init__(self, model: bytes | None, source: Sequence[str], target: Sequence[str]) -> None:
        self.model = model
        self.source, self.target = Vocabulary(source), Vocabulary(target)
        self.alphabet = frozenset("".join(name for name in source[EOS + 1 :] if not name.startswith("<0x")))

    def encode(self, line: str, casing: Casing = Casing.SENTENCE, as_target: bool = False) -> array:
        pieces = self._processor.encode(line, out_type=str)
        return array("i", (self.target if as_target else self.source).lookup(pieces))

    def encode_all(self, lines: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        encoded = [self.encode(line.partition(f" {CASING_MARK}")[0]) for line in lines]
        return np.array(list(map(len, encoded))), np.frombuffer(b"".join(encoded), np.int32)

    def decode(self, ids: Iterable[int]) -> tuple[str, Casing]:
        return self._processor.decode([self.target.names[id_] for id_ in ids if id_ > EOS]) or "", Casing.SENTENCE

    @cached_property
    def _processor(self) -> sentencepiece.SentencePieceProcessor:
        if self.model is None:
            raise UserError("the model was imported without --sentencepiece, so it reads only pieces; use --raw")
        return sentencepiece.SentencePieceProcessor(model_proto=self.model)
