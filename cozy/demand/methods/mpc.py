"""Model predictive control: pre-cooling on a fitted model of the house, and devices by the same costs."""

from dataclasses import replace
from typing import Any

from cozy.base.errors import CozyError
from cozy.control.contract import Band
from cozy.demand.contract import Moment, Outcome, Request, Site
from cozy.demand.methods.horizon import Horizon
from cozy.demand.methods.objective import PER_ROUTINE_H, cooling_limits, energy_weights, stated_routines
from cozy.demand.methods.rc_fit import commission, errors
from cozy.home.plans import Plan, Trace
from cozy.home.scheduler import cheapest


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
