"""Consent: what a household is offered, how it answers, and how satisfied it is afterwards.

A consent model is a class without parameters that has `judge(offer) -> Answer`. A run makes one instance. Only valid
plans are offered, and nothing in an offer says which method made it. The weights of the default model, `Formula`, are
assumptions, fitted to no survey.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from math import exp, log, tanh
from statistics import fmean
from typing import Any, NamedTuple, Protocol

import numpy as np

from cozy.demand.contract import Event, Objection, Request, Status
from cozy.home.devices import EV, ROUND_HOURS, WATER, Home, Series
from cozy.home.house import Day
from cozy.home.household import Household, Member
from cozy.home.plans import NOTHING_KW, Operation, Plan, hours_moved, operate


class Consequences(NamedTuple):
    """What a plan means for one member, beside the ordinary day."""

    too_warm_kh: float  # Extra kelvin-hours of setpoints beyond their wishes, while they are at home.
    too_cold_kh: float
    moved_h: Mapping[str, float]  # By how many hours each device of their routines moves.
    saving: float  # On the devices' bill, in the region's currency.
    saving_share: float  # The saving, as a share of the ordinary devices' energy at the day's mean price.
    relief_share: float  # The share of the ordinary devices' energy that leaves the event.


class Experience(NamedTuple):
    """An earlier offer, as the household remembers it."""

    event: Event
    status: Status
    satisfaction: Mapping[str, float]
    objections: tuple[Objection, ...]


@dataclass(frozen=True)
class Offer:
    household: Household
    event: Event
    start: datetime  # When the household day begins.
    plan: Plan  # Without its explanation and facts.
    ordinary: Plan
    changes: tuple[str, ...]  # How the two differ, in the same words for every method.
    consequences: Mapping[str, Consequences]  # By member.
    currency: str
    past: tuple[Experience, ...]
    draw: float  # Uniform from 0 to 1, and the same for every method. Accept where it is below the probability.


@dataclass(frozen=True)
class ConsentAnswer:
    accepted: bool
    probability: float
    objections: tuple[Objection, ...] = ()  # The method hears these after a refusal, and nothing else of an answer.
    facts: Mapping[str, Any] = field(default_factory=dict)  # For the audit record: what JSON can hold.
    fallback: bool = False  # A stand-in judged, as when a model's server failed.


class Consent(Protocol):
    def judge(self, offer: Offer) -> ConsentAnswer: ...


def make_offer(household: Household, request: Request, plan: Plan, currency: str, draw: float) -> Offer:
    """Work out what a valid plan means for each member, from the plan and the prices alone."""
    home, plan = request.home, plan.blind()
    usual, planned = operate(home, request.state, request.ordinary), operate(home, request.state, plan)
    saving = usual.cost(request.price_per_kwh) - planned.cost(request.price_per_kwh)
    usual_kwh = usual.kwh_in(request.window)
    relief_share = max((usual_kwh - planned.kwh_in(request.window)) / usual_kwh, -1.0) if usual_kwh else 0.0
    share = share_of_bill(saving, usual.total_kw, request.price_per_kwh)

    def consequences(member: Member) -> Consequences:
        now, before = (_beyond_wishes_kh(home, member, request.start, each) for each in (plan, request.ordinary))
        moved_h = {name: hours_moved(usual.power_kw[name], planned.power_kw[name]) for name in member.routines}
        return Consequences(now[0] - before[0], now[1] - before[1], moved_h, saving, share, relief_share)

    past = (each for each in request.past if each.status in ("accepted", "refused"))
    return Offer(
        household,
        request.event,
        request.start,
        plan,
        request.ordinary,
        tuple(_changes(home, request.ordinary, plan, usual, planned)),
        {member.name: consequences(member) for member in household.members},
        currency,
        tuple(Experience(each.event, each.status, each.satisfaction, each.objections) for each in past),
        draw,
    )


def share_of_bill(saving: float, usual_kw: Sequence[float], price_per_kwh: Series) -> float:
    """A saving over the usual energy at the mean absolute price. The bill itself may be zero or negative."""
    reference = ROUND_HOURS * sum(usual_kw) * fmean(map(abs, price_per_kwh))
    return saving / reference if reference else 0.0


def _beyond_wishes_kh(home: Home, member: Member, start: datetime, plan: Plan) -> tuple[float, float]:
    """Kelvin-hours too warm and too cold. Wishes are for cooling, so heating is judged against its usual setpoint."""
    (low_c, high_c), warm_k, cold_k = member.comfort_c, 0.0, 0.0
    leeways_k = plan.leeway_k or (0.0,) * home.rounds
    for at_home, heating_c, cooling_c, leeway_k in zip(
        member.at_home(start), plan.heating_c, plan.cooling_c, leeways_k
    ):
        if at_home:
            warm_k += max(cooling_c + leeway_k - high_c, 0)
            cold_k += max(low_c - cooling_c + leeway_k, home.heating_c - heating_c, 0)
    return warm_k * ROUND_HOURS, cold_k * ROUND_HOURS


def _changes(home: Home, ordinary: Plan, plan: Plan, usual: Operation, planned: Operation) -> Iterator[str]:
    def running(power_kw: Series) -> str:
        return home.times_above(power_kw, max(0.1 * max(power_kw), NOTHING_KW))  # Keeping a tank warm is not heating.

    for side, usual_c, setpoints_c in (
        ("Cooling", home.cooling_c, plan.cooling_c),
        ("Heating", home.heating_c, plan.heating_c),
    ):
        rounded = home.stretches([round(each, 1) for each in setpoints_c])
        if others := [f"{value:g} °C {span}" for value, span in rounded if value != round(usual_c, 1)]:
            yield f"{side} is set to {', '.join(others)}, instead of {usual_c:g} °C."
    if plan.leeway_k:
        yield f"The thermostat may stray from that by up to {max(plan.leeway_k):g} K {running(plan.leeway_k)}."
    for chore in home.chores:
        start, before = plan.starts[chore.name], ordinary.starts[chore.name]
        if start != before:
            yield f"The {chore.name} starts at {home.clock_time(start)} instead of {home.clock_time(before)}."
    for name, words in ((WATER, "The water heats"), (EV, "The EV charges")):
        if name in usual.power_kw:
            now, was = running(planned.power_kw[name]), running(usual.power_kw[name])
            if now != was:
                yield f"{words} {now} instead of {was}, and is ready in time."


# Log odds, before a member's own weights.
_PER_DISCOMFORT, _PER_ROUTINE, _PER_SAVING, _PER_RELIEF, _PER_EXPERIENCE = 2.0, 4.0, 3.0, 1.0, 0.5
_WHOLLY_BROKEN_H = 4.0
_REMEMBERED = 3
_LEAST_WILLING_SHARE = 0.35
_WORTH_SAYING = 0.25
ORDINARY_SATISFACTION = 3.0


class Formula:
    """Each member's chance is logistic in the plan's consequences. The least willing member has extra weight."""

    def judge(self, offer: Offer) -> ConsentAnswer:
        members = offer.household.members
        terms = {member.name: terms_of(member, offer.consequences[member.name]) for member in members}
        chances = {}
        for member in members:
            lived = [each.satisfaction[member.name] for each in offer.past if each.status == "accepted"][-_REMEMBERED:]
            experience = _PER_EXPERIENCE * (fmean(lived) - ORDINARY_SATISFACTION) if lived else 0.0
            odds = log(member.willingness / (1 - member.willingness)) + sum(terms[member.name].values()) + experience
            chances[member.name] = 1 / (1 + exp(min(-odds, 700)))
        mean = fmean(chances.values(), [member.influence for member in members])
        probability = (1 - _LEAST_WILLING_SHARE) * mean + _LEAST_WILLING_SHARE * min(chances.values())
        return ConsentAnswer(offer.draw < probability, probability, objections_of(terms), {"members": chances})


class Always:
    def judge(self, offer: Offer) -> ConsentAnswer:
        return ConsentAnswer(True, 1.0)


class Never:
    def judge(self, offer: Offer) -> ConsentAnswer:
        return ConsentAnswer(False, 0.0)


def terms_of(member: Member, consequences: Consequences) -> dict[str, float]:
    """What each consequence adds to a member's log odds, keyed as objections are."""
    comfort, bill, grid = member.weights
    per_kh = -_PER_DISCOMFORT * comfort / member.tolerance_k
    broken = {name: min(hours / _WHOLLY_BROKEN_H, 1) for name, hours in consequences.moved_h.items()}
    return {
        "too_warm": per_kh * consequences.too_warm_kh,
        "too_cold": per_kh * consequences.too_cold_kh,
        "bill": _PER_SAVING * bill * consequences.saving_share,
        "grid": _PER_RELIEF * grid * consequences.relief_share,
        **{name: -_PER_ROUTINE * comfort * share for name, share in broken.items()},
    }


