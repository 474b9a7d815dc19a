"""A staff list's movements. Visits are planned and given seats; the rest of a working day is spent at the desk.

Arrays are by day and person, and times are in minutes from midnight.
"""

from collections.abc import Sequence
from datetime import date
from heapq import heappush, heapreplace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cozy.base.clock import Clock
from cozy.base.draws import Draws
from cozy.base.tables import identifier
from cozy.generate.people.population import GeneratedTrajectories, PersonDetails, Population, Space, numbered
from cozy.generate.people.staff import AWAY, Staff
from cozy.occupants.profiles import Person, seeded_people
from cozy.scenario.settings import WEEKDAYS, minute_of_day

Ints = NDArray[np.int64]

AT_DESK, AT_LUNCH, ON_BREAK, FIRST_MEETING = 1, 2, 3, 4  # The EventID column of data.csv.


class Visits(NamedTuple):
    """Spells away from the desk. A person's spells lie within their working day, and never overlap."""

    day: Ints
    person: Ints
    place: Ints
    start: Ints
    end: Ints
    event: Ints


class _Pause(NamedTuple):
    """Lunch or one of the breaks, as arrays by day and person."""

    event: int
    taken: NDArray[np.bool_]
    place: Ints
    start: Ints
    minutes: Ints

    def overlaps(self, start: Ints | int, end: Ints | int) -> NDArray[np.bool_]:
        return (self.start < end) & (self.start + self.minutes > start)


