"""The usual data scripts and OpusFilter, each on all cores. This runs in the peers' environment, without fnmt.

Usage: data_peers.py JOB FASTTEXT_MODEL [LANGUAGE,SOURCE_FILE,TARGET_FILE ...]; sources are English.
"""

import gzip
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from itertools import chain
from multiprocessing import Pool
from pathlib import Path
from types import SimpleNamespace

JOB, MODEL, *CORPORA = sys.argv[1:]
CORES, CHUNK = len(os.sched_getaffinity(0)), 5000
Pairs = list[tuple[str, str]]


def read(path: str) -> list[str]:
    return gzip.decompress(Path(path).read_bytes()).decode().split("\n")[:-1]


def chunks() -> Iterator[tuple[str, Pairs]]:
    for language, *paths in (corpus.split(",") for corpus in CORPORA):
        pairs = list(dict.fromkeys(zip(*map(read, paths), strict=True)))
        yield from ((language, pairs[first : first + CHUNK]) for first in range(0, len(pairs), CHUNK))


@cache
def identifier() -> SimpleNamespace:
    """fastText's own wrapper fails under NumPy 2, so this calls what it calls."""
    import fasttext

    model = fasttext.load_model(MODEL).f

    def predict(text: str, k: int = 1) -> tuple:
        probabilities, labels = zip(*model.predict(f"{text}\n", k, 0.0, "strict"), strict=True)
        return labels, probabilities

    return SimpleNamespace(predict=predict)


def filter_and_tokenize(language: str, pairs: Pairs) -> Pairs:
    from sacremoses import MosesTokenizer

    sides, predict = ("en", language), identifier().predict
    tokenizers = list(map(MosesTokenizer, sides))
    return [
        tuple(each.tokenize(line, escape=False, return_str=True) for each, line in zip(tokenizers, pair, strict=True))
        for pair in pairs
        if all(0 < len(line.split()) <= 200 for line in pair)
        and all(predict(line.lower())[0][0][9:] == side for line, side in zip(pair, sides, strict=True))
    ]


def learn_truecaser(name: str, lines: list[str]) -> None:
    from sacremoses import MosesTruecaser

    MosesTruecaser().train([line.split() for line in lines], save_to=f"{name}.truecase")


@cache
def truecaser(name: str) -> object:
    from sacremoses import MosesTruecaser

    return MosesTruecaser(f"{name}.truecase")


def truecase(language: str, pairs: Pairs) -> Pairs:
    models = truecaser("en"), truecaser(language)
    return [tuple(m.truecase(line, return_str=True) for m, line in zip(models, pair, strict=True)) for pair in pairs]


def usual_scripts() -> None:
    import sentencepiece

    with Pool(CORES) as pool:
        languages, parts = zip(*chunks(), strict=True)
        parts = list(
            zip(languages, pool.starmap(filter_and_tokenize, zip(languages, parts, strict=True), 1), strict=True)
        )
        sides = {"en": [pair[0] for _, pairs in parts for pair in pairs]}
        sides |= {each: [pair[1] for own, pairs in parts if own == each for pair in pairs] for each in set(languages)}
        pool.starmap(learn_truecaser, sides.items(), 1)
        cased = pool.starmap(truecase, parts, 1)
    sources, targets = map(list, zip(*chain.from_iterable(cased), strict=True))
    settings = {"model_prefix": "pieces", "model_type": "bpe", "vocab_size": 8000, "num_threads": CORES}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=chain(sources, targets), minloglevel=2, **settings)
    pieces = sentencepiece.SentencePieceProcessor("pieces.model")
    sources, targets = (pieces.encode(side, out_type=str, num_threads=CORES) for side in (sources, targets))
    tags = [language for language, pairs in zip(languages, cased, strict=True) for _ in pairs]
    files = {"source": sources, "target": targets, "domain": (["general"] * len(line) for line in sources)}
    files["language"] = ([tag] * len(line) for tag, line in zip(tags, sources, strict=True))
    for name, lines in files.items():
        Path(name).write_text("".join(" ".join(line) + "\n" for line in lines))
    command = "-m sockeye.prepare_data -s source -t target --source-factors language domain --shared-vocab -o shards"
    shard_pairs = -(-len(sources) // CORES)  # so that it uses every core
    options = f"--max-seq-len 200 --max-processes {CORES} --num-samples-per-shard {shard_pairs}"
    subprocess.run([sys.executable, *command.split(), *options.split()], check=True)


def opus_filters(language: str, with_slow_ones: bool) -> dict[str, object]:
    from opusfilter import filters, lid

    sides = ["en", language]
    found = {
        "length": filters.LengthFilter(max_length=200),
        "length ratio": filters.LengthRatioFilter(unit="char"),
        "alphabet": filters.AlphabetRatioFilter(0.5),
        "script": filters.CharacterScoreFilter(["Latin"] * 2, [0.5] * 2),
        "numerals": filters.NonZeroNumeralsFilter(),
        "fastText": lid.FastTextFilter(sides, model_path=MODEL),
    }
    found["fastText"].fasttext_model = identifier()
    if with_slow_ones:
        found |= {"punctuation": filters.TerminalPunctuationFilter(), "repetition": filters.RepetitionFilter()}
        found |= {"substring": filters.LongestCommonSubstringFilter(), "langid": lid.LangidFilter(sides)}
    return found


def opus_filter(language: str, pairs: Pairs) -> str:
    from opusfilter.pipeline import FilterPipeline

    kept = FilterPipeline(list(opus_filters(language, with_slow_ones=False).values())).filter(pairs)
    return "".join(f"{source}\t{target}\n" for source, target in kept)


def opus_scores(language: str, path: str) -> dict[str, list[float]]:
    """For each pair of a labelled file, each filter's score for its worse side. Higher is cleaner."""
    pairs, scores = [tuple(row.split("\t")[:2]) for row in read(path)[1:]], {}
    for name, each in opus_filters(language, with_slow_ones=True).items():
        sign = -1 if each.score_direction == "clean_low" else 1
        own = (score if isinstance(score, list) else [score] for score in each.score(pairs))
        scores[name] = [min(sign * float(value) for value in values) for values in own]
    return scores


if __name__ == "__main__":
    if JOB == "usual-scripts":
        usual_scripts()
    elif JOB == "opus-filter":
        with Pool(CORES) as workers:
            Path("kept").write_text("".join(workers.starmap(opus_filter, chunks(), 1)))
    else:
        Path("scores.json").write_text(json.dumps([opus_scores(*corpus.split(",")) for corpus in CORPORA]))
