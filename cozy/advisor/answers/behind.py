"""The topics that start from the readings: past use, past solar power, and ways to use less."""

import re
from collections.abc import Iterator

from cozy.advisor.answers import cues, wording
from cozy.advisor.answers.inquiry import Inquiry
from cozy.advisor.history import OTHER
from cozy.advisor.results import Period, UsageHistory
from cozy.advisor.timeline import DAY

# By the names of channels.
_HVAC, _SOCKETS = r"hvac|heat_?pump|air_?con|^ac$|heating|cooling", r"light|socket|plug|base|standby"
_GENERAL = ("shift use to off-peak hours", "hot water", "draughts and insulation", "lighting", "laundry")


def usage(inquiry: Inquiry) -> Iterator[str]:
    question, history = inquiry.question, inquiry.call(inquiry.tools.usage_history, **inquiry.period)
    metered = [each.device for each in history.devices]
    wanted = question.devices(metered)
    if not wanted and question.has(r"hvac|heating|cooling|a/?c\b|air[ -]?con|heat ?pump"):
        wanted = [name for name in metered if re.search(_HVAC, name)] or ["hvac"]
    if lacking := [wording.name(name) for name in wanted if name not in metered]:
        yield f"There are no separate readings for the {wording.joined(lacking)}."
    yield wording.usage(history, [name for name in wanted if name in metered] or None)
    if (before := _period_before(inquiry, history)) and (
        earlier := inquiry.attempt(inquiry.tools.usage_history, **before)
    ):
        yield wording.usage(earlier, [name for name in wanted if name in metered])
    yield "" if wanted else wording.pattern(history)
    if history.always_on_kw and (not metered or question.has("standby|always|base|idle|night")):
        yield wording.always_on(history)


def solar(inquiry: Inquiry) -> Iterator[str]:
    yield wording.solar_history(history := inquiry.call(inquiry.tools.solar_history, **inquiry.period))
    if (before := _period_before(inquiry, history)) and (
        earlier := inquiry.attempt(inquiry.tools.solar_history, **before)
    ):
        yield wording.solar_history(earlier)


def _period_before(inquiry: Inquiry, period: Period) -> dict[str, str]:
    """As many days again, for a question that compares."""
    if not (inquiry.period and inquiry.question.has(cues.COMPARED)):
        return {}
    last = period.first_day - DAY
    return {"first_day": str(last - (period.last_day - period.first_day)), "last_day": str(last)}


def ways_to_reduce(inquiry: Inquiry) -> Iterator[str]:
    if not (history := inquiry.attempt(inquiry.tools.usage_history, **inquiry.period)):
        yield "There are no readings for that time, so this is general advice."
        yield from inquiry.quoted(inquiry.question.text, inquiry.ways_wanted)
        return
    yield wording.usage(history, ())
    for number, way in zip(range(inquiry.ways_wanted), _ways(inquiry, history)):
        yield f"{number + 1}. " + "\n   ".join(way)


def _ways(inquiry: Inquiry, history: UsageHistory) -> Iterator[list[str]]:
    """The largest users first, each with a figure where a tool can give one, and a tip."""
    names = [each.device for each in history.devices]
    standby = [wording.always_on(history)] if history.always_on_kw else []
    for use in (each for each in history.devices if each.device != OTHER):
        opening = wording.device_use(use, history.currency)
        if re.search(_HVAC, use.device):
            yield [opening, *_thermostat(inquiry)]
        elif re.search(_SOCKETS, use.device) and standby:
            yield [opening, standby.pop(), *inquiry.quoted("standby and always-on load")]
        elif use.device in inquiry.movable and (saved := inquiry.attempt(inquiry.tools.savings, measure=use.device)):
            moved = f"{wording.savings(saved)} That is the same energy at a lower cost."
            yield [opening, moved, *inquiry.quoted(f"less energy for the {wording.name(use.device)}")]
        else:
            yield [opening, *inquiry.quoted(f"less energy for the {wording.name(use.device)}")]
    if standby:
        yield [*standby, *inquiry.quoted("standby and always-on load")]
    if not any(re.search(_HVAC, name) for name in names):
        yield ["Heating and cooling.", *_thermostat(inquiry)]
    yield from filter(None, (list(inquiry.quoted(subject)) for subject in _GENERAL))


def _thermostat(inquiry: Inquiry) -> Iterator[str]:
    if effect := inquiry.attempt(inquiry.tools.thermostat_effect, day=str(inquiry.today + DAY)):
        yield from wording.thermostat(effect, is_chosen=True).split("\n")[:3]
    yield from inquiry.quoted("thermostat setpoint")
