"""The prepared data as text, for stock Sockeye or any other toolkit: pieces, and one file for each factor."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from factored_nmt.config.corpora import held_out_sets
from factored_nmt.config.schema import Config
from factored_nmt.corpus.lines import open_output
from factored_nmt.errors import UserError
from factored_nmt.prepare.plan import codec_folder, current_shards
from factored_nmt.records import Route
from factored_nmt.shards import ShardFolder
from factored_nmt.text.codec import TextCodec

Pair = tuple[Sequence[int], Sequence[int], Route]
_SUFFIXES = ("source", "target", "language", "domain")


def write_token_files(config: Config, folder: Path) -> None:
    for path in (folder / f"{split}.{suffix}" for split in ("train", "valid", "test") for suffix in _SUFFIXES):
        if path.exists():
            raise UserError(f"{path} already exists; remove it, or choose another folder")
    shards, codec = current_shards(config), TextCodec.load(codec_folder(config))
    _write(folder / "train", _training_pairs(shards), codec)
    for split in ("valid", "test"):
        pairs = [
            (codec.encode(source, each.route.source), codec.encode(target, each.route.target), each.route)
            for each in held_out_sets(config, config.held_out(split))
            for source, target in zip(each.sources, each.references, strict=True)
        ]
        if pairs:
            _write(folder / split, pairs, codec)


def _training_pairs(shards: ShardFolder) -> Iterator[Pair]:
    for pairs in map(shards.open, range(len(shards))):
        for start, (source_length, target_length, group) in zip(
            pairs.starts.tolist(), pairs.index.tolist(), strict=True
        ):
            ids = pairs.tokens[start : start + source_length + target_length].tolist()
            yield ids[:source_length], ids[source_length:], shards.manifest.groups[group].route


def _write(stem: Path, pairs: Iterable[Pair], codec: TextCodec) -> None:
    with ExitStack() as stack:
        files = [stack.enter_context(open_output(stem.with_suffix(f".{suffix}"))) for suffix in _SUFFIXES]
        for source, target, route in pairs:
            factors = (" ".join([value] * len(source)) for value in (route.target, route.domain))
            lines = codec.subwords.source.format(source), codec.subwords.target.format(target), *factors
            for file, line in zip(files, lines, strict=True):
                file.write(f"{line}\n".encode())
