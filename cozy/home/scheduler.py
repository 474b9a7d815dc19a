"""The cheapest valid schedule of a home's devices, as a mixed-integer linear program.

Each chore has a binary for each start. The tank and the car have a power for each round, and their balances are linear.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from cozy.home.devices import (
    EV,
    HOTTEST_C,
    ROUND_HOURS,
    TAP_C,
    WATER,
    Car,
    Chore,
    Floats,
    Home,
    State,
    Tank,
    chore_kw,
    run_tank,
    tank_response,
)
from cozy.home.plans import Plan, timed_plan


@dataclass
class Block:
    """Some variables of a program. Each array has an entry for every variable."""

    low: Floats
    high: Floats
    cost: Floats
    is_whole: bool


class LinearProgram:
    """A mixed-integer linear program whose variables come in named blocks, solved by HiGHS."""

    def __init__(self) -> None:
        self.blocks: dict[str, Block] = {}
        self._constraints: list[tuple[dict[str, Floats], ArrayLike, ArrayLike]] = []

    def add(self, name: str, high: ArrayLike, *, is_whole: bool = False) -> Block:
        """Add a block of variables, bounded by 0 and `high`, with no cost yet."""
        highs = np.array(high, dtype=float)
        self.blocks[name] = block = Block(np.zeros(len(highs)), highs, np.zeros(len(highs)), is_whole)
        return block

    def require(self, terms: Mapping[str, ArrayLike], low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> None:
        """The sum of each block's matrix times its variables must lie from `low` to `high`."""
        self._constraints.append(({name: np.atleast_2d(rows).astype(float) for name, rows in terms.items()}, low, high))

    def solve(self) -> dict[str, Floats] | None:
        """The values of least cost, by block. None if there are none that meet every requirement."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        blocks, sizes = self.blocks.values(), {name: len(block.high) for name, block in self.blocks.items()}
        constraints = []
        for terms, least, most in self._constraints:
            rows = len(next(iter(terms.values())))
            matrix = np.hstack([terms.get(name, np.zeros((rows, size))) for name, size in sizes.items()])
            constraints.append(LinearConstraint(matrix, least, most))
        low, high, cost = np.hstack([[block.low, block.high, block.cost] for block in blocks])
        found = milp(
            cost,
            constraints=constraints,
            integrality=np.repeat([block.is_whole for block in blocks], list(sizes.values())),
            bounds=Bounds(low, high),
            options={"mip_rel_gap": 0},
        )
        return None if found.x is None else dict(zip(sizes, np.split(found.x, np.cumsum(list(sizes.values())))))


TIE_BREAK = 1e-5  # Cost per hour moved, as a share of the median price. Ties go to the usual schedule.


def avoiding(price_per_kwh: Sequence[float], window: range) -> Floats:
    """Prices with a surcharge in a window, so high that only loads that cannot move stay in it."""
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
    ordinary, prices = timed_plan(home, state), np.asarray(price_per_kwh, dtype=float)
    if not home.movable:
        return ordinary
    program = Devices(home, state, ordinary)
    program.require(program.power_kw, high=home.limit_kw - np.array(home.base_kw))
    scale = np.median(np.abs(prices)) or 1.0  # HiGHS's tolerances are absolute, so normalise the currency.
    for name, block in program.blocks.items():
        per_hour_moved = (cost_per_hour_moved or {}).get(name, 0.0) / scale + TIE_BREAK
        block.cost = ROUND_HOURS * prices / scale @ program.power_kw[name] + per_hour_moved * program.moved_h[name]
        if name in keep:
            block.low = block.high = program.usual[name]
    if (chosen := program.solve()) is None:
        return ordinary
    return replace(
        ordinary,
        starts={chore.name: chore.possible_starts[int(chosen[chore.name].argmax())] for chore in home.chores},
        water_kw=tuple(np.maximum(chosen[WATER], 0).round(9).tolist()) if home.tank else ordinary.water_kw,
        ev_kw=tuple(np.maximum(chosen[EV], 0).round(9).tolist()) if home.car else ordinary.ev_kw,
    )


class Devices(LinearProgram):
    """A program with a block for each device, and the constraints of its service. The caller sets the costs."""

    def __init__(self, home: Home, state: State, ordinary: Plan) -> None:
        super().__init__()
        self._home, self._rounds = home, np.arange(home.rounds)
        self.power_kw: dict[str, Floats] = {}  # From a block's variables to the power in each round.
        self.moved_h: dict[str, Floats] = {}  # Hours from the usual time, per unit of each variable.
        self.usual: dict[str, Floats] = {}  # The variables' values on the ordinary day.
        for chore in home.chores:
            self._add_chore(chore)
        if home.tank and state.tank_c is not None:
            self._add_tank(home.tank, state.tank_c, ordinary.water_kw)
        if home.car and state.soc is not None:
            self._add_car(home.car, state.soc, ordinary.ev_kw)

    def _add_chore(self, chore: Chore) -> None:
        name, starts = chore.name, np.array(chore.possible_starts)
        self.add(name, np.ones(len(starts)), is_whole=True)
        self.power_kw[name] = np.array([chore_kw(self._home, chore, {name: start}) for start in starts]).T
        self.moved_h[name] = ROUND_HOURS * np.abs(starts - chore.usual_start)
        self.usual[name] = np.equal(starts, chore.usual_start).astype(float)
        self.require({name: np.ones(len(starts))}, 1, 1)
        for first in (each for each in self._home.chores if each.name == chore.after):
            self.require({name: starts, first.name: np.negative(first.possible_starts)}, low=first.rounds)

    def _add_tank(self, tank: Tank, temp_c: float, usual_kw: Sequence[float]) -> None:
        """The tank's temperature is its unheated course, plus the decayed heat of each earlier round."""
        self._add_steady(WATER, np.full(self._home.rounds, tank.power_kw), usual_kw)
        keeps, k_per_kw = tank_response(tank)
        nothing = [0.0] * self._home.rounds
        unheated_c = np.array(run_tank(tank, temp_c, nothing, nothing)[1])
        age = self._rounds[:, None] - self._rounds
        needed_c = np.full(self._home.rounds, TAP_C)
        needed_c[-1] = tank.lowest_c
        needed_c[tank.ready_by - 1] = max(needed_c[tank.ready_by - 1], tank.ready_c)
        self.require({WATER: np.tril(k_per_kw * keeps ** np.abs(age))}, needed_c - unheated_c, HOTTEST_C - unheated_c)

    def _add_car(self, car: Car, left_at_soc: float, usual_kw: Sequence[float]) -> None:
        self._add_steady(EV, car.power_kw * np.isin(self._rounds, car.plugged_in), usual_kw)
        held_kwh = left_at_soc * car.battery_kwh - car.driven_kwh
        stored = {EV: np.full(self._home.rounds, car.efficiency * ROUND_HOURS)}
        self.require(stored, car.target_soc * car.battery_kwh - held_kwh, car.battery_kwh - held_kwh)

    def _add_steady(self, name: str, most_kw: ArrayLike, usual_kw: Sequence[float]) -> None:
        """A device that can take any power in any round."""
        self.add(name, most_kw)
        self.power_kw[name], self.usual[name] = np.eye(self._home.rounds), np.array(usual_kw)
        used = np.flatnonzero(usual_kw)
        distance = np.abs(self._rounds[:, None] - used).min(axis=1) if len(used) else np.zeros(self._home.rounds)
        self.moved_h[name] = ROUND_HOURS * distance / (sum(usual_kw) or 1.0)
