"""The hard vetoes. A plan that fails one never reaches the household, whatever the consent model."""

from collections.abc import Iterator, Mapping
from math import isfinite
from numbers import Integral
from typing import Any

from cozy.base.errors import listing
from cozy.control.contract import is_number
from cozy.demand.devices import SLACK, operate
from cozy.demand.home import Home, State
from cozy.demand.plan import Plan

LEAST_GAP_K = 1.0


def problems(home: Home, state: State, plan: object) -> list[str]:
    """Why a plan cannot be run; nothing if it can. It takes anything that a method might return."""
    if not isinstance(plan, Plan):
        return [f"{plan!r:.60} is not a plan"]
    if malformed := list(_form(home, plan)):
        return malformed
    plan = plan.blind()
    operation = operate(home, state, plan)
    found = [*_setpoints(home, plan), *_powers(home, plan), *(each.problem for each in operation.services)]
    if (peak_kw := max(operation.total_kw)) > home.limit_kw + SLACK:
        when = home.clock_time(operation.total_kw.index(peak_kw))
        found.append(f"the devices would draw {peak_kw:.2f} kW at {when}, over the limit of {home.limit_kw:g} kW")
    return list(filter(None, found))


def _form(home: Home, plan: Plan) -> Iterator[str]:
    for name in ("heating_c", "cooling_c", "water_kw", "ev_kw", "leeway_k"):
        if not _is_series(getattr(plan, name), (0, home.rounds) if name == "leeway_k" else (home.rounds,)):
            yield f"{name} is not {home.rounds} finite numbers"
    if not isinstance(plan.starts, Mapping):
        yield "starts is not a mapping of chores to rounds"
        return
    chores = [chore.name for chore in home.chores]
    for name, start in plan.starts.items():
        if name not in chores:
            yield f"the home has no chore {name!r:.40}, only {listing(chores)}"
        elif isinstance(start, bool) or not isinstance(start, Integral) or not 0 <= start < home.rounds:
            yield f"the {name}'s start, {start!r:.40}, is not a round from 0 to {home.rounds - 1}"


def _is_series(values: Any, lengths: tuple[int, ...]) -> bool:
    try:
        is_ordered = not isinstance(values, Mapping | set | str)
        return is_ordered and len(values) in lengths and all(is_number(each) and isfinite(each) for each in values)
    except (TypeError, OverflowError):
        return False


def _setpoints(home: Home, plan: Plan) -> Iterator[str]:
    low_c, high_c = home.safe_c
    for index, (heating_c, cooling_c) in enumerate(zip(plan.heating_c, plan.cooling_c)):
        leeway_k = plan.leeway_k[index] if plan.leeway_k else 0.0
        band = f"the setpoints at {home.clock_time(index)}, {heating_c:g} and {cooling_c:g} °C"
        band += f" with a leeway of {leeway_k:g} K" * bool(leeway_k)
        if leeway_k < 0:
            yield f"the leeway at {home.clock_time(index)} is negative"
        elif cooling_c - heating_c - 2 * leeway_k < LEAST_GAP_K - SLACK:
            yield f"{band}, would not keep heating {LEAST_GAP_K:g} K below cooling"
        elif heating_c - leeway_k < low_c - SLACK or cooling_c + leeway_k > high_c + SLACK:
            yield f"{band}, would leave the safe range of {low_c:g} to {high_c:g} °C"
        else:
            continue
        return


def _powers(home: Home, plan: Plan) -> Iterator[str]:
    tank, car = home.tank, home.car
    for device, asked_kw, rated_kw, available in (
        ("water heater", plan.water_kw, tank.power_kw if tank else 0.0, range(home.rounds)),
        ("EV", plan.ev_kw, car.power_kw if car else 0.0, car.plugged_in if car else range(0)),
    ):
        for index, kw in enumerate(asked_kw):
            if not -SLACK <= kw <= (most_kw := rated_kw * (index in available)) + SLACK:
                takes = f"0 to {most_kw:g} kW" if most_kw else "nothing"
                yield f"the {device} would be sent {kw:g} kW at {home.clock_time(index)}, when it can take {takes}"
                break
