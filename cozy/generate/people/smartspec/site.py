"""Reading a SmartSPEC folder, and checking that its files agree with one another."""

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path, PureWindowsPath
from typing import Annotated, TypeVar

from pydantic import Field

from cozy.base import limits
from cozy.base.errors import InputError, counted, listing
from cozy.base.files import find_in, read_text
from cozy.generate.people.smartspec.records import (
    ANYONE,
    Affinity,
    Event,
    MetaLimit,
    Person,
    Record,
    Rooms,
    Space,
    Text,
    Unlimited,
    Weight,
)
from cozy.generate.people.smartspec.times import Profile
from cozy.scenario.documents import parse_json, validate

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
