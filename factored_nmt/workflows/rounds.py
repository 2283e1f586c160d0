"""Where each round of back-translation and fine-tuning starts, and where it writes."""

from pathlib import Path

from factored_nmt.config.data import Corpus
from factored_nmt.config.schema import Config
from factored_nmt.errors import UserError
from factored_nmt.text.factors import Factors

FINISHED_FILE = "finetuning.json"


def round_folder(config: Config, number: int | None = None) -> Path:
    return config.workdir / "rounds" / str(number or config.round)


def start_model(config: Config) -> Path:
    if config.round > 1:
        before = round_folder(config, config.round - 1)
        if not (before / "reports" / FINISHED_FILE).is_file():
            raise UserError(f"round {config.round - 1} has not finished; run 'fnmt finetune' with round={before.name}")
        return before / "model"
    if not config.start_from and not (config.workdir / "model").is_dir():
        raise UserError(f"{config.workdir} has no model yet; train one, or name one with start_from=MODEL")
    return config.start_from or config.workdir / "model"


def domain_to_tune(corpus: Corpus, factors: Factors, target: str) -> str:
    """Text that names no domain improves the one that the model translates with by default."""
    return corpus.domain if "domain" in corpus.model_fields_set else factors.domain(None, factors.target(target))


def synthetic_report(config: Config) -> Path:
    return round_folder(config) / "reports" / "synthetic.json"
