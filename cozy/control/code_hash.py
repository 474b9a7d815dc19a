"""The hash of a function or class that was passed from Python, where no file says what it does."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from datetime import date, time, timedelta
from enum import Enum
from functools import partial
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from cozy.base.libraries import is_installed

_PLAIN = (type(None), int, float, complex, str, bytes, range, date, time, timedelta, Enum, PurePath, np.generic)
_OPAQUE = "<opaque>"
_DEEPEST = 40


def code_hash(source: object) -> tuple[str, bool]:
    """Of its code, its defaults and the values that it uses from around it; and whether all of those could be read."""
    parts = list(_parts(source, {}, 0))
    return hashlib.sha256(ascii(parts).encode()).hexdigest(), _OPAQUE not in parts


def _parts(value: Any, seen: dict[int, tuple[int, object]], depth: int) -> Iterator[str]:
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif id(value) in seen:
        yield f"<as {seen[id(value)][0]}>"
    elif depth > _DEEPEST or (contents := _contents(value)) is None:
        yield _OPAQUE
    else:
        if not isinstance(value, tuple | frozenset):  # Whether equal constants are one object is up to Python.
            seen[id(value)] = len(seen), value  # It is held, so that no other value gets its id.
        yield f"<{type(value).__name__} of {len(contents)}>"
        for each in contents:
            yield from _parts(each, seen, depth + 1)


def _contents(value: Any) -> list[Any] | None:
    """None for what cannot be looked into."""
    match value:
        case list() | tuple():
            return list(value)
        case dict():
            return list(value.items())
        case set() | frozenset():
            return sorted(value, key=repr)
        case np.ndarray() if not value.dtype.hasobject:
            return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        case MethodType():
            return [value.__func__, value.__self__]
        case partial():
            return [value.func, value.args, value.keywords]
        case property():
            return [value.fget, value.fset]
        case ModuleType():
            return [value.__name__] if _is_library(value.__name__) else None
        case type() if _is_library(value.__module__):
            return [value.__module__, value.__qualname__]
        case type():
            own = vars(value).items()
            return [value.__bases__, *(item for item in own if callable(item[1]) or not _is_pythons(item[0]))]
        case FunctionType() if not is_installed(value.__code__.co_filename):
            return [value.__code__, value.__defaults__, value.__kwdefaults__, *_surroundings(value)]
        case _ if wrapped := inspect.getattr_static(value, "__wrapped__", None) and value.__wrapped__:
            return [wrapped]
        case FunctionType() | BuiltinFunctionType() | np.ufunc():
            return [getattr(value, "__module__", None), value.__name__]
    return [type(value), vars(value)] if is_dataclass(value) and hasattr(value, "__dict__") else None


def _surroundings(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It has no value yet.
            yield cell.cell_contents
    for code in (codes := [function.__code__]):
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        names = (each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
        yield from (function.__globals__.get(name) for name in dict.fromkeys(names))


def _is_library(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    return is_installed(file) if file else name in sys.stdlib_module_names


def _is_pythons(attribute: str) -> bool:
    return attribute.endswith("__") or attribute == "_abc_impl"
