"""The default consent and the capacity report, against hand-worked values."""

from dataclasses import replace
from datetime import datetime, timedelta
from math import exp, log

import numpy as np
import pytest

from cozy.demand.audit import EventForecast, Precedent, capacity_report, forecast_event, is_accurate
from cozy.demand.consent import Experience, Formula, make_offer
from cozy.demand.contract import Event, Objection
from cozy.demand.pooling import MethodPool
from cozy.home.household import load_household
from cozy.home.plans import Trace
from tests.demand.homes import request_of
from tests.support import write

COUPLE = """
base_kw = { "00:00" = 0.5 }
willingness = 0.8
weights = { comfort = 2, bill = 1, grid = 1 }
chores.washer = { power_kw = 2, hours = 1, window = ["08:00", "24:00"], usual_start = "18:00" }

[[member]]
name = "Ana"
routines = ["washer"]
influence = 3

[[member]]
name = "Bo"
away = [{ hours = ["09:00", "18:30"] }]
tolerance_k = 0.5
"""
PRICES = (0.1,) * 20 + (0.4,) * 2 + (0.1,) * 26


@pytest.fixture
def offer(tmp_path):
    couple = load_household(write(tmp_path / "couple.toml", COUPLE))
    request = request_of(couple, PRICES)

    def make(washer=24, event_c=27, **more):
        cooling_c = (25,) * 20 + (event_c,) * 2 + (25,) * 26
        plan = replace(request.ordinary, starts={"washer": washer}, cooling_c=cooling_c, **more)
        return make_offer(couple, request, plan, "EUR", 0.5)

    return make


def test_the_probability_by_hand(offer):
    saving_share = 2 * (0.4 - 0.1) / (14 * 0.1125)
    shared = log(4) + 3 * 0.25 * saving_share + 0.25 * 2 / 2.5
    ana = 1 / (1 + exp(-(shared - 2 * 0.5 * 1 - 4 * 0.5 * 2 / 4)))  # An hour 1 K too warm; the washer 2 hours late.
    bo = 1 / (1 + exp(-(shared - 2 * 0.5 * 0.5 / 0.5)))  # At home for half of it, and half as tolerant.
    answer = Formula().judge(offer())
    assert answer.probability == pytest.approx(0.65 * (3 * ana + bo) / 4 + 0.35 * ana)
    assert answer.accepted == (answer.probability > 0.5)
    assert answer.objections == (Objection("Ana", "too_warm"), Objection("Bo", "too_warm"))
    assert offer().changes == (
        "Cooling is set to 27 °C 18:00-19:00, instead of 25 °C.",
        "The washer starts at 20:00 instead of 18:00.",
    )


def test_there_is_no_floor_and_leeway_is_judged_at_its_worse_end(offer):
    assert Formula().judge(offer(washer=20, event_c=25)).probability == pytest.approx(0.8)
    assert Formula().judge(offer(event_c=25, leeway_k=(2,) * 48)).probability < 1e-6
    eased = Formula().judge(offer(event_c=26.5, leeway_k=(0,) * 20 + (0.5,) * 2 + (0,) * 26))
    assert eased.probability == pytest.approx(Formula().judge(offer()).probability)


def test_a_bad_experience_lowers_the_odds(offer):
    same = offer(washer=20, event_c=25)
    bad, refused = (Experience(same.event, status, {"Ana": 1.0, "Bo": 1.0}, ()) for status in ("accepted", "refused"))
    assert Formula().judge(replace(same, past=(bad, refused))).probability == pytest.approx(4 / (4 + exp(1)))


def test_an_offer_holds_no_word_of_the_method(offer):
    told = offer(explanation="Trust AgentX", facts={"by": "AgentX"}, fallback=True)
    assert repr(told) == repr(offer())


def forecast(day, baseline_kwh, hour=18, hours=1):
    start = datetime(2025, 6, day, hour)
    return EventForecast(Event(str(day), start, start + timedelta(hours=hours)), baseline_kwh, 30.0)


def test_a_report_is_the_median_of_the_five_most_similar():
    pool = [
        Precedent(forecast(2, 5.0), 4.0),  # Scaled by 5 / 5.
        Precedent(forecast(3, 4.0), 2.0),  # By 1.25: 2.5.
        Precedent(forecast(4, 8.0), 6.0),  # By 0.8, not 0.625: 4.8.
        Precedent(forecast(5, 5.0), -1.0),  # As 0.
        Precedent(forecast(6, 10.0, hours=2), 6.0),  # 3 kW.
        Precedent(forecast(9, 5.0, hour=6), 50.0),  # The least similar.
    ]
    report = capacity_report(forecast(16, 5.0), pool)
    assert report == (pytest.approx(3.0), ("5", "2", "6", "3", "4"))
    assert capacity_report(forecast(16, 5.0), []) == (None, ())


def test_the_baseline_is_from_the_days_of_nearest_weather():
    days = [
        Trace(*np.zeros((9, 48)))._replace(outdoor_c=np.full(48, c), hvac_kw=np.full(48, c / 10)) for c in range(40)
    ]
    found = forecast_event(forecast(2, 0).event, range(20, 22), 4.0, (30.2,) * 48, days)
    assert found.baseline_kwh == pytest.approx(4.0 + 3.0)


def test_accuracy_is_delivery_over_report():
    cases = {(5, 4): True, (5, 6): True, (5, 3.99): False, (5, 6.2): False, (0, 0): False, (None, 4): False}
    assert {case: is_accurate(*case) for case in cases} == cases


def test_pooled_shares_by_hand():
    """One home under one seed gives no interval."""
    counts = [(200, 60, 15), (63, 21, 12)]
    kpis = [dict(zip(("events", "accepted", "accurate"), each)) for each in counts]
    pool = MethodPool("any", {("ours", region, 0): {"kpis": each} for region, each in zip(("north", "south"), kpis)})
    assert pool.percent("acceptance") == (pytest.approx(100 * 81 / 263), None, None)
    assert pool.percent("accuracy_given_acceptance").value == pytest.approx(100 / 3)
    assert pool.percent("accurate_coverage").value == pytest.approx(100 * 27 / 263)
