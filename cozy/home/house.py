"""A household's house on EnergyPlus: the scenario that stands for it, and running it a day at a time."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cozy.base.clock import STANDARD, Clock
from cozy.base.errors import InputError, suggest
from cozy.base.files import naming, write_file
from cozy.building.energyplus.model import Model
from cozy.building.energyplus.named_points import OFFERED
from cozy.building.energyplus.zones import PEOPLE_TARGET
from cozy.control.contract import Actions, Band
from cozy.generate.building import load_plan
from cozy.generate.resolve import is_plan, model_of_plan
from cozy.home.devices import BASE, DAY, ROUND, ROUND_HOURS, ROUND_MINUTES, ROUNDS, Floats, Home, Series
from cozy.home.household import STEADY, Household, Variation
from cozy.home.plans import LEAST_GAP_K, Operation, Plan, Trace, operate, timed_plan
from cozy.home.regions import clock_shift, local_clock
from cozy.home.variation import HouseholdDays, carried_out
from cozy.scenario import Scenario
from cozy.scenario.settings import Envelope
from cozy.scoring.energy import J_PER_KWH
from cozy.scoring.result import Result
from cozy.simulation.loop import Simulation

_SETTLING_DAYS = 2  # Ordinary days before the first, so that the initial state of walls and tank has no effect.
_PERSON_KW = 0.075  # Sensible heat at rest. The engine has its own figure; this is for methods' models.


@dataclass(frozen=True)
class Day:
    """The record of one simulated household day."""

    home: Home  # With that day's chores, arrival and distance.
    operation: Operation
    trace: Trace
    sensations: Mapping[str, Floats]  # By member and round; NaN while they are out.
    asleep: Mapping[str, NDArray[np.bool_]]  # By member and round.

    @property
    def waking_sensations(self) -> dict[str, Floats]:
        """Sensations with NaN during sleep too, since the twins were fitted to people who were awake."""
        return {name: np.where(self.asleep[name], np.nan, felt) for name, felt in self.sensations.items()}


class House:
    """A running simulation of a house. The household lives by the wall clock, `shift` ahead of standard time."""

    def __init__(
        self, simulation: Simulation, household: Household, days: HouseholdDays, shift: timedelta, notes: Sequence[str]
    ) -> None:
        self._days, self._shift = days, shift
        self._simulation, self._household, self._home, self._notes = simulation, household, household.home, notes
        world = simulation.world
        description = world.blueprint.description
        assert description.weather
        self._zones = [zone.name for zone in description.zones]
        areas_m2 = np.array([zone.floor_area_m2 for zone in description.zones])
        self._area_shares = (areas_m2 / areas_m2.sum()).tolist()
        self._outdoor_c, solar_w_m2 = description.weather.by_round(world.clock)
        self._solar_w_m2 = np.full(world.clock.rounds, np.nan) if solar_w_m2 is None else solar_w_m2
        self.state = self._home.leanest_state
        while self._clock_time() != self._home.day_starts:
            self._idle()
        self._date = (simulation.observe().time + shift).date()  # On which the coming day begins.
        self.settling = [self.live(self.ordinary) for _ in range(_SETTLING_DAYS)]

    @property
    def expected(self) -> Home:
        """The coming day's devices, as far as they are known when it begins."""
        return self._days.on(self._date).expected

    @property
    def ordinary(self) -> Plan:
        """The ordinary plan for the coming day."""
        return timed_plan(self.expected, self.state)

    @property
    def indoor_c(self) -> float:
        air_c = self._simulation.building.reading["air_c"]
        return float(sum(share * each for share, each in zip(self._area_shares, air_c)))

    def forecast(self, rounds: int) -> tuple[Series, Series]:
        """Outdoor temperature and sun from the coming round on, with the forecast's seeded error."""
        forecast = self._simulation.observe().forecast(rounds * ROUND_HOURS)
        series = (np.full(rounds, np.nan) if each is None else each for each in forecast[1:3])
        outdoor_c, solar_w_m2 = (tuple(each.tolist()) for each in series)
        return outdoor_c, solar_w_m2

    def live(self, plan: Plan, steer: Callable[[int], Band] | None = None) -> Day:
        """Run the coming day under a valid plan. `steer` gives a round's band in place of the plan's."""
        today, members = self._days.on(self._date), self._household.members
        operation = operate(today.actual, self.state, carried_out(plan, today, self.state))
        first, rows, felt = self._simulation.round, [], []
        for index in range(ROUNDS):
            band = steer(index) if steer else Band(plan.heating_c[index], plan.cooling_c[index])
            zones = self._simulation.observe().zones.values()
            votes = {person: vote for zone in zones for person, vote in zone.votes.items()}  # Everybody votes truly.
            felt.append([votes.get(member.person.id, np.nan) for member in members])
            start_c = self.indoor_c
            hvac_kw, meter_kw = self._step(band, {name: kw[index] for name, kw in operation.power_kw.items()})
            rows.append((start_c, self.indoor_c, *band, hvac_kw, meter_kw))
        self.state, self._date = operation.end, self._date + DAY

        sensations, rounds = np.array(felt, dtype=float).T, slice(first, first + ROUNDS)
        gains_kw = _PERSON_KW * (~np.isnan(sensations)).sum(axis=0)
        gains_kw += sum(share * np.array(operation.power_kw[name]) for name, share in _heat_shares(self._home).items())
        measured, weather = np.array(rows).T, (self._outdoor_c[rounds], self._solar_w_m2[rounds])
        table = np.array([*measured[:2], *weather, *measured[2:4], gains_kw, *measured[4:]])
        table.setflags(write=False)  # Methods are handed these very arrays.
        by_member = {member.name: row for member, row in zip(members, sensations)}
        asleep = {member.name: np.isin(range(ROUNDS), list(member.asleep)) for member in members}
        return Day(today.actual, operation, Trace(*table), by_member, asleep)

    @contextmanager
    def branch(self) -> Iterator[Self]:
        """A copy of the house in its present state, which runs on independently."""
        twin = copy(self)
        with self._simulation.branch() as twin._simulation:
            yield twin

    def finish(self) -> Result:
        """Idle to the end of the engine's last day, and return its result for the whole period."""
        while not self._simulation.done:
            self._idle()
        result = self._simulation.result()
        return replace(result, notes=(*self._notes, *result.notes))

    def _clock_time(self) -> str:
        return f"{self._simulation.observe().time + self._shift:%H:%M}"

    def _idle(self) -> None:
        home = self._home
        base_kw = home.base_kw[home.round_of(self._clock_time())]
        self._step(Band(home.heating_c, home.cooling_c), {BASE: base_kw})

    def _step(self, band: Band, power_kw: Mapping[str, float]) -> tuple[float, float]:
        """Run one round. Returns the mean power of the heat pump and of the whole home, in kW."""
        power_w = {name: 1000 * kw for name, kw in power_kw.items()}
        self._simulation.advance(Actions(dict.fromkeys(self._zones, band), actuators=power_w))
        reading, j_per_kw = self._simulation.building.reading, J_PER_KWH * ROUND_HOURS
        hvac_j, meter_j = sum(reading["energy_j"]), sum((*reading["energy_j"], *reading["other_electricity_j"]))
        return hvac_j / j_per_kw, meter_j / j_per_kw


