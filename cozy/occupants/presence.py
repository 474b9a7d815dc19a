"""Who is where at the start of every round, and how many are in each zone on average during it."""

import json
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cozy.base.clock import Clock
from cozy.base.errors import InputError, counted, listing, suggest
from cozy.base.tables import identifier
from cozy.occupants.timing import Stays, place_generated, place_recorded
from cozy.occupants.trajectories import Trajectories
from cozy.scenario import Scenario
from cozy.scenario.settings import WEEKDAYS
from cozy.scoring.record import ABSENT

OUTSIDE = "outside"


class Sampled(NamedTuple):
    zone_of: NDArray[np.int16]  # By round and person, at the round's start; or ABSENT.
    mean_head_counts: NDArray[np.float64]  # By round and zone, weighted by time.
    notes: list[str]


def sample_presence(
    trajectories: Trajectories,
    people: Sequence[str],
    zones: Sequence[str],
    scenario: Scenario,
    clock: Clock,
    aliases: Sequence[str] = (),
    generated: bool = False,
) -> Sampled:
    """Presence in each round, with notes on what the trajectories do not cover.

    `aliases` are the zones' other names. `generated` says that the trajectories were made for this very clock.
    """
    columns = _columns(trajectories, people, scenario)
    zone_of_place, notes = _zones_of_places(trajectories, zones, aliases, scenario)
    covered: list[date] = []
    if generated:
        stays = place_generated(trajectories, clock)
    else:
        stays, covered, gaps = place_recorded(trajectories, scenario, clock)
        notes += gaps

    stays = _without_overlaps(stays, trajectories.person)
    indoors = zone_of_place[trajectories.place[stays.row]] != ABSENT
    stays = Stays(*(column[indoors] for column in stays))
    person, zone = columns[trajectories.person[stays.row]], zone_of_place[trajectories.place[stays.row]]
    mean_head_counts = _mean_head_counts(stays, zone, len(zones), clock)

    in_use = set(clock.to_wall(clock.times[mean_head_counts.any(axis=1)]).astype("datetime64[D]").tolist())
    opening_days = [day for day in covered if WEEKDAYS[day.weekday()] in scenario.control.opening_days]
    if empty := [day for day in opening_days if day not in in_use and day not in clock.holidays]:
        notes.append(
            f"Nobody comes in on {counted(len(empty), 'opening day')}: {listing(empty, 3)}. "
            "If the building is closed then, list them in a scenario's `holidays`."
        )
    return Sampled(_zones_at_round_starts(stays, person, zone, len(people), clock), mean_head_counts, notes)


def _without_overlaps(stays: Stays, person_of_row: NDArray[np.intp]) -> Stays:
    """Where two stays of one person overlap, the later row wins."""
    order = np.lexsort((stays.start_s, person_of_row[stays.row]))
    row, start_s, end_s = (column[order] for column in stays)
    person = person_of_row[row]
    overlapping = np.unique(person[1:][(person[1:] == person[:-1]) & (start_s[1:] < end_s[:-1])])
    clean = ~np.isin(person, overlapping)
    parts = [(row[clean], start_s[clean], end_s[clean])]
    for first, stop in zip(person.searchsorted(overlapping), person.searchsorted(overlapping, side="right")):
        own = slice(first, stop)
        edges = np.union1d(start_s[own], end_s[own])
        winner = np.full(len(edges) - 1, -1)
        for number, begin, end in sorted(
            zip(row[own], edges.searchsorted(start_s[own]), edges.searchsorted(end_s[own]))
        ):
            winner[begin:end] = number
        held = winner >= 0
        parts.append((winner[held], edges[:-1][held], edges[1:][held]))
    return Stays(*map(np.concatenate, zip(*parts)))


