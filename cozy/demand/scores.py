"""The scores of a run of demand response. docs/demand-response.md has the definitions."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from cozy.demand.audit import SOURCES, Audit
from cozy.demand.proportions import wilson
from cozy.home.devices import ROUND_HOURS
from cozy.home.house import Day
from cozy.scoring.comfort import DISSATISFIED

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
