"""Reading TOML and JSON into typed settings, with errors that name the key and the cure."""

import json
import re
import reprlib
import tomllib
from collections.abc import Callable, Mapping
from math import inf
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cozy.base import limits
from cozy.base.errors import InputError, suggest
from cozy.base.files import read_text
from cozy.scenario.settings import FORMAT

S = TypeVar("S", bound=BaseModel)

# tomllib's memory grows with the square of a dotted key's length, so it is found before parsing.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:\.{_KEY_PART}){{{limits.NESTING.most}}}")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, limits.TOML_BYTES)
    limits.NESTING.check(inf if _DEEP_KEY.search(text) else 0, path)
    try:
        data = dict(_parse(tomllib.loads, text, path))
    except ValueError as error:
        cure = "Put text in straight quotes, write decimals with a point, and use / in paths."
        if "\xa0" in text:
            cure += " The file also has no-break spaces: retype them."
        raise InputError(f"{path}: this is not valid TOML: {error}. {cure}") from None
    if isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise InputError(f"{path}: format {data['format']} is from a later cozy; this one reads {FORMAT}. Update cozy.")
    return data


def parse_json(text: str, source: object, cure: str) -> Any:
    try:
        return _parse(json.loads, text, source)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {error.lineno}: this is not valid JSON ({error.msg}). {cure}") from None
    except ValueError:
        raise InputError(f"{source}: it holds a number of thousands of digits. {cure}") from None


def _parse(loads: Callable[[str], Any], text: str, source: object) -> Any:
    """A document that is shallow enough for any code to walk by recursion."""
    try:
        document = loads(text)
    except RecursionError:
        limits.NESTING.check(inf, source)
    limits.NESTING.check(limits.nesting_of(document), source)
    return document


def validate(kind: type[S], data: Mapping[str, Any], source: object) -> S:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        causes = [problem for problem in error.errors() if not _is_consequence(problem)]
        problems = dict.fromkeys(_explain(kind, problem) for problem in causes[:8])
        raise InputError("\n".join(f"{source}: {problem}" for problem in problems)) from None


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_tables else value
    return merged


def _is_consequence(problem: ErrorDetails) -> bool:
    """pydantic also calls a list too short if that is only because it has refused some of its items."""
    return problem["type"] == "too_short" and len(problem["input"]) >= problem["ctx"]["min_length"]


def _brief(value: object) -> str:
    """A value as it was written, with a long text, list or table cut short."""
    shorten = reprlib.Repr()
    shorten.maxlevel, shorten.maxstring, shorten.maxother = 1, 80, 80
    return shorten.repr(value)


def _explain(kind: type[BaseModel], problem: ErrorDetails) -> str:
    location = problem["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{key}'. {suggest(str(location[-1]), _table_at(kind, location[:-1]).model_fields)}"
    if problem["type"] == "missing":
        return f"'{key}' is missing. Add it."
    if problem["type"] == "value_error":
        return f"{key + ': ' if key else ''}{problem['msg'].removeprefix('Value error, ').rstrip('.')}."
    return f"{key} is {_brief(problem['input'])}, but {problem['msg'][0].lower()}{problem['msg'][1:]}."


def _table_at(kind: type[BaseModel], location: tuple[int | str, ...]) -> type[BaseModel]:
    """The settings class that describes the table at a location."""
    for part in location:
        if isinstance(part, str) and part in kind.model_fields:
            annotation = kind.model_fields[part].annotation
            inner = (annotation, *get_args(annotation))
            kind = next((each for each in inner if isinstance(each, type) and issubclass(each, BaseModel)), kind)
    return kind
