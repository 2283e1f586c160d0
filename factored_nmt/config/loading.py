"""From a YAML file and `key=value` overrides to a checked `Config`, or to one line that names the mistake."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from factored_nmt.config.data import Corpus
from factored_nmt.config.schema import Config
from factored_nmt.corpus.download import download
from factored_nmt.errors import UserError, suggestion

MAX_CONFIG_BYTES = 1 << 20
MAX_CONFIG_VALUES = 100_000
_OPEN, _CLOSE = "\ue000", "\ue001"
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


class _TextLoader(yaml.SafeLoader):
    """Leaves every scalar as text for the schema to interpret, so that `no` can be Norwegian and `off` a domain."""

    yaml_implicit_resolvers: ClassVar[dict] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:  # YAML would keep only the last one
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_config(path: Path, overrides: Sequence[str] = ()) -> Config:
    """Paths in the file are relative to the file; paths in overrides are relative to the current folder."""
    if not path.is_file():
        raise UserError(f"the config {_missing(path)}")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise UserError(f"{path} is too large for a config: the limit is {MAX_CONFIG_BYTES >> 20} MiB")
    given = _parse(path.read_bytes(), str(path))
    if not isinstance(given, dict):
        raise UserError(f"{path} must hold keys and values, such as 'train:' and a list of corpora")
    given = {"workdir": f"runs/{path.stem}"} | {key: value for key, value in given.items() if value is not None}
    given = _resolve_paths(given, (), path.parent)
    for override in overrides:
        _apply_override(given, override)
    try:
        return Config.model_validate(given)
    except ValidationError as error:
        raise UserError(f"{path}: {_describe(error)}") from None


def ensure_files(config: Config, corpora: list[Corpus]) -> None:
    """Fetch the missing files that the config says how to fetch, and refuse if any other is missing."""
    paths = [corpus.path(language) for corpus in corpora for language in corpus.sides]
    if source := config.download:
        for name, file in source.files.items():
            if (path := source.folder / name) in paths and not path.exists():
                download(f"{source.url.rstrip('/')}/{file.remote or name}", file.sha256, path)
    for needed in [*paths, *(config.filter_of(corpus).language_model for corpus in corpora)]:
        if needed and not needed.is_file():
            raise UserError(_missing(needed))


def _missing(path: Path) -> str:
    if path.exists():
        return f"{path} is not a regular file"
    neighbours = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
    return f"{path} does not exist{suggestion(path.name, neighbours)}"


def _parse(text: bytes, origin: str) -> Any:
    # Inside `{en: ${DATA}/a}`, YAML would take the variable's braces for its own.
    text = re.sub(rb"\$\{(\w+(?::-[^{}\n]*)?)\}", f"${_OPEN}\\1{_CLOSE}".encode(), text)
    try:
        return _unshared(yaml.load(text, _TextLoader), iter(range(MAX_CONFIG_VALUES)))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{origin}, line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise UserError(f"{origin} is not UTF-8 text: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise UserError(f"{origin} is nested too deeply or holds more than {MAX_CONFIG_VALUES:,} values") from None


def _unshared(value: Any, allowance: Iterator[int]) -> Any:
    """A copy with YAML's aliases written out, so that an override changes one place only."""
    if next(allowance, None) is None:
        raise RecursionError
    if isinstance(value, str):
        return value.replace(_OPEN, "{").replace(_CLOSE, "}")
    if isinstance(value, dict):
        return {key: _unshared(item, allowance) for key, item in value.items()}
    return [_unshared(item, allowance) for item in value] if isinstance(value, list) else value


def _types_at(location: Sequence[Any]) -> list[Any]:
    """The types that the schema allows at a place in the config."""
    types: list[Any] = [Config]
    for key in location:
        outer = types[0]
        if isinstance(outer, type) and issubclass(outer, BaseModel):
            inner = outer.model_fields[key].annotation if key in outer.model_fields else None
        else:
            inner = (get_args(outer) or [None])[-1]  # the items of a list or the values of a dict
        types = list(get_args(inner)) if type(None) in get_args(inner) else [inner]
    return types


def _resolve_paths(value: Any, location: tuple[Any, ...], folder: Path) -> Any:
    if isinstance(value, dict):
        return {key: _resolve_paths(item, (*location, key), folder) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolve_paths(item, (*location, index), folder) for index, item in enumerate(value)]
    if not isinstance(value, str) or Path not in _types_at(location):
        return value
    # A variable that holds a relative path means it from where it was set, not from the config.
    if (leading := _VARIABLE.match(value)) and os.environ.get(leading[1]):
        folder = Path()
    return (folder / os.path.expanduser(_VARIABLE.sub(_variable_value, value))).resolve()  # noqa: PTH111


def _variable_value(match: re.Match[str]) -> str:
    if (value := os.environ.get(match[1]) or match[2]) is None:
        raise UserError(f"the path {match.string} needs the environment variable {match[1]}, which is not set")
    return value


def _apply_override(given: dict[str, Any], override: str) -> None:
    name, equals, text = override.partition("=")
    if not equals:
        raise UserError(f"'{override}' is not of the form key=value, such as training.max_minutes=5")
    keys = tuple(name.split("."))
    value = _resolve_paths(text if Path in _types_at(keys) and text else _parse(text.encode(), override), keys, Path())
    place: Any = given
    try:
        for key in keys[:-1]:
            place = place[int(key)] if isinstance(place, list) else place.setdefault(key, {})
        place[int(keys[-1]) if isinstance(place, list) else keys[-1]] = value
    except (AttributeError, IndexError, TypeError, ValueError):
        raise UserError(f"'{override}': the config has no {name}; list items are numbered from 0") from None


def _describe(error: ValidationError) -> str:
    # A misspelt key also makes the right one look missing; the misspelling is the cause.
    problem = min(error.errors(), key=lambda found: (found["type"] != "extra_forbidden", found["type"] == "missing"))
    location = problem["loc"]
    name = ".".join(map(str, location))
    if problem["type"] == "extra_forbidden":
        key = str(location[-1])
        sections = {name: getattr(_types_at([name])[0], "model_fields", {}) for name in Config.model_fields}
        elsewhere = [f"{section}.{key}" for section, keys in sections.items() if key in keys]
        beside = _types_at(location[:-1])[0].model_fields
        hint = suggestion(key, elsewhere, 0) or suggestion(key, beside) or f"; the keys here are {', '.join(beside)}"
        return f"unknown key '{name}'{hint}"
    if problem["type"] == "missing":
        return f"the key '{name}' is missing"
    if problem["type"] == "value_error":
        return f"{name}: {problem['ctx']['error']}".removeprefix(": ")
    expected = "it should hold keys and values" if problem["type"] == "model_type" else problem["msg"]
    return f"{name} is {str(problem['input'])[:80]!r}: {expected[0].lower()}{expected[1:]}"
