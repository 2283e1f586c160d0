"""Every option, declared once with its type, default, bounds and help. docs/config.md is generated from these."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from factored_nmt.config.data import Corpus, Filter, name_corpora
from factored_nmt.config.section import Label, Section, parse_direction
from factored_nmt.records import Direction, Route

MAX_PIECES = 1000
MAX_BEAM = 100
MAX_TOP_K = 1000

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

Precision = Literal["auto", "bf16", "fp32"]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
TokenizerKind = Literal["reversible", "moses", "none"]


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
    device: Device = "auto"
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


class Backtranslation(Section):
    directions: list[str] = []
    """The directions to make pairs for. Default: each that the monolingual text and the model allow."""
    forward: bool = False
    """Use the monolingual text as the source of the pairs, not as their target."""
    beam: int | None = Field(default=None, ge=1, le=MAX_BEAM)
    """Default: the model's."""
    sample: int | None = Field(default=None, ge=1, le=MAX_TOP_K)
    """Instead of searching, draw each piece from this many of the most probable."""
    temperature: float = Field(default=1.0, ge=0.01, le=100)
    """For `sample`."""
    tag: bool = True
    """End each synthetic source in `<synthetic>` when fine-tuning. Forward translations are never tagged."""
    max_lines: int | None = Field(default=None, ge=1)
    """Read only this many lines of each monolingual file."""
    check_monolingual: bool = True
    """Drop monolingual lines that are in another language."""
    check_synthetic: bool = True
    """Drop translations that are in the wrong language."""
    devices: list[Device] = []
    """One process translates on each. Default: every visible GPU, or else the CPU."""


