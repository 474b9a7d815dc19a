"""Who is in the building and when: read from files, or generated from a staff list or the building itself."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import TypeAlias

import numpy as np

from cozy.base import limits
from cozy.base.clock import Clock
from cozy.base.draws import Draws
from cozy.base.errors import InputError, counted, listing, suggest
from cozy.base.files import find_in, kind_of
from cozy.base.tables import identifier
from cozy.building.protocol import Description, Occupancy, Zone
from cozy.generate.people import Spec, generate, head_count, load_spec, office_workers
from cozy.generate.people.staff import Staff
from cozy.occupants.crowd import Cast
from cozy.occupants.presence import sample_presence
from cozy.occupants.profiles import Person, Profiles, read_profiles, seeded_people
from cozy.occupants.trajectories import Trajectories, read_trajectories
from cozy.scenario import Scenario
from cozy.scenario.in_memory import FrameCopy
from cozy.scenario.settings import DateOrder
from cozy.scoring.record import ABSENT

AREA_PER_WORKER_M2 = 18.6  # 200 ft², the density of the DOE reference offices.
WORKERS_WITHOUT_AREA = 4

Source: TypeAlias = "Trajectories | Spec | None"


def read_occupants(
    path: Path | FrameCopy | None, date_order: DateOrder | None = None
) -> tuple[Source, tuple[date, date] | None]:
    """What `-o` names, and the first and last day that it covers, if it is dated."""
    if path is None:
        return None, None
    source: Trajectories | Spec
    if isinstance(path, Path) and (kind_of(path) == ".toml" or find_in(path, "Spaces.json")):
        source = load_spec(path)
    else:
        source = read_trajectories(path, date_order)
    return source, source.covered


def listed_holidays(source: Source) -> tuple[str, ...]:
    return source.holidays if isinstance(source, Staff) else ()


def places_used(source: Source, scenario: Scenario) -> frozenset[str] | None:
    """Every name for a zone that the occupants can visit, whatever the seed and period. None if none are given."""
    if source is None:
        return frozenset(scenario.desks) or None
    if isinstance(source, Trajectories):
        places, are_spaces = source.places, source.places_are_spaces
    elif isinstance(source, Staff):
        places, are_spaces = tuple(room.name for room in source.rooms), False
    else:
        places, are_spaces = tuple(map(str, source.spaces)), True
    zone_of_space = {identifier(space).casefold(): zone for space, zone in scenario.spaces.items()}
    return frozenset(zone_of_space.get(place.casefold(), "" if are_spaces else place) for place in places) - {""}


def make_cast(source: Source, scenario: Scenario, building: Description, clock: Clock) -> Cast:
    """The run's people and where each is. Without a source, the building's schedules or desks give them."""
    limits.ZONES.check(len(building.zones), scenario.building)
    notes: tuple[str, ...] = ()
    if source is None:
        if building.own_occupancy and not scenario.desks:
            return _from_schedules(building.own_occupancy(), scenario, building.zones, clock)
        desks, how = _desks(scenario.desks, building)
        _check_size(sum(desks.values()), building.zones, clock, f"The desks of {scenario.building}")
        shown = listing((f"{count} in {zone}" for zone, count in desks.items()), 8)
        notes = (
            f"No occupants are given, so {counted(sum(desks.values()), 'office worker')} are generated {how}: {shown}.",
        )
        source = office_workers(desks)

    _check_size(_head_count(source), building.zones, clock, source.source)
    if isinstance(source, Trajectories):
        in_order = sorted(source.people, key=lambda person: (len(person) if person.isdigit() else math.inf, person))
        trajectories, people = source, seeded_people(in_order, scenario.seed)
        notes = source.notes
        if not scenario.profiles:
            notes += ("No profiles are given, so they are drawn from the seed.",)
    else:
        if isinstance(source, Staff):
            source = replace(source, holidays=())  # The clock has them, unless the scenario states others.
        population = generate(source, _wall_clock_days(clock, source.covered), scenario.seed)
        trajectories, people, notes = population.trajectories, population.people, (*notes, *population.notes)

    profiles = _profiles(scenario, people, trajectories.people)
    if scenario.profiles:
        profiles = _only_those_seen(profiles, trajectories)
    people = tuple(person._replace(name=person.name or trajectories.names.get(person.id)) for person in profiles.people)
    ids = [person.id for person in people]
    names, aliases = [zone.name for zone in building.zones], [zone.alias for zone in building.zones]
    zone_of, mean_head_counts, gaps = sample_presence(
        trajectories, ids, names, scenario, clock, aliases, generated=source is not trajectories
    )
    return Cast(people, zone_of, mean_head_counts, (*notes, *profiles.notes, *gaps))


def _only_those_seen(profiles: Profiles, trajectories: Trajectories) -> Profiles:
    """Leave out the profiles of people who never come. Each would add a zero to `equality`, and shrink its spread."""
    named = {person.casefold() for person in trajectories.people}
    kept = tuple(person for person in profiles.people if person.id.casefold() in named)
    unseen = [person.id for person in profiles.people if person.id.casefold() not in named]
    if not unseen or len(kept) != len(named):  # If someone has no profile, the error that follows lists them all.
        return profiles
    note = f"These profiles are left out, since no trajectory names them: {listing(unseen, 5)}."
    return Profiles(kept, (*profiles.notes, note))


def _wall_clock_days(clock: Clock, covered: tuple[date, date] | None) -> Clock:
    """The days to generate. In summer, the run's last hour is on the wall clock's next day."""
    earliest, latest = covered or (date.min, date.max)
    last_minute = clock.clock_time(clock.rounds) - timedelta(minutes=1)
    first = min(clock.start, max(clock.clock_time(0).date(), earliest))
    last = max(clock.dates[-1], min(last_minute.date(), latest))
    return replace(clock, start=first, days=(last - first).days + 1)


def _head_count(source: "Trajectories | Spec") -> int:
    return len(source.people) if isinstance(source, Trajectories) else head_count(source)


def _check_size(people: float, zones: Sequence[Zone], clock: Clock, source: object) -> None:
    limits.PEOPLE.check(people, source)
    limits.ROUND_RECORDS.check((people + len(zones)) * clock.rounds, f"{source}, for {counted(clock.days, 'day')}")


def _profiles(scenario: Scenario, otherwise: tuple[Person, ...], wanted: Sequence[str]) -> Profiles:
    return read_profiles(scenario.profiles, scenario.seed, wanted) if scenario.profiles else Profiles(otherwise, ())


def _desks(stated: Mapping[str, int], building: Description) -> tuple[dict[str, int], str]:
    zones = building.zones
    names = {name.casefold(): zone.name for zone in zones for name in (zone.alias, zone.name) if name}
    for name in stated:
        if name.casefold() not in names:
            raise InputError(
                f"The scenario's desks.{name} is not a zone. {suggest(name, (zone.name for zone in zones))}"
            )
    if stated:
        desks, how = {names[name.casefold()]: count for name, count in stated.items()}, "from the scenario's desks"
    else:
        areas_m2 = {zone.name: zone.floor_area_m2 for zone in building.observed_zones}
        desks = {
            name: max(round(area / AREA_PER_WORKER_M2), 1) if area else WORKERS_WITHOUT_AREA
            for name, area in areas_m2.items()
        }
        how = (
            f"at {AREA_PER_WORKER_M2} m² each"
            if all(areas_m2.values())
            else "by a guess, for want of floor areas ([desks] sets them)"
        )
    if not any(desks.values()):
        raise InputError("The scenario's desks are all 0. Put somebody in a zone.")
    return {zone: count for zone, count in desks.items() if count}, how


def _from_schedules(occupancy: Occupancy, scenario: Scenario, zones: Sequence[Zone], clock: Clock) -> Cast:
    """Each day a zone's people line up in a new order, and the schedule lets in the first so many.

    Whole people feel and vote. Their heat is the schedule's own, unrounded.
    """
    sizes = np.ceil(np.maximum(occupancy.design_counts, occupancy.head_counts.max(axis=0)) - 1e-9)
    _check_size(sizes.sum(), zones, clock, f"The People objects of {scenario.building}")
    sizes = sizes.astype(int)
    home = np.repeat(np.arange(len(zones), dtype=np.int16), sizes)
    ids = [str(number) for number in range(1, len(home) + 1)]
    profiles = _profiles(scenario, seeded_people(ids, scenario.seed), ())
    if len(profiles.people) != len(ids):
        raise InputError(
            f"{scenario.profiles} has {len(profiles.people)} profiles, "
            f"but the model's People objects hold {len(ids)} people. "
            "Give a row for each, in the order of the zones, or leave out -p."
        )

    people, by_zone = Draws(scenario.seed, ids), Draws(scenario.seed, [zone.name for zone in zones])
    first_of_zone = (np.cumsum(sizes) - sizes)[home]
    zone_of = np.empty((clock.days, clock.rounds_per_day, len(ids)), dtype=np.int16)
    scheduled = occupancy.head_counts.reshape(clock.days, clock.rounds_per_day, -1)
    for index, day in enumerate(clock.dates):
        minute = day.toordinal() * 1440
        place_in_line = np.argsort(np.lexsort((people.uniform("schedule/order", minute), home))) - first_of_zone
        whole = np.floor(scheduled[index] + by_zone.uniform("schedule/rounding", minute))  # Right on average.
        zone_of[index] = np.where(place_in_line < whole[:, home], home, ABSENT)
    note = (
        f"No occupants are given, so {counted(len(ids), 'person', 'people')} in "
        f"{counted(int((sizes > 0).sum()), 'zone')} "
        "are generated from the model's own People objects and schedules."
    )
    if not ids:
        note = "No occupants are given, and the model's People objects hold nobody. Pass -o, or set [desks]."
    return Cast(
        profiles.people, zone_of.reshape(clock.rounds, len(ids)), occupancy.head_counts, (note, *profiles.notes)
    )
