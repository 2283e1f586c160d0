"""The model translates monolingual text for itself, part by part, with one process for each device.

The decoding guard is off here. A line that the model cannot put into the right language is dropped, not mended.
"""

import gzip
import logging
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from factored_nmt.config.data import Corpus, Filter
from factored_nmt.config.schema import Backtranslation, Config
from factored_nmt.errors import UserError
from factored_nmt.hardware import has_nvidia_driver, usable_cores
from factored_nmt.model.folder import WEIGHTS_FILE
from factored_nmt.parallel import assigned_device, device_runner, local_runner
from factored_nmt.prepare.judging import first_line_of
from factored_nmt.prepare.monolingual import CleanText, clean_text, held_out_hashes, loose_hashes
from factored_nmt.prepare.pipeline import ensure_split_sets
from factored_nmt.prepare.rejected import join_rejected, rejected_rows, save_rejected
from factored_nmt.prepare.rules import Reason, judge_pairs, measure_side
from factored_nmt.prepare.stages import Job, Stage, complete
from factored_nmt.records import Direction, Route
from factored_nmt.storage import exclusive, file_digest, fingerprint, read_json, replacing, write_bytes, write_json
from factored_nmt.text.characters import joined
from factored_nmt.text.codec import TextCodec
from factored_nmt.text.factors import Factors
from factored_nmt.text.language_id import LanguageIdentifier
from factored_nmt.translator import Translator
from factored_nmt.workflows.rounds import domain_to_tune, round_folder, start_model, synthetic_report

log = logging.getLogger(__name__)


class _Order(NamedTuple):
    corpus: Corpus
    pairs: Direction
    """Of the pairs to be made."""
    route: Route
    """Of the translation that makes them."""
    domain: str

    @property
    def name(self) -> str:
        return f"{self.corpus.name}.{self.pairs}"


class _Work(NamedTuple):
    text: CleanText
    route: Route
    model: Path
    settings: Backtranslation
    rules: Filter
    held_out: np.ndarray
    seed: int
    threads: int


