"""Model predictive control: pre-cooling on a fitted model of the house, and scheduling devices by the same costs.

`ppo` and `agent` share the objective. Its costs are in kWh at the day's mean price, whatever the currency. Its weights
are these methods' own, and not the consent model's.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from cozy.base.errors import CozyError
from cozy.control.contract import Band
from cozy.demand.contract import Moment, Outcome, Request, Site
from cozy.demand.methods.rc import Course, Drivers, Nodes, RcModel, commission, errors, estimate, simulate
from cozy.home.devices import ROUND_HOURS, Floats
from cozy.home.plans import Plan, Trace, problems
from cozy.home.scheduler import cheapest

EVENT_VALUE = 5.0  # The value of a kWh that leaves the event, on top of its price.
PER_K2_H = 0.1  # For a setpoint that is not the usual one.
PER_ROUTINE_H = 1.0  # For moving a device that somebody has asked to be left alone.

LEAD_ROUNDS = 6  # How long before an event the house may be cooled or heated ahead.
UNSTATED_K = 1.0  # How far from the usual setpoint is taken to suit somebody who has not said.


class Limits(NamedTuple):
    """The setpoints that suit everybody who may be at home, by round. The usual one always does."""

    lowest_c: Floats
    highest_c: Floats


def mean_price(request: Request) -> float:
    """The day's mean absolute price, since prices may be negative."""
    return float(np.abs(request.price_per_kwh).mean()) or 1.0


def energy_weights(request: Request) -> Floats:
    """The cost of a kWh in each round."""
    weights: Floats = np.array(request.price_per_kwh) / mean_price(request)
    weights[request.window] += EVENT_VALUE
    return weights


def setpoint_cost(departures_k: Floats) -> Floats:
    """The cost of departing from the usual setpoints, summed over rounds, which are the first axis."""
    cost: Floats = PER_K2_H * ROUND_HOURS * (departures_k**2).sum(axis=0)
    return cost


def stated_routines(request: Request) -> set[str]:
    return {device for member in request.members for device in member.routines or ()}


def cooling_limits(request: Request, wishes_c: list[tuple[float, float]] | None = None) -> Limits:
    """`wishes_c` has a range for each member; by default what they have disclosed."""
    home = request.home
    unstated_c = home.cooling_c - UNSTATED_K, home.cooling_c + UNSTATED_K
    wished_c = np.array(wishes_c or [member.comfort_c or unstated_c for member in request.members])
    present = np.array([member.at_home or [True] * home.rounds for member in request.members])
    lowest_c = np.where(present, wished_c[:, :1], home.cooling_c - 2 * UNSTATED_K).max(axis=0)
    highest_c = np.where(present, wished_c[:, 1:], home.safe_c[1]).min(axis=0)
    return Limits(
        np.minimum(np.maximum(lowest_c, home.heating_c + 2), home.cooling_c),
        np.clip(highest_c, home.cooling_c, home.safe_c[1]),
    )


def heating_limits(request: Request) -> Limits:
    """Members state no wishes for heating."""
    home = request.home
    lowest_c = max(home.heating_c - UNSTATED_K, home.safe_c[0])
    highest_c = max(min(home.heating_c + UNSTATED_K, home.cooling_c - 2), home.heating_c)
    return Limits(np.full(home.rounds, lowest_c), np.full(home.rounds, highest_c))


def lead_of(request: Request) -> range:
    """The rounds for cooling or heating ahead."""
    return range(max(request.window.start - LEAD_ROUNDS, 0), request.window.start)


_REBOUND_ROUNDS = 8  # The horizon runs this far past the event.
_GRID_K = 0.25
_LEEWAY_K = 0.5


