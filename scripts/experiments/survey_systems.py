"""Trains the systems that survey.py compares. All have the same shape and the same number of updates."""

import json
import random
from functools import cache
from pathlib import Path

import lab

from factored_nmt.corpus.lines import write_line_groups

FOLDER = lab.folder("survey")
Pair = tuple[str, str]
_SETTINGS = {
    "subwords": {"vocab_size": 8000},
    "model": {"width": 192, "feed_forward": 512, "encoder_layers": 4},
    "training": {"max_updates": 1600, "validate_every": 1600, "valid_lines": 0},
    "finetuning": {"max_updates": 1600, "learning_rate": 0.003, "replay": 0.2, "checks": 2, "check_lines": 500},
}
# How often a wording recurs tells which one is standard, and cards and amounts are adapted to each country.
_SURVEY_FILTER = {"drop_duplicates": False, "drop_identical": False, "numbers": "ignore"}
_SURVEY_WEIGHT = 3


def pairs(stem: str, language: str) -> list[Pair]:
    return list(zip(lab.lines(f"{stem}.en"), lab.lines(f"{stem}.{language}"), strict=True))


@cache
def survey_pairs(split: str) -> dict[str, dict[str, list[Pair]]]:
    """By language and part. English that one language holds out is kept from the other's training too."""
    german = {part: pairs(f"survey/{split}/{part}", "de") for part in ("train", "valid", "test")}
    if split == "shuffled":
        return {"de": german}
    english = {part: {source for source, _ in own} for part, own in german.items()}
    unseen = (english["valid"] | english["test"]) - english["train"]
    russian = [pair for pair in pairs("survey/by_code/en-ru", "ru") if pair[0] not in unseen]
    fresh = {source: target for source, target in russian if source not in english["train"] and source != target}
    held = random.Random(1).sample(sorted(fresh.items()), 400)
    taken = {side for pair in held for side in pair}
    train = [pair for pair in russian if taken.isdisjoint(pair)]
    return {"de": german, "ru": {"train": train, "valid": held[:100], "test": held[100:]}}


def corpus(name: str, language: str, rows: list[Pair], **settings: object) -> dict:
    files = {side: FOLDER / "text" / f"{name}.{side}" for side in ("en", language)}
    for path, lines in zip(files.values(), zip(*rows, strict=True), strict=True):
        if not path.exists():
            write_line_groups(path, [lines])
    return {"name": name, "files": {side: str(path) for side, path in files.items()}, **settings}


def survey(split: str, part: str, domain: str = "survey", weight: float = 1) -> list[dict]:
    settings = {"domain": domain, "weight": weight, "filter": _SURVEY_FILTER}
    return [corpus(f"{split}.{part}.{each}", each, own[part], **settings) for each, own in survey_pairs(split).items()]


def general(with_russian: bool, domain: str | None = None) -> list[dict]:
    stems = {"news": "news/train", "everyday": "everyday/en-de", "chat": "chat/train"}
    found = [corpus(name, "de", pairs(stem, "de"), domain=domain or name) for name, stem in stems.items()]
    if with_russian:  # the only general Russian at hand: NTREX, and the post-edits of MLQE-PE
        rows = [row.split("\t") for part in ("train", "valid", "test") for row in lab.lines(f"qe/{part}.ru-en.tsv")[1:]]
        rows = [(row[2], row[0]) for row in rows] + pairs("news/test", "ru")
        found.append(corpus("russian", "ru", rows, domain=domain or "news"))
    return found


def configured(name: str, split: str, train: list[dict], domain: str = "survey") -> Path:
    path = FOLDER / f"{name}.yaml"
    sets = {part: survey(split, part, domain) for part in ("valid", "test")}
    mono = {language: str(lab.data(f"survey/mono.{language}")) for language in ("en", "de", "ru")}
    content = {"workdir": name, "train": train, **sets, "monolingual": [{"domain": "survey", "files": mono}]}
    path.write_text(json.dumps(content | _SETTINGS, indent=1))
    return path


def trained(name: str, split: str, train: list[dict], domain: str = "survey") -> Path:
    config = configured(name, split, train, domain)
    if not (FOLDER / name / "reports" / "test.json").exists():
        lab.fnmt("run", config)
    return FOLDER / name / "model"


def survey_only(split: str) -> Path:
    return trained(f"{split}.survey", split, survey(split, "train"))


def general_only() -> Path:
    return trained("general", "by_round", general(True, "general"), "general")


def mixed(split: str, with_factor: bool) -> Path:
    domain = None if with_factor else "general"
    train = survey(split, "train", domain or "survey", _SURVEY_WEIGHT) + general(split == "by_round", domain)
    return trained(f"{split}.{'factored' if with_factor else 'mixed'}", split, train, domain or "survey")


def finetuned(split: str) -> Path:
    workdir = mixed(split, with_factor=True).parent
    if not (workdir / "finetuned").exists():
        lab.fnmt("finetune", f"{workdir}.yaml", f"finetuning.train={json.dumps(survey(split, 'train'))}")
    return workdir / "finetuned"


def with_synthetic(maker: str, forward: bool) -> Path:
    name = f"{maker}.{'forward' if forward else 'backward'}"
    start = general_only() if maker == "general" else survey_only("by_round")
    text = FOLDER / f"{name}.text" / "rounds" / "1"
    if not (text / "reports" / "synthetic.json").exists():
        config = configured(f"{name}.text", "by_round", survey("by_round", "train"))
        lab.fnmt("backtranslate", config, f"start_from={start}", f"backtranslation.forward={forward}")
    synthetic = [
        {
            "name": row["name"],
            "domain": "survey",
            "directions": [row["direction"]],
            "files": {language: str(text / file) for language, file in row["files"].items()},
        }
        for row in json.loads((text / "reports" / "synthetic.json").read_text())
    ]
    return trained(name, "by_round", survey("by_round", "train") + synthetic)
