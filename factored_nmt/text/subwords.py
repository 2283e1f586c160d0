"""The shared SentencePiece vocabulary.

Pieces never cross a token boundary, and only a token that had a space before it starts with `▁`. So tokenization costs
no extra pieces, and joining the pieces gives the text back.
"""

import io
import re
from array import array
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np
import sentencepiece

from factored_nmt.errors import UserError
from factored_nmt.records import BOS, EOS, PAD, UNK
from factored_nmt.text.tokenizer import GLUE
from factored_nmt.text.truecaser import Casing, with_casing
from factored_nmt.text.vocabulary import Vocabulary
from factored_nmt.text.words import Words

_SPACE_MARK = "▁"
CASING_PIECES = {Casing.FRAGMENT: "<fragment>", Casing.UPPER: "<upper>"}
SYNTHETIC_PIECE = "<synthetic>"
# No text encodes to these, whatever it holds. A vocabulary cannot grow later, so tags and placeholders get room now.
RESERVED_PIECES = (*CASING_PIECES.values(), SYNTHETIC_PIECE, *(f"<ph{number}>" for number in range(32)))
_UNSAFE_IN_NAMES = re.compile(r"[\s|]")
_CACHED_WORDS = 1 << 18
_LONGEST_LEARNT_TOKEN = 200


def tokens_of(word: str) -> list[str]:
    """The spans of a tokenized word that pieces must stay within."""
    return f" {word}".split(GLUE)


def learn_subwords(token_counts: Mapping[str, int], vocab_size: int, threads: int) -> bytes:
    rows = (
        f"{token}\t{count}"
        for token, count in sorted(token_counts.items())
        if token and len(token) <= _LONGEST_LEARNT_TOKEN and _SPACE_MARK not in token and "\0" not in token
    )
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=rows,
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=vocab_size,
            hard_vocab_limit=False,
            byte_fallback=True,
            character_coverage=0.9999,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            pad_id=PAD,
            unk_id=UNK,
            bos_id=BOS,
            eos_id=EOS,
            control_symbols=list(RESERVED_PIECES),
            num_threads=threads,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        if needed := re.search(r"smaller than required_chars\. \d+ vs (\d+)", str(error)):
            raise UserError(f"subwords.vocab_size is {vocab_size}, but the characters alone need {needed[1]}") from None
        raise
    return model.getvalue()


class Subwords:
    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        pieces: list[str] = processor.id_to_piece(list(range(len(processor))))
        # Sockeye splits its input at any white space and at `|`, so no name may hold them.
        names = [_UNSAFE_IN_NAMES.sub(lambda match: f"<U+{ord(match[0]):04X}>", piece) for piece in pieces]
        self.source = self.target = Vocabulary(names)
        self.alphabet = frozenset(piece for piece in pieces if len(piece) == 1) - {_SPACE_MARK}
        self._bytes = [self._bytes_of(id_, piece) for id_, piece in enumerate(pieces)]
        self._literal_space_mark = [self.source.ids[f"<0x{byte:02X}>"] for byte in _SPACE_MARK.encode()]
        self._casings = {self.source.ids[piece]: casing for casing, piece in CASING_PIECES.items()}
        self._casing_ids = {casing: array("i", [id_]).tobytes() for id_, casing in self._casings.items()}
        self._encode_word = lru_cache(_CACHED_WORDS)(self._encode_word_uncached)
        self._encode_token = lru_cache(_CACHED_WORDS)(self._encode_token_uncached)

    def encode(self, line: str, casing: Casing = Casing.SENTENCE, as_target: bool = False) -> array:
        """Ids for a tokenized line. Unusual casing adds a last piece, which leaves the other positions as they are."""
        words = map(self._encode_word, line.split(" ") if line else [])
        return array("i", b"".join(words) + self._casing_ids.get(casing, b""))

    def encode_all(self, lines: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each line's length, and all ids end to end. The lines are those of `with_casing`."""
        words, marks = Words(lines), {with_casing("", casing)[1:]: ids for casing, ids in self._casing_ids.items()}
        ids, ends = words.replaced([marks.get(word) or self._encode_word(word) for word in words.distinct])
        return np.diff(ends, prepend=0) // 4, ids.view(np.int32)

    def decode(self, ids: Iterable[int]) -> tuple[str, Casing]:
        ids = list(ids)
        # A model may emit byte pieces that form no character.
        text = b"".join(map(self._bytes.__getitem__, ids)).decode(errors="ignore")
        return text.removeprefix(" "), self._casings.get(ids[-1] if ids else PAD, Casing.SENTENCE)

    def _encode_word_uncached(self, word: str) -> bytes:
        return b"".join(map(self._encode_token, tokens_of(word)))

    def _encode_token_uncached(self, token: str) -> bytes:
        # SentencePiece would read a literal `▁` as a space.
        first, *others = map(self._processor.encode, token.split(_SPACE_MARK))
        for ids in others:
            first += self._literal_space_mark + ids
        return array("i", first).tobytes()

    def _bytes_of(self, id_: int, piece: str) -> bytes:
        if self._processor.is_byte(id_):
            return bytes([int(piece[1:-1], 16)])
        if self._processor.is_control(id_) or id_ == UNK:
            return b""
        return piece.replace(_SPACE_MARK, " ").encode()
