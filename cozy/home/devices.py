"""A home's devices, their deadlines and their physics.

Times are rounds of the household day. That day has 48 rounds of 30 minutes, and by default runs from 08:00 to 08:00.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from math import exp
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cozy.scenario.settings import minute_of_day

ROUND_MINUTES, ROUND_HOURS, ROUNDS = 30, 0.5, 48
ROUND, DAY = timedelta(minutes=ROUND_MINUTES), timedelta(days=1)

Series = tuple[float, ...]
"""A value for each round of a household day."""

Floats = NDArray[np.float64]

BASE, WATER, EV = "base", "water_heater", "ev"
"""The names of the devices that are not chores. `base` is the refrigerator, lights and sockets."""

TAP_C = 40.0  # Hot water is drawn at this temperature.
HOTTEST_C = 75.0  # The heater cuts out here.
WATER_KWH_PER_L_K = 4.186 / 3600


@dataclass(frozen=True)
class Chore:
    """An appliance that runs once a day, without a break, wholly within `window`."""

    name: str
    power_kw: float
    rounds: int
    window: range
    usual_start: int
    after: str | None = None  # The chore that must have finished first.
    heat_share: float = 0.2  # The share of its power that warms the house.

    @property
    def possible_starts(self) -> range:
        return range(self.window.start, self.window.stop - self.rounds + 1)


@dataclass(frozen=True)
class Tank:
    """A fully mixed water heater. It must be `ready_c` at `ready_by`, never below TAP_C, and end at `lowest_c`."""

    power_kw: float
    kwh_per_k: float
    loss_kw_per_k: float
    around_c: float  # The air around the tank.
    drawn_kwh: Series  # The heat drawn as hot water in each round.
    ready_by: int  # At the start of this round.
    ready_c: float
    lowest_c: float  # What its own thermostat holds outside the hours of heating.
    usual_window: range
    usual_c: float


@dataclass(frozen=True)
class Car:
    """An EV. It uses `driven_kwh` during the day, and must be charged to `target_soc` before it leaves again."""

    power_kw: float
    battery_kwh: float
    efficiency: float
    plugged_in: range
    driven_kwh: float
    target_soc: float


class State(NamedTuple):
    """The state that carries over from one day to the next. A field is None if the home lacks the device."""

    tank_c: float | None
    soc: float | None  # The car's charge when it last left, from 0 to 1.


@dataclass(frozen=True)
class Home:
    """A home's devices and usual settings. Methods are told all of this."""

    chores: tuple[Chore, ...]
    tank: Tank | None
    car: Car | None
    base_kw: Series
    limit_kw: float  # For all devices together. The heat pump has a circuit of its own.
    heating_c: float  # The usual setpoints.
    cooling_c: float
    safe_c: tuple[float, float]  # No setpoint may lie outside.
    day_starts: str = "08:00"

    @property
    def rounds(self) -> int:
        return len(self.base_kw)

    @property
    def movable(self) -> tuple[str, ...]:
        """The names of the devices that a plan schedules."""
        others = [name for name, device in ((WATER, self.tank), (EV, self.car)) if device]
        return (*(chore.name for chore in self.chores), *others)

    @property
    def leanest_state(self) -> State:
        """The coldest tank and the emptiest battery that a valid day can end with."""
        return State(self.tank.lowest_c if self.tank else None, self.car.target_soc if self.car else None)

    def round_of(self, clock_time: str) -> int:
        """The round that holds a time such as "18:30"."""
        return (minute_of_day(clock_time) - minute_of_day(self.day_starts)) % 1440 // ROUND_MINUTES

    def clock_time(self, index: int) -> str:
        """When a round starts, as "18:30"."""
        return "{:02}:{:02}".format(*divmod((minute_of_day(self.day_starts) + index * ROUND_MINUTES) % 1440, 60))

    def span(self, rounds: range) -> str:
        """Some rounds as text, such as "18:30-20:00"."""
        return f"{self.clock_time(rounds.start)}-{self.clock_time(rounds.stop)}"

    def stretches(self, values: Sequence[float]) -> Iterator[tuple[float, str]]:
        """Each value of a day's series, with the span for which it then holds."""
        for value, group in groupby(range(self.rounds), key=values.__getitem__):
            rounds = list(group)
            yield value, self.span(range(rounds[0], rounds[-1] + 1))

    def times_above(self, values: Sequence[float], least: float) -> str:
        """The spans in which a day's series exceeds `least`, as text."""
        return ", ".join(span for is_on, span in self.stretches([x > least for x in values]) if is_on) or "at no time"


def chore_kw(home: Home, chore: Chore, starts: Mapping[str, int]) -> Series:
    """A chore's power in each round. One that `starts` lacks does not run."""
    start = starts.get(chore.name, home.rounds)
    return tuple(chore.power_kw if start <= index < start + chore.rounds else 0.0 for index in range(home.rounds))


def tank_response(tank: Tank) -> tuple[float, float]:
    """The exact solution of a round's balance: T' = around + keeps * (T - around) + k_per_kw * (heater - drawn)."""
    keeps = exp(-tank.loss_kw_per_k * ROUND_HOURS / tank.kwh_per_k)
    return keeps, (1 - keeps) / tank.loss_kw_per_k if tank.loss_kw_per_k else ROUND_HOURS / tank.kwh_per_k


def run_tank(tank: Tank, temp_c: float, most_kw: Sequence[float], up_to_c: Sequence[float]) -> tuple[Series, Series]:
    """Each round's power and closing temperature, under a thermostat at `up_to_c`."""
    keeps, k_per_kw = tank_response(tank)
    powers, temps = [], []
    for allowed_kw, target_c, drawn_kwh in zip(most_kw, up_to_c, tank.drawn_kwh, strict=True):
        unheated_c = tank.around_c + keeps * (temp_c - tank.around_c) - k_per_kw * drawn_kwh / ROUND_HOURS
        powers.append(max(0.0, min(allowed_kw, tank.power_kw, (target_c - unheated_c) / k_per_kw)))
        temp_c = unheated_c + k_per_kw * powers[-1]
        temps.append(temp_c)
    return tuple(powers), tuple(temps)


def run_car(car: Car, left_at_soc: float, most_kw: Sequence[float], up_to_soc: float) -> tuple[Series, Series]:
    """Each round's power and closing state of charge. The day's driving is taken off at its start."""
    soc, soc_per_kw = left_at_soc - car.driven_kwh / car.battery_kwh, car.efficiency * ROUND_HOURS / car.battery_kwh
    powers, charges = [], []
    for index, allowed_kw in enumerate(most_kw):
        wanted_kw = min(allowed_kw, car.power_kw, (up_to_soc - soc) / soc_per_kw)
        powers.append(wanted_kw if index in car.plugged_in and wanted_kw > 1e-9 else 0.0)
        soc += soc_per_kw * powers[-1]
        charges.append(soc)
    return tuple(powers), tuple(charges)
