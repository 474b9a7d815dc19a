"""Sites, requests and outcomes whose house is a known model, for tests that need no engine."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from cozy.demand.contract import Objection, Outcome, Site
from cozy.demand.methods.rc import Drivers, Nodes, RcModel, simulate
from cozy.home.plans import Trace
from tests.demand.homes import TIME_OF_USE, household, request_of

HOUSE = RcModel(0.15, 8, 5, 0.2, 0.7, 0.08, 0.02, 0.12, 0.7, 0.4, 1.1, 1, 0.6, 0.15, 0.15)
_HOURS = 8 + np.arange(48) / 2


def weather(mean_c):
    sun = np.maximum(np.cos((_HOURS - 12.5) * np.pi / 12), 0)
    return mean_c + 6 * np.cos((_HOURS - 16) * np.pi / 12), 800 * sun


def trace_of(bands, mean_c, house=HOUSE):
    """Days that are in turn 2 K cooler than `mean_c`, at it, and 2 K warmer."""
    outdoor_c, solar_w_m2 = np.hstack([weather(mean_c + 2 * (day % 3 - 1)) for day in range(len(bands) // 48)])
    heating_c, cooling_c = np.array(bands, dtype=float).T
    gains_kw, start = np.full(len(bands), 0.8), Nodes(*[np.clip(mean_c, heating_c[0], cooling_c[0])] * 3)
    course = simulate(house, start, Drivers.of(outdoor_c, solar_w_m2, gains_kw), heating_c, cooling_c)
    air_c, kw = course.air_c, course.hvac_kw
    return Trace(np.roll(air_c, 1), air_c, outdoor_c, solar_w_m2, heating_c, cooling_c, gains_kw, kw, kw)


def site_of(people=None, mean_c=32, house=HOUSE):
    people = people or household()
    return Site(people.name, "here", 0, people.home, lambda bands: trace_of(bands, mean_c, house))


def day_of(people=None, mean_c=32, prices=TIME_OF_USE, days_later=0, hours=(18, 19)):
    people = people or household()
    request, usual = request_of(people, prices), (people.home.heating_c, people.home.cooling_c)
    start, midnight = (request.start + timedelta(days=days_later, hours=shift) for shift in (0, -8))
    event_start, event_end = (midnight + timedelta(hours=hour) for hour in hours)
    outdoor_c, solar_w_m2 = (tuple(each.tolist()) for each in weather(mean_c))
    return replace(
        request,
        event=replace(request.event, id=f"{start:%Y-%m-%d}", start=event_start, end=event_end),
        start=start,
        outdoor_c=outdoor_c,
        solar_w_m2=solar_w_m2,
        yesterday=Trace(*(each[-48:] for each in trace_of([usual] * 96, mean_c))),
    )


def outcome_of(request, plan, status="accepted", *objections):
    minded = tuple(Objection(*each) for each in objections)
    return Outcome(request.event, plan, status, (), minded, {}, None, 1.0, 0.5, 0.1, request.yesterday)
