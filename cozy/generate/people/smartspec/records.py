"""The records in SmartSPEC's files, as far as they bear on where people stay."""

import re
import reprlib
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from cozy.scenario.settings import Settings

ANYONE = -1


def _seconds(value: Any) -> int:
    if not (match := re.fullmatch(r"(\d\d?):([0-5]\d)(?::([0-5]\d))?", str(value).strip())):
        raise ValueError(f'{reprlib.repr(value)} is not a time. Write it as "08:30:00"')
    return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0)


Seconds = Annotated[int, BeforeValidator(_seconds)]
Weight = Annotated[float, Field(ge=0)]
Text = Annotated[
    str, BeforeValidator(lambda value: " ".join(re.split(r"[\s\x00-\x1f\x7f]+", str(value or ""))).strip())
]


class Record(Settings):
    """SmartSPEC skips keys that it does not know, and so does this, unless one looks like a known key misspelt."""

    model_config = ConfigDict(extra="ignore", alias_generator=lambda name: name.replace("_", "-"))

    @model_validator(mode="before")
    @classmethod
    def _spelt_right(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            absent = (other for other in known if other not in data)
            if key not in known and (near := get_close_matches(key.casefold(), list(absent), n=1, cutoff=0.8)):
                raise ValueError(f"unknown key '{key}'. Write '{near[0]}'")
        return data


class Space(Record):
    id: int
    description: Text = ""
    capacity: int = Field(default=-1, ge=-1)


class Affinity(Record):
    metaevent_id: int
    probability: Weight


class Person(Record):
    id: int
    metaperson_id: int
    profile_index: int = Field(ge=0)
    description: Text = ""


class Rooms(Record):
    space_ids: tuple[int, ...]
    number: int = Field(default=1, ge=1)


class MetaLimit(Record):
    metaperson_id: int
    hi: tuple[float, Weight]


class Limit(Record):
    metaperson_id: int
    range: tuple[int, int]


Unlimited = BeforeValidator(lambda value: None if value == "inf" else value)


class Event(Record):
    id: int = Field(ge=-1, lt=2**30)
    metaevent_id: int
    profile_index: int = Field(ge=0)
    space_ids: tuple[int, ...]
    capacity: Annotated[tuple[Limit, ...] | None, Unlimited]
