"""The topic of a year's saving and an investment's payback."""

import re
from collections.abc import Iterator

from cozy.advisor.answers import cues, wording
from cozy.advisor.answers.inquiry import Declined, Inquiry
from cozy.advisor.home import BATTERY, SOLAR
from cozy.advisor.savings import LESS_USE, STATED

_EACH = r"\s?(?:(?:a|per|each|every|/)\s?)?(year|yr|annual|month|week|day|daily)"
# Sums that are not the price of a measure.
_A_SAVING = r"\bsav\w+(?: (?:me|us|of|about|around|over|at least))* \W?$"
_A_BILL, _A_RATE = (
    r"\bbills?(?: (?:is|was|are|were|of|at|hit|came to|about|around|over))* \W?$",
    r" ?(?:a|per|/) ?(?:kwh|unit)",
)
_IN_A_YEAR = {"m": 12, "w": 52, "d": 365}  # By a period's first letter.
_SIGNS = {"£|pound|quid|gbp": "GBP", "€|euro": "EUR", "₹|rupee": "INR", r"\$|dollar|buck": "..D"}  # And their codes.


def savings(inquiry: Inquiry) -> Iterator[str]:
    question, investment, yearly = inquiry.question, None, None
    for amount, before, after in question.money():
        if re.search(_A_BILL, before) or re.match(_A_RATE, after):
            continue
        if period := re.match(_EACH, after):
            yearly = amount * _IN_A_YEAR.get(period[1][0], 1)
        elif not re.search(_A_SAVING, before):
            investment = investment or amount
    own = inquiry.tools._context.tariff.currency if inquiry.home else ""
    codes = [code for words, code in _SIGNS.items() if re.search(words, question.text)]
    is_foreign = bool(re.fullmatch("[A-Z]{3}", own) and codes and not any(re.fullmatch(code, own) for code in codes))

    if yearly and investment:
        result = inquiry.call(inquiry.tools.savings, measure=STATED, amount=yearly, investment=investment)
        yield wording.savings(result.model_copy(update={"currency": ""}) if is_foreign else result)
        return
    for measure, size in _measures(inquiry):
        result = inquiry.call(
            inquiry.tools.savings,
            measure=measure,
            amount=size,
            investment=None if is_foreign else investment,
            extra=measure in (SOLAR, BATTERY) and bool(size) and question.has(cues.EXTRA),
        )
        yield wording.savings(result)
    if (investment and is_foreign) or (not investment and question.has(cues.PAYBACK)):
        yield f"Say what it costs{f' in {own}' * bool(own)}, and I will work out the payback."


def _measures(inquiry: Inquiry) -> list[tuple[str, float | None]]:
    question, kwh = inquiry.question, inquiry.question.amount("kwh|units")
    if kwh and (period := re.search(rf"(?:kwh|units)(?: less| fewer)?{_EACH}", question.text)):
        if not question.has(cues.SAVING + "|less|fewer|cut|reduc"):
            raise Declined("Say how many kWh that would save in a year, and I will work out what it is worth.")
        return [(LESS_USE, kwh * _IN_A_YEAR.get(period[1][0], 1))]
    moved = [name for name in inquiry.devices if name != BATTERY]
    if moved and (
        "best_schedule" in inquiry.needs or question.has(f"{cues.TIMING}|{cues.PRICES}|{cues.SOLAR}|night|reschedul")
    ):
        return [(name, None) for name in moved]
    if BATTERY in inquiry.devices:
        return [(BATTERY, kwh)]
    if question.has(cues.SOLAR):
        return [(SOLAR, question.amount("kwp?|kilowatts?"))]
    is_whole_home = not (inquiry.devices or question.has(f"{cues.THERMOSTAT}|{cues.OTHER_TIPS}"))
    if is_whole_home and (percent := question.amount("%|percent")):
        history = inquiry.call(inquiry.tools.usage_history)
        return [(LESS_USE, round(percent / 100 * 365 * history.kwh_per_day))]
    is_about_hours = question.has(f"{cues.TIMING}|{cues.APPLIANCES}|(right|best) hour") and not question.money()
    if is_whole_home and inquiry.movable and is_about_hours:
        return [(name, None) for name in inquiry.movable]
    raise Declined("For that I need its price, and what it would save in a year, in kWh or in money. Add them.")
