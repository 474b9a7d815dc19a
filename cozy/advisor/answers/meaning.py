"""What a question was taken to mean, said from the arguments of its calls and from nothing else."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from cozy.advisor.answers import wording
from cozy.advisor.answers.plan import Step
from cozy.advisor.home import BATTERY, SOLAR
from cozy.advisor.savings import LESS_USE, STATED
from cozy.advisor.timeline import day_of

_SUBJECTS = {
    "weather_forecast": "the weather",
    "solar_forecast": "solar power",
    "prices": "the prices",
    "usage_history": "your use",
    "solar_history": "your solar power",
    "compare_tariffs": "your bill on another tariff",
    "best_schedule": "the best hours",
    "thermostat_effect": "the thermostat",
    "savings": "a year's saving",
    "search_tips": "general advice",
}
# In the order in which they are said.
_PHRASES = {
    "measure": "{}",
    "devices": "for the {}",
    "without": "apart from the {}",
    "leave_out": "without the tips whose heading has a word of “{}”",
    "run_hours": "running for {:g} hours",
    "mode": "for {}",
    "setpoint_c": "at {:g} °C",
    "setpoint_f": "at {:g} °F",
    "change_k": "changed by {:+g} °C",
    "change_f": "changed by {:+g} °F",
    "instead_of_c": "instead of {:g} °C",
    "instead_of_f": "instead of {:g} °F",
    "price_per_kwh": "at {:g} {currency} a kWh",
    "time_of_use": "with {}",
    "export_price_per_kwh": "with {:g} {currency} for each kWh exported",
    "monthly_fee": "with a fee of {:.2f} {currency} a month",
    "day": "on {}",
    "first_day": "from {}",
    "last_day": "to {}",
    "weekdays": "on each {}",
    "start": "from {}",
    "end": "until {}",
    "start_at": "starting at {}",
    "earliest": "starting no earlier than {}",
    "finish_by": "finishing by {}",
    "avoid": "never {}",
    "ev_kwh": "with {:g} kWh to charge",
    "ev_stays_home": "with the car at home",
    "goal": "for the least {}",
    "price_factor": "at {:g} times the usual price",
    "cut_pct": "with {:g}% less use",
    "extra": "on top of your own",
    "investment": "for an outlay of {:,g} {currency}",
}
_MEASURES = {
    SOLAR: ("from your panels", "from panels of {:g} kWp"),
    BATTERY: ("from your battery", "from a battery of {:g} kWh"),
    LESS_USE: ("for the whole home", "from using {:,g} kWh less"),
    STATED: ("", "of {:,g} {currency}"),
}


def meaning_of(steps: Sequence[Step], today: date, currency: str) -> str:
    said = (" ".join(" ".join(_phrases(step, today, currency)).split()) for step in steps)
    return f"I took this to mean: {'; and '.join(dict.fromkeys(said))}."


def _phrases(step: Step, today: date, currency: str) -> Iterator[str]:
    arguments = step.arguments
    yield "the cost" if step.tool == "best_schedule" and arguments.get("start_at") else _SUBJECTS[step.tool]
    for name, phrase in _PHRASES.items():
        value = arguments.get(name)
        if value is None or value is False or value == []:
            continue
        if name == "measure":
            amount = arguments.get("amount")
            of_device = f"for the {wording.name(value)}" + ("" if arguments.get("cut_pct") else " at other hours")
            yield _MEASURES[value][bool(amount)].format(amount, currency=currency) if value in _MEASURES else of_device
        else:
            yield phrase.format(_said(name, value, today, currency), currency=currency)
    if "history" in step.tool or step.tool == "compare_tariffs":
        yield "" if arguments.get("first_day") or arguments.get("last_day") else "in the latest 30 days of readings"


def _said(name: str, value: Any, today: date, currency: str) -> Any:
    if name.endswith("day"):
        return wording.day(day_of(value, today))
    if name in ("devices", "without"):
        return wording.joined([wording.name(each) for each in value])
    if name == "weekdays":
        return wording.joined([each.capitalize() for each in value])
    if name == "avoid":
        return " or ".join(f"from {start} to {end}" for start, end in value)
    if name == "time_of_use":
        return wording.joined(
            [f"{each['price_per_kwh']:g} {currency} from {' to '.join(each['hours'])}" for each in value]
        )
    return value
