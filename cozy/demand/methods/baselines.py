"""The two reference methods, `no_dr` and `milp`."""

from dataclasses import replace
from statistics import fmean

from cozy.demand.contract import Request
from cozy.home.plans import Plan
from cozy.home.scheduler import avoiding, cheapest


class NoDr:
    """Ignores every event."""

    def propose(self, request: Request) -> None:
        return None


_STEP_K = 1.0  # How far a setpoint eases for a member who has stated no wishes.
_HEATING_BELOW_C = 12.0  # Of the day's mean outdoor temperature.


class Milp:
    """A comfort rule for the thermostat, and the cheapest schedule that keeps the devices out of the event."""

    def propose(self, request: Request) -> Plan:
        plan = cheapest(request.home, request.state, avoiding(request.price_per_kwh, request.window))
        why = "The devices run when power is cheapest, outside the event. The thermostat eases during it."
        return replace(comfort_rule(request, plan), explanation=why)


def comfort_rule(request: Request, plan: Plan) -> Plan:
    """In the event, cool only to the warmest setpoint that suits all who may be at home; or heat 1 K less."""
    home, heating_c, cooling_c = request.home, list(plan.heating_c), list(plan.cooling_c)
    for index in request.window:
        if fmean(request.outdoor_c) < _HEATING_BELOW_C:
            heating_c[index] = max(home.heating_c - _STEP_K, home.safe_c[0])
        else:
            present = (each for each in request.members if not each.at_home or each.at_home[index])
            wished_c = (each.comfort_c[1] if each.comfort_c else home.cooling_c + _STEP_K for each in present)
            cooling_c[index] = max(min([home.safe_c[1], *wished_c]), home.cooling_c)
    return replace(plan, heating_c=tuple(heating_c), cooling_c=tuple(cooling_c))
