"""What devices do under a plan. They do not depend on the house, so this is exactly what the engine is sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp
from typing import NamedTuple

from cozy.demand.home import BASE, EV, HOTTEST_C, TAP_C, WATER, Car, Chore, Home, State, Tank
from cozy.demand.plan import ROUND_HOURS, Plan, Series

SLACK = 1e-5  # A solver's rounding, in K, kW or state of charge.


class Service(NamedTuple):
    """One device's duty for a day. `problem` is empty where it is met."""

    device: str
    problem: str = ""


@dataclass(frozen=True)
class Operation:
    power_kw: Mapping[str, Series]  # By device, with `base`.
    tank_c: Series  # At the end of each round, like the next. Empty without the device.
    soc: Series
    services: tuple[Service, ...]
    end: State

    @property
    def total_kw(self) -> Series:
        return tuple(map(sum, zip(*self.power_kw.values())))

    def cost(self, price_per_kwh: Sequence[float]) -> float:
        return ROUND_HOURS * sum(kw * price for kw, price in zip(self.total_kw, price_per_kwh, strict=True))

    def kwh_in(self, window: range) -> float:
        return ROUND_HOURS * sum(self.total_kw[window.start : window.stop])


def operate(home: Home, state: State, plan: Plan) -> Operation:
    """A day of a well-formed plan. A full battery and a tank at its cut-out take less than the plan says."""
    power_kw = {BASE: home.base_kw} | {chore.name: chore_kw(home, chore, plan.starts) for chore in home.chores}
    services = [Service(chore.name, _chore_problem(home, chore, plan.starts)) for chore in home.chores]
    tank_c: Series = ()
    soc: Series = ()
    if home.tank and state.tank_c is not None:
        power_kw[WATER], tank_c = run_tank(home.tank, state.tank_c, plan.water_kw, [HOTTEST_C] * home.rounds)
        services.append(Service(WATER, _tank_problem(home, home.tank, (state.tank_c, *tank_c))))
    if car := home.car:
        power_kw[EV], soc = run_car(car, state.soc or 0.0, plan.ev_kw, 1.0)
        short = f"the EV would leave at {home.clock_time(car.plugged_in.stop)} with {soc[-1]:.1%} of charge"
        is_short = soc[-1] < car.target_soc - SLACK
        services.append(Service(EV, f"{short}, short of {car.target_soc:.0%}" if is_short else ""))
    end = State(tank_c[-1] if tank_c else None, soc[-1] if soc else None)
    return Operation(power_kw, tank_c, soc, tuple(services), end)


def chore_kw(home: Home, chore: Chore, starts: Mapping[str, int]) -> Series:
    """A chore without a start does not run."""
    start = starts.get(chore.name, home.rounds)
    return tuple(chore.power_kw * (start <= index < start + chore.rounds) for index in range(home.rounds))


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
        temps.append(temp_c := unheated_c + k_per_kw * powers[-1])
    return tuple(powers), tuple(temps)


def run_car(car: Car, left_at_soc: float, most_kw: Sequence[float], up_to_soc: float) -> tuple[Series, Series]:
    """Each round's power and closing state of charge. The day's driving is taken off at its start."""
    soc, soc_per_kw = left_at_soc - car.driven_kwh / car.battery_kwh, car.efficiency * ROUND_HOURS / car.battery_kwh
    powers, charges = [], []
    for index, allowed_kw in enumerate(most_kw):
        wanted_kw = min(allowed_kw, car.power_kw, (up_to_soc - soc) / soc_per_kw)
        powers.append(wanted_kw if index in car.plugged_in and wanted_kw > 1e-9 else 0.0)
        charges.append(soc := soc + soc_per_kw * powers[-1])
    return tuple(powers), tuple(charges)


def _chore_problem(home: Home, chore: Chore, starts: Mapping[str, int]) -> str:
    if (start := starts.get(chore.name)) is None:
        return f"the {chore.name} would not run"
    if start not in chore.possible_starts:
        opens, closes = home.clock_time(chore.window.start), home.clock_time(chore.window.stop)
        return f"the {chore.name} would start at {home.clock_time(start)}, but must run between {opens} and {closes}"
    for other in home.chores:
        if other.name == chore.after and start < starts.get(other.name, home.rounds) + other.rounds:
            return f"the {chore.name} would start at {home.clock_time(start)}, before the {other.name} has finished"
    return ""


def _tank_problem(home: Home, tank: Tank, temps_c: Series) -> str:
    """`temps_c` are at the start of each round, and at the day's end."""
    needs = [(tank.ready_by, tank.ready_c), *((index, TAP_C) for index in range(1, len(temps_c)))]
    for index, needed_c in (*needs, (home.rounds, tank.lowest_c)):
        if temps_c[index] < needed_c - SLACK:
            return f"the water would be {temps_c[index]:.1f} °C at {home.clock_time(index)}, short of {needed_c:g} °C"
    return ""
