"""`[repeat]`: a table whose names hold a mark such as {n} stands for one table for each of the mark's values."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import TypeVar

from cozy.base import limits
from cozy.scenario.settings import Settings

S = TypeVar("S", bound=Settings)


def repeated(
    tables: Sequence[S], key: str, repeat: Mapping[str, Sequence[str]], source: str, shared: Settings | None = None
) -> Iterator[tuple[str, S]]:
    """Every copy of every table, each with the place in the file that it comes from.

    `shared` fills the keys that a table leaves out. Marks in it are filled in, but never multiply a table.
    """
    defaults = {name: value for name, value in shared if name in shared.model_fields_set} if shared else {}
    copies = 0
    for number, table in enumerate(tables, start=1):
        at = f"{source}, {key}[{number}]"
        own = {name: value for name, value in table if name in table.model_fields_set}
        marks = [mark for mark in repeat if f"{{{mark}}}" in str(list(own.values()))]
        limits.COPIES.check(copies := copies + prod(len(repeat[mark]) for mark in marks), at)
        for values in product(*(repeat[mark] for mark in marks)):
            chosen = dict(zip(marks, values))
            filled = {name: _filled(value, chosen) for name, value in (defaults | own).items()}
            yield at, table.model_copy(update=filled)


def _filled(value: object, chosen: Mapping[str, str]) -> object:
    if isinstance(value, tuple):
        return tuple(_filled(each, chosen) for each in value)
    if isinstance(value, str):
        for mark, text in chosen.items():
            value = value.replace(f"{{{mark}}}", text)
    return value