class Horizon:
    """Receding-horizon control of one setpoint. It stores heat or cold before the event, and uses that during it."""

    def __init__(self, house: RcModel) -> None:
        self._house = house
        self._steered_day: datetime | None = None
        self._bands_c = np.empty((2, 0))  # That day's setpoints: as applied so far, then as last planned.

    def plan(self, request: Request, plan: Plan, cooling: Limits) -> Plan:
        """Add to `plan` the best setpoints for the morning's forecast, with leeway. Its `facts` keep the exact ones."""
        lead, window, bands_c = lead_of(request), request.window, _bands_of(request.ordinary)
        usual = predict(self._house, request, request.ordinary)
        side = int(usual.cooling_kw[window].sum() >= usual.heating_kw[window].sum())  # 0 is heating, and 1 cooling.
        limits = cooling if side else heating_limits(request)
        for rounds, limit_c in zip((lead, window), limits if side else reversed(limits)):
            bands_c[side, rounds] = limit_c[rounds]
        low_c, high_c = np.sort([bands_c[side], _bands_of(request.ordinary)[side]], axis=0)

        bands_c, drivers = _bands_of(request.ordinary), _forecast(request)
        nodes = self._nodes_at(request, bands_c, lead.start)
        best_c = self._best(request, nodes, drivers, bands_c, side, lead.start, low_c, high_c)
        departs = best_c != bands_c[side]
        reach_k = _LEEWAY_K * (departs | np.append(departs[1:], False))
        low_c, high_c = np.maximum(best_c - reach_k, low_c), np.minimum(best_c + reach_k, high_c)
        name = ("heating_c", "cooling_c")[side]
        plan = replace(plan, facts={"foreseen": {name: best_c.tolist()}})
        steerable = _with(plan, **{name: (low_c + high_c) / 2, "leeway_k": (high_c - low_c) / 2})
        # Leeway counts for both setpoints, and a narrow band or safe range has no room for it.
        return _with(plan, **{name: best_c}) if problems(request.home, request.state, steerable) else steerable

    def steer(self, moment: Moment) -> Band | None:
        """Plan again from the measured temperature and the newest forecast, and take the first step."""
        request, plan, now = moment.request, moment.plan, moment.round
        if not plan.leeway_k[now]:
            return None
        if self._steered_day != request.start:
            self._steered_day, self._bands_c = request.start, _bands_of(plan)
        side = int(tuple(plan.heating_c) == request.ordinary.heating_c)
        nodes = self._nodes_at(request, self._bands_c, now)._replace(air_c=moment.indoor_c)
        drivers = Drivers.of(
            (*request.outdoor_c[:now], *moment.outdoor_c),
            (*request.solar_w_m2[:now], *moment.solar_w_m2),
            request.yesterday.gains_kw,
        )
        low_c, high_c = (_bands_of(plan)[side] + sign * np.array(plan.leeway_k) for sign in (-1, 1))
        self._bands_c[side] = self._best(request, nodes, drivers, self._bands_c, side, now, low_c, high_c)
        return Band(*self._bands_c[:, now].tolist())

    def _nodes_at(self, request: Request, bands_c: Floats, now: int) -> Nodes:
        nodes = estimate(self._house, request.yesterday)
        return simulate(self._house, nodes, _forecast(request).between(0, now), *bands_c[:, :now]).end if now else nodes

    def _best(
        self,
        request: Request,
        nodes: Nodes,
        drivers: Drivers,
        bands_c: Floats,
        side: int,
        now: int,
        low_c: Floats,
        high_c: Floats,
    ) -> Floats:
        """A whole day of one side's setpoints, with the best for the horizon that starts `now`."""
        ahead = slice(now, request.window.stop + _REBOUND_ROUNDS)
        weights, usual_c = energy_weights(request)[ahead], _bands_of(request.ordinary)[side, ahead, None]

        def cost(trials_c: Floats) -> Floats:
            sides_c = (bands_c[0, ahead], trials_c) if side else (trials_c, bands_c[1, ahead])
            course = simulate(self._house, nodes, drivers.between(ahead.start, ahead.stop), *sides_c)
            return ROUND_HOURS * weights @ course.hvac_kw + setpoint_cost(trials_c - usual_c)

        best_c: Floats = bands_c[side].copy()
        best_c[ahead] = descend(cost, best_c[ahead], low_c[ahead], high_c[ahead])
        return best_c


def descend(cost: Callable[[Floats], Floats], start_c: Floats, low_c: Floats, high_c: Floats) -> Floats:
    """Make the best change of one round's setpoint, until none helps. `cost` takes a column for each trial."""
    counts = np.ceil((high_c - low_c) / _GRID_K - 1e-9).astype(int) + 1
    rounds = np.repeat(np.arange(len(counts)), counts)
    levels_c = np.concatenate([np.linspace(*each) for each in zip(low_c, high_c, counts)])
    best_c = start_c
    while True:
        trials_c = np.tile(best_c[:, None], len(rounds) + 1)  # The last is no change.
        trials_c[rounds, np.arange(len(rounds))] = levels_c
        costs = cost(trials_c)
        if not costs.min() < costs[-1] - 1e-3:
            return best_c
        best_c = trials_c[:, costs.argmin()]


def predict(house: RcModel, request: Request, plan: Plan) -> Course:
    """The day as it can be foreseen in the morning, under the setpoints that the plan is expected to lead to."""
    plan = replace(plan, **plan.facts.get("foreseen", {}))
    return simulate(house, estimate(house, request.yesterday), _forecast(request), plan.heating_c, plan.cooling_c)


def _forecast(request: Request) -> Drivers:
    """Devices and people are taken to give the heat that they gave yesterday."""
    return Drivers.of(request.outdoor_c, request.solar_w_m2, request.yesterday.gains_kw)


def _bands_of(plan: Plan) -> Floats:
    return np.array([plan.heating_c, plan.cooling_c], dtype=float)


def _with(plan: Plan, **series: Floats) -> Plan:
    return replace(plan, **{name: tuple(values.tolist()) for name, values in series.items()})  # type: ignore[arg-type]


class Mpc:
    def __init__(self) -> None:
        self._days: list[tuple[Trace, Trace]] = []  # Each event's day, after the day before it.

    def prepare(self, site: Site) -> None:
        self._fit = commission(site)
        if not (missed := self._fit.held_out).is_usable:
            raise CozyError(
                f"mpc cannot model the house of '{site.name}' in {site.region}: on days that it was not fitted to, "
                f"the model misses the air by {missed.air_k:.2f} K and the heat pump by {missed.hvac_kw:.2f} kW "
                f"(a constant misses by {missed.hvac_sd_kw:.2f} kW). Use milp, which needs no model."
            )
        self._horizon = Horizon(self._fit.house)

    def propose(self, request: Request) -> Plan:
        self._yesterday = request.yesterday
        return predictive_plan(request, self._horizon)

    def steer(self, moment: Moment) -> Band | None:
        return self._horizon.steer(moment)

    def learn(self, outcome: Outcome) -> None:
        self._days.append((self._yesterday, outcome.trace))

    def facts(self) -> dict[str, Any]:
        house, held_out = self._fit
        in_run = errors(house, self._days).named("in_run") if self._days else {}
        return {**held_out.named("held_out"), **in_run, "house": house._asdict()}


def predictive_plan(request: Request, horizon: Horizon) -> Plan:
    moving = dict.fromkeys(stated_routines(request), PER_ROUTINE_H)
    plan = cheapest(request.home, request.state, energy_weights(request), cost_per_hour_moved=moving)
    why = "Devices move where the saving outweighs a routine. The thermostat follows a model of the house."
    return replace(horizon.plan(request, plan, cooling_limits(request)), explanation=why)
