"""The topic of a year's saving and an investment's payback."""

import re
from collections.abc import Iterator

from cozy.advisor.answers import cues, wording
from cozy.advisor.answers.inquiry import Declined, Inquiry
from cozy.advisor.answers.question import Question
from cozy.advisor.home import BATTERY, SOLAR
from cozy.advisor.savings import LESS_USE, STATED

_EACH = r"\s?(?:(?:a|per|each|every|/)\s?)?(year|yr|annu|month|week|day|daily)"
# Sums that are not the price of a measure.
_A_SAVING = r"\bsav\w+(?: (?:me|us|of|about|around|over|at least))* \W?$"
_A_BILL, _A_RATE = (
    r"\bbills?(?: (?:is|was|are|were|of|at|hit|came to|about|around|over))* \W?$",
    r" ?(?:a|per|/) ?(?:kwh|unit)",
)
_RATE = r"(?:[$€£](\d*\.\d+)|(\d+(?:\.\d+)?)[ -]?(?:cents?|c|p|¢)(?!\w))"
_OWN_PLANT = r"(my|our) (\w+ )?(solar|panels|pv|array|system|battery)"
_IN_A_YEAR = {"m": 12, "w": 52, "d": 365}  # By a period's first letter.
_SIGNS = {
    "£|pound|quid|gbp": "GBP",
    "€|euro": "EUR",
    r"₹|rupee|lakh|\brs\b": "INR",
    r"\$|dollar|buck": "..D",
}  # And their codes.


def savings(inquiry: Inquiry) -> Iterator[str]:
    question, prices = inquiry.question, []
    yearly = _from_two_rates(question)
    for amount, before, after in question.money():
        if re.search(_A_BILL, before) or re.match(_A_RATE, after):
            continue
        if period := re.match(_EACH, after):
            yearly = amount * _IN_A_YEAR.get(period[1][0], 1)
        elif not re.search(_A_SAVING, before):
            prices.append(amount)
    investment = prices[0] if len({*prices}) == 1 else None  # Of several, one may be a rebate or another thing's.
    own = inquiry.tools._context.tariff.currency if inquiry.home else ""
    codes = [code for words, code in _SIGNS.items() if re.search(words, question.text)]
    is_foreign = bool(re.fullmatch("[A-Z]{3}", own) and codes and not any(re.fullmatch(code, own) for code in codes))

    if yearly and (investment or _from_two_rates(question)):
        result = inquiry.call(inquiry.tools.savings, measure=STATED, amount=yearly, investment=investment)
        yield wording.savings(result.model_copy(update={"currency": ""}) if is_foreign else result)
        return
    lacking = ""
    if is_foreign and prices:
        lacking = f"Say what it costs in {own}"
    elif not investment and (prices or question.has(cues.PAYBACK)):
        lacking = "Give the one net price of one thing" if prices else f"Say what it costs{f' in {own}' * bool(own)}"
    for measure, size in _measures(inquiry, is_bought=bool(prices)):
        is_plant = measure in (SOLAR, BATTERY)
        if is_plant and investment and not size and not question.has(_OWN_PLANT):
            lacking = (
                lacking or f"That is your own. Say how many {'kWp' if measure == SOLAR else 'kWh'} that price buys"
            )
        result = inquiry.call(
            inquiry.tools.savings,
            measure=measure,
            amount=size,
            investment=None if lacking else investment,
            extra=is_plant and bool(size) and question.has(cues.EXTRA),
        )
        yield wording.savings(result)
    yield f"{lacking}, and I will work out the payback." * bool(lacking)


def _measures(inquiry: Inquiry, is_bought: bool) -> list[tuple[str, float | None]]:
    question, has = inquiry.question, inquiry.question.has
    if kwh := _yearly_kwh(question):
        if has(cues.NEW_HOURS) or not has(cues.SAVING + "|less|fewer|cut|reduc"):
            raise Declined("Say how many kWh that would save in a year, and I will work out what it is worth.")
        return [(LESS_USE, kwh)]
    moved, share = [name for name in inquiry.devices if name != BATTERY], _share(question)
    is_whole_home = not (inquiry.devices or has(f"{cues.THERMOSTAT}|{cues.OTHER_TIPS}|{cues.SOLAR}"))
    if share and (moved or is_whole_home) and not has(cues.NEW_HOURS):
        return [(LESS_USE, round(share * _kwh_in_a_year(inquiry, moved)))]
    # What is bought for a device is most often a better one, whose saving is not that of other hours.
    if moved and (has(cues.NEW_HOURS) or (not is_bought and ("best_schedule" in inquiry.needs or has(cues.TIMING)))):
        return [(name, None) for name in moved]
    if BATTERY in inquiry.devices:
        return [(BATTERY, question.amount("kwh"))]
    if has(cues.SOLAR):
        return [(SOLAR, question.amount("kwp?|kilowatts?"))]
    if is_whole_home and inquiry.movable and not is_bought and has(f"{cues.NEW_HOURS}|{cues.APPLIANCES}"):
        return [(name, None) for name in inquiry.movable]
    raise Declined("For that I need its price, and what it would save in a year, in kWh or in money. Add them.")


def _yearly_kwh(question: Question) -> float | None:
    period = re.search(rf"(?:kwh|units)(?: less| fewer)?{_EACH}", question.text)
    kwh = question.amount("kwh|units")
    return kwh * _IN_A_YEAR.get(period[1][0], 1) if kwh and period else None


def _from_two_rates(question: Question) -> float | None:
    """A year's saving on energy that moves from one stated price to a lower one."""
    found = re.search(rf"from (?:an? |the )?{_RATE}\D{{0,20}} to (?:an? |the )?{_RATE}", question.text)
    if not found or not (kwh := _yearly_kwh(question)):
        return None
    dear, cheap = (
        float(whole) if whole else float(cents) / 100 for whole, cents in (found.group(1, 2), found.group(3, 4))
    )
    return round(kwh * (dear - cheap), 2) if dear > cheap else None


def _share(question: Question) -> float | None:
    """Of its use, that a measure would save."""
    if question.has(r"(to|at|only) \d+ ?(%|percent)"):  # As in "charge to 80%".
        return None
    percent = question.amount("%|percent") or 50 * question.has(r"hal(f|ve)\b(?! an? | the (price|cost))")
    return percent / 100 if 0 < percent <= 100 else None


def _kwh_in_a_year(inquiry: Inquiry, devices: list[str]) -> float:
    """At the rate of the latest readings. With no devices, the whole home's."""
    history = inquiry.call(inquiry.tools.usage_history)
    if not devices:
        return 365 * history.kwh_per_day
    metered = {each.device: each.kwh for each in history.devices}
    if len(devices) > 1 or devices[0] not in metered:
        raise Declined("Name one device that has readings of its own, or say how many kWh it would save in a year.")
    return 365 * metered[devices[0]] / history.days
