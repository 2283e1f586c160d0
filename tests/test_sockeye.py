"""Stock Sockeye is the oracle, in both directions."""

import json
import shutil
import sys

import pytest
import sentencepiece
from sacremoses import MosesTokenizer, MosesTruecaser
from support import ROOT, WITH_FNMT, fnmt, lines_of, random_model, refusal, run, text_of

from factored_nmt import Translator, UserError
from factored_nmt.interop.raw_input import RawReader
from factored_nmt.interop.sockeye_import import TextProcessing, import_sockeye
from factored_nmt.model.folder import Model

ENVIRONMENT = WITH_FNMT | {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}  # Sockeye reloads its own training state
SMALL = [
    *("--use-cpu", "--num-layers=1", "--transformer-model-size=32", "--transformer-attention-heads=2"),
    *("--transformer-feed-forward-num-hidden=64", "--batch-size=512", "--max-updates=150", "--checkpoint-interval=150"),
    *("--initial-learning-rate=0.01", "--decode-and-evaluate=0", "--max-seq-len=60"),
]


def sockeye(command, *arguments, **options):
    return run([sys.executable, "-m", f"sockeye.{command}", *arguments], env=ENVIRONMENT, **options).stdout


def greedy(folder, tokens):
    return lines_of(sockeye("translate", "--use-cpu", "-m", folder, "--beam-size=1", "--batch-size=8", stdin=tokens))


def our_greedy(folder, *arguments, **options):
    return lines_of(fnmt("translate", "-m", folder, "--raw", "--beam", "1", *arguments, **options).stdout)


def write_fields(folder, tokens):
    """The pieces and each factor in a file of its own."""
    paths = [folder / f"field{number}" for number in range(3)]
    for number, path in enumerate(paths):
        path.write_text(
            text_of(" ".join(each.split("|")[number] for each in line.split()) for line in lines_of(tokens))
        )
    return paths


@pytest.fixture(scope="module")
def tokens(model, sample):
    text = text_of([*lines_of(sample / "survey/test.en")[:20], "A|B\u00a0▁ <s> Yes"])
    return "".join(fnmt("encode", "-m", model, "--from", "en", "--to", to, stdin=text).stdout for to in ("de", "cs"))


@pytest.mark.parametrize("combine", ["trained", "average", "concat"])
def test_sockeye_gives_our_scores_and_greedy_output(model, tokens, combine, tmp_path):
    if combine != "trained":
        random_model(model, factor_combine=combine).save(model := tmp_path / "model")
    fnmt("export", "sockeye", model, "-o", exported := tmp_path / "exported")
    outputs = our_greedy(model, stdin=tokens)
    assert greedy(exported, tokens) == outputs

    source, *factors = write_fields(tmp_path, tokens)
    (target := tmp_path / "target").write_text(
        text_of(" ".join(line.split()[:12]) for line in outputs[1:] + outputs[:1])
    )
    arguments = [
        "-m",
        exported,
        "-s",
        source,
        "-sf",
        *factors,
        "-t",
        target,
        "--length-penalty-alpha=0",
        "--max-seq-len=40",
    ]
    theirs = [-float(line) for line in lines_of(sockeye("score", "--use-cpu", *arguments))]
    ours = fnmt("score", "-m", model, "--raw", "-t", target, "--length-penalty", "0", stdin=tokens).stdout
    assert list(map(float, lines_of(ours))) == pytest.approx(theirs, abs=1e-3)

    back, original = import_sockeye(exported, TextProcessing()), Model.load(model)
    assert back.settings.shape == original.settings.shape
    assert all((back.weights[name] == weight).all() for name, weight in original.weights.items())


def test_token_files_overwrite_nothing(tiny, tmp_path):
    (tmp_path / "valid.target").write_text("mine\n")
    assert "valid.target already exists" in refusal("export", "tokens", tiny, "-o", tmp_path)
    assert (tmp_path / "valid.target").read_text() == "mine\n"


def test_every_raw_form_gives_the_same_output(model, tokens, tmp_path):
    source, languages, domains = write_fields(tmp_path, tokens)
    rows = zip(*map(lines_of, (source, languages, domains)), strict=True)
    as_json = text_of(json.dumps({"text": text, "factors": factors}) for text, *factors in rows)
    wanted = our_greedy(model, stdin=tokens)
    assert our_greedy(model, "-i", source, "--input-factors", languages, "--input-factors", domains) == wanted
    assert our_greedy(model, "--json-input", stdin=as_json) == wanted
    assert our_greedy(model, "-i", source, "--to", "de")[:21] == wanted[:21]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a|de"}', "has 1 factors, but the model takes 2"),
        ('{"text": "a"}', "lack their 2 factors"),
        ('{"text": "a b", "factors": ["de", "survey"]}', "2 pieces but 1 values"),
        ('{"text": "a|de|survey", "target_prefix": "b"}', "'target_prefix' is not supported"),
        ('["a"]', "expected JSON"),
    ],
)
def test_malformed_raw_input_is_refused(translator, line, message):
    with pytest.raises(UserError, match=message):
        RawReader(translator.codec).read_json(line)


