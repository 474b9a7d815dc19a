"""The audit record of one event: each step from the request to the meter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cozy.demand.capacity import CapacityReport, Outlook, is_accurate
from cozy.demand.contract import Outcome, Request
from cozy.demand.offer import Answer, Offer
from cozy.home.devices import EV, ROUND_HOURS, WATER
from cozy.home.house import Day

FORMAT = 1
SOURCES = {"hvac": "HVAC", "ev": "Car", "water": "Water", "chores": "Chores"}  # Of delivery, with their titles.


@dataclass(frozen=True)
class Audit:
    request: Request
    outlook: Outlook
    report: CapacityReport
    said: Mapping[str, Any]  # The method's explanation, facts and whether it fell back, even with an invalid plan.
    offer: Offer | None  # None unless the plan was valid, like the next.
    answer: Answer | None
    day: Day
    counterfactual: Day
    outcome: Outcome

    @property
    def accepted(self) -> bool:
        return self.outcome.status == "accepted"

    @property
    def accurate(self) -> bool:
        return self.accepted and is_accurate(self.report.kwh, self.outcome.delivered_kwh)

    @property
    def delivered_by_source_kwh(self) -> dict[str, float]:
        """They add up to the delivery at the meter, since the base load cannot move."""
        usual, lived = (_use_kwh(day, self.request.window) for day in (self.counterfactual, self.day))
        return {source: usual[source] - lived[source] for source in SOURCES}

    @property
    def fell_back(self) -> bool:
        return bool(self.said.get("fallback") or (self.answer and self.answer.fallback))


def _use_kwh(day: Day, window: range) -> dict[str, float]:
    def kwh(*devices: str) -> float:
        power_kw = day.operation.power_kw
        return ROUND_HOURS * sum(power_kw[name][index] for name in devices if name in power_kw for index in window)

    return {
        "hvac": ROUND_HOURS * float(day.trace.hvac_kw[window].sum()),
        "ev": kwh(EV),
        "water": kwh(WATER),
        "chores": kwh(*(chore.name for chore in day.home.chores)),
    }


def as_record(audit: Audit, scored: bool) -> dict[str, Any]:
    """For the result's JSON. docs/demand-response.md describes it."""
    request, outcome, offer, answer = audit.request, audit.outcome, audit.offer, audit.answer
    day, counterfactual, event = audit.day, audit.counterfactual, request.event
    home = day.home
    return {
        "id": event.id,
        "start": event.start.isoformat(),
        "end": event.end.isoformat(),
        "day_starts": request.start.isoformat(),
        "scored": scored,
        "status": outcome.status,
        "day": {
            "ordinary_starts": {chore.name: home.clock_time(chore.usual_start) for chore in home.chores},
            "arrival": home.car and home.clock_time(home.car.plugged_in.start),
            "driven_kwh": home.car and home.car.driven_kwh,
        },
        "report": {
            "kwh": audit.report.kwh,
            "baseline_forecast_kwh": audit.outlook.baseline_kwh,
            "similar_events": audit.report.neighbours,
        },
        "proposal": {**audit.said, "problems": outcome.problems},
        "plan": offer
        and {
            "changes": offer.changes,
            "starts": {name: home.clock_time(start) for name, start in offer.plan.starts.items()},
            **{name: getattr(offer.plan, name) for name in ("heating_c", "cooling_c", "leeway_k", "water_kw", "ev_kw")},
        },
        "consent": offer
        and answer
        and {
            "accepted": bool(answer.accepted),
            "probability": answer.probability,
            "draw": offer.draw,
            "consequences": {member: each._asdict() for member, each in offer.consequences.items()},
            "facts": answer.facts,
            "fallback": answer.fallback,
        },
        "outcome": {
            "counterfactual_kwh": ROUND_HOURS * float(counterfactual.trace.meter_kw[request.window].sum()),
            "metered_kwh": ROUND_HOURS * float(day.trace.meter_kw[request.window].sum()),
            "delivered_kwh": outcome.delivered_kwh,
            "delivered_by_source_kwh": audit.delivered_by_source_kwh,
            "accurate": audit.accurate,
            "rebound_kwh": outcome.rebound_kwh,
            "saving": outcome.saving,
            "satisfaction": dict(outcome.satisfaction),
            "objections": [each._asdict() for each in outcome.objections],
            "services_met": {each.device: not each.problem for each in day.operation.services},
        },
        "rounds": {
            "price_per_kwh": request.price_per_kwh,
            "meter_kw": day.trace.meter_kw.tolist(),
            "counterfactual_kw": counterfactual.trace.meter_kw.tolist(),
            "hvac_kw": day.trace.hvac_kw.tolist(),
            "devices_kw": dict(day.operation.power_kw),
            "heating_c": day.trace.heating_c.tolist(),
            "cooling_c": day.trace.cooling_c.tolist(),
            "indoor_c": day.trace.end_c.tolist(),
            "counterfactual_indoor_c": counterfactual.trace.end_c.tolist(),
            "tank_c": day.operation.tank_c,
            "soc": day.operation.soc,
        },
    }
