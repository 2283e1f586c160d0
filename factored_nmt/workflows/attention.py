"""A model's attention as it writes its own translation of each line, or a given one."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import mode

import numpy as np

from factored_nmt.config.schema import MAX_PIECES
from factored_nmt.corpus.lines import batched
from factored_nmt.errors import UserError
from factored_nmt.model.attention import source_attention
from factored_nmt.model.devices import choose_device
from factored_nmt.model.folder import Model
from factored_nmt.model.network import load_network
from factored_nmt.records import Direction, Route
from factored_nmt.reports.alignments import Alignment, Units
from factored_nmt.text.normalize import normalize
from factored_nmt.text.sentences import split_sentences
from factored_nmt.translator import Translator

Names = tuple[str | None, str | None, str | None]  # the target and source languages, and the domain
_BATCH_PAIRS = 64


class Watched:
    def __init__(self, folder: Path, names: Names, beam: int | None = None, device: str = "auto") -> None:
        model = Model.load(folder)
        self._names, self.translator = names, Translator(model, beam=beam, device=device)
        self._network, self.shape = load_network(model, choose_device(device)), model.settings.shape
        self.translator.routes([], *names)

    def translate(self, lines: Sequence[str]) -> list[str]:
        return self.translator.translate(list(lines), *self._names)

    def usual_direction(self, lines: Sequence[str]) -> Direction:
        return mode(route.direction for route in self.translator.routes(lines, *self._names))

    def alignments(self, lines: Sequence[str], translations: Sequence[str]) -> Iterator[Alignment]:
        """Sentence by sentence, as the model translates, where both sides have as many."""
        tokenizers, split = self.translator.codec.tokenizers, []
        for *texts, route in zip(lines, translations, self.translator.routes(lines, *self._names), strict=True):
            sides = zip(map(normalize, texts), route.direction, strict=True)
            sources, targets = (split_sentences(text, tokenizers[language].abbreviations) for text, language in sides)
            pairs = zip(sources, targets, strict=True) if len(sources) == len(targets) > 1 else [(texts[0], texts[1])]
            split.append([(*pair, route) for pair in pairs])
        found = self._of_sentences(*zip(*chain(*split), strict=True)) if split else iter(())
        return (Alignment.joined(list(islice(found, len(own)))) for own in split)

    def _of_sentences(
        self, lines: Sequence[str], translations: Sequence[str], routes: Sequence[Route]
    ) -> Iterator[Alignment]:
        codec = self.translator.codec
        pairs = [
            (codec.encode(line, route.source), codec.encode(translation, route.target, as_target=True))
            for line, translation, route in zip(lines, translations, routes, strict=True)
        ]
        for line, pair in zip(lines, pairs, strict=True):
            if (longest := max(map(len, pair))) > MAX_PIECES:
                raise UserError(f"the line '{line[:40]}…' needs {longest} pieces; the limit is {MAX_PIECES}")
        vocabularies = codec.subwords.source, codec.subwords.target
        for rows in batched(range(len(lines)), _BATCH_PAIRS):
            factors = np.array([codec.factors.ids(*routes[row][1:]) for row in rows])
            for row, weights in zip(
                rows, source_attention(self._network, [pairs[n] for n in rows], factors), strict=True
            ):
                sides = zip((lines[row], translations[row]), vocabularies, pairs[row], strict=True)
                source, target = (Units.of(normalize(text), [own.names[n] for n in ids]) for text, own, ids in sides)
                yield Alignment(source, target, weights)
