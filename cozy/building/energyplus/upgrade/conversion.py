"""What a conversion is, and the helpers that conversions share."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cozy.building.energyplus.model import Fields, Model, upper


class CannotConvert(Exception):
    """The object has no counterpart in the next version. The message says why."""


@dataclass(frozen=True)
class Conversion:
    """A change that takes more than new names. It sees the model as the older version has it."""

    step: str
    """The name of its step's file in `rules/`."""
    kinds: str
    """A pattern for the types of object that it applies to."""
    convert: Callable[[Model, str, str, Fields], None]
    """Called with the model, and each object's type, name and fields."""
    summary: str = ""
    """For the run's notes, if the change is worth one."""


def objects_of(model: Model, kinds: str) -> Iterator[tuple[str, str, Fields]]:
    """The objects whose type matches a pattern."""
    for kind in [kind for kind in model.objects if re.fullmatch(kinds, kind)]:
        for name, fields in list(model.objects[kind].items()):
            yield kind, name, fields


def find_typed(model: Model, kind: object, name: object) -> Fields | None:
    """The object that a pair of fields names by type and name, in any letter case."""
    return next((model.find(each, name) for each in model.objects if upper(each) == upper(kind)), None)


def add_new(model: Model, kind: str, name: str, /, **fields: object) -> str:
    """Add an object without its blank fields, under a name that none of its type has. Returns that name."""
    unique, number = name, 1
    while model.find(kind, unique) is not None:
        number += 1
        unique = f"{name} {number}"
    model.add(kind, unique, **{field: value for field, value in fields.items() if value is not None})
    return unique


def take(fields: Fields, pattern: str) -> Fields:
    """Remove the fields whose names match a pattern, and return them."""
    return {field: fields.pop(field) for field in list(fields) if re.fullmatch(pattern, field)}


def add_line(model: Model, name: str, intercept: float, slope: float, highest_x: float) -> str:
    """Add a straight line that is never negative. Returns its name."""
    limits = {"minimum_value_of_x": 0, "maximum_value_of_x": highest_x, "minimum_curve_output": 0}
    return add_new(model, "Curve:Linear", name, coefficient1_constant=intercept, coefficient2_x=slope, **limits)
