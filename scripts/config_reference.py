"""Prints docs/config.md from the schema. A test fails when that page is out of date."""

from collections.abc import Iterator

from pydantic import BaseModel

from factored_nmt.config import data, schema

INTRODUCTION = """\
# Config reference

One YAML file describes a system. This page is generated: `python scripts/config_reference.py > docs/config.md`.

```yaml
workdir: runs/captions
directions: [en-de, en-fr]
train:
  - {domain: captions, files: {en: train.en.gz, de: train.de.gz, fr: train.fr.gz}}
valid:
  - {domain: captions, files: {en: valid.en.gz, de: valid.de.gz, fr: valid.fr.gz}}
model: {preset: small}
training: {max_minutes: 5}
```

- Paths are relative to the file, and may hold `${NAME}` or `${NAME:-default}`.
- A command takes overrides such as `training.max_minutes=2` or `train.0.weight=3`. Their paths are relative to the
  current folder.
- A language may be written `de`, `DE`, `de-AT`, `de_DE`, `deu` or `German`. Regions and scripts are not told apart.
- An unknown or repeated key is refused. A config may hold 1 MiB and 100,000 values.
"""


def defaults_by_choice(section: str, key: str) -> str:
    by_preset = {name: preset.get(section, {}).get(key) for name, preset in schema.PRESETS.items()}
    by_optimizer = {name: each.get(key) for name, each in schema.OPTIMIZER_DEFAULTS.items() if section == "training"}
    return ", ".join(f"{name}: {value}" for name, value in (by_preset | by_optimizer).items() if value is not None)


def tables(title: str, model: type[BaseModel]) -> Iterator[str]:
    yield f"\n## {title}\n\n| Key | Default | Meaning |\n|---|---|---|"
    for key, field in model.model_fields.items():
        if field.description:
            unset = field.is_required() or field.default in (None, [], {}) or "Default" in field.description
            shown = "" if unset else str(field.default).lower()
            yield f"| `{key}` | {defaults_by_choice(title, key) or shown} | {field.description} |"


def reference() -> str:
    sections = {
        "Top level": schema.Config,
        "A corpus": data.Corpus,
        "A corpus' split": data.Split,
        "A corpus' mix": data.Mix,
    }
    sections |= {key: field.annotation for key, field in schema.Config.model_fields.items() if not field.description}
    sections |= {"download": schema.Download, "A file under download.files": schema.RemoteFile}
    return INTRODUCTION + "\n".join(line for title, model in sections.items() for line in tables(title, model)) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
