"""The hash of a function, class or object that was passed from Python, where no file says what it does."""

import dis
import hashlib
import inspect
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from datetime import date, time, timedelta
from enum import Enum
from functools import partial
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from cozy.base.libraries import is_installed

_PLAIN = (type(None), int, float, complex, str, bytes, range, date, time, timedelta, Enum, PurePath, np.generic)
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)  # Their state is chance, and not strategy.
_OPAQUE = "<opaque>"
_DEEPEST = 40


class CodeHash(NamedTuple):
    sha256: str
    is_whole: bool  # False if some object could not be looked into.


def code_hash(*values: object) -> CodeHash:
    """Hash code with its defaults and the values that it uses from around it, and other objects by their content."""
    seen: dict[int, tuple[int, object]] = {}
    parts = [part for value in values for part in _parts(value, seen, 0, in_code=False)]
    return CodeHash(hashlib.sha256(ascii(parts).encode()).hexdigest(), _OPAQUE not in parts)


def _parts(value: Any, seen: dict[int, tuple[int, object]], depth: int, in_code: bool) -> Iterator[str]:
    """Arbitrary objects are not opened `in_code`: a notebook's globals may hold anything, such as earlier results."""
    if isinstance(value, _PLAIN):
        yield repr(value)
        return
    if id(value) in seen:
        yield f"<as {seen[id(value)][0]}>"
        return
    contents = _contents(value)
    if contents is None and not in_code:
        contents = _pickled_state(value)
    if contents is None or depth > _DEEPEST:
        yield _OPAQUE
        return
    if not isinstance(value, tuple | frozenset):  # Whether equal constants are one object is up to Python.
        seen[id(value)] = len(seen), value  # It is held, so that no other value gets its id.
    yield f"<{type(value).__name__} of {len(contents)}>"
    for each in contents:
        yield from _parts(each, seen, depth + 1, in_code or isinstance(value, FunctionType | type))


def _pickled_state(value: Any) -> list[Any] | None:
    """What pickle would keep of an object, or None."""
    if type(value) is object or isinstance(value, _GENERATORS):
        return None
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # Such as an open file or a lock.
        return None
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _contents(value: Any) -> list[Any] | None:
    """What makes up a container or a piece of code. None for any other object."""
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
            return [value.__bases__, *(item for item in own if callable(item[1]) or not _is_set_by_python(item[0]))]
        case FunctionType() if not is_installed(value.__code__.co_filename):
            return [value.__code__, value.__defaults__, value.__kwdefaults__, *_surroundings(value)]
        case MemberDescriptorType():
            return [value.__name__]
        case _ if inspect.getattr_static(value, "__wrapped__", None):
            return [value.__wrapped__]
        case FunctionType() | BuiltinFunctionType() | np.ufunc():
            return [getattr(value, "__module__", None), value.__name__]
    return [type(value), vars(value)] if is_dataclass(value) and hasattr(value, "__dict__") else None


def _surroundings(function: FunctionType) -> Iterator[Any]:
    """The values that a function takes from its closure and its module."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It has no value yet.
            yield cell.cell_contents
    codes = [function.__code__]
    for code in codes:  # It grows by the code of nested functions.
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        names = (each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
        yield from (function.__globals__.get(name) for name in dict.fromkeys(names))


def _is_library(name: str) -> bool:
    if name == "__main__":  # Under a profiler or a debugger, its file is theirs.
        return False
    file = getattr(sys.modules.get(name), "__file__", None)
    return is_installed(file) if file else name in sys.stdlib_module_names


def _is_set_by_python(attribute: str) -> bool:
    return attribute.endswith("__") or attribute == "_abc_impl"