def _zones_at_round_starts(
    stays: Stays, person: NDArray[np.intp], zone: NDArray[np.int16], people: int, clock: Clock
) -> NDArray[np.int16]:
    """Each stay adds a step to its person's column, so a running sum gives the zone. Stays must not overlap."""
    steps = np.zeros((clock.rounds + 1, people), dtype=np.int16)
    steps[0] = ABSENT
    for seconds, step in ((stays.start_s, zone - ABSENT), (stays.end_s, ABSENT - zone)):
        next_round = -(-seconds // (clock.round_minutes * 60))
        np.add.at(steps, (next_round, person), step)
    return np.cumsum(steps[:-1], axis=0, dtype=np.int16)


def _mean_head_counts(stays: Stays, zone: NDArray[np.int16], zones: int, clock: Clock) -> NDArray[np.float64]:
    """An arrival adds person-seconds to the rest of its round and to every later round; a departure takes them off."""
    round_s = clock.round_minutes * 60
    steps = np.zeros((clock.rounds + 2, zones), dtype=np.int64)
    for seconds, sign in ((stays.start_s, 1), (stays.end_s, -1)):
        index, elapsed_s = np.divmod(seconds, round_s)
        np.add.at(steps, (index, zone), sign * (round_s - elapsed_s))
        np.add.at(steps, (index + 1, zone), sign * elapsed_s)
    return np.cumsum(steps[:-2], axis=0) / round_s


def _columns(trajectories: Trajectories, people: Sequence[str], scenario: Scenario) -> NDArray[np.intp]:
    column = {person.casefold(): index for index, person in enumerate(people)}
    unknown = [index for index, person in enumerate(trajectories.people) if person.casefold() not in column]
    if unknown:
        others = f" Nor do {counted(len(unknown) - 1, 'other')}." if len(unknown) > 1 else ""
        raise InputError(
            f"{trajectories.first_person_at[unknown[0]]}: person '{trajectories.people[unknown[0]]}' has no profile in "
            f"{scenario.profiles}, which lists {listing(people, 20)}.{others} Add a row for each, or leave out -p."
        )
    return np.array([column[person.casefold()] for person in trajectories.people], dtype=np.intp)


def _zones_of_places(
    trajectories: Trajectories, zones: Sequence[str], aliases: Sequence[str], scenario: Scenario
) -> tuple[NDArray[np.int16], list[str]]:
    by_name = {OUTSIDE: ABSENT, "0": ABSENT}
    for names in (aliases, zones):
        by_name |= {identifier(name).casefold(): index for index, name in enumerate(names) if name}
    by_place = {"0": ABSENT} if trajectories.places_are_spaces else dict(by_name)
    for space, zone in scenario.spaces.items():
        if (key := identifier(zone).casefold()) not in by_name:
            raise InputError(
                f"The scenario's spaces.{space} is '{zone}', which is not a zone. {suggest(zone, [*zones, OUTSIDE])}"
            )
        by_place[identifier(space).casefold()] = by_name[key]

    places = trajectories.places
    unknown = sorted(
        (place for place in places if place.casefold() not in by_place), key=lambda place: (len(place), place)
    )
    notes = []
    is_mapped = any(by_place.get(place.casefold(), ABSENT) != ABSENT for place in places)
    if unknown and trajectories.places_are_spaces and is_mapped:
        notes.append(f"People count as absent in the spaces that the scenario gives no zone: {listing(unknown, 30)}.")
    elif unknown:
        what = (
            "SmartSPEC space '{}' needs a zone" if trajectories.places_are_spaces else "the building has no zone '{}'"
        )
        lines = "\n".join(f'{json.dumps(place, ensure_ascii=False)} = "{OUTSIDE}"' for place in unknown[:30])
        advice = f"Choose from: {listing(zones, 20)}." if trajectories.places_are_spaces else suggest(unknown[0], zones)
        raise InputError(
            f"{trajectories.first_place_at[places.index(unknown[0])]}: {what.format(unknown[0])}. {advice}\n"
            f'To map such names, put these lines in a TOML file, with a zone for each "{OUTSIDE}" that is not, '
            f"and pass it as --scenario:\n\n[spaces]\n{lines}"
        )
    return np.array([by_place.get(place.casefold(), ABSENT) for place in places], dtype=np.int16), notes
