"""`Estimator`: a trained network with its folder, which is complete and movable."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from factored_nmt.corpus.lines import batched
from factored_nmt.errors import UserError
from factored_nmt.hardware import keep_freed_memory
from factored_nmt.languages import language_code
from factored_nmt.model.devices import choose_device
from factored_nmt.model.folder import WEIGHTS_FILE, Model
from factored_nmt.model.hub import load_encoder
from factored_nmt.quality.birnn import BirnnReader
from factored_nmt.quality.network import VECTOR_WIDTH, DocumentNetwork, Prepared, Reader, SentenceNetwork
from factored_nmt.quality.postech import PREDICTOR_FOLDER, PostechReader
from factored_nmt.quality.pretrained import ENCODER_FOLDER, PretrainedReader
from factored_nmt.quality.sentences import Pair
from factored_nmt.quality.settings import Settings
from factored_nmt.storage import check_format, read_json, replacing, write_bytes, write_json

FORMAT_VERSION = 1
SETTINGS_FILE = "estimator.json"
_BLOCK_PAIRS, _BATCH_UNITS, _BATCH_DOCUMENTS = 2000, 2000, 32


class Phrase(NamedTuple):
    text: str
    score: float
    """The mean probability that its words need an edit."""
    bad: bool


class Estimate(NamedTuple):
    score: float
    probabilities: np.ndarray
    """That an edit is needed, for the gaps and the words in turn."""
    vector: np.ndarray

    def blended(self, tag_share: float) -> float:
        words = self.probabilities[1::2]
        return (
            self.score + tag_share * (sum(words.tolist()) / len(words) - self.score)
            if tag_share and len(words)
            else self.score
        )


class Estimator:
    def __init__(self, settings: Settings, reader: Reader, device: torch.device) -> None:
        keep_freed_memory()
        self.settings = settings
        self.sentences, self.documents = SentenceNetwork(reader), DocumentNetwork()
        self.networks = nn.ModuleDict({"sentences": self.sentences, "documents": self.documents}).to(device).eval()

    @classmethod
    def new(cls, settings: Settings, basis: str | Path | None, device: str = "auto") -> Self:
        """`basis` is the predictor of `postech`, or the encoder of `pretrained`."""
        chosen = choose_device(device)
        return cls(settings, _reader(settings, basis or "", chosen, with_weights=True), chosen)

    @classmethod
    def load(cls, folder: str | Path, device: str = "auto") -> Self:
        folder, chosen = Path(folder), choose_device(device)
        if not (folder / SETTINGS_FILE).is_file():
            reason = f"it has no {SETTINGS_FILE}" if folder.is_dir() else "there is no such folder"
            raise UserError(f"{folder} is not a quality estimator: {reason}; fnmt qe train makes one")
        stored = read_json(folder / SETTINGS_FILE)
        check_format(folder / SETTINGS_FILE, stored, FORMAT_VERSION)
        settings = Settings(**stored)
        basis = folder / (PREDICTOR_FOLDER if settings.architecture == "postech" else ENCODER_FOLDER)
        estimator = cls(settings, _reader(settings, basis, chosen, with_weights=False), chosen)
        try:
            estimator.networks.load_state_dict(load_file(folder / WEIGHTS_FILE, str(chosen)), assign=True)
        except SafetensorError as error:
            raise UserError(f"{folder / WEIGHTS_FILE} is damaged or was not copied whole: {error}") from None
        return estimator

    def save(self, folder: Path) -> None:
        """Write a new folder, or renew this estimator's own."""
        if (folder / SETTINGS_FILE).is_file():
            self._save_networks(folder)
        else:
            with replacing(folder) as scratch:
                self.sentences.reader.save_parts(scratch)
                self._save_networks(scratch)

    def _save_networks(self, folder: Path) -> None:
        weights = {name: each.to("cpu", copy=True) for name, each in self.networks.state_dict().items()}
        write_bytes(folder / WEIGHTS_FILE, save(weights))
        write_json(folder / SETTINGS_FILE, {"format_version": FORMAT_VERSION, **self.settings.model_dump()})

    def predict(
        self, pairs: Sequence[tuple[str, str]], source: str | None = None, to: str | None = None
    ) -> list[float]:
        """The score of each source and its translation. The languages may be left out if only one direction fits."""
        wanted = [name and language_code(name) for name in (source, to)]
        learnt = self.settings.directions
        fitting = [each for each in learnt if wanted[0] in (None, each.source) and wanted[1] in (None, each.target)]
        if len(fitting) != 1:
            raise UserError(f"the estimator has learnt {', '.join(map(str, learnt))}; choose one with source and to")
        return [each.score for each in self.estimate(Pair.of(*pair, fitting[0]) for pair in pairs)]

    def estimate(self, pairs: Iterable[Pair]) -> Iterator[Estimate]:
        for block in batched(pairs, _BLOCK_PAIRS):
            parts = [pair.parts() for pair in block]
            found = iter(self.estimate_prepared(self.sentences.prepare([part for own in parts for part in own])))
            for pair, own in zip(block, parts, strict=True):
                estimate = _joined(list(islice(found, len(own))))
                estimate = estimate._replace(score=estimate.blended(self.settings.tag_share))
                yield estimate if pair.source.words and pair.translation.words else self._of_blank(pair, estimate)

    @torch.no_grad()
    def estimate_prepared(self, prepared: Sequence[Prepared]) -> list[Estimate]:
        self.networks.eval()
        order, found = (
            sorted(range(len(prepared)), key=lambda row: -len(prepared[row].inputs.owners)),
            dict[int, Estimate](),
        )
        while len(found) < len(order):
            first = len(found)
            rows = order[first : first + 1 + _BATCH_UNITS // (len(prepared[order[first]].inputs.owners) + 8)]
            scores, logits, vectors = self.sentences([prepared[row] for row in rows])
            columns = self._on_scale(scores), logits.sigmoid().cpu().numpy(), vectors.cpu().numpy()
            for row, score, tags, vector in zip(rows, *columns, strict=True):
                found[row] = Estimate(score, tags[: 2 * prepared[row].words + 1], vector)
        return [found[row] for row in range(len(prepared))]

    def document_inputs(self, estimates: Sequence[Estimate]) -> np.ndarray:
        rows = np.zeros((len(estimates), VECTOR_WIDTH + 2), np.float32)
        for row, (score, tags, vector) in zip(rows, estimates, strict=True):
            row[:2] = (score - self.settings.mean) / self.settings.deviation, np.log((len(tags) + 1) / 40)
            row[2:] = vector
        return rows

    @torch.no_grad()
    def estimate_documents(self, documents: Sequence[np.ndarray]) -> list[tuple[float, np.ndarray]]:
        """From `document_inputs`: each document's score, and its sentences' weights."""
        self.networks.eval()
        found = []
        for batch in batched(documents, _BATCH_DOCUMENTS):
            scores, weights = self.documents(batch)
            for each, score, own in zip(batch, self._on_scale(scores), weights.cpu().numpy(), strict=True):
                found.append((score, own[: len(each)]))
        return found

    def tags(self, estimate: Estimate) -> np.ndarray:
        """True for BAD. Only an estimator with `settings.thresholds` has them."""
        return estimate.probabilities >= np.resize(self.settings.thresholds or 1, len(estimate.probabilities))

    def phrases(self, pair: Pair, estimate: Estimate) -> list[Phrase]:
        """A phrase ends at punctuation, and where the tag changes."""
        words, bad = pair.translation.words, self.tags(estimate)[1::2].tolist()
        clauses = np.cumsum([0, *(word[-1] in ",.;:!?" for word in words)])
        runs = (list(own) for _, own in groupby(range(len(words)), lambda at: (clauses[at], bad[at])))
        return [
            Phrase(
                " ".join(words[at] for at in run),
                round(float(estimate.probabilities[1::2][run].mean()), 3),
                bad[run[0]],
            )
            for run in runs
        ]

    def _on_scale(self, outputs: torch.Tensor) -> list[float]:
        return (self.settings.mean + self.settings.deviation * outputs).clamp(0, self.settings.highest).tolist()

    def _of_blank(self, pair: Pair, estimate: Estimate) -> Estimate:
        """With an empty side, the answer is known."""
        is_right = not pair.source.words and not pair.translation.words
        tags = np.zeros_like(estimate.probabilities)
        tags[1::2], tags[0] = 1, bool(pair.source.words)
        return Estimate(self.settings.highest * (is_right == self.settings.for_documents), tags, estimate.vector)


def _reader(settings: Settings, basis: str | Path, device: torch.device, with_weights: bool) -> Reader:
    if settings.architecture == "postech":
        return PostechReader(Model.load(Path(basis)), device)
    if settings.architecture == "pretrained":
        return PretrainedReader(*load_encoder(basis, device, with_weights))
    return BirnnReader()


def _joined(parts: list[Estimate]) -> Estimate:
    if len(parts) == 1:
        return parts[0]
    tags = np.concatenate([*(part.probabilities[:-1] for part in parts), parts[-1].probabilities[-1:]])
    return Estimate(sum(part.score for part in parts) / len(parts), tags, np.mean([each.vector for each in parts], 0))
