"""Who the occupants are."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import NamedTuple

from cozy import limits
from cozy.draws import Draws
from cozy.errors import counted
from cozy.tables import Table, read_table

OFFICE_WORK_MET = 1.2

_COLUMNS = {
    "id": ("person", "person_id"),
    "name": (),
    "gender": ("sex",),
    "age": (),
    "weight_level": (),
    "met": ("activity",),
    "preference": (),
}
_GENDERS = {"1": "male", "2": "female", "m": "male", "f": "female", "male": "male", "female": "female"}
_GENDERS |= {"man": "male", "woman": "female", "other": "other", "x": "other"}
_PREFERENCES = {"cold": "cold", "cool": "cold", "neutral": "neutral", "warm": "warm"}
_PREFERENCES |= {"0": "0", "1": "neutral", "2": "2"}  # Co-zyBench's codes. Only a model that uses them minds.


class Person(NamedTuple):
    """A profile. `weight_level` runs from 1 (light) to 3 (heavy); `preference` is cold, neutral, warm or None."""

    id: str
    gender: str
    age: float
    weight_level: int
    met: float = OFFICE_WORK_MET
    preference: str | None = None
    name: str | None = None  # For display. Unlike ids, names need not differ.


@dataclass(frozen=True)
class Profiles:
    people: tuple[Person, ...]
    notes: tuple[str, ...]


def seeded_people(ids: Sequence[str], seed: int) -> tuple[Person, ...]:
    """Office workers: half of them women, aged 22 to 64, and half of medium weight."""
    draws = Draws(seed, ids)
    drawn = (draws.uniform(f"profile/{attribute}").tolist() for attribute in ("gender", "age", "weight"))
    return tuple(
        Person(person, "female" if gender < 0.5 else "male", 22 + int(age * 43), 1 + (weight > 0.25) + (weight > 0.75))
        for person, gender, age, weight in zip(ids, *drawn)
    )


def read_profiles(path: Path, seed: int, wanted: Sequence[str] = ()) -> Profiles:
    """Read a profile table. Ids come from its id column, or else are row numbers, or names if `wanted` uses those."""
    table = read_table(path, _COLUMNS)
    limits.PEOPLE.check(len(table), path)
    ids = _ids(table, wanted)
    stated = {
        "gender": table.choices("gender", _GENDERS),
        "age": [None if isnan(age) else age for age in table.numbers("age", 0, 120).tolist()],
        "weight_level": table.choices("weight_level", {"1": 1, "2": 2, "3": 3}),
        "met": [None if isnan(met) else met for met in table.numbers("met", 0.7, 4).tolist()],
        "preference": table.choices("preference", _PREFERENCES),
        "name": [name or None for name in table.texts("name")],
    }
    people = tuple(
        person._replace(**{key: values[row] for key, values in stated.items() if values[row] is not None})  # type: ignore[index]
        for row, person in enumerate(seeded_people(ids, seed))
    )
    gaps = {key: list(stated[key]).count(None) for key in ("gender", "age", "weight_level")}  # type: ignore[call-overload]
    drawn = ", ".join(f"{key} for {counted(count, 'person', 'people')}" for key, count in gaps.items() if count)
    return Profiles(people, (f"{path.name} leaves gaps, which are drawn from the seed: {drawn}.",) if drawn else ())


def _ids(table: Table, wanted: Sequence[str]) -> list[str]:
    names = {name.casefold() for name in table.texts("name")}
    if "id" in table.columns:
        ids = table.names("id")
    elif any(person.casefold() in names for person in wanted) and not all(map(str.isdigit, wanted)):
        ids = table.names("name")
    else:
        return [str(row + 1) for row in range(len(table))]
    first_row: dict[str, int] = {}
    for row, person in enumerate(ids):
        if (earlier := first_row.setdefault(person.casefold(), row)) != row:
            raise table.error(row, f"person '{person}' is on line {table.lines[earlier]} too. Give each their own id.")
    return ids
