"""The cheapest valid schedule of a home's devices, as a mixed-integer linear program solved by HiGHS.

Each chore has a binary for each start. The tank and the car have a power for each round, and their balances are linear.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cozy.demand.devices import chore_kw, run_tank, tank_response
from cozy.demand.home import EV, HOTTEST_C, TAP_C, WATER, Car, Home, State, Tank
from cozy.demand.plan import ROUND_HOURS, Plan
from cozy.demand.routine import timed_plan

Floats = NDArray[np.float64]

_TIE_BREAK = 1e-5  # Of the dearest price, for each hour moved: among equals, the schedule nearest the usual one wins.


def avoiding(price_per_kwh: Sequence[float], window: range) -> Floats:
    """Prices with a surcharge in a window, so high that only what has no other time stays there."""
    prices = np.array(price_per_kwh, dtype=float)
    prices[window.start : window.stop] += 100 * (np.abs(prices).max() or 1.0)
    return prices


def cheapest(
    home: Home,
    state: State,
    price_per_kwh: ArrayLike,
    keep: Collection[str] = (),
    cost_per_hour_moved: Mapping[str, float] | None = None,
) -> Plan:
    """The ordinary plan with its devices rescheduled. Those named in `keep` run as usual.

    `cost_per_hour_moved` puts a price, by device, on leaving the usual times. The ordinary day is always a solution.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp

    ordinary, prices = timed_plan(home, state), np.asarray(price_per_kwh, dtype=float)
    if not home.movable:
        return ordinary
    program = _Program(home, state, ordinary, keep)
    scale = np.median(np.abs(prices)) or 1.0  # HiGHS's tolerances are absolute, and currencies are not.
    moving = {name: (cost_per_hour_moved or {}).get(name, 0.0) / scale + _TIE_BREAK for name in home.movable}
    cost = ROUND_HOURS * prices / scale @ program.power_kw
    cost += np.concatenate([moving[name] * program.moved_h[name] for name in home.movable])
    found = milp(
        cost,
        constraints=[LinearConstraint(*each) for each in program.constraints],
        integrality=program.is_binary,
        bounds=Bounds(program.low, program.high),
        options={"mip_rel_gap": 0},
    )
    if found.x is None:
        return ordinary
    chosen = {name: found.x[columns] for name, columns in program.columns.items()}
    return replace(
        ordinary,
        starts={chore.name: chore.possible_starts[int(chosen[chore.name].argmax())] for chore in home.chores},
        water_kw=tuple(np.maximum(chosen[WATER], 0).round(9).tolist()) if home.tank else ordinary.water_kw,
        ev_kw=tuple(np.maximum(chosen[EV], 0).round(9).tolist()) if home.car else ordinary.ev_kw,
    )


class _Program:
    """The variables of each device lie side by side, in the order of `home.movable`."""

    def __init__(self, home: Home, state: State, ordinary: Plan, keep: Collection[str]) -> None:
        self._home, self._rounds = home, np.arange(home.rounds)
        blocks = {
            chore.name: np.array([chore_kw(home, chore, {chore.name: start}) for start in chore.possible_starts]).T
            for chore in home.chores
        } | {name: np.eye(home.rounds) for name in (WATER, EV) if name in home.movable}
        edges = np.cumsum([0, *(block.shape[1] for block in blocks.values())])
        self.columns = {name: slice(edges[index], edges[index + 1]) for index, name in enumerate(blocks)}
        self.power_kw: Floats = np.hstack(list(blocks.values()))
        self.low, self.high, self.is_binary = np.zeros(edges[-1]), np.ones(edges[-1]), np.zeros(edges[-1])
        self.moved_h: dict[str, Floats] = {}
        self.constraints: list[tuple[Floats, ArrayLike, ArrayLike]] = [
            (self.power_kw, -np.inf, home.limit_kw - np.array(home.base_kw))
        ]

        usual: dict[str, ArrayLike] = {WATER: ordinary.water_kw, EV: ordinary.ev_kw}
        for chore in home.chores:
            starts = np.array(chore.possible_starts)
            usual[chore.name] = starts == chore.usual_start
            self.is_binary[self.columns[chore.name]] = 1
            self.moved_h[chore.name] = ROUND_HOURS * np.abs(starts - chore.usual_start)
            self.constraints.append((self._rows(chore.name, np.ones(len(starts))), 1, 1))
            for first in (each for each in home.chores if each.name == chore.after):
                wait = self._rows(chore.name, starts) - self._rows(first.name, first.possible_starts)
                self.constraints.append((wait, first.rounds, np.inf))
        if home.tank and state.tank_c is not None:
            self._add_tank(home.tank, state.tank_c)
        if home.car and state.soc is not None:
            self._add_car(home.car, state.soc)
        for name in {WATER, EV} & set(blocks):
            used = np.flatnonzero(usual[name])
            distance = np.abs(self._rounds[:, None] - used).min(axis=1) if len(used) else np.zeros(home.rounds)
            self.moved_h[name] = ROUND_HOURS * distance / (np.sum(usual[name]) or 1.0)
        for name in set(keep) & set(blocks):
            self.low[self.columns[name]] = self.high[self.columns[name]] = usual[name]

    def _add_tank(self, tank: Tank, temp_c: float) -> None:
        """Its temperature is the unheated one, plus what is left of each earlier round's heat."""
        keeps, k_per_kw = tank_response(tank)
        nothing = [0.0] * self._home.rounds
        unheated_c = np.array(run_tank(tank, temp_c, nothing, nothing)[1])
        age = self._rounds[:, None] - self._rounds
        needed_c = np.full(self._home.rounds, TAP_C)
        needed_c[-1] = tank.lowest_c
        needed_c[tank.ready_by - 1] = max(needed_c[tank.ready_by - 1], tank.ready_c)
        warming = self._rows(WATER, np.tril(k_per_kw * keeps ** np.abs(age)))
        self.constraints.append((warming, needed_c - unheated_c, HOTTEST_C - unheated_c))
        self.high[self.columns[WATER]] = tank.power_kw

    def _add_car(self, car: Car, left_at_soc: float) -> None:
        held_kwh = left_at_soc * car.battery_kwh - car.driven_kwh
        stored = self._rows(EV, np.full(self._home.rounds, car.efficiency * ROUND_HOURS))
        self.constraints.append((stored, car.target_soc * car.battery_kwh - held_kwh, car.battery_kwh - held_kwh))
        self.high[self.columns[EV]] = car.power_kw * np.isin(self._rounds, car.plugged_in)

    def _rows(self, device: str, coefficients: ArrayLike) -> Floats:
        """Rows that touch one device's variables only."""
        own = np.atleast_2d(coefficients)
        rows = np.zeros((len(own), len(self.low)))
        rows[:, self.columns[device]] = own
        return rows
