"""Reading a TOML file into typed settings, with errors that name the key and the cure."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cozy.errors import InputError, suggest
from cozy.files import read_text

S = TypeVar("S", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path}: this is not valid TOML: {error}. Put text in straight quotes, "
            "write decimals with a point, and use / in paths."
        ) from None


def validate(kind: type[S], data: Mapping[str, Any], source: object) -> S:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(kind, problem) for problem in error.errors()[:8])
        raise InputError("\n".join(f"{source}: {problem}" for problem in problems)) from None


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_tables else value
    return merged


def _explain(kind: type[BaseModel], problem: ErrorDetails) -> str:
    location = problem["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{key}'. {suggest(str(location[-1]), _table_at(kind, location[:-1]).model_fields)}"
    if problem["type"] == "missing":
        return f"'{key}' is missing. Add it."
    if problem["type"] == "value_error":
        return f"{key + ': ' if key else ''}{problem['msg'].removeprefix('Value error, ').rstrip('.')}."
    return f"{key} is {problem['input']!r}, but {problem['msg'][0].lower()}{problem['msg'][1:]}."


def _table_at(kind: type[BaseModel], location: tuple[int | str, ...]) -> type[BaseModel]:
    """The settings class that describes the table at a location."""
    for part in location:
        if isinstance(part, str) and part in kind.model_fields:
            annotation = kind.model_fields[part].annotation
            inner = (annotation, *get_args(annotation))
            kind = next((each for each in inner if isinstance(each, type) and issubclass(each, BaseModel)), kind)
    return kind
