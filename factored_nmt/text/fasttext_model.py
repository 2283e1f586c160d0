"""A fastText classifier, read from its own file and run on many lines at once.

The library takes one line a call and decodes its quantized rows for each word, which made it the slowest part of
filtering and auditing. Tests hold these probabilities to the library's.
"""

import mmap
import struct
from pathlib import Path
from typing import Any

import numpy as np

from factored_nmt.errors import UserError
from factored_nmt.kernels import fasttext

Array = np.ndarray
_MAGIC, _VERSION, _SUPERVISED = 793712314, 12, 3
_HIERARCHICAL, _SOFTMAX = 1, 3
_CENTROIDS = 256


class FastTextModel:
    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                self._read(_Reader(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
        except (ValueError, struct.error) as error:
            cause = error if isinstance(error, UserError) else "it is damaged, or another kind of file"
            raise UserError(f"{path} is not a fastText model for languages: {cause}") from None

    def probabilities(self, text: str) -> Array:
        """[line, label], for lines that each end in LF."""
        hidden = fasttext.embed(np.frombuffer(text.encode(errors="replace"), np.uint8), self._features, self._input)
        if self._tree is not None:
            return fasttext.descend(hidden, self._output, self._tree)
        scores = hidden @ self._output.T
        scores = np.exp(scores - scores.max(1, keepdims=True))
        return scores / scores.sum(1, keepdims=True)

    def _read(self, file: "_Reader") -> None:
        magic, version, *_, word_ngrams, loss, kind, buckets, shortest, longest, _, _ = file.values("<14id")
        if (magic, version) != (_MAGIC, _VERSION):
            raise ValueError
        if kind != _SUPERVISED or word_ngrams != 1 or loss not in (_HIERARCHICAL, _SOFTMAX):
            raise UserError("it must be supervised, with the loss hs or softmax, and without word n-grams")
        size, words, _, _, kept_buckets = file.values("<iiiqq")
        entries = [(file.word(), file.values("<qb")[0]) for _ in range(size)]
        self.labels = [name.decode().removeprefix("__label__") for name, _ in entries[words:]]
        rows = np.arange(words, words + buckets, dtype=np.int32)
        if kept_buckets >= 0:
            kept = file.array(np.int32, kept_buckets, 2)
            rows[:] = -1
            rows[kept[:, 0]] = words + kept[:, 1]
        self._input, self._output = file.matrix(), file.matrix()
        if rows.max(initial=words - 1) >= len(self._input) or self._output.shape[0] != len(self.labels):
            raise ValueError
        self._features = fasttext.index_features([word for word, _ in entries[:words]], rows, shortest, longest)
        self._tree = _huffman_tree([count for _, count in entries[words:]]) if loss == _HIERARCHICAL else None


class _Reader:
    def __init__(self, data: mmap.mmap) -> None:
        self._data, self._place = data, 0

    def values(self, layout: str) -> tuple[Any, ...]:
        start, self._place = self._place, self._place + struct.calcsize(layout)
        return struct.unpack_from(layout, self._data, start)

    def word(self) -> bytes:
        start, self._place = self._place, self._data.find(b"\0", self._place) + 1
        if not self._place:
            raise ValueError
        return self._data[start : self._place - 1]

    def array(self, dtype: type, *shape: int) -> Array:
        found: Array = np.frombuffer(self._data, dtype, int(np.prod(shape)), self._place)
        self._place += found.nbytes
        return found.reshape(shape).copy()

    def matrix(self) -> Array:
        if not self.values("?")[0]:
            return self.array(np.float32, *self.values("<qq"))
        has_norms, rows, _, size = self.values("<?qqi")
        matrix = self._dequantized(self.array(np.uint8, rows, size // rows))
        return matrix * self._dequantized(self.array(np.uint8, rows, 1)) if has_norms else matrix

    def _dequantized(self, codes: Array) -> Array:
        _, count, width, last_width = self.values("<4i")
        tables = [self.array(np.float32, _CENTROIDS, each) for each in [width] * (count - 1) + [last_width]]
        return np.concatenate([table[column] for table, column in zip(tables, codes.T, strict=True)], axis=1)


def _huffman_tree(counts: list[int]) -> Array:
    """The two children of each inner node. Labels, most frequent first, are the first nodes; the root is the last."""
    leaf, inner, children = len(counts) - 1, len(counts), []
    for _ in range(len(counts) - 1):
        pair = []
        for _ in range(2):
            if leaf >= 0 and (inner == len(counts) or counts[leaf] < counts[inner]):
                pair.append(leaf)
                leaf -= 1
            else:
                pair.append(inner)
                inner += 1
        children.append(pair)
        counts.append(counts[pair[0]] + counts[pair[1]])
    return np.array(children, np.int64).reshape(-1, 2)
