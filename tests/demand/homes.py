"""Homes and runs for the tests of demand response."""

import json
from datetime import datetime

import numpy as np

from cozy.demand.contract import Request
from cozy.demand.matrix import Choices, demand_scenarios
from cozy.demand.run import run_demand
from cozy.demand.scenario import daily_events, disclosures
from cozy.home.household import load_household, reference_households
from cozy.home.plans import Trace, timed_plan
from tests.support import write

MONDAY = datetime(2025, 6, 2, 8)
TIME_OF_USE = (0.06,) * 2 + (0.15,) * 12 + (0.24,) * 16 + (0.15,) * 4 + (0.06,) * 14  # From 08:00.


def household(name="commuters"):
    return load_household(reference_households()[name])


def edited(folder, *replacements, name="commuters"):
    """A copy of a reference household's file, with each text in turn replaced by the next."""
    text = reference_households()[name].read_text()
    for old, new in zip(replacements[::2], replacements[1::2]):
        assert old in text
        text = text.replace(old, new, 1)
    return write(folder / "ours.toml", text)


def steady_home(folder):
    """The commuters, with every day the usual one."""
    return edited(folder, "[ev]", "[variation]\narrival_sd_h = 0\ndistance_sd_share = 0\nchores_sd_h = 0\n[ev]")


def request_of(people, prices=TIME_OF_USE, outdoor_c=33.0):
    """A Monday's request, made without an engine."""
    home, state = people.home, people.home.leanest_state
    told = disclosures(people, MONDAY)
    (event,), yesterday = daily_events([MONDAY.date()]), Trace(*np.full((len(Trace._fields), 48), 25.0))
    weather = (outdoor_c,) * 48, (0.0,) * 48
    return Request(event, MONDAY, home, state, told, timed_plan(home, state), prices, *weather, yesterday, None, ())


def run(method, home="commuters", region="phoenix", **choices):
    """A real run's entry, and its audit records."""
    (scenario,) = demand_scenarios(Choices([str(home)], [str(region)], **choices))
    outcome = run_demand(scenario, str(method))
    return outcome.entry, json.loads(outcome.files[".json"])["events"]
