"""A household's house on the engine, a day at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cozy.base.clock import Clock
from cozy.base.errors import InputError
from cozy.control.contract import Actions, Band
from cozy.demand.contract import Floats, Trace
from cozy.demand.devices import Operation, operate
from cozy.demand.home import BASE, Home
from cozy.demand.house_files import heat_shares, house_scenario
from cozy.demand.household import STEADY, Household, Variation
from cozy.demand.plan import ROUND_HOURS, ROUND_MINUTES, ROUNDS, Plan, Series
from cozy.demand.routine import timed_plan
from cozy.demand.scenario import DAY, Setting, clock_shift, local_clock
from cozy.demand.validation import problems
from cozy.demand.variation import Days, carried_out
from cozy.scenario import Scenario
from cozy.scoring.energy import J_PER_KWH
from cozy.scoring.result import Result
from cozy.simulation.loop import Simulation

_SETTLING_DAYS = 2  # Ordinary ones, so that the walls and the tank forget how they started.
_PERSON_KW = 0.075  # Sensible heat at rest. The engine has its own figure; this is for methods' models.


@dataclass(frozen=True)
class Day:
    """One household day as it was lived."""

    home: Home  # With that day's chores, arrival and distance.
    operation: Operation
    trace: Trace
    sensations: Mapping[str, Floats]  # By member and round; NaN while they are out.
    asleep: Mapping[str, NDArray[np.bool_]]  # By member and round.

    @property
    def waking_sensations(self) -> dict[str, Floats]:
        """NaN in sleep too. The twins were fitted to people who were awake."""
        return {name: np.where(self.asleep[name], np.nan, felt) for name, felt in self.sensations.items()}


class House:
    """The household lives by the wall clock, which is `shift` ahead of the engine's standard time."""

    def __init__(
        self, simulation: Simulation, household: Household, days: Days, shift: timedelta, notes: Sequence[str]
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
        """For the coming day."""
        return timed_plan(self.expected, self.state)

    @property
    def indoor_c(self) -> float:
        air_c = self._simulation.building.reading["air_c"]
        return float(sum(share * each for share, each in zip(self._area_shares, air_c)))

    def forecast(self, rounds: int) -> tuple[Series, Series]:
        """Outdoor temperature and sun from the coming round on, with the usual seeded error."""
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
            votes = {person: vote for zone in zones for person, vote in zone.votes.items()}  # Everybody's are true.
            felt.append([votes.get(member.person.id, np.nan) for member in members])
            start_c = self.indoor_c
            hvac_kw, meter_kw = self._step(band, {name: kw[index] for name, kw in operation.power_kw.items()})
            rows.append((start_c, self.indoor_c, *band, hvac_kw, meter_kw))
        self.state, self._date = operation.end, self._date + DAY

        sensations, rounds = np.array(felt, dtype=float).T, slice(first, first + ROUNDS)
        gains_kw = _PERSON_KW * (~np.isnan(sensations)).sum(axis=0)
        gains_kw += sum(share * np.array(operation.power_kw[name]) for name, share in heat_shares(self._home).items())
        measured, weather = np.array(rows).T, (self._outdoor_c[rounds], self._solar_w_m2[rounds])
        table = np.array([*measured[:2], *weather, *measured[2:4], gains_kw, *measured[4:]])
        table.setflags(write=False)  # Methods are handed these very arrays.
        by_member = {member.name: row for member, row in zip(members, sensations)}
        asleep = {member.name: np.isin(range(ROUNDS), list(member.asleep)) for member in members}
        return Day(today.actual, operation, Trace(*table), by_member, asleep)

    @contextmanager
    def branch(self) -> Iterator[Self]:
        """A copy in this one's exact state."""
        twin = copy(self)
        with self._simulation.branch() as twin._simulation:
            yield twin

    def finish(self) -> Result:
        """Idle to the end of the engine's last day, and give its own account of the whole period."""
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
        """The heat pump's power and the whole home's, by the engine's meters."""
        power_w = {name: 1000 * kw for name, kw in power_kw.items()}
        self._simulation.advance(Actions(dict.fromkeys(self._zones, band), actuators=power_w))
        reading, j_per_kw = self._simulation.building.reading, J_PER_KWH * ROUND_HOURS
        return sum(reading["energy_j"]) / j_per_kw, sum(
            (*reading["energy_j"], *reading["other_electricity_j"])
        ) / j_per_kw


@contextmanager
def open_house(
    scenario: Scenario, household: Household, start: datetime, days: int, variation: Variation = STEADY
) -> Iterator[House]:
    """The house at the start of a household day, after some ordinary days, and able to live `days` more."""
    shift = clock_shift(local_clock(scenario, start.date())[0], start + days * DAY / 2)
    clock = Clock((start - shift - _SETTLING_DAYS * DAY).date(), _SETTLING_DAYS + days + 1, ROUND_MINUTES)
    drawn = Days(household, variation, scenario.seed)
    with TemporaryDirectory(prefix="cozy-") as folder:
        settled, notes = house_scenario(scenario, household, drawn, clock, Path(folder), shift)
        simulation = Simulation(settled)
    with simulation:
        yield House(simulation, household, drawn, shift, notes)


def experiment(setting: Setting, bands: Sequence[Band]) -> Trace:
    """Run the days just before a setting's first, with ordinary devices and a band for each round."""
    days, rest = divmod(len(bands), ROUNDS)
    if rest or not days:
        raise InputError(f"An experiment cannot have {len(bands)} bands. Give {ROUNDS} for each of its days.")
    household, traces = setting.household, []
    with open_house(setting.scenario, household, setting.starts[0] - days * DAY, days, household.variation) as house:
        for first in range(0, len(bands), ROUNDS):
            heating_c, cooling_c = zip(*bands[first : first + ROUNDS])
            plan = replace(house.ordinary, heating_c=heating_c, cooling_c=cooling_c)
            if wrong := problems(house.expected, house.state, plan):  # The envelope would run other bands.
                raise InputError(f"An experiment cannot run: {'; '.join(wrong)}. Give bands that a plan could have.")
            traces.append(house.live(plan.blind()).trace)
    return Trace(*map(np.concatenate, zip(*traces)))
