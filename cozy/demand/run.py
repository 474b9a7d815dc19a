"""One run: a home in a region under a method, as the study runner takes it."""

import json
from functools import partial
from time import perf_counter
from typing import Any

from cozy.base.errors import InputError
from cozy.control.loader import Strategy
from cozy.demand import audit
from cozy.demand.caller import Caller
from cozy.demand.consent import consent_facts, find_consent
from cozy.demand.contract import Site
from cozy.demand.experience import bill_of
from cozy.demand.loop import Programme
from cozy.demand.methods import find_method
from cozy.demand.scenario import DemandScenario, Setting, experiment, load_setting
from cozy.demand.scores import day_scores, event_scores
from cozy.home.house import open_house
from cozy.scoring.manifest import planned, sealed
from cozy.scoring.result import Result
from cozy.scoring.store import Outcome, identity
from cozy.simulation.provenance import strategy_facts
from cozy.study.inputs import hashes_of, named_files
from cozy.study.run import OnProgress
from cozy.study.task import Kind


def run_demand(scenario: DemandScenario, wanted: str, tell: OnProgress = lambda share, notes: None) -> Outcome:
    """The outcome's `entry` has the `kpis`, and its `files[".json"]` the audit records."""
    started, setting, method = perf_counter(), load_setting(scenario), find_method(wanted)
    known = planned(setting.scenario, hashes_of(named_files(setting.scenario)), strategy_facts(method))
    if (here := consent_facts(scenario.consent)) != scenario.consent_facts:
        raise InputError(
            f"Consent is set up as {here} here, but as {scenario.consent_facts} for the study. Match them."
        )
    caller, consent = Caller(method), find_consent(scenario.consent)()
    household = setting.household
    site = Site(scenario.home, scenario.region, scenario.seed, household.home, partial(experiment, setting))
    caller.call("prepare", site)
    with open_house(setting.scenario, household, setting.starts[0], len(setting.starts), household.variation) as house:
        programme = Programme(setting, house, caller, consent)
        for done, start in enumerate(setting.starts, start=1):
            programme.live(start)
            tell(done / (len(setting.starts) + 1), ())
        whole = house.finish()

    facts, records = caller.plain(caller.call("facts")), programme.audits
    document = {
        "format": audit.FORMAT,
        "facts": facts,
        "events": [audit.as_record(each, programme.is_scored(each.request.start)) for each in records],
    }
    entry = _entry(setting, method, programme, whole, known) | {
        "facts": {key: value for key, value in facts.items() if not isinstance(value, list | dict)},
        "timing": {"total_s": perf_counter() - started, "engine_s": whole.timing["engine_s"]},
    }
    tell(1.0, tuple(entry["notes"]))
    return Outcome(entry, {".json": (json.dumps(document, allow_nan=False) + "\n").encode()})


def _entry(
    setting: Setting, method: Strategy, programme: Programme, whole: Result, known: dict[str, Any]
) -> dict[str, Any]:
    scenario = setting.scenario
    days = {start: day for start, day in programme.days.items() if programme.is_scored(start)}
    audits = [each for each in programme.audits if each.request.start in days]
    bills = [bill_of(day, setting.prices(start)) for start, day in days.items()]
    kpis = {**event_scores(audits), **day_scores(list(days.values()), bills)}
    kpis["fallbacks"] = sum(each.fell_back for each in programme.audits)  # One in the pool taints the reports too.
    manifest = known | {key: whole.manifest[key] for key in ("versions", "weather")}
    manifest |= {"rates": setting.rates.describe(), "period": {"start": scenario.start, "days": scenario.days}}
    return identity(method.label, scenario) | {
        "kind": DEMAND.name,
        "city": scenario.city or manifest["weather"]["place"],
        "home": scenario.home,
        "region": scenario.region,
        "status": "ok",
        "kpis": kpis,
        "decisions": len(programme.audits),
        "notes": [*setting.notes, *whole.notes],
        "manifest": sealed(manifest),
    }


DEMAND = Kind("demand", DemandScenario, find_method, dict, load_setting, run_demand)
