"""Reading and checking a scenario in the JSON formats of SmartSPEC (Chio et al., PerCom 2022)."""

import re
import reprlib
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from cozy.base import limits
from cozy.base.errors import InputError, counted, listing
from cozy.base.files import find_in, read_text
from cozy.scenario.documents import parse_json, validate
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


_PERIODS = {"d": "day", "w": "week", "m": "month", "y": "year"}
# For each period, the sets of keys that can choose its days. The first that is complete holds.
_RULES: dict[str, list[tuple[str, ...]]] = {
    "day": [()],
    "week": [("days_of_week",)],
    "month": [("days_of_month",), ("weeks_of_month", "days_of_week")],
    "year": [
        ("days_of_year",),
        ("weeks_of_year", "days_of_week"),
        ("days_of_month", "months_of_year"),
        ("months_of_year", "weeks_of_month", "days_of_week"),
    ],
}

Weekday = Annotated[int, Field(ge=0, le=7), AfterValidator(lambda day: day or 7)]
"""From Monday, 1, to Sunday, 7. SmartSPEC takes 0 for Sunday too."""


class Details(Record):
    repeat_every: int = Field(default=1, ge=1)
    days_of_week: tuple[Weekday, ...] | None = None
    days_of_month: tuple[Annotated[int, Field(ge=1, le=31)], ...] | None = None
    days_of_year: tuple[Annotated[int, Field(ge=1, le=366)], ...] | None = None
    weeks_of_month: tuple[Annotated[int, Field(ge=1, le=5)], ...] | None = None
    weeks_of_year: tuple[Annotated[int, Field(ge=1, le=53)], ...] | None = None
    months_of_year: tuple[Annotated[int, Field(ge=1, le=12)], ...] | None = None


class Pattern(Record):
    start_date: date
    end_date: date
    period: Annotated[
        Literal["day", "week", "month", "year"],
        BeforeValidator(lambda value: _PERIODS.get(str(value)[:1].lower(), value)),
    ]
    period_details: Details = Details()

    @model_validator(mode="after")
    def _has_days(self) -> Self:
        if self.end_date < self.start_date:
            raise ValueError("end-date is before start-date. Swap them")
        if self._rule() is None:
            needs = ", or ".join(" and ".join(keys) for keys in _RULES[self.period]).replace("_", "-")
            raise ValueError(f"period-details names no days of the {self.period}. Add {needs}")
        return self

    def _rule(self) -> tuple[str, ...] | None:
        rules = _RULES[self.period]
        return next(
            (keys for keys in rules if all(getattr(self.period_details, key) is not None for key in keys)), None
        )

    def includes(self, day: date) -> bool:
        first, details = self.start_date, self.period_details
        if not first <= day <= self.end_date:
            return False
        elapsed = {
            "day": (day - first).days,
            "week": (day - first).days // 7,
            "month": (day.year - first.year) * 12 + day.month - first.month,
            "year": day.year - first.year,
        }
        numbers = {
            "days_of_week": day.isoweekday(),
            "days_of_month": day.day,
            "days_of_year": day.timetuple().tm_yday,
            "weeks_of_month": (day.day + 6) // 7,
            "weeks_of_year": day.isocalendar().week,
            "months_of_year": day.month,
        }
        due = elapsed[self.period] % details.repeat_every == 0
        return due and all(numbers[key] in getattr(details, key) for key in self._rule() or ())


