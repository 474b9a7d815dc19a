"""Sampling trajectories at the start of every round."""

import json
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cozy.clock import Clock
from cozy.errors import InputError, counted, listing, suggest
from cozy.occupants.trajectories import Trajectories
from cozy.scenario import Scenario
from cozy.scenario.period import in_year
from cozy.scenario.settings import WEEKDAYS
from cozy.scoring.record import ABSENT
from cozy.tables import identifier

OUTSIDE = "outside"


def sample_presence(
    trajectories: Trajectories,
    people: Sequence[str],
    zones: Sequence[str],
    scenario: Scenario,
    clock: Clock,
    aliases: Sequence[str] = (),
    covers_run: bool = False,
) -> tuple[NDArray[np.int16], list[str]]:
    """Each person's zone in each round, or ABSENT; and notes on what the trajectories do not cover.

    `aliases` are the zones' other names. `covers_run` says that the trajectories were generated for this very clock.
    """
    columns = _columns(trajectories, people, scenario)
    zone_of_place, notes = _zones_of_places(trajectories, zones, aliases, scenario)

    # With `year` set, a day of the run reads the trajectories' day of the same month and number.
    first, last = (clock.start, clock.dates[-1]) if covers_run else trajectories.covered
    shift = 0 if covers_run else (scenario.year or first.year) - first.year
    sources = [in_year(day, day.year - shift) for day in clock.dates]
    covered = [index for index, day in enumerate(sources) if day and first <= day <= last]
    if not covered and shift:
        raise InputError(
            f"The scenario's year moves {trajectories.source} ({first} to {last}) to {scenario.year}, but the run is "
            f"{clock.start} to {clock.dates[-1]}. Give --start as MM-DD, within those days."
        )
    if not covered:
        raise InputError(
            f"{trajectories.source} covers {first} to {last}, but the run is {clock.start} to {clock.dates[-1]}. "
            "Choose another --start, or set `year` in a scenario to match the trajectories by month and day."
        )
    day_offsets = np.arange(clock.rounds_per_day) * np.timedelta64(clock.round_minutes, "m")
    times = (np.array([sources[index] for index in covered], dtype="datetime64[s]")[:, None] + day_offsets).ravel()

    sampled = np.full((len(times), len(people)), ABSENT, dtype=np.int16)
    begins, ends = np.searchsorted(times, trajectories.start), np.searchsorted(times, trajectories.end)
    seen = begins < ends
    stays = (begins[seen], ends[seen], columns[trajectories.person[seen]], zone_of_place[trajectories.place[seen]])
    for begin, end, column, zone in zip(*stays):
        sampled[begin:end, column] = zone
    by_day = np.full((clock.days, clock.rounds_per_day, len(people)), ABSENT, dtype=np.int16)
    by_day[covered] = sampled.reshape(len(covered), clock.rounds_per_day, len(people))

    if outside := [str(clock.dates[index]) for index in sorted(set(range(clock.days)) - set(covered))[:4]]:
        days = counted(clock.days - len(covered), "day")
        notes.append(f"The trajectories do not cover {days} of the run, from {outside[0]}: nobody is present then.")
    opening_days = {WEEKDAYS.index(day) for day in scenario.control.opening_days}
    dates, occupied = clock.dates, (by_day != ABSENT).any(axis=(1, 2))
    if not covers_run and (
        empty := [dates[index] for index in covered if dates[index].weekday() in opening_days and not occupied[index]]
    ):
        notes.append(f"Nobody comes in on {counted(len(empty), 'opening day')}: {listing(empty, 3)}.")
    return by_day.reshape(clock.rounds, len(people)), notes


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