@pytest.fixture(scope="module")
def trained_by_sockeye(tiny_prepared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sockeye")
    launcher = [ROOT / "pipeline/train_sockeye.sh", tiny_prepared / "config.yaml", folder, f"workdir={folder / 'run'}"]
    run([*launcher, "--", *SMALL], env=ENVIRONMENT)
    return folder


def test_a_model_that_sockeye_trained_on_our_data_gives_its_greedy_output(trained_by_sockeye, tmp_path):
    fields = [lines_of(trained_by_sockeye / f"data/valid.{name}")[::4] for name in ("source", "language", "domain")]
    tokens = text_of(
        " ".join(map("|".join, zip(*map(str.split, row), strict=True))) for row in zip(*fields, strict=True)
    )
    fnmt("import", "sockeye", trained_by_sockeye / "model", "-o", tmp_path / "model")
    outputs = our_greedy(tmp_path / "model", stdin=tokens)
    assert outputs == greedy(trained_by_sockeye / "model", tokens)
    assert len(set(outputs)) > 5
    assert "--raw" in refusal("translate", "-m", tmp_path / "model", "--to", "de")


def test_an_untied_model_without_factors_reads_text_with_its_own_text_models(sample, tmp_path):
    tokenized = {}
    for language in ("en", "de"):
        moses, truecaser = MosesTokenizer(language), MosesTruecaser()
        lines = [moses.tokenize(line, escape=False) for line in lines_of(sample / f"survey/train.{language}")]
        truecaser.train(lines, save_to=tmp_path / f"truecase.{language}")
        tokenized[language] = [truecaser.truecase(" ".join(line), return_str=True, use_known=True) for line in lines]
    text = iter(tokenized["en"] + tokenized["de"])
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=text, model_prefix=tmp_path / "sp", vocab_size=400, minloglevel=2
    )
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "sp.model"))
    for language, lines in tokenized.items():
        (tmp_path / language).write_text(text_of(" ".join(pieces.encode(line, out_type=str)) for line in lines))
    data = ["-s", "en", "-t", "de", "-vs", "en", "-vt", "de", "-o", "theirs", "--weight-tying-type=none"]
    sockeye("train", *data, *SMALL, cwd=tmp_path)
    text_models = [
        "--sentencepiece",
        "sp.model",
        "--moses",
        "--truecase",
        "en=truecase.en",
        "--truecase",
        "de=truecase.de",
    ]
    fnmt("import", "sockeye", "theirs", "-o", "ours", "--from", "en", "--to", "de", *text_models, cwd=tmp_path)

    rows = [
        n for n, line in enumerate(lines_of(sample / "survey/train.en")) if line.startswith("How much do you trust")
    ][:8]
    theirs = greedy(tmp_path / "theirs", text_of(lines_of(tmp_path / "en")[n] for n in rows))
    ours = Translator(tmp_path / "ours", beam=1, precision="fp32").translate(
        [lines_of(sample / "survey/train.en")[n] for n in rows]
    )
    assert len(rows) == 8
    for text, output in zip(
        ours, theirs, strict=True
    ):  # where Sockeye's length limit cuts in, ours is ten pieces later
        assert text.replace(" ", "").lower().startswith(output.replace(" ", "").replace("▁", "").lower())
    assert all(next(filter(str.isalpha, line)).isupper() and " ?" not in line for line in ours)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("decoder_type: transformer", "decoder_type: ssru_transformer", "the decoder SSRU"),
        ("factor_configs: null", "factor_configs: [{num_embed: 8}]", "target factors"),
        ("act_type: relu", "act_type: gelu", "the activation gelu"),
        ("\nlhuc: false", "\nlhuc: true", "LHUC"),
        ("postprocess_sequence: dr", "postprocess_sequence: drn", "postprocess_sequence drn"),
    ],
)
def test_what_we_lack_is_refused_by_name(trained_by_sockeye, tmp_path, old, new, named):
    shutil.copy(trained_by_sockeye / "model/version", tmp_path)
    (tmp_path / "config").write_text((trained_by_sockeye / "model/config").read_text().replace(old, new))
    with pytest.raises(UserError, match=f"lacks: {named}$"):
        import_sockeye(tmp_path, TextProcessing())


@pytest.mark.parametrize("combine", ["sum", "average", "concat"])
def test_ctranslate2_gives_our_scores(model, tokens, combine, tmp_path):
    untrained = random_model(model, factor_combine=combine)
    untrained.save(tmp_path / "model")
    fnmt("export", "ctranslate2", tmp_path / "model", "-o", tmp_path / "exported")
    script = """
import ctranslate2, sys
sources = [line.replace("|", "￨").split() for line in sys.stdin]
targets = [[token.split("￨")[0] for token in reversed(source)] for source in sources]
print(*(sum(each.log_probs) for each in ctranslate2.Translator(sys.argv[1]).score_batch(sources, targets)))
"""
    theirs = run([sys.executable, "-c", script, tmp_path / "exported"], stdin=tokens).stdout.split()
    sources = list(map(RawReader(untrained.codec).read, lines_of(tokens)))
    ours = Translator(untrained, precision="fp32").score_ids(sources, [source.ids[::-1] for source in sources])
    assert [each.log_probability for each in ours] == pytest.approx(list(map(float, theirs)), abs=1e-3)
