"""A household in its house, as the files of an ordinary scenario."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import groupby
from pathlib import Path

from cozy.base.clock import STANDARD, Clock
from cozy.base.files import naming, write_file
from cozy.building.energyplus.model import Model
from cozy.building.energyplus.named_points import OFFERED
from cozy.building.energyplus.zones import PEOPLE_TARGET
from cozy.demand.events import ROUND
from cozy.demand.home import BASE, Home
from cozy.demand.household import Household
from cozy.demand.plan import ROUND_MINUTES
from cozy.demand.validation import LEAST_GAP_K
from cozy.demand.variation import Days
from cozy.generate.resolve import model_of_plan
from cozy.scenario import Scenario
from cozy.scenario.settings import Envelope

_ANY_RATE_K_PER_H = 100.0  # A home's thermostat may jump, so what was agreed to is what runs.
_PROFILE = ("id", "gender", "age", "weight_level", "offset_k", "slope")


def heat_shares(home: Home) -> dict[str, float]:
    """Of each device's power, what warms the house. The tank and the car stand outside it."""
    return dict.fromkeys(home.movable, 0.0) | {BASE: 1.0} | {chore.name: chore.heat_share for chore in home.chores}


def house_scenario(
    settled: Scenario, household: Household, days: Days, clock: Clock, folder: Path, shift: timedelta = timedelta(0)
) -> tuple[Scenario, tuple[str, ...]]:
    """A scenario whose files are written to `folder`, and notes on the floor plan.

    It runs in standard time, with the household's routines `shift` earlier.
    """
    assert settled.building and settled.weather
    model, notes = model_of_plan(settled.building, settled.weather)
    _add_devices(model, household.home)
    building = folder / "house.idf"
    write_file(building, model.to_idf().encode())
    people = ([getattr(member.person, key) for key in _PROFILE] for member in household.members)
    stays = _stays(household, days, model, clock, shift)
    safe_c = household.home.safe_c
    scenario = Scenario(
        building=building,
        city=settled.city,
        weather=settled.weather,
        occupants=_write(folder / "stays.csv", "person,zone,start,end", stays),
        profiles=_write(folder / "people.csv", ",".join(_PROFILE), people),
        seed=settled.seed,
        co2=False,
        timezone=STANDARD,
        start=clock.start.isoformat(),
        days=clock.days,
        round_minutes=ROUND_MINUTES,
        envelope=Envelope(
            heating_c=safe_c, cooling_c=safe_c, min_gap_k=LEAST_GAP_K, max_rate_k_per_h=_ANY_RATE_K_PER_H
        ),
    )
    return scenario, notes


def _add_devices(model: Model, home: Home) -> None:
    """They take the place of the generator's lights and equipment, and are spread over the rooms by area."""
    for kind in ("Lights", "ElectricEquipment"):
        model.objects.pop(kind, None)
    areas_m2 = {room: fields["floor_area"] for room, fields in model.all("Zone").items()}
    for device, heat_share in heat_shares(home).items():
        model.add("Schedule:Constant", OFFERED + device, schedule_type_limits_name="Number", hourly_value=0.0)
        for room, area_m2 in areas_m2.items():
            model.add(
                "ElectricEquipment",
                f"{room}: {device}",
                **{PEOPLE_TARGET: room},
                schedule_name=OFFERED + device,
                design_level_calculation_method="EquipmentLevel",
                design_level=area_m2 / sum(areas_m2.values()),
                fraction_radiant=0.3 * heat_share,
                fraction_lost=1 - heat_share,
            )


def _stays(
    household: Household, days: Days, model: Model, clock: Clock, shift: timedelta
) -> Iterator[tuple[str, str, datetime, datetime]]:
    midnight = datetime.combine(clock.start, time())
    eve = datetime.combine(clock.start - timedelta(days=2), time.fromisoformat(household.home.day_starts))
    starts = [eve + timedelta(days=index) for index in range(clock.days + 3)]  # They cover the clock at any shift.
    first = (midnight + shift - eve) // ROUND
    for member in household.members:
        presence = [at_home for start in starts for at_home in days.at_home(member, start)]
        start, room = midnight, member.room or next(iter(model.all("Zone")))
        for at_home, rounds in groupby(presence[first : first + clock.rounds]):
            end = start + ROUND * len(list(rounds))
            if at_home:
                yield member.person.id, room, start, end
            start = end


def _write(path: Path, header: str, rows: Iterable[Sequence[object]]) -> Path:
    with naming(path), path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path
