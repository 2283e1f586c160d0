"""A sentence with hidden spans: what the model reads, and how the spans get back into its translation.

A span that acts as a word is first shown as a capital letter, which most models copy and place as the grammar asks.
Tags and symbols, and any span whose letter the model loses, are left out and put back where the model's attention
points. So each span comes out exactly once, however weak the model is.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import regex

from factored_nmt.text.spans import MARK, Kind, Span

_STAND_INS = "XYZQWVKJHGFB"
_TOKEN = regex.compile(rf"[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}]|\w+|{MARK.pattern}|\S")
_WORDLIKE = (Kind.WORD, Kind.BRACKETS)


class _Removed(NamedTuple):
    mark: str
    kind: Kind
    offset: int
    """Where it stood, in the text that the model reads."""
    before: str
    """Its neighbours in the source."""
    after: str


class MarkedSentence:
    def __init__(self, sentence: str, spans: Mapping[str, Span], letters: frozenset[str]) -> None:
        """`letters` may serve as stand-ins."""
        free = [letter for letter in _STAND_INS if letter in letters and not regex.search(rf"\b{letter}\b", sentence)]
        self._stand_ins: dict[str, str] = {}
        self._removed: list[_Removed] = []
        self.slots: list[str] = []
        """The letters of spans that the model reads as a word. Whatever it writes for that must become the letter."""
        self.text = ""
        for index, character in enumerate(sentence):
            before, after = sentence[index - 1 : index], sentence[index + 1 : index + 2]
            if character not in spans:
                self.text += character if character != " " or self.text[-1:].strip() else ""
            elif spans[character].kind in _WORDLIKE and free and not self.text[-1:].isalnum() and not after.isalnum():
                self._stand_ins[letter := free.pop(0)] = character
                self.slots += [letter] if spans[character].shown else []
                self.text += (spans[character].shown or letter) + (
                    " " if after in spans and spans[after].kind in _WORDLIKE else ""
                )
            else:
                kind = spans[character].kind
                if kind not in (Kind.OPEN, Kind.CLOSE) and self.text[-1:].strip() and after.isalnum():
                    self.text += " "  # as a line break or a tab would
                elif after in (".", ",", "?", "!", ";", ":"):
                    self.text = self.text.rstrip()
                self._removed.append(_Removed(character, kind, len(self.text), before, after))
        self.text = self.text.rstrip()

    @property
    def needs_attention(self) -> bool:
        return any(0 < removed.offset < len(self.text) for removed in self._removed)

    def keeps_stand_ins(self, translation: str) -> bool:
        tokens = _TOKEN.findall(translation)
        return all(tokens.count(letter) == 1 for letter in self._stand_ins)

    def restore(self, translation: str, attention: np.ndarray | None) -> str:
        """The translation with every mark. `attention` is [target character, source character]."""
        translation = MARK.sub("\ufffd", translation)  # a model can spell any character from bytes
        marked = _TOKEN.sub(lambda token: self._stand_ins.get(token[0], token[0]), translation)
        tokens = [token.span() for token in _TOKEN.finditer(translation)]
        if attention is None:
            places = [len(tokens) if removed.offset else 0 for removed in self._removed]
        else:
            places = self._places(np.array([attention[start:end].sum(0) for start, end in tokens]))
        inserted: dict[int, list[_Removed]] = {}
        for place, removed in zip(places, self._removed, strict=True):
            inserted.setdefault(place, []).append(removed)
        parts, gap_start = [], 0
        for place, (start, end) in enumerate([*tokens, (len(marked), len(marked))]):
            gap = marked[gap_start:start]
            if place in inserted:
                gap = _fill_gap(
                    translation[gap_start - 1 : gap_start], gap, translation[start : start + 1], inserted[place]
                )
            parts += [gap, marked[start:end]]
            gap_start = end
        return "".join(parts).strip(" ")

    def _places(self, affinity: np.ndarray) -> list[int]:
        """Before which target token each removed mark goes. `affinity` is [target token, source character]."""
        # Every source character should be claimed by some token, so one that draws attention from all counts for less.
        affinity = affinity / np.sqrt(affinity.sum(0) + 1e-9)
        affinity = np.pad(affinity / (affinity.sum(1, keepdims=True) + 1e-9), ((0, 0), (1, 0))).cumsum(1)
        shares = [affinity[:, min(removed.offset, len(self.text))] for removed in self._removed]  # of what precedes
        # The best cut moves right as the offset does, so these places keep the marks' order, and with it their nesting.
        in_order = [int(np.append(0, np.cumsum(share - 0.5)).argmax()) for share in shares]
        pairs = _pairs([removed.kind for removed in self._removed])
        if not pairs:
            return in_order
        # Words change places, so a pair of tags does better around the run of tokens that looks at its content.
        places = list(in_order)
        for opening, closing in pairs:
            inside = shares[closing] - shares[opening]
            if inside.max() > 0:
                gains = np.append(0, np.cumsum(inside - inside.max() / 2))
                places[closing] = int((gains - np.minimum.accumulate(gains)).argmax())
                places[opening] = int(gains[: places[closing]].argmin())
        order = sorted(range(len(places)), key=places.__getitem__)
        moved = _pairs([self._removed[index].kind for index in order]) or []
        return places if {(order[one], order[other]) for one, other in moved} == set(pairs) else in_order


def _pairs(kinds: list[Kind]) -> list[tuple[int, int]] | None:
    """The indices of matching tags, or None if a tag's partner lies outside the sentence."""
    pairs, open_tags = [], []
    for index, kind in enumerate(kinds):
        if kind is Kind.OPEN:
            open_tags.append(index)
        elif kind is Kind.CLOSE:
            if not open_tags:
                return None
            pairs.append((open_tags.pop(), index))
    return None if open_tags else pairs


def _fill_gap(left: str, gap: str, right: str, inserted: list[_Removed]) -> str:
    """The marks between two characters, spaced as in the source, except that nothing runs together that did not."""
    spaces = [inserted[0].before == " "] + [removed.after == " " for removed in inserted]
    kinds = [removed.kind for removed in inserted]
    if not gap and not right.isalnum():
        spaces[-1] = False
        spaces[0] &= kinds[0] is not Kind.OPEN
    for index, removed in enumerate(inserted):
        if removed.kind in _WORDLIKE:
            last = index == len(inserted) - 1
            if index == 0 and left.isalnum() and not removed.before.isalnum():
                spaces[0] = True
            if last:
                spaces[-1] |= right.isalnum() and not removed.after.isalnum()
            else:
                spaces[index + 1] |= removed.after != inserted[index + 1].mark
    parted_words_in_source = inserted[-1].after.isalnum() and not set(kinds) <= {Kind.OPEN, Kind.CLOSE}
    if gap and not any(spaces) and not parted_words_in_source:
        spaces[kinds.index(Kind.OPEN) if Kind.OPEN in kinds else -1] = True
    return " " * spaces[0] + "".join(each.mark + " " * space for each, space in zip(inserted, spaces[1:], strict=True))
