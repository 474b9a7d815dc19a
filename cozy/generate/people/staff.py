"""Reading a staff list: repeats are written out, and every name is checked and turned into a number."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from math import inf
from pathlib import Path
from typing import NamedTuple

from cozy.base import limits
from cozy.base.errors import InputError, counted, suggest
from cozy.base.files import kind_of
from cozy.base.tables import identifier
from cozy.generate.people.repeat import repeated
from cozy.generate.people.staff_file import DESK, OUTSIDE, Meeting, People, Room, StaffFile
from cozy.scenario.documents import read_toml, validate
from cozy.scenario.settings import minute_of_day

AWAY = -1  # The place of whoever is not in the building.


class Place(NamedTuple):
    """A room. Desks are kept for their owners, so `guest_seats` is its capacity less its desks."""

    name: str
    at: str
    guest_seats: float = inf


class Worker(NamedTuple):
    """One person. Places are indices into the rooms, or AWAY."""

    name: str
    at: str
    stated: People
    desk: int
    lunch_places: tuple[int, ...]
    break_places: tuple[int, ...]


class Booking(NamedTuple):
    """A recurring meeting, with the indices of its room and of those invited."""

    stated: Meeting
    room: int
    invited: tuple[int, ...]


@dataclass(frozen=True)
class Staff:
    source: str
    rooms: tuple[Place, ...]
    workers: tuple[Worker, ...]
    meetings: tuple[Booking, ...] = ()
    holidays: tuple[str, ...] = ()
    covered: tuple[date, date] | None = None
    notes: tuple[str, ...] = ()


def office_workers(counts: Mapping[str, int]) -> Staff:
    """Weekday office workers with the default habits: so many with a desk in each named zone."""
    rooms: list[Place] = []
    workers: list[Worker] = []
    for index, (zone, count) in enumerate(counts.items()):
        at = f"desks.{zone}"
        rooms.append(Place(zone, at))
        workers += [Worker("", at, People.model_construct(desk=zone), index, (index, AWAY), ())] * count
    if not workers:
        raise InputError("No zone has a desk, so there is nobody to simulate. Give at least one zone a count above 0.")
    return Staff("the office workers", tuple(rooms), tuple(workers))


def load_staff(path: Path) -> Staff:
    if kind_of(path) == ".json" or path.name.lower() == "config.txt":
        raise InputError(f"{path}: a SmartSPEC scenario is several files. Give the folder that holds them.")
    file, source = validate(StaffFile, read_toml(path), path), str(path)
    written = file.model_dump_json(exclude={"repeat"})
    if unused := [mark for mark in file.repeat if f"{{{mark}}}" not in written]:
        raise InputError(f"{path}: repeat.{unused[0]} is never used. Write {{{unused[0]}}} in a name, or remove it.")

    rooms = _Rooms(list(repeated(file.rooms, "rooms", file.repeat, source)))
    people = list(repeated(file.people, "people", file.repeat, source, file.habits))
    if not people:
        raise InputError(f"{path}: this lists 0 people. List some, in [[people]] tables.")
    limits.PEOPLE.check(sum(table.count for _, table in people), path)
    workers = [worker for at, table in people for worker in _workers(at, table, rooms)]
    places = rooms.places(workers)

    groups = _groups(workers)
    meetings, notes, invitations = [], [], 0
    for at, table in repeated(file.meetings, "meetings", file.repeat, source):
        meetings.append(booking := _booking(at, table, rooms, groups, len(workers)))
        limits.INVITATIONS.check(invitations := invitations + len(booking.invited), at)
        room = places[booking.room]
        guests = sum(workers[person].desk != booking.room for person in booking.invited)
        if guests > room.guest_seats:
            notes.append(
                f"{at} invites {counted(guests, 'guest')} to '{room.name}', which has seats for {room.guest_seats:g}. "
                "Those who find none stay at their desks."
            )
    return Staff(source, places, tuple(workers), tuple(meetings), file.holidays, file.covered, tuple(notes[:5]))


class _Rooms:
    """The rooms, found by name as zones are: whatever the letter case."""

    def __init__(self, rooms: Sequence[tuple[str, Room]]) -> None:
        self._rooms = rooms
        self._index: dict[str, int] = {}
        for index, (at, room) in enumerate(rooms):
            limits.ZONES.check(index + 1, at)
            if _key(room.name) in (OUTSIDE, DESK, "0"):
                raise InputError(
                    f"{at}: '{room.name}' has a meaning of its own, so no room can be named so. Rename it."
                )
            if self._index.setdefault(_key(room.name), index) != index:
                raise InputError(f"{at}: there is a room named '{room.name}' already. Give each its own name.")

    def find(self, name: str, what: str, others: Mapping[str, int] | None = None) -> int:
        if (index := self._index.get(_key(name), (others or {}).get(_key(name)))) is None:
            known = [*(others or ()), *(room.name for _, room in self._rooms)]
            raise InputError(f"{what} '{name}', which is not among the [[rooms]]. {suggest(name, known)}")
        return index

    def places(self, workers: Sequence[Worker]) -> tuple[Place, ...]:
        desks = Counter(worker.desk for worker in workers)
        for index, (at, room) in enumerate(self._rooms):
            if desks[index] > (room.capacity or inf):
                raise InputError(
                    f"{at}: {desks[index]} people have a desk in '{room.name}', but its capacity is {room.capacity}. "
                    "Raise the capacity, or move some desks."
                )
        return tuple(
            Place(room.name, at, (room.capacity or inf) - desks[index]) for index, (at, room) in enumerate(self._rooms)
        )


def _workers(at: str, table: People, rooms: _Rooms) -> list[Worker]:
    if table.arrive[1] >= table.leave[0]:
        raise InputError(
            f"{at}: they may arrive as late as {table.arrive[1]} and leave as early as {table.leave[0]}. "
            "Put all of `arrive` before `leave`, on a 24-hour clock; a working day cannot pass midnight."
        )
    if table.breaks and "breaks" in table.model_fields_set and not table.break_places:
        raise InputError(f"{at}: there are breaks but nowhere to take them. Add break_places, or set breaks = 0.")
    desk = rooms.find(table.desk, f"{at}: desk is")
    lunch, breaks = (
        tuple(rooms.find(name, f"{at}: {key} has", {OUTSIDE: AWAY, DESK: desk}) for name in getattr(table, key))
        for key in ("lunch_places", "break_places")
    )
    names = [f"{table.name} {number}" if table.name else "" for number in range(1, table.count + 1)]
    return [Worker(name, at, table, desk, lunch, breaks) for name in (names if table.count > 1 else [table.name or ""])]


def _groups(workers: Sequence[Worker]) -> dict[str, tuple[str, set[int]]]:
    """Whom each name, job and desk's room stands for, with its spelling."""
    spelt: dict[str, str] = {}
    members = defaultdict(set)
    for person, worker in enumerate(workers):
        for name in filter(None, (worker.stated.desk, worker.stated.job, worker.stated.name, worker.name)):
            spelt.setdefault(_key(name), name)
            members[_key(name)].add(person)
    return {key: (name, members[key]) for key, name in spelt.items()}


def _booking(at: str, table: Meeting, rooms: _Rooms, groups: Mapping[str, tuple[str, set[int]]], count: int) -> Booking:
    meeting = f"{at}: meeting '{table.name}'" if table.name else f"{at}: the meeting"
    room = rooms.find(table.room, f"{meeting} is in room")
    if minute_of_day(table.start) + table.minutes > 1440:
        raise InputError(f"{meeting} runs past midnight. Start it earlier, or shorten it.")
    invited = set(range(count)) if table.who is None else set()
    for name in table.who or ():
        if _key(name) not in groups:
            known = (spelling for spelling, _ in groups.values())
            raise InputError(f"{meeting} invites '{name}', which is nobody's name, job or desk. {suggest(name, known)}")
        invited |= groups[_key(name)][1]
    if not (invited and table.days and table.weeks):
        raise InputError(f"{meeting} has an empty `who`, `days` or `weeks`. Fill it in, or remove the meeting.")
    return Booking(table, room, tuple(sorted(invited)))


def _key(name: str) -> str:
    return identifier(name).casefold()
