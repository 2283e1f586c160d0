"""Every option, declared once with its type, default, bounds and help. docs/config.md is generated from this file."""

import re
import unicodedata
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from factored_nmt.languages import language_code
from factored_nmt.records import SPECIAL_SYMBOLS, Direction, Route

MAX_PIECES = 1000
MAX_BEAM = 100

PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "small": {
        "model": {"encoder_layers": 3, "decoder_layers": 3, "width": 256, "heads": 4, "feed_forward": 1024},
        "subwords": {"vocab_size": 8000},
        "training": {"batch_tokens": 2048, "learning_rate": 3e-3, "warmup_updates": 60, "validate_every": 1000},
    },
    "base": {
        "model": {"encoder_layers": 6, "decoder_layers": 6, "width": 512, "heads": 8, "feed_forward": 2048},
        "subwords": {"vocab_size": 32000},
        "training": {"batch_tokens": 8192, "learning_rate": 1.5e-3, "warmup_updates": 500, "validate_every": 2000},
    },
    "big": {
        "model": {"encoder_layers": 6, "decoder_layers": 6, "width": 1024, "heads": 16, "feed_forward": 4096},
        "subwords": {"vocab_size": 32000},
        "training": {"batch_tokens": 8192, "learning_rate": 1e-3, "warmup_updates": 1000, "validate_every": 4000},
    },
}
DEFAULT_UPDATES = {"small": 20_000, "base": 100_000, "big": 300_000}
# Adam's rate is Sockeye's; Adafactor's is relative to the size of each weight.
OPTIMIZER_DEFAULTS: dict[str, dict[str, Any]] = {
    "muon": {"schedule": "linear", "weight_decay": 0.1},
    "adam": {"schedule": "plateau", "weight_decay": 0.0, "learning_rate": 2e-4},
    "adafactor": {"schedule": "inverse_sqrt", "weight_decay": 0.0, "learning_rate": 1e-2},
}


def _check_label(label: str) -> str:
    label = unicodedata.normalize("NFC", label)
    # Labels become file names and the factors of `piece|language|domain` tokens.
    if not re.fullmatch(r"\w[\w.+-]{0,99}", label) or label in SPECIAL_SYMBOLS:
        raise ValueError(f"'{label}' must be one word of letters, digits, '_', '.', '+' or '-'")
    return label