class Finetuning(Section):
    train: list[Corpus] = []
    """In-domain parallel text, beside what `fnmt backtranslate` made. A new domain becomes a new factor value."""
    valid: list[Corpus] = []
    """Valid sets beside the system's, which may have the new domain."""
    max_minutes: float | None = Field(default=None, gt=0)
    """Budget in minutes."""
    max_updates: int | None = Field(default=None, ge=1)
    """Budget in updates. With neither budget: five passes over the new pairs, within 100 and 20,000 updates."""
    learning_rate: float | None = Field(default=None, gt=0)
    """The peak rate, which falls to zero over the budget. Default: half of training's."""
    replay: float | None = Field(default=None, ge=0, le=0.95)
    """The share of each batch that comes from `train`. Default: 0.5, or 0.7 beside synthetic pairs; 0 unguarded."""
    guard: bool = True
    """Refuse checkpoints that are worse than the starting model in any direction."""
    checks: int = Field(default=4, ge=1, le=1000)
    """Checkpoints, spread evenly over the budget, beside one every `training.validate_every` updates."""
    check_lines: int = Field(default=1000, ge=100)
    """Lines of each valid set that a check translates."""
    max_rollbacks: int = Field(default=3, ge=0)
    """After this many, a further bad checkpoint ends the run."""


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
    """Text in one language, for `fnmt backtranslate`."""
    directions: list[str] = []
    """Such as `[en-de, de-en]`. Default: every pair of languages that shares a corpus, both ways."""
    download: Download | None = None
    """Where missing files can be fetched."""
    seed: int = Field(default=1, ge=0, lt=2**32)
    """Seeds the shuffles, the initial weights and dropout."""
    workers: int | None = Field(default=None, ge=1)
    """Processes for `fnmt prepare`. Default: one for each usable core."""
    cluster: str | None = Field(default=None, pattern=r"^((tcp|tls|ucx)://)?[^/\s]+:\d+$")
    """The address of a Dask scheduler, whose workers then do the work of `fnmt prepare` (the `dask` extra)."""
    text_models: Path | None = None
    """A model whose tokenizers, truecasers and pieces are used. `text` and `subwords` are then ignored."""
    round: int = Field(default=1, ge=1, le=1000)
    """Which round of back-translation and fine-tuning this is."""
    start_from: Path | None = None
    """The model that back-translates and is fine-tuned in round 1. Default: the workdir's `model/`."""
    filter: Filter = Filter()
    text: Text = Text()
    subwords: Subwords
    shards: Shards = Shards()
    model: Architecture
    training: Training
    backtranslation: Backtranslation = Backtranslation()
    finetuning: Finetuning = Finetuning()
    decoding: Decoding = Decoding()

    def routes(self, corpus: Corpus) -> list[Route]:
        """The directions that a corpus serves, each with its domain."""
        directions = map(Direction.parse, self.directions)
        return [Route(*direction, corpus.domain) for direction in directions if corpus.serves(direction)]

    def languages(self, corpus: Corpus) -> list[str]:
        """Those of a corpus' sides that a direction needs."""
        return sorted({language for route in self.routes(corpus) for language in route.direction})

    def filter_of(self, corpus: Corpus) -> Filter:
        own = corpus.filter.model_dump(exclude_unset=True) if corpus.filter else {}
        return self.filter.model_copy(update=({"drop_duplicates": False} if corpus.mix else {}) | own)

    def held_out(self, split: str) -> list[Corpus]:
        """The `valid` or `test` corpora, with those that `fnmt prepare` splits off."""
        parents = [corpus for corpus in self.train if corpus.split and getattr(corpus.split, split)]
        return getattr(self, split) + [self.split_off(corpus, split) for corpus in parents]

    def split_off(self, corpus: Corpus, split: str) -> Corpus:
        files = {each: self.workdir / "held_out" / corpus.name / f"{split}.{each}" for each in self.languages(corpus)}
        rules = Filter(drop_overlap=not (corpus.split and corpus.split.shared_sources))
        name = f"{corpus.name}+split"
        return Corpus(name=name, domain=corpus.domain, files=files, directions=corpus.directions, filter=rules)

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
        possible = [direction for corpus in self.train for direction in corpus.possible_directions]
        chosen = [parse_direction(name, possible) for name in self.directions] or possible
        self.directions = list(dict.fromkeys(map(str, chosen)))
        wanted = self.backtranslation.directions
        self.backtranslation.directions = [str(parse_direction(name, chosen)) for name in wanted]
        for corpus in self.train:  # expressions under a domain of their own would never be asked for
            if corpus.mix and "domain" not in corpus.model_fields_set:
                directions = set(corpus.possible_directions) & set(chosen)
                hosts = (each for each in self.train if not each.mix and any(map(each.serves, directions)))
                corpus.domain = next(hosts, corpus).domain
        name_corpora("monolingual", self.monolingual)
        learnt_first, learnt_later = self.train, self.train + self.finetuning.train + self.monolingual
        self._check("train", self.train, learnt_first)
        self._check("valid", self.valid, learnt_first)
        self._check("test", self.test, learnt_later)
        self._check("finetuning.train", self.finetuning.train, learnt_later)
        self._check("finetuning.valid", self.finetuning.valid, learnt_later)
        return self

    def _check(self, split: str, corpora: list[Corpus], learnt: list[Corpus]) -> None:
        name_corpora(split, corpora)
        for corpus in corpora:
            if not self.routes(corpus):
                raise ValueError(
                    f"{split} corpus '{corpus.name}' has {', '.join(corpus.sides)}, "
                    f"which serves no direction ({', '.join(self.directions) or 'it takes two languages'})"
                )
            if corpus.domain not in (domains := dict.fromkeys(other.domain for other in learnt)):
                raise ValueError(f"{split} has the domain '{corpus.domain}', but train has only {', '.join(domains)}")
            if corpus.split and not split.endswith("train"):
                raise ValueError(f"{split} corpus '{corpus.name}' has 'split', which is for train corpora")
            if corpus.split and corpus.split.test and split != "train":
                raise ValueError(f"{split} corpus '{corpus.name}' can split off a valid set, but no test set")
