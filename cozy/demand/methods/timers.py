"""A plan from one start time for each device, as `ppo` and `react` give them."""

from collections.abc import Mapping

from cozy.demand.home import EV, WATER, Home, State
from cozy.demand.plan import Plan
from cozy.demand.routine import timed_plan


def timer_plan(home: Home, state: State, starts: Mapping[str, int]) -> Plan:
    """The water's timer runs for as long as usual, and the car charges until it has enough. The rest is as usual."""
    chores = dict(starts)
    water, ev = chores.pop(WATER, None), chores.pop(EV, None)
    water_rounds = range(water, water + len(home.tank.usual_window)) if home.tank and water is not None else None
    return timed_plan(home, state, chores, water_rounds, ev_rounds=None if ev is None else range(ev, home.rounds))
