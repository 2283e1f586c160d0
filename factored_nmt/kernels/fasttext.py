"""fastText's forward pass: the mean of a line's word and character n-gram vectors, and the hierarchical softmax."""

from typing import NamedTuple

import numpy as np

from factored_nmt.kernels.compiling import inner_kernel, kernel

Array = np.ndarray
_LF, _OPEN, _CLOSE = b"\n<>"
_FNV_START, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)
_END_OF_LINE = b"</s>"
_NEGLIGIBLE = 1e-7


class Features(NamedTuple):
    word_keys: Array
    """An open hash table, with 0 for a free place."""
    word_rows: Array
    bucket_rows: Array
    bucket_bits: Array
    """Which buckets have a row. A quantized model keeps one in fifty, and these bits fit into the cache."""
    shortest: int
    longest: int
    end_row: int


def index_features(words: list[bytes], bucket_rows: Array, shortest: int, longest: int) -> Features:
    size = 4 << len(words).bit_length()
    keys, rows = np.zeros(size, np.uint64), np.zeros(size, np.int32)
    _index_words(np.frombuffer(b"".join(words), np.uint8), np.cumsum([0, *map(len, words)]), keys, rows)
    bits = np.packbits(bucket_rows >= 0, bitorder="little")
    return Features(keys, rows, bucket_rows, bits, shortest, longest, words.index(_END_OF_LINE))


@inner_kernel
def _place_of(text: Array, start: int, end: int, keys: Array) -> tuple[int, np.uint64]:
    key = np.uint64(14695981039346656037)
    for at in range(start, end):
        key = (key ^ np.uint64(text[at])) * np.uint64(1099511628211)
    place = int(np.int64(key >> np.uint64(32))) & (len(keys) - 1)
    while keys[place] and keys[place] != key:
        place = (place + 1) & (len(keys) - 1)
    return place, key


@kernel
def _index_words(text: Array, bounds: Array, keys: Array, rows: Array) -> None:
    for row in range(len(bounds) - 1):
        place, key = _place_of(text, bounds[row], bounds[row + 1], keys)
        keys[place], rows[place] = key, row


@inner_kernel
def _add_row(hidden: Array, line: int, vectors: Array, row: int) -> int:
    for column in range(vectors.shape[1]):
        hidden[line, column] += vectors[row, column]
    return 1


@inner_kernel
def _add_ngrams(word: Array, size: int, features: Features, vectors: Array, hidden: Array, line: int) -> int:
    added, buckets = 0, np.uint32(len(features.bucket_rows))
    for start in range(size):
        if word[start] & 0xC0 == 0x80:  # inside a character
            continue
        code, at = _FNV_START, start
        for length in range(1, features.longest + 1):
            while True:  # fastText widens each byte with its sign
                code = np.uint32(np.uint32(code ^ np.uint32(np.int8(word[at]))) * _FNV_PRIME)
                at += 1
                if at == size or word[at] & 0xC0 != 0x80:
                    break
            if length >= features.shortest and not (length == 1 and (start == 0 or at == size)):
                bucket = code % buckets
                if features.bucket_bits[bucket >> 3] >> (bucket & 7) & 1:
                    added += _add_row(hidden, line, vectors, features.bucket_rows[bucket])
            if at == size:
                break
    return added


@kernel
def embed(text: Array, features: Features, vectors: Array) -> Array:
    hidden = np.zeros((np.count_nonzero(text == _LF), vectors.shape[1]), np.float32)
    word = np.empty(len(text) + 2, np.uint8)
    line, start, added = 0, 0, 0
    for end in range(len(text)):
        byte = text[end]
        if byte > 32 or not (byte == 32 or byte == 0 or 9 <= byte <= 13):
            continue
        if end > start:
            size = end - start
            place, _ = _place_of(text, start, end, features.word_keys)
            if features.word_keys[place]:
                added += _add_row(hidden, line, vectors, features.word_rows[place])
            word[0], word[size + 1] = _OPEN, _CLOSE
            for offset in range(size):
                word[offset + 1] = text[start + offset]
            added += _add_ngrams(word, size + 2, features, vectors, hidden, line)
        start = end + 1
        if byte == _LF:
            added += _add_row(hidden, line, vectors, features.end_row)
            for column in range(vectors.shape[1]):
                hidden[line, column] /= added
            line, added = line + 1, 0
    return hidden


@kernel
def descend(hidden: Array, weights: Array, tree: Array) -> Array:
    """Each inner node parts its probability between its two children."""
    labels = len(tree) + 1
    found, shares = np.empty((len(hidden), labels), np.float32), np.ones(2 * labels - 1, np.float32)
    for line in range(len(hidden)):
        for inner in range(len(tree) - 1, -1, -1):
            share, left, right = shares[labels + inner], np.float32(0), np.float32(0)
            if share > _NEGLIGIBLE:
                score = np.float32(0)
                for column in range(hidden.shape[1]):
                    score += weights[inner, column] * hidden[line, column]
                odds = np.exp(min(score, np.float32(80)))
                left = share / (np.float32(1) + odds)
                right = left * odds
            shares[tree[inner, 0]], shares[tree[inner, 1]] = left, right
        for label in range(labels):
            found[line, label] = shares[label]
    return found
