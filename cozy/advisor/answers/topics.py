"""Each tool that a question needs has a topic, which calls it and what it rests on, and yields paragraphs."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from cozy.advisor.answers import ahead, behind, cues, money
from cozy.advisor.answers.inquiry import Declined, Inquiry
from cozy.errors import InputError

Topic = Callable[[Inquiry], Iterator[str]]

_TOPICS: dict[str, Topic] = {
    "weather_forecast": ahead.weather,
    "solar_forecast": ahead.solar,
    "prices": ahead.prices,
    "best_schedule": ahead.schedule,
    "thermostat_effect": ahead.thermostat,
    "usage_history": behind.usage,
    "solar_history": behind.solar,
    "savings": money.savings,
    "search_tips": Inquiry.tips,
}
_REACH = (
    "I can find the best hours for an EV, an appliance, a pool pump or a battery; try a thermostat setting; give a "
    "day's prices, temperature and solar power; sum up your readings; work out savings and payback; and look up tips."
)


def from_templates(inquiry: Inquiry) -> str:
    """If the first topic's tool cannot work, its InputError passes on. A later one's becomes a note."""
    paragraphs: list[str] = []
    for number, topic in enumerate(_topics(inquiry)):
        with suppress(*(InputError, Declined) * bool(number)):
            paragraphs += topic(inquiry)
    if not any(paragraphs):
        beyond = "I only advise, and cannot control anything." if inquiry.question.has(cues.COMMAND) else ""
        beyond = "None of the articles covers that." if inquiry.needs == ["search_tips"] else beyond
        raise Declined(f"{beyond or 'That is beyond what I can work out.'} {_REACH}")
    return "\n\n".join(filter(None, dict.fromkeys(paragraphs)))


def _topics(inquiry: Inquiry) -> list[Topic]:
    needs, has = inquiry.needs, inquiry.question.has
    is_general = not (inquiry.devices or has(f"{cues.THERMOSTAT}|{cues.SOLAR}"))
    wants_less = has(cues.LESS) and has(cues.ENERGY) and not has(cues.OTHER_TIPS)
    replaced: dict[str, Topic] = {}
    if "search_tips" in needs and is_general and ("usage_history" in needs or wants_less):
        replaced = dict.fromkeys(("usage_history", "search_tips"), behind.ways_to_reduce)
    topics = [replaced.get(name, _TOPICS[name]) for name in needs]
    if "best_schedule" in needs:  # What a plan rests on is shown, so that it can be checked.
        topics += [ahead.prices, *[ahead.solar] * bool(inquiry.home and inquiry.home.pv)]
    if "thermostat_effect" in needs:
        topics += [ahead.prices, ahead.weather]
    return list(dict.fromkeys(topics))
