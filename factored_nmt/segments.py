"""From lines of real text to their translations, by way of sentences and pieces. `Translator` is its public face."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from factored_nmt.decoding import terms
from factored_nmt.decoding.decoder import Decoder
from factored_nmt.decoding.guard import Guard, Output
from factored_nmt.decoding.results import GLOSSARY, MEMORY, Translation
from factored_nmt.decoding.search import Search
from factored_nmt.decoding.stepping import Source
from factored_nmt.memory.terms import Term
from factored_nmt.memory.wording import Wording
from factored_nmt.records import Route
from factored_nmt.text import countries
from factored_nmt.text.codec import TextCodec
from factored_nmt.text.plans import Planner, Segment, join_sentences
from factored_nmt.text.spans import MARK, Kind, Span
from factored_nmt.text.truecaser import Casing, recase

_SPARE_STEPS = 10  # a one-word source can need a whole phrase


class LineTranslator:
    def __init__(
        self, codec: TextCodec, decoder: Decoder, max_pieces: int, guard: Guard | None, wording: Wording
    ) -> None:
        self._codec, self._decoder, self._guard, self._wording = codec, decoder, guard, wording
        self._planner = Planner(codec, max_pieces)

    def translate(
        self, lines: Sequence[str], routes: Sequence[Route], search: Search, count: int
    ) -> list[list[Translation]]:
        plans = list(map(self._planner.segments, lines, routes))
        found = iter(self._translate_segments([segment for plan in plans for segment in plan], search, count))
        contents = self._contents_of_spans(plans, search)
        results = []
        for line, plan in zip(lines, plans, strict=True):
            options = [next(found) for _ in plan]
            if len(plan) == 1 and not plan[0].spans:
                results.append(options[0])
            elif not plan:
                results.append([Translation(line)])
            else:
                ranks = range(max(map(len, options)))
                results.append(
                    [_join(plan, [each[min(k, len(each) - 1)] for each in options], contents) for k in ranks]
                )
        return results

    def _contents_of_spans(self, plans: list[list[Segment]], search: Search) -> dict[tuple[Span, Route], Translation]:
        """What the fill table says, or else the translation of what is in brackets."""
        contents, wanted = {}, []
        for entry in dict.fromkeys((span, plan[0].route) for plan in plans if plan for span in plan[0].spans.values()):
            span, route = entry
            is_fill = span.kind is Kind.BRACKETS or not span.text[0].isalnum()
            if is_fill and (value := self._wording.fills(route.direction).value(span.text)):
                contents[entry] = Translation(value)
            elif span.kind is Kind.WORD and (term := self._wording.glossary(route.direction).whole(span.text)):
                contents[entry] = Translation(term.forms[0])
            elif span.shown and route.target in countries.COUNTRY_WORDS:
                contents[entry] = Translation(countries.slot(route.target))
            elif span.kind is Kind.BRACKETS and not span.shown:
                wanted.append(entry)
        if wanted:
            found = self.translate([span.text[1:-1] for span, _ in wanted], [route for _, route in wanted], search, 1)
            for entry, (best,) in zip(wanted, found, strict=True):
                nested = best.text if "[" in entry[0].text[1:] else best.text.replace("[", "").replace("]", "")
                contents[entry] = best._replace(text=f"[{nested}]")
        return contents

    def _translate_segments(self, segments: list[Segment], search: Search, count: int) -> list[list[Translation]]:
        """Translations with their marks in place."""
        approved = [self._approved(segment) if count == 1 and self._wording.paths else None for segment in segments]
        results = [[own or Translation(segment.original)] for own, segment in zip(approved, segments, strict=True)]
        rows = [row for row, segment in enumerate(segments) if segment.ids and not approved[row]]
        found = self._search([segments[row] for row in rows], replace(search, allow_empty=False), count)
        retry, to_align = [], []
        for row, outputs in zip(rows, found, strict=True):
            results[row] = [Translation.of(text, hypothesis, wrong) for hypothesis, text, wrong in outputs]
            if not (marked := segments[row].marked):
                continue
            if not all(marked.keeps_stand_ins(each.text) for each in results[row]):
                retry.append(row)
            elif marked.needs_attention:
                to_align += [(row, rank, each.hypothesis.ids) for rank, each in enumerate(outputs)]
            else:
                results[row] = [each._replace(text=marked.restore(each.text, None)) for each in results[row]]
        if to_align:
            self._restore_by_attention(to_align, segments, results)
        if retry:
            plain = [self._planner.without_stand_ins(segments[row]) for row in retry]
            for row, translations in zip(retry, self._translate_segments(plain, search, count), strict=True):
                results[row] = translations
        return results

    def _approved(self, segment: Segment) -> Translation | None:
        """A sentence that is in the memory, or is just a term."""
        if not segment.ids:
            return None
        direction, spans, original = segment.route.direction, segment.spans, segment.original
        tags = "".join(mark for mark in MARK.findall(original) if spans[mark].text.startswith("<"))
        for inner in dict.fromkeys((original, original.strip(f"{tags} "))):  # tags around it all make no other text
            text = MARK.sub(lambda mark: spans[mark[0]].text, inner)
            if match := self._wording.approved(text, direction):
                wording, origin = match.target.replace("\n", " "), f"{MEMORY} {match.origin}"
            elif term := self._wording.glossary(direction).whole(text):
                wording, origin = recase(term.forms[0], segment.casing), GLOSSARY
            else:
                continue
            return Translation(original.replace(inner, MARK.sub("\ufffd", wording), 1), origin=origin)
        return None

    def _search(self, segments: list[Segment], search: Search, count: int) -> list[list[Output]]:
        def run(rows: Sequence[int], sources: Sequence[Source], search: Search, count: int) -> list[list[Output]]:
            return [
                [Output(each, self._text(segments[row], each.ids)) for each in found]
                for row, found in zip(rows, self._decoder.search(sources, search, count, _SPARE_STEPS), strict=True)
            ]

        sources = list(map(self._source, segments))
        if count > 1 or not segments:  # an n-best list shows the model as it is
            return run(range(len(segments)), sources, search, count)
        if self._guard:
            outputs = self._guard.search(sources, [each.route.target for each in segments], search, run)
        else:
            outputs = [best for (best,) in run(range(len(segments)), sources, search, 1)]
        return [[best] for best in (self._with_terms(segments, outputs) if self._wording.paths else outputs)]

    def _text(self, segment: Segment, ids: Sequence[int]) -> str:
        text, route = self._planner.translation(segment, ids), segment.route
        slots = segment.marked.slots if segment.marked else []
        left_out = segment.marked and not slots and any(segment.spans[m].shown for m in MARK.findall(segment.original))
        if slots or left_out or countries.says_country(segment.text, route.source):
            filled = self._wording.fills(route.direction).value("[country]") or countries.slot(route.target)
            text = countries.without_invented(text, segment.text, route.target, slots, "" if left_out else filled)
        return text

    def _with_terms(self, segments: list[Segment], outputs: list[Output]) -> list[Output]:
        """Each pass brings one more term into each sentence that lacks some."""
        wanted = [self._terms_of(segment) for segment in segments]
        for number in range(max(map(len, wanted))):
            rows = [n for n, own in enumerate(wanted) if number < len(own) and not own[number].is_in(outputs[n].text)]
            demands = [self._demand(segments[row], outputs[row], wanted[row], number) for row in rows]
            met = terms.meet(demands, self._decoder, self._starts_word, _SPARE_STEPS)
            for row, hypothesis in zip(rows, met, strict=True):
                outputs[row] = outputs[row]._replace(
                    hypothesis=hypothesis, text=self._text(segments[row], hypothesis.ids)
                )
        return outputs

    def _terms_of(self, segment: Segment) -> list[Term]:
        # An acronym or a rare word that is hidden from the model is replaced as a span.
        words = MARK.sub(
            lambda mark: "" if segment.spans[mark[0]].kind in (Kind.OPEN, Kind.CLOSE) else mark[0], segment.original
        )
        return self._wording.glossary(segment.route.direction).terms_in(words)

    def _demand(self, segment: Segment, output: Output, wanted: list[Term], number: int) -> terms.Demand:
        needed = [wanted[number], *(term for term in wanted if term.is_in(output.text))]
        tokenizer = self._codec.tokenizers[segment.route.target]
        forms = [
            self._codec.subwords.encode(tokenizer.tokenize(form), Casing.SENTENCE, True) for form in needed[0].forms
        ]

        def accepts(ids: Sequence[int]) -> bool:
            text = self._text(segment, ids)
            return all(term.is_in(text) for term in needed)

        source = self._source(segment)
        return terms.Demand(
            self._guard.within(source, segment.route.target) if self._guard else source,
            output.hypothesis,
            forms,
            accepts,
        )

    @cached_property
    def _starts_word(self) -> np.ndarray:
        """Or is punctuation, before which a last word can go."""
        return np.array([name.startswith("▁") or name in ".?!" for name in self._codec.subwords.target.names])

    def _restore_by_attention(
        self, wanted: list[tuple[int, int, list[int]]], segments: list[Segment], results: list[list[Translation]]
    ) -> None:
        sources = [self._source(segments[row]) for row, _, _ in wanted]
        attentions = self._decoder.attention(sources, [ids for _, _, ids in wanted])
        for (row, rank, ids), attention in zip(wanted, attentions, strict=True):
            segment, found = segments[row], results[row][rank]
            assert segment.marked
            weights = self._planner.by_characters(attention, segment, ids, found.text)
            results[row][rank] = found._replace(text=segment.marked.restore(found.text, weights))

    def _source(self, segment: Segment) -> Source:
        return Source(segment.ids, self._codec.factors.ids(segment.route.target, segment.route.domain))


def _join(
    plan: list[Segment], parts: list[Translation], contents: dict[tuple[Span, Route], Translation]
) -> Translation:
    spans, route = plan[0].spans, plan[0].route
    texts = [
        MARK.sub(lambda mark: contents.get((spans[mark[0]], route), spans[mark[0]]).text, part.text)
        if segment.marked
        else part.text
        for segment, part in zip(plan, parts, strict=True)
    ]
    inner = [contents[span, route] for span in spans.values() if (span, route) in contents]
    return Translation.joined(join_sentences(plan, texts), parts, inner)
