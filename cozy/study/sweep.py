"""A sweep: lists of values for settings, and a subfolder's name for each value."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cozy.base.errors import InputError
from cozy.scenario.documents import merge

Key = tuple[str, ...]


def nested(key: Key, value: Any) -> dict[str, Any]:
    return {key[0]: nested(key[1:], value) if key[1:] else value}


def undotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """TOML takes `"control.width_k"`, in quotes, for one key. Deeper keys keep their dots, which zones' names have."""
    whole: dict[str, Any] = {}
    for key, value in table.items():
        whole = merge(whole, nested(tuple(key.split(".")), value))
    return whole


def axes_of(sweep: Mapping[str, Any], source: object) -> dict[Key, list[Any]]:
    """Each swept setting's values."""
    axes: dict[Key, list[Any]] = {}
    for top, table in sweep.items():
        for key, values in _leaves(tuple(top.split(".")), table):
            place = f"{source}: sweep.{'.'.join(key)}"
            if not isinstance(values, list) or not values:
                raise InputError(f"{place} needs a list of values. A fixed one belongs under [settings].")
            if other := next((each for each in axes if each[: len(key)] == key[: len(each)]), None):
                raise InputError(f"{place} and sweep.{'.'.join(other)} set the same thing. Keep one.")
            axes[key] = values
    return axes


def folder_names(key: Key, values: Sequence[Any]) -> list[str]:
    """`key=value` for each value. Where that is unsafe, long, or alike but for letter case, a hash tells them apart."""
    texts = [f"{'.'.join(key)}={_text(value)}" for value in values]
    counts = Counter(map(str.casefold, texts))
    names = []
    for text, value in zip(texts, values):
        if counts[text.casefold()] > 1 or not re.fullmatch(r"[\w.=,+-]{1,59}\w", text, re.ASCII):
            digest = hashlib.sha256(json.dumps([key, value], default=str).encode()).hexdigest()[:8]
            name, _, shown = (re.sub(r"[^\w.=,+-]+", "_", part, flags=re.ASCII) for part in text.partition("="))
            text = f"{name[:40]}={shown.lstrip('._')[-30:]}~{digest}"
        names.append(text)
    return names


def _leaves(key: Key, value: Any) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, Mapping) and value:
        for name, inner in value.items():
            yield from _leaves((*key, name), inner)
    else:
        yield key, value


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{key}={_text(inner)}" for key, inner in value.items())
    return ",".join(map(_text, value)) if isinstance(value, list) else str(value)