Label = Annotated[str, AfterValidator(_check_label)]
Precision = Literal["auto", "bf16", "fp32"]
TokenizerKind = Literal["reversible", "moses", "none"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Corpus(Section):
    domain: Label = "general"
    """The value of the domain factor."""
    files: dict[str, Path] = Field(min_length=1)
    """One file for each language, aligned by line; plain, gzip, bzip2, xz or zstd."""
    name: Label = "corpus"
    """The name in reports and folders. Default: the domain, numbered where it repeats."""
    weight: float = Field(default=1.0, gt=0, le=1000)
    """How many times each training pair counts when batches are drawn."""

    @field_validator("files")
    @classmethod
    def _key_by_language_code(cls, files: dict[str, Path]) -> dict[str, Path]:
        by_code = {language_code(name): path for name, path in files.items()}
        if len(by_code) < len(files):
            raise ValueError(f"{', '.join(files)} name the same language twice")
        return by_code


class RemoteFile(Section):
    sha256: str = Field(pattern=r"^[0-9a-fA-F]{64}$")
    """Checksum of the decompressed text."""
    remote: str | None = None
    """The name at the address, if it differs from the local name."""


class Download(Section):
    url: str = Field(pattern=r"^https?://")
    """The address of the remote folder."""
    folder: Path
    """Where the files go. A file that is already there is not fetched."""
    files: dict[Label, RemoteFile]
    """The local file names."""


class Filter(Section):
    max_words: int = Field(default=200, ge=1)
    """Drop a pair with a side of more words, or of more than 20 times as many characters."""
    max_symbol_share: float = Field(default=0.5, gt=0, le=1)
    """Drop a pair with a side in which symbols and punctuation, five or more, make up a larger share."""
    max_length_ratio: float = Field(default=3.0, ge=1)
    """Drop a pair with one side this many times as long as the other, after adding 15 characters to each."""
    drop_identical: bool = True
    """Drop a pair whose sides are the same text."""
    drop_duplicates: bool = True
    """Keep only the first copy of a pair within a corpus."""
    drop_wrong_language: bool = True
    """Drop a pair with a side that fastText finds to be in another language. Short text is never dropped for this."""
    drop_overlap: bool = False
    """Drop a pair that shares a line with a valid or test set. Overlap is always reported."""
    language_model: Path | None = None
    """A fastText model such as `lid.176.bin`. Default: the bundled `lid.176.ftz`."""


class Text(Section):
    tokenizer: TokenizerKind = "reversible"
    """`reversible` splits where Moses does and remembers the spaces; `moses` relies on Moses' detokenizer."""
    truecase: bool = True
    """Give the first word, and lines in capitals, their usual case."""


class Subwords(Section):
    vocab_size: int = Field(ge=400, le=1_000_000)
    """Pieces in the shared vocabulary; fewer if the text cannot fill it."""
    sample_lines: int = Field(default=10_000_000, ge=100)
    """Lines from which the pieces are learnt."""
    temperature: float = Field(default=5.0, ge=1)
    """A language's share of the sample follows its size to the power 1/temperature."""


class Shards(Section):
    pairs: int = Field(default=1_000_000, ge=1, le=100_000_000)
    """The most pairs in one shard."""
    max_pieces: int = Field(default=200, ge=2, le=MAX_PIECES)
    """The most pieces on either side of a pair."""
    overlong: Literal["drop", "clip"] = "drop"
    """What happens to a pair with more pieces."""


class Architecture(Section):
    preset: Literal["small", "base", "big"] = "small"
    """Fills in every setting whose default is given by preset."""
    encoder_layers: int = Field(ge=1, le=100)
    """Encoder depth."""
    decoder_layers: int = Field(ge=1, le=100)
    """Decoder depth."""
    width: int = Field(ge=8, le=16384, multiple_of=2)
    """Size of the embeddings and hidden states."""
    heads: int = Field(ge=1)
    """Attention heads."""
    feed_forward: int = Field(ge=8, le=65536)
    """Size of the feed-forward layers."""
    factor_combine: Literal["sum", "average", "concat"] = "sum"
    """How the factor embeddings join the piece embedding. `concat` widens the encoder alone."""
    factor_width: int = Field(default=8, ge=1)
    """Size of each factor embedding under `concat`."""

    @property
    def encoder_width(self) -> int:
        return self.width + (2 * self.factor_width if self.factor_combine == "concat" else 0)

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        for name, width in (("width", self.width), ("encoder's width with both factors", self.encoder_width)):
            if width % self.heads:
                raise ValueError(f"the {name}, {width}, is not a multiple of the {self.heads} heads")
        return self


class Training(Section):
    max_minutes: float | None = Field(default=None, gt=0)
    """Budget in minutes, summed across resumes."""
    max_updates: int | None = Field(default=None, ge=1)
    """Budget in updates. With neither budget: 20,000, 100,000 or 300,000 by preset."""
    batch_tokens: int = Field(ge=16)
    """The most tokens on either side of one batch on one device."""
    accumulate: int = Field(default=1, ge=1)
    """Batches that each device adds up for one update."""
    optimizer: Literal["muon", "adam", "adafactor"] = "muon"
    """`muon` orthogonalises the updates of the layers' matrices and uses AdamW at thrice the rate for the rest."""
    schedule: Literal["linear", "plateau", "inverse_sqrt"]
    """How the learning rate falls after the warm-up."""
    learning_rate: float = Field(gt=0)
    """The peak rate."""
    warmup_updates: int = Field(ge=0)
    """Updates over which the rate rises to its peak."""
    decay_share: float = Field(default=0.6, gt=0, le=1)
    """`linear`: the last share of the budget, over which the rate falls to zero."""
    plateau_patience: int = Field(default=8, ge=1)
    """`plateau`: validations without improvement before the rate is cut."""
    plateau_factor: float = Field(default=0.9, gt=0, lt=1)
    """`plateau`: what the rate is multiplied by."""
    weight_decay: float = Field(ge=0)
    """Decoupled decay of the weight matrices."""
    clip_norm: float | None = Field(default=None, gt=0)
    """Scale the gradient down to this norm."""
    dropout: float = Field(default=0.1, ge=0, lt=1)
    """Dropout on the embeddings and on the output of each sublayer."""
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)
    """Probability spread over the whole vocabulary."""
    temperature: float = Field(default=1.0, ge=1)
    """A direction's share of the batches follows its weighted size to the power 1/temperature."""
    report_every: int = Field(default=50, ge=1)
    """Updates between readings of the loss, which make the host wait for the device."""
    validate_every: int = Field(ge=1)
    """Updates between validations. Each one also saves a snapshot and a checkpoint."""
    valid_lines: int = Field(default=300, ge=0)
    """Lines of each valid set that are translated for BLEU and chrF. Perplexity uses all lines."""
    metric: Literal["perplexity", "bleu", "chrf"] = "perplexity"
    """Chooses the best model and drives `patience` and `plateau`. It is averaged over the valid sets."""
    patience: int | None = Field(default=None, ge=1)
    """Stop after this many validations without improvement."""
    keep_last: int = Field(default=5, ge=1)
    """Snapshots to keep."""
    average_last: int = Field(default=4, ge=1, le=1000)
    """At the end, the mean of this many snapshots becomes the model if it validates better."""
    checkpoint_minutes: float = Field(default=10.0, gt=0)
    """The longest time between checkpoints."""
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """`auto` takes a GPU if there is one."""
    precision: Precision = "auto"
    """`auto` takes bf16 where the hardware has it. Weights and optimizer state stay in fp32."""
    compile: bool = True
    """On a GPU, compile the layers and the loss with `torch.compile`."""
    timeout_minutes: float = Field(default=30.0, gt=0)
    """How long a rank waits for another that neither answers nor dies."""
    tensorboard: bool = False
    """Also write the metrics for TensorBoard (the `tensorboard` extra)."""

    @model_validator(mode="after")
    def _check_metric(self) -> Self:
        if self.metric != "perplexity" and not self.valid_lines:
            raise ValueError(f"metric {self.metric} needs valid_lines above 0")
        return self