class Duration(Record):
    """Means and standard deviations in seconds. Without `required`, a stay lasts from the start to the end."""

    start_time: tuple[Seconds, Seconds]
    end_time: tuple[Seconds, Seconds]
    required: tuple[Seconds, Seconds] | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_pairs(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        pairs = dict(data)
        for key in ("start-time", "end-time", "required"):
            deviation = pairs.pop(f"{key}-stdev", "00:00:00")
            if isinstance(pairs.get(key), str):
                pairs[key] = [pairs[key], deviation]
        return pairs

    @model_validator(mode="after")
    def _within_a_day(self) -> Self:
        if not self.start_time[0] < self.end_time[0] <= 86_400:
            raise ValueError("end-time must follow start-time within one day. Split a night in two at midnight")
        return self


class Entry(Record):
    pattern: Pattern
    duration: Duration


class Profile(Record):
    probability: Weight = 1.0
    profile: tuple[Entry, ...]


_FILES = ("Spaces", "MetaPeople", "MetaEvents", "People", "Events")
_BUILT_IN = (-1, 0)  # The metaevents for being away and for leisure.


class MetaPerson(Record):
    id: int
    description: Text = ""
    probability: Weight
    time_profiles: tuple[Profile, ...] = Field(min_length=1)
    event_affinity: tuple[Affinity, ...]


class MetaEvent(Record):
    id: int
    probability: Weight = 1.0
    spaces: Rooms
    time_profiles: tuple[Profile, ...]
    capacity: Annotated[tuple[MetaLimit, ...] | None, Unlimited]


R = TypeVar("R", Space, MetaPerson, MetaEvent, Person, Event)


@dataclass(frozen=True)
class Site:
    """A SmartSPEC scenario. Beyond those listed, `more_people` and `more_events` are to be drawn from the seed."""

    source: str
    files: Mapping[str, Path]
    spaces: Mapping[int, Space]
    metapeople: Mapping[int, MetaPerson]
    metaevents: Mapping[int, MetaEvent]
    people: tuple[Person, ...]
    events: tuple[Event, ...]
    more_people: int
    more_events: int
    covered: tuple[date, date] | None
    notes: tuple[str, ...]


def load_site(folder: Path) -> Site:
    def file(name: str) -> Path:
        return find_in(folder, name) or folder / name

    config = _Config(file("config.txt"))
    # The configuration's paths start from wherever SmartSPEC was run, so only their last part is of use.
    files = {
        name: file(PureWindowsPath(config.get("filepaths", name.lower()) or f"{name}.json").name) for name in _FILES
    }
    if missing := [files[name].name for name in _FILES[:3] if not files[name].is_file()]:
        raise InputError(f"{folder}: this folder has no {listing(missing)}. Give a SmartSPEC folder, or a TOML file.")
    spaces = _read(files["Spaces"], Space)
    metapeople, metaevents = _read(files["MetaPeople"], MetaPerson), _read(files["MetaEvents"], MetaEvent)
    people, events = _read(files["People"], Person), _read(files["Events"], Event)
    limits.ZONES.check(len(spaces), files["Spaces"])
    limits.PEOPLE.check(len(people), files["People"])
    undefined = set(_BUILT_IN) - set(metaevents)
    events = {key: event for key, event in events.items() if event.metaevent_id not in undefined}

    notes = ["People go straight from one SmartSPEC space to the next: walks along corridors are left out."]
    if config.get("filepaths", "constraints") not in ("", "none"):
        notes.append(f"{config.path} names a constraints file, which cozy does not apply.")
    if people and (number := config.number("people")) not in (0, len(people)) and config.mode("people") == "a":
        notes.append(
            f"{files['People']} is used as it stands, with {counted(len(people), 'person', 'people')}. "
            f"Remove it to draw the {number:,} that config.txt asks for."
        )
    if list(people) != list(range(1, len(people) + 1)):
        notes.append(f"People are numbered from 1 in the order of {files['People'].name}. Their names keep its ids.")
    site = Site(
        str(folder),
        files,
        spaces,
        metapeople,
        metaevents,
        tuple(people.values()),
        tuple(events.values()),
        config.shortfall("people", len(people), files["People"]),
        config.shortfall("events", len(events), files["Events"]),
        config.period() or span_of_profiles(metapeople.values()),
        tuple(notes),
    )
    _check_references(site)
    return site


def span_of_profiles(metapeople: Iterable[MetaPerson]) -> tuple[date, date] | None:
    """The first and last date on which anybody might come."""
    patterns = [entry.pattern for kind in metapeople for option in kind.time_profiles for entry in option.profile]
    return (min(each.start_date for each in patterns), max(each.end_date for each in patterns)) if patterns else None


class _Config:
    """config.txt, if there is one: `[section]` and `key = value` lines, and nothing else counts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._values: dict[tuple[str, str], str] = {}
        section = ""
        for line in map(str.strip, read_text(path).splitlines() if path.is_file() else ()):
            if heading := re.fullmatch(r"\[(.*)\]", line):
                section = heading[1].strip().lower()
            elif "=" in line:
                key, _, value = line.partition("=")
                self._values[section, key.strip().lower()] = value.strip()

    def get(self, section: str, key: str) -> str:
        return self._values.get((section, key), "")

    def mode(self, section: str) -> str:
        return self.get(section, "generation")[:1].lower()

    def number(self, section: str) -> int:
        text, most = self.get(section, "number") or "0", limits.PEOPLE.most
        if not text.isdecimal() or float(text) > most:
            raise InputError(f"{self.path}: [{section}] number is '{text}'. Write a whole number up to {most}.")
        return int(text)

    def shortfall(self, section: str, listed: int, file: Path) -> int:
        if not listed and not self.number(section):
            raise InputError(f"{file}: there are no {section}. List some, or set [{section}] number in config.txt.")
        return max(0, self.number(section) - listed) if not listed or self.mode(section) == "d" else 0

    def period(self) -> tuple[date, date] | None:
        start, end = (self.get("synthetic-data-generator", key) for key in ("start", "end"))
        if not (start or end):
            return None
        try:
            if (first := date.fromisoformat(start)) <= (last := date.fromisoformat(end)):
                return first, last
        except ValueError:
            pass
        raise InputError(
            f"{self.path}: start is '{start}' and end is '{end}'. Write two dates in order, as 2023-07-31."
        )


def _read(path: Path, kind: type[R]) -> dict[int, R]:
    items = parse_json(read_text(path).rstrip() or "[]", path, "Correct it.") if path.is_file() else []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(f"{path}: expected a list of objects. Write it as [{{...}}, {{...}}].")
    records: dict[int, R] = {}
    for number, item in enumerate(items, start=1):
        record = validate(kind, item, f"{path}, entry {number}")
        if records.setdefault(record.id, record) is not record:
            raise InputError(f"{path}, entry {number}: id {record.id} is taken by an earlier entry. Give each its own.")
    return records


def _check_references(site: Site) -> None:
    known: dict[str, Container[int]] = {
        "Spaces": {0, *site.spaces},
        "MetaPeople": {ANYONE, *site.metapeople},
        "MetaEvents": {*_BUILT_IN, *site.metaevents},
    }

    def check(file: str, owner: int, key: str, ids: Iterable[int], target: str) -> None:
        if unknown := [each for each in ids if each not in known[target]]:
            raise InputError(
                f"{site.files[file]}, id {owner}: {key} has {unknown[0]}, which is not an id in "
                f"{site.files[target].name}. Add it there, or correct it here."
            )

    def check_profile(file: str, record: Person | Event, kind: MetaPerson | MetaEvent | None) -> None:
        if record.profile_index >= (count := len(kind.time_profiles) if kind else 0):
            raise InputError(
                f"{site.files[file]}, id {record.id}: profile-index is {record.profile_index}, but its kind has "
                f"{counted(count, 'time profile')}. Count from 0."
            )

    for kind in site.metapeople.values():
        check(
            "MetaPeople", kind.id, "event-affinity", (each.metaevent_id for each in kind.event_affinity), "MetaEvents"
        )
    for meta in site.metaevents.values():
        check("MetaEvents", meta.id, "space-ids", meta.spaces.space_ids, "Spaces")
        check("MetaEvents", meta.id, "capacity", (limit.metaperson_id for limit in meta.capacity or ()), "MetaPeople")
        if site.more_events and meta.spaces.number > len(set(meta.spaces.space_ids)):
            raise InputError(
                f"{site.files['MetaEvents']}, id {meta.id}: spaces.number is {meta.spaces.number}, "
                "which is more than its space-ids. Lower it, or list more spaces."
            )
    for person in site.people:
        check("People", person.id, "metaperson-id", [person.metaperson_id], "MetaPeople")
        check_profile("People", person, site.metapeople.get(person.metaperson_id))
    for event in site.events:
        check("Events", event.id, "metaevent-id", [event.metaevent_id], "MetaEvents")
        check("Events", event.id, "space-ids", event.space_ids, "Spaces")
        check("Events", event.id, "capacity", (limit.metaperson_id for limit in event.capacity or ()), "MetaPeople")
        check_profile("Events", event, site.metaevents[event.metaevent_id])