def objections_of(terms: Mapping[str, Mapping[str, float]]) -> tuple[Objection, ...]:
    """Each member's worst term, where it is bad enough to mention."""
    worst = {member: min((key for key in own if key != "grid"), key=own.__getitem__) for member, own in terms.items()}
    return tuple(Objection(member, about) for member, about in worst.items() if terms[member][about] < -_WORTH_SAYING)


def satisfaction_of(terms: Mapping[str, float]) -> float:
    """Satisfaction from 1 to 5, given the terms of a day as it turned out."""
    return ORDINARY_SATISFACTION + 2 * tanh(sum(terms.values()) / 2)


# An assumption, for a tolerance of 1 K. Single votes are noisy, so they count for less than the twins' slope implies.
_K_PER_SCALE_POINT = 0.5


def bill_of(day: Day, price_per_kwh: Series) -> float:
    return ROUND_HOURS * float(day.trace.meter_kw @ price_per_kwh)


def lived_terms(offer: Offer, day: Day, ordinary: Day, price_per_kwh: Series) -> dict[str, dict[str, float]]:
    """By member, the terms of consent again, with what was measured and felt in place of what was expected."""
    saving = bill_of(ordinary, price_per_kwh) - bill_of(day, price_per_kwh)
    share = share_of_bill(saving, ordinary.operation.total_kw, price_per_kwh)
    terms = {}
    for member in offer.household.members:
        (warm_kh, cold_kh), (usual_warm_kh, usual_cold_kh) = (_suffered_kh(member, each) for each in (day, ordinary))
        lived = offer.consequences[member.name]._replace(
            too_warm_kh=warm_kh - usual_warm_kh, too_cold_kh=cold_kh - usual_cold_kh, saving=saving, saving_share=share
        )
        terms[member.name] = terms_of(member, lived)
    return terms


def _suffered_kh(member: Member, day: Day) -> tuple[float, float]:
    """Kelvin-hours too warm and too cold: air beyond the member's wishes, plus what their twin felt while awake."""
    low_c, high_c = member.comfort_c
    air_c = np.where(np.isnan(day.sensations[member.name]), np.nan, day.trace.start_c)
    felt_k = _K_PER_SCALE_POINT * member.tolerance_k * np.nan_to_num(day.waking_sensations[member.name])
    warm_k = np.maximum(air_c - high_c, 0) + np.maximum(felt_k, 0)
    cold_k = np.maximum(low_c - air_c, 0) + np.maximum(-felt_k, 0)
    return ROUND_HOURS * float(np.nansum(warm_k)), ROUND_HOURS * float(np.nansum(cold_k))