class _Planner:
    """A staff list's habits as arrays by person, from which any days can be planned."""

    def __init__(self, staff: Staff, seed: int) -> None:
        workers, ids = staff.workers, numbered(len(staff.workers))
        habits = [worker.stated for worker in workers]
        self.draws = Draws(seed, ids)
        self.desk = np.array([worker.desk for worker in workers])
        self._holidays = set(staff.holidays)
        self._works = np.array([[day in each.days for each in habits] for day in WEEKDAYS])
        self._absence = np.array([each.absence for each in habits])
        self._windows = {
            key: np.array([list(map(minute_of_day, getattr(each, key))) for each in habits]).T
            for key in ("arrive", "leave", "lunch")
        }
        self._lunch_minutes = np.array([each.lunch_minutes for each in habits])
        self._break_minutes = np.array([each.break_minutes for each in habits])
        self._breaks = np.array([worker.stated.breaks if worker.break_places else 0 for worker in workers])
        self._lunch_places = _choices([worker.lunch_places or (worker.desk,) for worker in workers])
        self._break_places = _choices([worker.break_places or (worker.desk,) for worker in workers])
        self._meetings = [
            (FIRST_MEETING + number, booking, Draws(seed, [ids[person] for person in booking.invited]))
            for number, booking in sorted(enumerate(staff.meetings), key=lambda each: each[1].stated.start)
        ]

    def plan(self, dates: Sequence[date]) -> tuple[Ints, Ints, Visits]:
        """Arrivals, departures and visits. Whoever does not come arrives and leaves at minute 0."""
        midnights = np.array([day.toordinal() * 1440 for day in dates])
        is_open = np.array([not {f"{day:%m-%d}", day.isoformat()} & self._holidays for day in dates])
        comes = is_open[:, None] & self._works[[day.weekday() for day in dates]]
        comes &= self.draws.uniform("people/absence", midnights) > self._absence
        arrive, leave = (self._time(key, midnights) * comes for key in ("arrive", "leave"))

        meetings, booked = self._attend(dates, midnights, arrive, leave)
        lunch = self._lunch(midnights, arrive, leave, meetings)
        pauses = [lunch, *self._short_breaks(midnights, arrive, leave, lunch, meetings)]
        visits = list(meetings)
        for pause in pauses:
            taken = pause.taken & (pause.place != self.desk)
            for room in np.intersect1d(list(booked), pause.place[taken]).tolist():
                for held, start, end in booked[room]:
                    taken &= ~(held[:, None] & (pause.place == room) & pause.overlaps(start, end))
            day, person = taken.nonzero()
            begin, event = pause.start[taken], np.full_like(day, pause.event)
            visits.append(Visits(day, person, pause.place[taken], begin, begin + pause.minutes[person], event))
        return arrive, leave, Visits(*map(np.concatenate, zip(*visits)))

    def _time(self, key: str, midnights: Ints) -> Ints:
        """A minute within a window: the mean of one draw for the person and one for the day."""
        earliest, latest = self._windows[key]
        share = (self.draws.uniform(f"people/{key}/habit") + self.draws.uniform(f"people/{key}", midnights)) / 2
        return np.asarray(earliest + np.rint(share * (latest - earliest)), dtype=np.int64)

    def _place(self, choices: tuple[Ints, Ints], purpose: str, midnights: Ints) -> Ints:
        places, counts = choices
        picks = (self.draws.uniform(purpose, midnights) * counts).astype(np.int64)
        return np.asarray(places[np.arange(len(counts)), picks])

    def _attend(
        self, dates: Sequence[date], midnights: Ints, arrive: Ints, leave: Ints
    ) -> tuple[list[Visits], dict[int, list[tuple[NDArray[np.bool_], int, int]]]]:
        """Each meeting's visits, earliest meeting first; and by room, the days and minutes for which it is booked."""
        weekdays = np.array([WEEKDAYS[day.weekday()] for day in dates])
        weeks = np.array([(day.day + 6) // 7 for day in dates])
        free_from = arrive.copy()
        visits, booked = [], dict[int, list[tuple[NDArray[np.bool_], int, int]]]()
        for event, (stated, room, invited), draws in self._meetings:
            start = minute_of_day(stated.start)
            held = np.isin(weekdays, stated.days) & np.isin(weeks, stated.weeks)
            booked.setdefault(room, []).append((held, start, start + stated.minutes))
            goes = draws.uniform(f"people/meeting/{event}", midnights) < stated.attendance
            day, guest = (held[:, None] & goes).nonzero()
            person = np.array(invited)[guest]
            begin = np.maximum(start, free_from[day, person])
            end = np.minimum(start + stated.minutes, leave[day, person])
            day, person, begin, end = (column[begin < end] for column in (day, person, begin, end))
            free_from[day, person] = end
            visits.append(Visits(day, person, np.full_like(day, room), begin, end, np.full_like(day, event)))
        return visits, booked

    def _lunch(self, midnights: Ints, arrive: Ints, leave: Ints, meetings: Sequence[Visits]) -> _Pause:
        start, minutes = self._time("lunch", midnights), self._lunch_minutes
        for meeting in meetings:
            wished = start[meeting.day, meeting.person]
            clashes = (wished < meeting.end) & (wished + minutes[meeting.person] > meeting.start)
            start[meeting.day, meeting.person] = np.where(clashes, meeting.end, wished)
        taken = (minutes > 0) & (start >= arrive) & (start + minutes <= leave)
        return _Pause(AT_LUNCH, taken, self._place(self._lunch_places, "people/lunch/place", midnights), start, minutes)

    def _short_breaks(
        self, midnights: Ints, arrive: Ints, leave: Ints, lunch: _Pause, meetings: Sequence[Visits]
    ) -> list[_Pause]:
        """One break in each equal part of the working day, unless lunch or a meeting is in its way."""
        part, minutes = (leave - arrive) // np.maximum(self._breaks, 1), self._break_minutes
        pauses = []
        for number in range(self._breaks.max()):
            offset = self.draws.uniform(f"people/break/{number}", midnights) * (part - minutes)
            start = arrive + number * part + offset.astype(np.int64)
            taken = (
                (number < self._breaks) & (part >= minutes) & ~(lunch.taken & lunch.overlaps(start, start + minutes))
            )
            for meeting in meetings:
                wished = start[meeting.day, meeting.person]
                clear = (wished >= meeting.end) | (wished + minutes[meeting.person] <= meeting.start)
                taken[meeting.day, meeting.person] &= clear
            place = self._place(self._break_places, f"people/break/{number}/place", midnights)
            pauses.append(_Pause(ON_BREAK, taken, place, start, minutes))
        return pauses


def _choices(places: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    """Each person's places, padded to one length; and how many each has."""
    counts = np.array([len(own) for own in places])
    most = int(counts.max())
    return np.array([[*own, *[0] * (most - len(own))] for own in places]), counts


_PERSON_DAYS_AT_ONCE = 40_000  # Bounds the working memory. Days are independent, so it changes no result.
_MINUTES = 1441  # From 00:00 to 24:00, both included.


def generate_from_staff(staff: Staff, clock: Clock, seed: int) -> Population:
    planner, dates, ids = _Planner(staff, seed), clock.dates, numbered(len(staff.workers))
    seats = np.array([*(room.guest_seats for room in staff.rooms), np.inf])  # The last is AWAY's.
    step = max(1, _PERSON_DAYS_AT_ONCE // len(ids))
    parts = [_stays(planner, seats, dates[first : first + step]) for first in range(0, len(dates), step)]
    person, place, start, end, event = map(np.concatenate, zip(*parts))
    trajectories = GeneratedTrajectories(
        source=staff.source,
        people=ids,
        places=tuple(identifier(room.name) for room in staff.rooms),
        person=person,
        place=place,
        start=start,
        end=end,
        first_person_at=tuple(worker.at for worker in staff.workers),
        first_place_at=tuple(room.at for room in staff.rooms),
        places_are_spaces=False,
        notes=(),
        period=(dates[0], dates[-1]),
    )
    people, labels = [], []
    for drawn, worker in zip(seeded_people(ids, seed), staff.workers):
        stated = worker.stated.model_dump(include=set(Person._fields) - {"name"}, exclude_none=True)
        people.append(drawn._replace(**stated, name=worker.name or None))
        labels.append(PersonDetails(worker.name, worker.stated.job or "", staff.rooms[worker.desk].name))
    spaces = tuple(Space(number, room.name) for number, room in enumerate(staff.rooms, start=1))
    return Population(trajectories, tuple(people), staff.notes, tuple(labels), spaces, event, staff.holidays)


def _stays(planner: _Planner, seats: NDArray[np.float64], dates: Sequence[date]) -> tuple[NDArray[Any], ...]:
    """Some days' stays, as columns of person, place, start, end and event."""
    arrive, leave, wished = planner.plan(dates)
    priority = planner.draws.uniform("people/queue", [day.toordinal() * 1440 for day in dates])
    seated = _seated(wished, seats, planner.desk, priority)
    visits = Visits(*(column[seated] for column in wished))

    # A stay lasts from one move to the next. Of several moves in one minute, the stable sort keeps the last listed.
    day, person = (arrive < leave).nonzero()
    moves: list[tuple[Ints, Ints, Ints, Ints | int, Ints | int]] = [
        (day, person, arrive[day, person], planner.desk[person], AT_DESK),
        (visits.day, visits.person, visits.end, planner.desk[visits.person], AT_DESK),
        (visits.day, visits.person, visits.start, visits.place, visits.event),
        (day, person, leave[day, person], AWAY, 0),
    ]
    day, person, minute, place, event = map(np.concatenate, zip(*(np.broadcast_arrays(*move) for move in moves)))
    order = np.argsort((day * len(planner.desk) + person) * _MINUTES + minute, kind="stable")
    this, following = order[:-1], order[1:]
    lasts = (place[this] != AWAY) & (minute[this] < minute[following])
    this, following = this[lasts], following[lasts]
    midnight = np.array(dates, dtype="datetime64[s]")[day[this]]
    start, end = (midnight + minute[index].astype("timedelta64[m]") for index in (this, following))
    return person[this], place[this], start, end, event[this].astype(np.int32)


def _seated(visits: Visits, seats: NDArray[np.float64], desk: Ints, priority: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which visits find a seat: first come, first served, and by a drawn priority among those who come together."""
    (queue,) = (np.isfinite(seats[visits.place]) & (visits.place != desk[visits.person])).nonzero()
    day, person, place, start, end, _ = (column[queue] for column in visits)
    start, end = day * _MINUTES + start, day * _MINUTES + end
    order = np.lexsort((priority[day, person], start))

    seated, capacities = np.ones(len(visits.day), dtype=bool), seats.tolist()
    taken_until: list[list[int]] = [[] for _ in capacities]  # A heap for each room, with an entry for each seat used.
    for visit, room, begin, until in zip(*(column[order].tolist() for column in (queue, place, start, end))):
        heap = taken_until[room]
        if heap and heap[0] <= begin:
            heapreplace(heap, until)
        elif len(heap) < capacities[room]:
            heappush(heap, until)
        else:
            seated[visit] = False
    return seated
