"""A staff list's movements: planned visits are given seats, and the rest of each working day is spent at the desk."""

from collections.abc import Sequence
from datetime import date
from heapq import heappush, heapreplace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cozy.base.clock import Clock
from cozy.base.tables import identifier
from cozy.generate.people.population import GeneratedTrajectories, Label, Population, Space, numbered
from cozy.generate.people.staff import AWAY, Staff
from cozy.generate.people.visits import AT_DESK, Ints, Planner, Visits
from cozy.occupants.profiles import Person, seeded_people

_PERSON_DAYS_AT_ONCE = 40_000  # Bounds the working memory. Days are independent, so it changes no result.
_MINUTES = 1441  # From 00:00 to 24:00, both included.


def generate_from_staff(staff: Staff, clock: Clock, seed: int) -> Population:
    planner, dates, ids = Planner(staff, seed), clock.dates, numbered(len(staff.workers))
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
        stated = {key: value for key in Person._fields[1:] if (value := getattr(worker.stated, key, None)) is not None}
        people.append(drawn._replace(**stated)._replace(name=worker.name or None))
        labels.append(Label(worker.name, worker.stated.job or "", staff.rooms[worker.desk].name))
    spaces = tuple(Space(number, room.name) for number, room in enumerate(staff.rooms, start=1))
    return Population(trajectories, tuple(people), staff.notes, tuple(labels), spaces, event, staff.holidays)


def _stays(planner: Planner, seats: NDArray[np.float64], dates: Sequence[date]) -> tuple[NDArray[Any], ...]:
    """Some days' stays, as columns of person, place, start, end and event."""
    arrive, leave, wished = planner.plan(dates)
    luck = planner.draws.uniform("people/queue", [day.toordinal() * 1440 for day in dates])
    seated = _seated(wished, seats, planner.desk, luck)
    visits = Visits(*(column[seated] for column in wished))

    # Each move lasts until the next. Of moves in one minute the last listed holds, as the sort is stable.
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


def _seated(visits: Visits, seats: NDArray[np.float64], desk: Ints, luck: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which visits find a seat: first come, first served, and by luck among those who come together."""
    (queue,) = (np.isfinite(seats[visits.place]) & (visits.place != desk[visits.person])).nonzero()
    day, person, place, start, end, _ = (column[queue] for column in visits)
    start, end = day * _MINUTES + start, day * _MINUTES + end
    order = np.lexsort((luck[day, person], start))

    seated, limits = np.ones(len(visits.day), dtype=bool), seats.tolist()
    taken_until: list[list[int]] = [[] for _ in limits]  # A heap for each room, with an entry for each seat used.
    for visit, room, begin, until in zip(*(column[order].tolist() for column in (queue, place, start, end))):
        heap = taken_until[room]
        if heap and heap[0] <= begin:
            heapreplace(heap, until)
        elif len(heap) < limits[room]:
            heappush(heap, until)
        else:
            seated[visit] = False
    return seated
