"""Days that differ, and what a plan does on them. No engine runs."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from cozy.home.household import load_household, reference_households
from cozy.home.plans import operate, problems, timed_plan
from cozy.home.scheduler import avoiding, cheapest
from cozy.home.variation import DayAtHome, HouseholdDays, carried_out
from tests.demand.homes import TIME_OF_USE, edited, household, steady_home

DATES = [date(2025, 6, 1) + timedelta(days=index) for index in range(200)]


def days_of(people, seed=0):
    return HouseholdDays(people, people.variation, seed)


def test_days_vary_by_as_much_as_the_file_says():
    """The margins are three standard errors."""
    people = household()
    homes = [days.on(day).actual for days in [days_of(people)] for day in DATES]
    arrival_h = 8 + np.array([home.car.plugged_in.start for home in homes]) / 2
    washer_h = 8 + np.array([home.chores[0].usual_start for home in homes]) / 2
    driven_kwh = np.array([home.car.driven_kwh for home in homes])
    assert (arrival_h.mean(), washer_h.mean()) == pytest.approx((18.5, 13), abs=0.22)
    assert (arrival_h.std(), washer_h.std()) == pytest.approx((1, 1), abs=0.15)
    assert (driven_kwh.mean(), driven_kwh.std()) == pytest.approx((20, 7), abs=1.5)


def test_a_day_depends_on_its_date_and_the_seed_alone():
    forwards, backwards, other = (days_of(household(), seed) for seed in (0, 0, 1))
    week = [forwards.on(day) for day in DATES[:7]]
    assert week == [backwards.on(day) for day in DATES[6::-1]][::-1]
    assert all(day != other.on(when) for day, when in zip(week, DATES))


def test_the_morning_holds_no_hint_of_the_trip(tmp_path):
    wild = load_household(edited(tmp_path, "[ev]", "[variation]\narrival_sd_h = 6\ndistance_sd_share = 1\n[ev]"))
    same_name = replace(household(), name=wild.name)
    for day in DATES[:10]:
        expected, actual = days_of(wild).on(day)
        assert expected == days_of(same_name).on(day).expected
        assert expected.car == wild.home.car != actual.car


def test_without_variation_every_day_is_the_usual_one(tmp_path):
    people = load_household(steady_home(tmp_path))
    assert {days_of(people).on(day) for day in DATES[:5]} == {(people.home, people.home)}


def test_a_home_with_little_slack_has_only_possible_days(tmp_path):
    people = load_household(edited(tmp_path, '["18:30", "07:30"]', '["18:30", "22:00"]'))
    homes = [days_of(people).on(day).actual for day in DATES[:25]]
    assert not any(problems(home, home.leanest_state, timed_plan(home, home.leanest_state)) for home in homes)
    assert len({home.car for home in homes}) > 10


def test_the_driver_comes_home_with_the_car():
    people = household()
    (driver, commuter, *_), days = people.members, days_of(people)
    for day in DATES[:10]:
        start = datetime(day.year, day.month, day.day, 8)
        assert days.at_home(driver, start).index(True) == days.on(day).actual.car.plugged_in.start
        assert days.at_home(commuter, start) == commuter.at_home(start)


@pytest.mark.parametrize(
    ("planned", "arrives", "driven_kwh", "charged"),
    [
        ((21, 22), 19, 7.4, {19: 7.4, 20: 7.4}),  # An early car is not held back by a plan that charges at once,
        ((30, 31), 19, 7.4, {30: 7.4, 31: 7.4}),  # but waits for one that charges later.
        ((22, 30), 24, 7.4, {30: 7.4, 31: 7.4}),  # A late one makes up for it after the plan's last round,
        ((30, 31), 21, 9.25, {30: 7.4, 31: 7.4, 32: 3.7}),  # as does an emptier one.
        ((45, 46), 21, 9.25, {44: 7.4, 45: 7.4, 46: 3.7}),  # With no time left, charging starts earlier.
        ((30, 31), 21, 1.85, {30: 3.7}),
    ],
)
def test_the_charger_by_hand(planned, arrives, driven_kwh, charged):
    """The car usually comes in round 21, needs two rounds at 7.4 kW, and leaves when round 47 begins."""
    home = household().home
    home = replace(home, chores=(), tank=None, car=replace(home.car, efficiency=1, driven_kwh=7.4))
    actual = replace(home, car=replace(home.car, plugged_in=range(arrives, 47), driven_kwh=driven_kwh))
    plan = timed_plan(home, home.leanest_state, ev_rounds=planned)
    ev_kw = carried_out(plan, DayAtHome(home, actual), home.leanest_state).ev_kw
    assert {index: kw for index, kw in enumerate(ev_kw) if kw > 1e-6} == pytest.approx(charged)


@pytest.mark.parametrize("name", reference_households())
def test_the_ordinary_plan_stays_ordinary_and_any_other_stays_valid(name):
    days, random = days_of(household(name)), np.random.default_rng(0)
    for day in map(days.on, DATES[:12]):
        state = day.actual.leanest_state
        lived = carried_out(timed_plan(day.expected, state), day, state)
        assert lived.ev_kw == pytest.approx(timed_plan(day.actual, state).ev_kw)
        scattered = timed_plan(day.expected, state, ev_rounds=set(random.choice(range(21, 47), 12, replace=False)))
        assert problems(day.actual, state, carried_out(scattered, day, state)) == []
    optimised = cheapest(day.expected, state, avoiding(TIME_OF_USE, range(20, 22)))
    lived = carried_out(optimised, day, state)
    assert problems(day.actual, state, lived) == []
    assert operate(day.actual, state, lived).power_kw["ev"][20:22] == (0, 0)
