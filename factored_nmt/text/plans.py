"""How a line of real text becomes sentences for the model, and how their translations become a line again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex

from factored_nmt.records import Route
from factored_nmt.text.codec import TextCodec
from factored_nmt.text.countries import COUNTRY_WORDS, is_slot
from factored_nmt.text.marked import MarkedSentence
from factored_nmt.text.normalize import normalize
from factored_nmt.text.pieces import character_shares
from factored_nmt.text.sentences import last_word, split_sentences, split_until
from factored_nmt.text.spans import MARK, Hider, Kind, Span
from factored_nmt.text.truecaser import Casing, casing_of

_LETTER = regex.compile(r"\p{L}")
_ACRONYM = re.compile(r"\b[A-Z]{3,}\b")
_ELLIPSES = ("…", "...")
_SENTENCE_ENDS = frozenset(".!?…。！？।؟")
_CLOSERS = "\"'”“’»«)] \u00a0"
_CHARACTERS_PER_PIECE = 20  # text with more cannot fit, and is not worth encoding to find out
_UNSPACED_LANGUAGES = frozenset({"zh", "ja"})


@dataclass(slots=True)
class Segment:
    """A sentence, or part of a long one."""

    route: Route
    original: str
    """With marks in place of the hidden spans."""
    text: str
    """What the model reads."""
    ids: Sequence[int]
    """Empty if there is nothing to translate."""
    casing: Casing
    spans: dict[str, Span]
    marked: MarkedSentence | None
    continues: bool
    """It begins in the middle of a word."""


class Planner:
    def __init__(self, codec: TextCodec, max_pieces: int) -> None:
        self._codec, self._max_pieces = codec, max_pieces
        self._hider = Hider(codec.subwords.alphabet)

    def segments(self, line: str, route: Route) -> list[Segment]:
        """No segments for a line without letters."""
        if not _LETTER.search(line):
            return []
        codec = self._codec
        known_words = codec.truecasers[route.source].forms if codec.truecasers else None
        line, spans = self._hider.hide(normalize(line), known_words)
        for mark, span in spans.items():
            if span.kind is Kind.BRACKETS and is_slot(span.text, route.source):
                spans[mark] = span._replace(shown=COUNTRY_WORDS[route.source])
        segments = []
        for sentence in split_sentences(line, codec.tokenizers[route.source].abbreviations):
            if len(sentence) <= _CHARACTERS_PER_PIECE * self._max_pieces:
                whole = self._segment(sentence, spans, route)
                if len(whole.ids) <= self._max_pieces:
                    segments.append(whole)
                    continue
            continues = False
            for part in split_until(sentence, lambda part: self._fits(part, route)):
                segments.append(self._segment(part, spans, route, continues))
                continues = not part.endswith(" ")
        return segments

    def without_stand_ins(self, segment: Segment) -> Segment:
        return self._segment(segment.original, segment.spans, segment.route, segment.continues, stand_ins=False)

    def translation(self, segment: Segment, ids: Sequence[int]) -> str:
        """The text of a hypothesis, still without the marks."""
        text = self._codec.decode(ids, segment.route.target, segment.casing)
        if not any(map(str.isalnum, text)):  # the source says more than that, and the audit counts it as a copy
            return segment.text
        return self._with_acronyms(self._with_same_ends(text, segment), segment)

    def _with_same_ends(self, text: str, segment: Segment) -> str:
        """Models like whole sentences. A fragment keeps its ellipses, and gains no full stop."""
        source = segment.text
        if source.startswith(_ELLIPSES) and not text.startswith(_ELLIPSES):
            text = source[: len(source) - len(source.lstrip(".… "))] + text
        if text.endswith(_ELLIPSES):
            return text
        if source.endswith(_ELLIPSES):
            return text.removesuffix(".") + source[len(source.rstrip(".… ")) :]
        if text.endswith(".") and source.rstrip(_CLOSERS)[-1:] not in _SENTENCE_ENDS:
            word = last_word(text, len(text) - 1)
            if word.isdigit() or not self._codec.tokenizers[segment.route.target].abbreviations.keep_full_stop(
                word, ""
            ):
                return text[:-1].rstrip() or text
        return text

    def _with_acronyms(self, text: str, segment: Segment) -> str:
        if not segment.text[1:].islower() and self._codec.truecasers:
            usual_forms = self._codec.truecasers[segment.route.target].forms
            for acronym in _ACRONYM.findall(segment.text):
                if usual_forms.get(acronym.lower(), acronym) == acronym:  # English `DIE` must not reach German `die`
                    text = re.sub(rf"\b{acronym}\b", acronym, text, flags=re.IGNORECASE)
        return text

    def by_characters(self, attention: np.ndarray, segment: Segment, ids: Sequence[int], text: str) -> np.ndarray:
        """Spread [target piece, source piece] over the characters of the translation and of the segment."""
        subwords = self._codec.subwords
        source = character_shares([subwords.source.names[id_] for id_ in segment.ids], segment.text)
        return character_shares([subwords.target.names[id_] for id_ in ids], text).T @ attention @ source

    def _fits(self, text: str, route: Route) -> bool:
        short = len(text) <= _CHARACTERS_PER_PIECE * self._max_pieces
        return short and len(self._codec.encode(MARK.sub("X", text), route.source)) <= self._max_pieces

    def _segment(
        self, sentence: str, spans: dict[str, Span], route: Route, continues: bool = False, stand_ins: bool = True
    ) -> Segment:
        text = words = sentence = sentence.strip(" ")
        marked = None
        if spans and MARK.search(sentence):
            marked = MarkedSentence(sentence, spans, self._codec.subwords.alphabet if stand_ins else frozenset())
            text, words = marked.text, MARK.sub("", sentence)
        ids = self._codec.encode(text, route.source) if _LETTER.search(words) else ()
        return Segment(route, sentence, text, ids, casing_of(text), spans, marked, continues)


def join_sentences(segments: Sequence[Segment], translations: Sequence[str]) -> str:
    spaced = segments[0].route.target not in _UNSPACED_LANGUAGES
    # Parts that the model did not touch, such as a long number, must meet again as they were cut.
    gaps = [" " if spaced and (segment.ids or not segment.continues) else "" for segment in segments]
    return "".join(gap + text for gap, text in zip(["", *gaps[1:]], translations, strict=True))
