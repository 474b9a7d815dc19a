"""Predictive control of the thermostat around an event: a plan in the morning, and a new one before each round."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

import numpy as np

from cozy.control.contract import Band
from cozy.demand.contract import Moment, Request
from cozy.demand.methods.objective import Limits, energy_weights, heating_limits, lead_of, setpoint_cost
from cozy.demand.methods.rc import Course, Drivers, House, Nodes, estimate, simulate
from cozy.home.devices import ROUND_HOURS, Floats
from cozy.home.plans import Plan, problems

_REBOUND_ROUNDS = 8  # The horizon runs this far past the event.
_GRID_K = 0.25
_LEEWAY_K = 0.5


class Horizon:
    """It moves one setpoint: ahead of the event so as to store heat or cold, and in it so as to spend that."""

    def __init__(self, house: House) -> None:
        self._house = house
        self._steered_day: datetime | None = None
        self._bands_c = np.empty((2, 0))  # Of that day: as applied so far, and from then on as last planned.

    def plan(self, request: Request, plan: Plan, cooling: Limits) -> Plan:
        """`plan` with a corridor around the best setpoints for the morning's forecast, which are in its `facts`."""
        lead, window, bands_c = lead_of(request), request.window, _bands_of(request.ordinary)
        usual = predict(self._house, request, request.ordinary)
        side = int(usual.cooling_kw[window].sum() >= usual.heating_kw[window].sum())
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


def predict(house: House, request: Request, plan: Plan) -> Course:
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