class Finetuning(Section):
    max_minutes: float | None = Field(default=None, gt=0)
    """Budget in minutes. No command reads it yet."""


class Decoding(Section):
    beam: int = Field(default=5, ge=1, le=MAX_BEAM)
    """Hypotheses kept for each sentence; 1 is greedy search."""
    length_penalty: float = Field(default=1.0, ge=0, le=10)
    """A finished hypothesis' log probability is divided by its length to this power."""


class Config(Section):
    workdir: Path
    """Where everything is written. Default: `runs/` and the config's name."""
    train: list[Corpus] = Field(min_length=1)
    """Parallel training corpora."""
    valid: list[Corpus] = []
    """Parallel text that chooses the best model."""
    test: list[Corpus] = []
    """Parallel text that `fnmt run` evaluates and audits."""
    monolingual: list[Corpus] = []
    """Text in one language, for back-translation. No command reads it yet."""
    directions: list[str] = []
    """Such as `[en-de, de-en]`. Default: every pair of languages that shares a corpus, both ways."""
    download: Download | None = None
    """Where missing files can be fetched."""
    seed: int = Field(default=1, ge=0, lt=2**32)
    """Seeds the shuffles, the initial weights and dropout."""
    workers: int | None = Field(default=None, ge=1)
    """Processes for `fnmt prepare`. Default: one for each usable core."""
    filter: Filter = Filter()
    text: Text = Text()
    subwords: Subwords
    shards: Shards = Shards()
    model: Architecture
    training: Training
    finetuning: Finetuning = Finetuning()
    decoding: Decoding = Decoding()

    def routes(self, corpus: Corpus) -> list[Route]:
        """The directions that a corpus serves, each with its domain."""
        directions = (Direction(*name.split("-")) for name in self.directions)
        return [Route(*pair, corpus.domain) for pair in directions if set(pair) <= corpus.files.keys()]

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        sections = {name: given.get(name) or {} for name in ("model", "subwords", "training")}
        if not all(isinstance(section, dict) for section in sections.values()):
            return given  # the field's own check names the mistake
        preset = PRESETS.get(str(sections["model"].get("preset")), PRESETS["small"])
        optimizer = OPTIMIZER_DEFAULTS.get(str(sections["training"].get("optimizer")), OPTIMIZER_DEFAULTS["muon"])
        sections["training"] = optimizer | sections["training"]
        return given | {name: preset[name] | section for name, section in sections.items()}

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.training.max_minutes is None and self.training.max_updates is None:
            self.training.max_updates = DEFAULT_UPDATES[self.model.preset]
        possible = [Direction(*pair) for corpus in self.train for pair in permutations(corpus.files, 2)]
        chosen = [_parse_direction(name, possible) for name in self.directions] or possible
        self.directions = list(dict.fromkeys(map(str, chosen)))
        for split in ("train", "valid", "test"):
            _name_corpora(split, getattr(self, split))
            for corpus in getattr(self, split):
                self._check_usable(split, corpus)
        return self

    def _check_usable(self, split: str, corpus: Corpus) -> None:
        if not self.routes(corpus):
            raise ValueError(
                f"{split} corpus '{corpus.name}' has {', '.join(corpus.files)}, "
                f"which serves no direction ({', '.join(self.directions) or 'it takes two languages'})"
            )
        if corpus.domain not in (domains := dict.fromkeys(other.domain for other in self.train)):
            raise ValueError(f"{split} has the domain '{corpus.domain}', but train has only {', '.join(domains)}")


def _parse_direction(name: str, possible: list[Direction]) -> Direction:
    # A language may hold a hyphen itself, as in `en-de-AT`.
    for hyphen in re.finditer("-", name):
        try:
            direction = Direction(language_code(name[: hyphen.start()]), language_code(name[hyphen.end() :]))
        except ValueError:
            continue
        if direction in possible:
            return direction
    raise ValueError(
        f"no train corpus has the direction '{name}'; they have {', '.join(sorted({*map(str, possible)}))}"
    )


def _name_corpora(split: str, corpora: list[Corpus]) -> None:
    named = [corpus.name for corpus in corpora if "name" in corpus.model_fields_set]
    if repeated := [name for name in named if named.count(name) > 1]:
        raise ValueError(f"two {split} corpora are named '{repeated[0]}'")
    for corpus in corpora:
        if "name" not in corpus.model_fields_set:
            candidates = [corpus.domain, *(f"{corpus.domain}-{number}" for number in range(2, len(corpora) + 2))]
            corpus.name = next(name for name in candidates if name not in named)
            named.append(corpus.name)