@contextmanager
def open_house(
    scenario: Scenario, household: Household, start: datetime, days: int, variation: Variation = STEADY
) -> Iterator[House]:
    """The house at the start of a household day, after some ordinary days, and able to live `days` more."""
    shift = clock_shift(local_clock(scenario, start.date())[0], start + days * DAY / 2)
    clock = Clock((start - shift - _SETTLING_DAYS * DAY).date(), _SETTLING_DAYS + days + 1, ROUND_MINUTES)
    drawn = HouseholdDays(household, variation, scenario.seed)
    with TemporaryDirectory(prefix="cozy-") as folder:
        settled, notes = house_scenario(scenario, household, drawn, clock, Path(folder), shift)
        simulation = Simulation(settled)
    with simulation:
        yield House(simulation, household, drawn, shift, notes)


def check_house(household: Household, source: Path) -> None:
    """Refuse a building that is no floor plan with a heat pump, or that lacks a member's room."""
    if not is_plan(household.building) or (plan := load_plan(household.building)).hvac != "heat-pump":
        raise InputError(f'{source}: building must be a floor plan with hvac = "heat-pump". Give one.')
    rooms = [room.name for room in plan.rooms]
    for member in household.members:
        if member.room and member.room not in rooms:
            raise InputError(
                f"{source}: the house has no room '{member.room}' for {member.name}. {suggest(member.room, rooms)}"
            )


_ANY_RATE_K_PER_H = 100.0  # No limit on the setpoints' rate, so that an agreed plan runs unchanged.
_PROFILE = ("id", "gender", "age", "weight_level", "offset_k", "slope")


def _heat_shares(home: Home) -> dict[str, float]:
    """The share of each device's power that warms the house. The tank and the car are outside it."""
    return dict.fromkeys(home.movable, 0.0) | {BASE: 1.0} | {chore.name: chore.heat_share for chore in home.chores}


def house_scenario(
    settled: Scenario,
    household: Household,
    days: HouseholdDays,
    clock: Clock,
    folder: Path,
    shift: timedelta = timedelta(0),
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
    """Replace the generated lights and equipment with the home's devices, spread over the rooms by area."""
    for kind in ("Lights", "ElectricEquipment"):
        model.objects.pop(kind, None)
    areas_m2 = {room: fields["floor_area"] for room, fields in model.all("Zone").items()}
    for device, heat_share in _heat_shares(home).items():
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
    household: Household, days: HouseholdDays, model: Model, clock: Clock, shift: timedelta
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
