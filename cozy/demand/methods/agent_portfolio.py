"""The plans that `agent` chooses among, and what it expects of each."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cozy.demand.contract import Request
from cozy.demand.methods.agent_profile import Profile, Tolerance
from cozy.demand.methods.horizon import Horizon, predict
from cozy.demand.methods.milp import Milp
from cozy.demand.methods.mpc import predictive_plan
from cozy.demand.methods.objective import cooling_limits, energy_weights, mean_price
from cozy.demand.methods.rc import House
from cozy.home.devices import ROUND_HOURS, Floats
from cozy.home.plans import Plan, hours_moved, operate
from cozy.home.scheduler import avoiding, cheapest

_RELUCTANCE = 10.0  # In kWh at the mean price for each hour moved: more than any tariff saves, less than the event.
_LIKELY = 0.5


class Candidate(NamedTuple):
    name: str
    plan: Plan
    event_kwh: float  # Less than on the ordinary day, like the next.
    saving: float
    worth: float  # Both together, by `objective`.
    intrusion: float  # Expected hours that routines move, and kelvin-hours beyond what members bear.
    chance: float
    moved_h: Mapping[str, float]
    warmer_k: Mapping[str, float]
    cooler_k: Mapping[str, float]

    @property
    def score(self) -> float:
        return self.chance * self.worth


def portfolio(request: Request, profile: Profile, house: House | None) -> list[Candidate]:
    """Without a model of the house, only `milp` moves the thermostat. A plan that repeats another is left out."""
    names: dict[str, Plan] = {}
    for name, plan in _plans(request, profile, Horizon(house) if house else None):
        if plan not in names.values():
            names[name] = plan
    usual_kw = _meter_kw(request, request.ordinary, house)
    return [
        _appraised(request, profile, name, plan, ROUND_HOURS * (usual_kw - _meter_kw(request, plan, house)))
        for name, plan in names.items()
    ]


def _plans(request: Request, profile: Profile, horizon: Horizon | None) -> Iterator[tuple[str, Plan]]:
    home, eased = request.home, request.ordinary
    yield "milp", Milp().propose(request)
    if horizon:
        yield "mpc", predictive_plan(request, horizon)
        beliefs = profile.members.values()
        wishes_c = [
            (home.cooling_c - each.cooler.cautious_k, home.cooling_c + each.warmer.cautious_k) for each in beliefs
        ]
        eased = horizon.plan(request, eased, cooling_limits(request, wishes_c))

    prices, reluctance = avoiding(request.price_per_kwh, request.window), _RELUCTANCE * mean_price(request)
    routines = [device for device in home.movable if profile.minding(device) >= _LIKELY]
    for name, kept, nudged, why in (
        ("considerate", (), routines, "Routines move only to clear the event; the rest runs when power is cheapest."),
        ("routines kept", routines, (), "Routines stay as they are; the rest runs when power is cheapest."),
        ("least change", (), home.movable, "Devices move only to clear the event."),
    ):
        devices = cheapest(home, request.state, prices, kept, dict.fromkeys(nudged, reluctance))
        yield (
            name,
            replace(eased, starts=devices.starts, water_kw=devices.water_kw, ev_kw=devices.ev_kw, explanation=why),
        )


def _meter_kw(request: Request, plan: Plan, house: House | None) -> Floats:
    devices_kw = np.array(operate(request.home, request.state, plan).total_kw)
    return devices_kw + predict(house, request, plan).hvac_kw if house else devices_kw


def _appraised(request: Request, profile: Profile, name: str, plan: Plan, saved_kwh: Floats) -> Candidate:
    home, leeway_k = request.home, np.array(plan.leeway_k or 0.0)
    usual_kw, planned_kw = (operate(home, request.state, each).power_kw for each in (request.ordinary, plan))
    moved_h = {device: hours_moved(usual_kw[device], planned_kw[device]) for device in home.movable}
    intrusion = sum(profile.minding(device) * hours for device, hours in moved_h.items())
    raised_k, unheated_k = np.array(plan.cooling_c) - home.cooling_c, home.heating_c - np.array(plan.heating_c)
    warmer_k, cooler_k = {}, {}
    for member in request.members:
        beliefs, present = profile.members[member.name], np.array(member.at_home or True)
        warm_k, cool_k = present * (leeway_k + raised_k), present * (leeway_k - raised_k)
        intrusion += _beyond_kh(warm_k, beliefs.warmer) + _beyond_kh(cool_k, beliefs.cooler)
        intrusion += ROUND_HOURS * float(np.maximum(present * unheated_k, 0).sum())
        warmer_k[member.name], cooler_k[member.name] = max(float(warm_k.max()), 0.0), max(float(cool_k.max()), 0.0)
    saving, worth = (float(saved_kwh @ weights) for weights in (request.price_per_kwh, energy_weights(request)))
    event_kwh, chance = float(saved_kwh[request.window].sum()), profile.chance(intrusion)
    return Candidate(name, plan, event_kwh, saving, worth, intrusion, chance, moved_h, warmer_k, cooler_k)


def _beyond_kh(departures_k: Floats, tolerance: Tolerance) -> float:
    """The mean over what the tolerance may be."""
    borne_k = np.linspace(tolerance.least_k, tolerance.most_k, 9)[:, None]
    return ROUND_HOURS * float(np.maximum(departures_k - borne_k, 0).sum(axis=1).mean())
