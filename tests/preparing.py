"""Writing small corpora, and reading shards back."""

from support import text_of

from factored_nmt.prepare.plan import codec_folder, current_shards
from factored_nmt.text.codec import TextCodec


def corpus(folder, stem, pairs, **extra):
    for language, lines in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
        (folder / f"{stem}.{language}").write_text(text_of(lines))
    return {"files": {"en": f"{stem}.en", "de": f"{stem}.de"}, **extra}


def shard_bytes(config):
    return {path.name: path.read_bytes() for path in (config.workdir / "prepared/6-shard").glob("*.npy")}


def decoded(config):
    shards, codec = current_shards(config), TextCodec.load(codec_folder(config))
    for shard in map(shards.open, range(len(shards))):
        for row in (shard.take(slice(n, n + 1)) for n in range(len(shard))):
            route = shards.manifest.groups[row.index["group"][0]].route
            yield route, codec.decode(row.sources(), route.source), codec.decode(row.targets(), route.target)
