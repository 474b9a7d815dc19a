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
    match = re.fullmatch(r"(\d\d?):([0-5]\d)(?::([0-5]\d))?", str(value).strip())
    if not match:
        raise ValueError(f'{reprlib.repr(value)} is not a time. Write it as "08:30:00"')
    return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0)


Seconds = Annotated[int, BeforeValidator(_seconds)]
Weight = Annotated[float, Field(ge=0)]
Text = Annotated[
    str, BeforeValidator(lambda value: " ".join(re.split(r"[\s\x00-\x1f\x7f]+", str(value or ""))).strip())
]


class SiteRecord(Settings):
    """An object in one of the files. Unknown keys are ignored, as in SmartSPEC, unless they look like misspellings."""

    model_config = ConfigDict(extra="ignore", alias_generator=lambda name: name.replace("_", "-"))

    @model_validator(mode="before")
    @classmethod
    def _spelt_right(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            absent = [other for other in known if other not in data]
            near = [] if key in known else get_close_matches(key.casefold(), absent, n=1, cutoff=0.8)
            if near:
                raise ValueError(f"unknown key '{key}'. Write '{near[0]}'")
        return data


class SiteSpace(SiteRecord):
    id: int
    description: Text = ""
    capacity: int = Field(default=-1, ge=-1)


class Affinity(SiteRecord):
    metaevent_id: int
    probability: Weight


class SitePerson(SiteRecord):
    id: int
    metaperson_id: int
    profile_index: int = Field(ge=0)
    description: Text = ""


class EventSpaces(SiteRecord):
    space_ids: tuple[int, ...]
    number: int = Field(default=1, ge=1)


class MetaLimit(SiteRecord):
    metaperson_id: int
    hi: tuple[float, Weight]


class EventLimit(SiteRecord):
    metaperson_id: int
    range: tuple[int, int]


Unlimited = BeforeValidator(lambda value: None if value == "inf" else value)


class SiteEvent(SiteRecord):
    id: int = Field(ge=-1, lt=2**30)
    metaevent_id: int
    profile_index: int = Field(ge=0)
    space_ids: tuple[int, ...]
    capacity: Annotated[tuple[EventLimit, ...] | None, Unlimited]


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

IsoWeekday = Annotated[int, Field(ge=0, le=7), AfterValidator(lambda day: day or 7)]
"""From Monday, 1, to Sunday, 7. SmartSPEC takes 0 for Sunday too."""


class Details(SiteRecord):
    repeat_every: int = Field(default=1, ge=1)
    days_of_week: tuple[IsoWeekday, ...] | None = None
    days_of_month: tuple[Annotated[int, Field(ge=1, le=31)], ...] | None = None
    days_of_year: tuple[Annotated[int, Field(ge=1, le=366)], ...] | None = None
    weeks_of_month: tuple[Annotated[int, Field(ge=1, le=5)], ...] | None = None
    weeks_of_year: tuple[Annotated[int, Field(ge=1, le=53)], ...] | None = None
    months_of_year: tuple[Annotated[int, Field(ge=1, le=12)], ...] | None = None


class Pattern(SiteRecord):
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


class Duration(SiteRecord):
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


class TimeEntry(SiteRecord):
    pattern: Pattern
    duration: Duration


class TimeProfile(SiteRecord):
    probability: Weight = 1.0
    profile: tuple[TimeEntry, ...]


_FILES = ("Spaces", "MetaPeople", "MetaEvents", "People", "Events")
_BUILT_IN = (-1, 0)  # The metaevents for being away and for leisure.


class MetaPerson(SiteRecord):
    id: int
    description: Text = ""
    probability: Weight
    time_profiles: tuple[TimeProfile, ...] = Field(min_length=1)
    event_affinity: tuple[Affinity, ...]


class MetaEvent(SiteRecord):
    id: int
    probability: Weight = 1.0
    spaces: EventSpaces
    time_profiles: tuple[TimeProfile, ...]
    capacity: Annotated[tuple[MetaLimit, ...] | None, Unlimited]


R = TypeVar("R", SiteSpace, MetaPerson, MetaEvent, SitePerson, SiteEvent)


@dataclass(frozen=True)
class SmartSpecSite:
    """A SmartSPEC scenario. Beyond those listed, `more_people` and `more_events` are to be drawn from the seed."""

    source: str
    files: Mapping[str, Path]
    spaces: Mapping[int, SiteSpace]
    metapeople: Mapping[int, MetaPerson]
    metaevents: Mapping[int, MetaEvent]
    people: tuple[SitePerson, ...]
    events: tuple[SiteEvent, ...]
    more_people: int
    more_events: int
    covered: tuple[date, date] | None
    notes: tuple[str, ...]


def load_site(folder: Path) -> SmartSpecSite:
    def file(name: str) -> Path:
        return find_in(folder, name) or folder / name

    config = _Config(file("config.txt"))
    # The configuration's paths start from wherever SmartSPEC was run, so only their file names are used.
    files = {
        name: file(PureWindowsPath(config.get("filepaths", name.lower()) or f"{name}.json").name) for name in _FILES
    }
    missing = [files[name].name for name in ("Spaces", "MetaPeople", "MetaEvents") if not files[name].is_file()]
    if missing:
        raise InputError(f"{folder}: this folder has no {listing(missing)}. Give a SmartSPEC folder, or a TOML file.")
    spaces = _read(files["Spaces"], SiteSpace)
    metapeople, metaevents = _read(files["MetaPeople"], MetaPerson), _read(files["MetaEvents"], MetaEvent)
    people, events = _read(files["People"], SitePerson), _read(files["Events"], SiteEvent)
    limits.ZONES.check(len(spaces), files["Spaces"])
    limits.PEOPLE.check(len(people), files["People"])
    undefined = set(_BUILT_IN) - set(metaevents)
    events = {key: event for key, event in events.items() if event.metaevent_id not in undefined}

    notes = ["People go straight from one SmartSPEC space to the next: walks along corridors are left out."]
    if config.get("filepaths", "constraints") not in ("", "none"):
        notes.append(f"{config.path} names a constraints file, which cozy does not apply.")
    number = config.number("people")
    if people and number not in (0, len(people)) and config.mode("people") == "a":
        notes.append(
            f"{files['People']} is used as it stands, with {counted(len(people), 'person', 'people')}. "
            f"Remove it to draw the {number:,} that config.txt asks for."
        )
    if list(people) != list(range(1, len(people) + 1)):
        notes.append(f"People are numbered from 1 in the order of {files['People'].name}. Their names keep its ids.")
    site = SmartSpecSite(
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
    """config.txt, if there is one: `[section]` and `key = value` lines, and other lines are ignored."""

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
        """The first letter of `generation`: "a" for all, or "d" for diff, which tops a list up."""
        return self.get(section, "generation")[:1].lower()

    def number(self, section: str) -> int:
        text, most = self.get(section, "number") or "0", limits.PEOPLE.most
        if not text.isdecimal() or float(text) > most:
            raise InputError(f"{self.path}: [{section}] number is '{text}'. Write a whole number up to {most}.")
        return int(text)

    def shortfall(self, section: str, listed: int, file: Path) -> int:
        """How many people or events must be drawn, beyond those that `file` lists."""
        if not listed and not self.number(section):
            raise InputError(f"{file}: there are no {section}. List some, or set [{section}] number in config.txt.")
        return max(0, self.number(section) - listed) if not listed or self.mode(section) == "d" else 0

    def period(self) -> tuple[date, date] | None:
        start, end = (self.get("synthetic-data-generator", key) for key in ("start", "end"))
        if not (start or end):
            return None
        try:
            first, last = date.fromisoformat(start), date.fromisoformat(end)
            if first <= last:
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


def _check_references(site: SmartSpecSite) -> None:
    known: dict[str, Container[int]] = {
        "Spaces": {0, *site.spaces},
        "MetaPeople": {ANYONE, *site.metapeople},
        "MetaEvents": {*_BUILT_IN, *site.metaevents},
    }

    def check(file: str, owner: int, key: str, ids: Iterable[int], target: str) -> None:
        unknown = [each for each in ids if each not in known[target]]
        if unknown:
            raise InputError(
                f"{site.files[file]}, id {owner}: {key} has {unknown[0]}, which is not an id in "
                f"{site.files[target].name}. Add it there, or correct it here."
            )

    def check_profile(file: str, record: SitePerson | SiteEvent, kind: MetaPerson | MetaEvent | None) -> None:
        count = len(kind.time_profiles) if kind else 0
        if record.profile_index >= count:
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
