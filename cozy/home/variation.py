"""How a household's days differ from its usual one, and what a plan then does. Every method meets the same days."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime
from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np

from cozy.base.draws import Draws
from cozy.home.devices import EV, ROUND_HOURS, Chore, Home, State, run_car
from cozy.home.household import Household, Member, Variation
from cozy.home.plans import SLACK, Plan, operate, problems, timed_plan


class DayAtHome(NamedTuple):
    """The devices of one household day."""

    expected: Home  # As known when the day begins: today's chores, and the car's usual arrival and distance.
    actual: Home


class HouseholdDays:
    """A household's days. Each depends on the seed, the household's name and the date alone."""

    def __init__(self, household: Household, variation: Variation, seed: int) -> None:
        self._home, self._variation = household.home, variation
        self._draws = Draws(seed, [household.name])
        self._drawn: dict[date, DayAtHome] = {}

    def on(self, day: date) -> DayAtHome:
        """The household day that begins on a date."""
        if day not in self._drawn:
            expected = _possible(self._home, lambda scale: self._with_chores(day, scale))
            self._drawn[day] = DayAtHome(
                expected, _possible(expected, lambda scale: self._with_trip(expected, day, scale))
            )
        return self._drawn[day]

    def at_home(self, member: Member, start: datetime) -> tuple[bool, ...]:
        """Whether a member is at home in each round of a day. One who is due home with the car arrives with it."""
        at_home = list(member.at_home(start))
        usual, actual = self._home.car, self.on(start.date()).actual.car
        if usual and actual:
            due, arrives = usual.plugged_in.start, actual.plugged_in.start
            if due and at_home[due] and not at_home[due - 1]:
                for index in range(min(due, arrives), max(due, arrives)):
                    at_home[index] = arrives < due
        return tuple(at_home)

    def _normal(self, purpose: str, day: date) -> float:
        return float(self._draws.normal(f"days/{purpose}", day.toordinal() * 1440)[0])

    def _with_chores(self, day: date, scale: float) -> Home:
        """A chore that waits for another moves with it."""
        by_name = {chore.name: chore for chore in self._home.chores}

        def moved(chore: Chore) -> Chore:
            first = chore
            while first.after:
                first = by_name[first.after]
            late_h = scale * self._variation.chores_sd_h * self._normal(f"chore/{first.name}", day)
            return replace(chore, usual_start=_nearest(chore.usual_start, late_h, chore.possible_starts))

        return replace(self._home, chores=tuple(map(moved, self._home.chores)))

    def _with_trip(self, home: Home, day: date, scale: float) -> Home:
        """The distance is lognormal, with the usual one as its mean."""
        car = home.car
        if not car:
            return home
        arrives = car.plugged_in.start
        if arrives:  # A car that is there when the day begins does not arrive in it.
            late_h = scale * self._variation.arrival_sd_h * self._normal("arrival", day)
            arrives = _nearest(arrives, late_h, range(car.plugged_in.stop))
        sigma = scale * sqrt(log(1 + self._variation.distance_sd_share**2))
        driven_kwh = car.driven_kwh * exp(sigma * self._normal("distance", day) - sigma**2 / 2)
        driven_kwh = min(driven_kwh, car.target_soc * car.battery_kwh)
        return replace(home, car=replace(car, plugged_in=range(arrives, car.plugged_in.stop), driven_kwh=driven_kwh))


def _nearest(usual: int, late_h: float, allowed: range) -> int:
    return min(max(usual + round(late_h / ROUND_HOURS), allowed[0]), allowed[-1])


def _possible(usual: Home, varied: Callable[[float], Home]) -> Home:
    """The drawn day, if its ordinary plan is valid. Failing that, half the variation; failing that, the usual day."""
    for scale in (1.0, 0.5):
        home = varied(scale)
        if home == usual or not problems(home, home.leanest_state, timed_plan(home, home.leanest_state)):
            return home
    return usual


def carried_out(plan: Plan, day: DayAtHome, state: State) -> Plan:
    """Adapt a valid plan's EV charging, made for the expected day, to the car's actual arrival and distance.

    The plan holds the car back until its last round of charging, and from then on the car takes what it still needs.
    An early car is treated as the plan treats the usual arrival. If the car would leave short, the latest holds are
    lifted. So the expected ordinary day becomes the actual ordinary day.
    """
    usual, car = day.expected.car, day.actual.car
    if not usual or not car or car == usual or state.soc is None:
        return plan
    foreseen = operate(day.expected, state, plan)
    planned_kw = np.array(foreseen.power_kw[EV])
    free_kw = np.clip(day.actual.limit_kw - np.array(foreseen.total_kw) + planned_kw, 0, car.power_kw)
    held_kw = np.where(planned_kw < free_kw - SLACK, planned_kw, np.inf)
    held_kw[max(np.flatnonzero(planned_kw > SLACK), default=0) :] = np.inf
    held_kw[: usual.plugged_in.start] = held_kw[usual.plugged_in.start]

    wanted_soc = max(foreseen.soc[-1], car.target_soc)
    for lifted_from in range(day.actual.rounds, -1, -1):
        held_kw[lifted_from:] = np.inf
        ev_kw, soc = run_car(car, state.soc, np.minimum(held_kw, free_kw).tolist(), wanted_soc)
        if soc[-1] >= car.target_soc - SLACK:
            break
    return replace(plan, ev_kw=ev_kw)
