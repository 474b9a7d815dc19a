"""Accounting for events: the capacity report before each, the audit record after it, and a run's scores.

docs/demand-response.md has the definitions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np

from cozy.demand.consent import ConsentAnswer, Offer
from cozy.demand.contract import Event, Outcome, Request
from cozy.home.devices import EV, ROUND_HOURS, WATER, Series
from cozy.home.house import Day
from cozy.home.plans import Trace
from cozy.scoring.comfort import DISSATISFIED
from cozy.study.statistics import wilson

NEIGHBOURS = 5
_SCALING = (0.8, 1.25)
_ACCURATE = (0.8, 1.2)
_MATCHED_DAYS, _RECENT_DAYS = 3, 30
_LIKE_WEATHER_K = 3.0


class EventForecast(NamedTuple):
    """What is known of an event when its day begins."""

    event: Event
    baseline_kwh: float  # The use that is expected in the event on an ordinary day.
    outdoor_c: float  # The forecast's mean over the day.

    @property
    def hours(self) -> float:
        return (self.event.end - self.event.start).total_seconds() / 3600


class Precedent(NamedTuple):
    """An earlier event whose plan was accepted."""

    forecast: EventForecast
    delivered_kwh: float


class CapacityReport(NamedTuple):
    """What a home expects to deliver if it accepts, from the most similar of its earlier events."""

    kwh: float | None  # None without a precedent.
    neighbours: tuple[str, ...]  # The ids of those events, the most similar first.


def forecast_event(
    event: Event, window: range, devices_kwh: float, outdoor_c: Series, earlier: Sequence[Trace]
) -> EventForecast:
    """The baseline is the devices' ordinary use, plus the heat pump's on recent ordinary days of like weather."""
    mean_c = fmean(outdoor_c)
    matched = sorted(earlier[-_RECENT_DAYS:], key=lambda day: abs(day.outdoor_c.mean() - mean_c))[:_MATCHED_DAYS]
    hvac_kwh = ROUND_HOURS * fmean(day.hvac_kw[window].sum() for day in matched)
    return EventForecast(event, devices_kwh + hvac_kwh, mean_c)


def capacity_report(forecast: EventForecast, pool: Sequence[Precedent]) -> CapacityReport:
    """The median of the neighbours' deliveries, each scaled to this event's length and baseline. `pool` is by date."""
    nearest = sorted(pool, key=lambda each: similarity(forecast, each.forecast))[::-1][:NEIGHBOURS]  # Ties: the latest.
    scaled_kw = []
    for then, delivered_kwh in nearest:
        ratio = (
            (forecast.baseline_kwh / forecast.hours) / (then.baseline_kwh / then.hours) if then.baseline_kwh else 1.0
        )
        scaled_kw.append(max(delivered_kwh, 0) / then.hours * min(max(ratio, _SCALING[0]), _SCALING[1]))
    kwh = median(scaled_kw) * forecast.hours if nearest else None
    return CapacityReport(kwh, tuple(each.forecast.event.id for each in nearest))


def similarity(one: EventForecast, other: EventForecast) -> float:
    """How alike two events are, from 0 to 8. The weights are assumptions."""

    def ratio(first: float, second: float) -> float:
        return min(first, second) / max(first, second) if max(first, second) > 0 else 1.0

    apart_h = abs((one.event.start - other.event.start).total_seconds() / 3600) % 24
    return (
        3 * (1 - min(apart_h, 24 - apart_h) / 12)
        + 3 * ratio(one.baseline_kwh / one.hours, other.baseline_kwh / other.hours)
        + ratio(one.hours, other.hours)
        + 0.5 * exp(-(((one.outdoor_c - other.outdoor_c) / _LIKE_WEATHER_K) ** 2) / 2)
        + 0.5 * ((one.event.start.weekday() < 5) == (other.event.start.weekday() < 5))
    )


def is_accurate(reported_kwh: float | None, delivered_kwh: float) -> bool:
    return bool(reported_kwh and _ACCURATE[0] <= delivered_kwh / reported_kwh <= _ACCURATE[1])


FORMAT = 1
SOURCES = {"hvac": "HVAC", "ev": "Car", "water": "Water", "chores": "Chores"}  # Sources of delivery, with titles.


@dataclass(frozen=True)
class Audit:
    """Each step of one event, from the request to the meter."""

    request: Request
    forecast: EventForecast
    report: CapacityReport
    said: Mapping[str, Any]  # The method's explanation, facts and whether it fell back, even with an invalid plan.
    offer: Offer | None  # None unless the plan was valid.
    answer: ConsentAnswer | None  # None without an offer.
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
        """The delivery by source. It adds up to that at the meter, since the base load cannot move."""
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
            "baseline_forecast_kwh": audit.forecast.baseline_kwh,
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


# Each share's successes and trials. The last is the product of the others.
SHARES = {
    "acceptance": ("accepted", "events"),
    "accuracy_given_acceptance": ("accurate", "accepted"),
    "accurate_coverage": ("accurate", "events"),
}


def event_scores(audits: Sequence[Audit]) -> Mapping[str, float | None]:
    counts = {
        "events": len(audits),
        "accepted": sum(audit.accepted for audit in audits),
        "accurate": sum(audit.accurate for audit in audits),
    }
    scores: dict[str, float | None] = dict(counts)
    for name, keys in SHARES.items():
        successes, trials = (counts[key] for key in keys)
        scores[name] = successes / trials if trials else None
        scores[f"{name}_low"], scores[f"{name}_high"] = wilson(successes, trials) or (None, None)
    outcomes = [audit.outcome for audit in audits]
    return scores | {
        "invalid_plans": sum(outcome.status == "invalid" for outcome in outcomes),
        "delivered_kwh": sum(outcome.delivered_kwh for outcome in outcomes),
        **{f"delivered_{name}_kwh": sum(audit.delivered_by_source_kwh[name] for audit in audits) for name in SOURCES},
        "rebound_kwh": sum(outcome.rebound_kwh for outcome in outcomes),
        "saving": sum(outcome.saving for outcome in outcomes),
        "satisfaction": fmean(fmean(outcome.satisfaction.values()) for outcome in outcomes) if outcomes else None,
    }


def day_scores(days: Sequence[Day], bills: Sequence[float]) -> Mapping[str, float | None]:
    felt = np.abs([row for day in days for row in day.waking_sensations.values()])
    felt = felt[~np.isnan(felt)]
    services = [not service.problem for day in days for service in day.operation.services]
    return {
        "days": len(days),
        "cost": sum(bills),
        "electricity_kwh": ROUND_HOURS * float(sum(day.trace.meter_kw.sum() for day in days)),
        "hvac_kwh": ROUND_HOURS * float(sum(day.trace.hvac_kw.sum() for day in days)),
        "home_peak_kw": float(max(day.trace.meter_kw.max() for day in days)),
        "discomfort": float(felt.mean()) if len(felt) else None,
        "dissatisfied_pct": 100 * float((felt >= DISSATISFIED).mean()) if len(felt) else None,
        "services_met_pct": 100 * fmean(services) if services else None,
    }