def backtranslate(config: Config) -> list[dict[str, Any]]:
    """Write the synthetic corpora into the round's folder, and return what became of each one's lines."""
    model, settings, folder = start_model(config), config.backtranslation, round_folder(config)
    factors = TextCodec.load(model).factors
    ensure_split_sets(config)
    orders, devices, held_out = list(_orders(config, factors)), _devices(settings), held_out_hashes(config)
    threads = max(1, usable_cores() // len(devices))
    with exclusive(folder), exclusive(config.workdir / "prepared" / "monolingual"):
        with local_runner(config.workers or usable_cores()) as runner:
            texts = [clean_text(config, each.corpus, each.route.source, factors.languages, runner) for each in orders]
        choices = settings.model_dump(exclude={"directions", "tag", "devices"}), config.seed
        key, jobs = fingerprint(file_digest(model / WEIGHTS_FILE), choices), []
        for order, text in zip(orders, texts, strict=True):
            stage = Stage(
                "backtranslate", folder / "parts" / order.name, fingerprint(key, text.judged.key, order.route)
            )
            rules = config.filter_of(order.corpus).model_copy(update={"drop_wrong_language": settings.check_synthetic})
            work = _Work(text, order.route, model, settings, rules, held_out, config.seed, threads)
            tasks = [(part, work) for part in range(text.judged.result()["parts"])]
            jobs.append(Job(stage, _translate_part, tasks, _add_up))
        log.info("Translating with %s on %s", model, ", ".join(devices))
        with device_runner(devices) as runner:
            complete(runner, jobs, log_progress=True)
        report = [_publish(order, job.stage, config, held_out) for order, job in zip(orders, jobs, strict=True)]
        write_json(synthetic_report(config), report)
    return report


def synthetic_corpora(config: Config) -> list[Corpus]:
    """What this round's back-translation made."""
    report = synthetic_report(config)
    return [
        Corpus(
            name=row["name"],
            domain=row["domain"],
            files={language: round_folder(config) / name for language, name in row["files"].items()},
            directions=[row["direction"]],
            weight=row["weight"],
            tag=config.backtranslation.tag and not row["forward"],
            # Their language has been checked, or was let off on purpose. A test set may have come since.
            filter=Filter(**row["filter"]),
        )
        for row in (read_json(report) if report.is_file() else [])
        if row["kept"]
    ]


def _orders(config: Config, factors: Factors) -> Iterator[_Order]:
    if not config.monolingual:
        raise UserError("the config has no monolingual text; add, say, monolingual: [{files: {de: news.de.gz}}]")
    settings, trained = config.backtranslation, list(dict.fromkeys(route.direction for route in factors.routes))
    wanted = list(map(Direction.parse, settings.directions or config.directions))
    found = False
    for corpus in config.monolingual:
        for language in corpus.sides:
            own = [each for each in wanted if language == (each.source if settings.forward else each.target)]
            ways = {each: each if settings.forward else Direction(each.target, each.source) for each in own}
            usable = {each: way for each, way in ways.items() if way in trained}
            if len(usable) < len(ways) and (settings.directions or not usable):
                pairs, way = next(entry for entry in ways.items() if entry[0] not in usable)
                raise UserError(
                    f"{pairs} pairs from {corpus.path(language)} need a model that translates {way}, and this one has "
                    f"{', '.join(map(str, trained))}; train {way} too, or name such a model with start_from=MODEL"
                )
            if not ways and not settings.directions:
                log.warning("%s is left out, as no direction has it on that side", corpus.path(language))
            for pairs, way in usable.items():
                tuned = domain_to_tune(corpus, factors, pairs.target if pairs.target in factors.targets else way.target)
                domain = tuned if tuned in factors.domains else factors.domain(None, way.target)
                found = True
                yield _Order(corpus, pairs, Route(*way, domain), tuned)
    if not found:
        side, other = ("source", "false") if settings.forward else ("target", "true")
        raise UserError(
            f"no monolingual text is in a {side} language of {', '.join(map(str, wanted))}; "
            f"for the other side, set backtranslation.forward={other}"
        )


def _devices(settings: Backtranslation) -> list[str]:
    if settings.devices or not has_nvidia_driver():
        return settings.devices or ["cpu"]
    import torch

    return [f"cuda:{number}" for number in range(torch.cuda.device_count())] or ["cpu"]


@lru_cache(maxsize=1)
def _translator(model: Path, beam: int | None, sample: int | None, temperature: float, threads: int) -> Translator:
    search: dict[str, Any] = {"beam": beam, "sample": sample, "temperature": temperature, "guard": False}
    return Translator(model, device=assigned_device(), threads=threads, **search)


def _translate_part(stage: Stage, part: int, work: _Work) -> dict[str, list[int]]:
    route, settings = work.route, work.settings
    lines, reasons = work.text.read(part)
    hashes = loose_hashes(lines)
    reasons[(reasons == Reason.KEPT) & np.isin(hashes, work.held_out)] = Reason.OVERLAP
    rows = np.flatnonzero(reasons == Reason.KEPT)
    originals = [lines[row] for row in rows.tolist()]

    translator = _translator(work.model, settings.beam, settings.sample, settings.temperature, work.threads)
    translator.reseed(work.seed, part)
    found = translator.results(originals, route.target, route.source, route.domain)
    identifier = LanguageIdentifier(translator.codec.factors.languages, work.rules.language_model)
    unchecked = work.rules.model_copy(update={"drop_wrong_language": False})
    original = measure_side([line.encode() for line in originals], route.source, unchecked, identifier)
    synthetic = measure_side([each.text.encode() for each in found], route.target, work.rules, identifier)
    later, made = judge_pairs(original, synthetic, work.rules), loose_hashes(synthetic.lines)
    later[(later == Reason.KEPT) & np.isin(made, work.held_out)] = Reason.OVERLAP
    later[np.array([not each.complete for each in found], bool)] = Reason.UNFINISHED
    later[made == hashes[rows]] = Reason.IDENTICAL

    for language, side in ((route.source, original), (route.target, synthetic)):
        kept = [side.lines[row] for row in np.flatnonzero(later == Reason.KEPT).tolist()]
        write_bytes(stage.part(part, f".{language}.gz"), _compressed(kept))
    numbers = first_line_of(part) + np.arange(len(lines))
    rejected = rejected_rows(numbers, route.source, reasons, lines, [""] * len(lines))
    save_rejected(
        stage, part, rejected + rejected_rows(numbers[rows], str(route.direction), later, originals, synthetic.lines)
    )
    sides = {"monolingual": reasons, "synthetic": later}
    return {side: np.bincount(own, minlength=len(Reason)).tolist() for side, own in sides.items()}


def _add_up(parts: list[dict[str, list[int]]]) -> dict[str, Any]:
    counts = {side: np.sum([part[side] for part in parts], 0).tolist() for side in parts[0]}
    return {"counts": counts, "parts": len(parts)}


def _join_parts(stage: Stage, files: dict[str, Path], held_out: np.ndarray) -> int:
    """Returns the number of pairs. Overlap is dropped once more, so that a new test set costs no new translations."""
    total = 0
    with ExitStack() as stack:
        outputs = [stack.enter_context(stack.enter_context(replacing(path)).open("wb")) for path in files.values()]
        for part in range(stage.result()["parts"]):
            members = [stage.part(part, f".{language}.gz").read_bytes() for language in files]
            sides = [gzip.decompress(member).decode().split("\n")[:-1] for member in members]
            kept = ~np.any([np.isin(loose_hashes(side), held_out) for side in sides], axis=0)
            total += int(kept.sum())
            for output, member, side in zip(outputs, members, sides, strict=True):
                output.write(member if kept.all() else _compressed(list(compress(side, kept))))
    return total


def _compressed(lines: list[str]) -> bytes:
    return gzip.compress(joined(lines).encode(), 3, mtime=0)


def _publish(order: _Order, stage: Stage, config: Config, held_out: np.ndarray) -> dict[str, Any]:
    folder, counts = round_folder(config), stage.result()["counts"]
    files = {language: f"synthetic/{order.name}.{language}.gz" for language in order.pairs}
    kept = _join_parts(stage, {language: folder / name for language, name in files.items()}, held_out)
    counts["synthetic"][Reason.OVERLAP] += counts["synthetic"][Reason.KEPT] - kept
    join_rejected([stage], folder / "reports" / "rejected" / f"{order.name}.synthetic.tsv.gz")
    own_rules = order.corpus.filter.model_dump(mode="json", exclude_unset=True) if order.corpus.filter else {}
    return {
        "name": order.name,
        "domain": order.domain,
        "direction": str(order.pairs),
        "forward": config.backtranslation.forward,
        "files": files,
        "weight": order.corpus.weight,
        "filter": own_rules | {"drop_wrong_language": False, "drop_overlap": True},
        "read": sum(counts["monolingual"]),
        "kept": kept,
        "dropped": {
            side: {reason.name.lower(): own[reason] for reason in list(Reason)[1:] if own[reason]}
            for side, own in counts.items()
        },
    }
