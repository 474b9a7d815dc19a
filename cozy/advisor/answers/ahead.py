"""The topics of a coming day: schedules, the thermostat, and what the day will be like."""

from collections.abc import Callable, Iterator
from datetime import date
from typing import Any, Literal

from cozy.advisor.answers import cues, when, wording
from cozy.advisor.answers.inquiry import Inquiry
from cozy.advisor.answers.question import Question
from cozy.advisor.home import BATTERY, EV
from cozy.advisor.timeline import DAY

SPIKE_FACTOR = 3.0  # Where a question speaks of a spike and gives no size. The answer says so.


def weather(inquiry: Inquiry) -> Iterator[str]:
    yield wording.weather(inquiry.call(inquiry.tools.weather_forecast, day=inquiry.day))


def solar(inquiry: Inquiry) -> Iterator[str]:
    yield wording.solar(inquiry.call(inquiry.tools.solar_forecast, day=inquiry.day))


def prices(inquiry: Inquiry) -> Iterator[str]:
    is_past = inquiry.needs[0] == "prices" and inquiry.question.has("yesterday")
    result = inquiry.call(inquiry.tools.prices, day=str(inquiry.today - DAY) if is_past else inquiry.day)
    yield wording.prices(result, with_export=bool(inquiry.home and inquiry.home.pv))


def schedule(inquiry: Inquiry) -> Iterator[str]:
    question, tools, devices = inquiry.question, inquiry.tools, inquiry.devices
    hours, has = when.stated_hours(question.text), question.has
    if devices and has("appliances") and not {*devices} - {EV, BATTERY}:
        devices = [*devices, *(name for name in inquiry.movable if name != EV)]
    if hours.end and hours.end <= ("12:00" if EV in devices else "08:00") and not has("tonight|night"):
        # "By 7 on Monday" is the night before.
        inquiry.day = str(max(date.fromisoformat(inquiry.day) - DAY, inquiry.today))
    if has("overnight|tonight|at night") and not hours.start:
        hours = hours._replace(start="18:00")
    wanted: dict[str, Any] = {
        "devices": devices or None,
        "day": inquiry.day,
        "goal": "carbon" if has(cues.CARBON) and not has("cheap|(minimi[sz]e|lowest|least) cost") else "cost",
        "ev_kwh": question.amount("kwh") if EV in devices else None,
        "ev_stays_home": has(cues.AT_HOME),
    }
    best = inquiry.call(tools.best_schedule, **wanted, earliest=hours.start, finish_by=hours.end)
    text = wording.schedule(best)
    if has("off[ -]?peak") and not any(hours) and devices != [BATTERY]:
        start, end = _hours_at(inquiry, min)
        plain = inquiry.attempt(tools.best_schedule, **wanted, earliest=start, finish_by=end)
        if plain and plain.saving < best.saving - wording.CENT:
            text = f"Off-peak:\n{wording.schedule(plain)}\n\nBetter still:\n{text}"
    yield "This plans all the devices in your home's file, since the question names none of them." * (not devices)
    yield text


def thermostat(inquiry: Inquiry) -> Iterator[str]:
    question, has = inquiry.question, inquiry.question.has
    hours, (setpoint_c, instead_of_c) = when.stated_hours(question.text), question.setpoints_c()
    if has(cues.AHEAD):  # Without its hours, the setpoint would be tried in the peak that it is meant to come before.
        setpoint_c, instead_of_c = setpoint_c if all(hours) else None, None
    hours = hours if any(hours) or has(r"(?<!off )(?<!off-)peak") else when.part_of_day(question.text)
    start, end = _hours_at(inquiry, max) if not any(hours) and has(f"peak|expensive|dear|{cues.AHEAD}") else hours
    change_k = None if setpoint_c or has(cues.AHEAD) else _change_k(question)
    effect = inquiry.call(
        inquiry.tools.thermostat_effect,
        day=inquiry.day,
        start=start or "00:00",
        end=end or "24:00",
        setpoint_c=setpoint_c,
        change_k=change_k,
        instead_of_c=instead_of_c,
        mode=_mode(question),
        price_factor=question.price_factor() or (SPIKE_FACTOR if has(cues.SPIKE) else 1),
    )
    yield wording.thermostat(effect, is_chosen=setpoint_c is None and change_k is None)
    yield "That is for one day. I do not simulate a whole year or month." * has(cues.YEARLY)


def _hours_at(inquiry: Inquiry, extreme: Callable[..., float]) -> tuple[str, str]:
    """The day's last period at its lowest or highest price, run on past midnight if the day begins with that price."""
    periods = inquiry.call(inquiry.tools.prices, day=inquiry.day).periods
    price = extreme(each.price_per_kwh for each in periods)
    last = [each for each in periods if each.price_per_kwh == price][-1]
    runs_on = last is periods[-1] and periods[0].price_per_kwh == price
    return f"{last.start:%H:%M}", f"{(periods[0] if runs_on else last).end:%H:%M}"


def _mode(question: Question) -> Literal["heating", "cooling"] | None:
    cooling, heating = question.has(cues.COOLING), question.has(cues.HEATING)
    return None if cooling == heating else "cooling" if cooling else "heating"


def _change_k(question: Question) -> float | None:
    """The answer states the setpoint that it tried, so a wrong reading of "turn it down" shows."""
    if not (step_k := question.step_k()):
        return None
    if question.has("rais|warmer|higher|increas"):
        return step_k
    return -step_k if question.has(cues.LOWER) else step_k if question.has(r"up\b") else None
