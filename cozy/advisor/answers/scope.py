"""Which tools may answer a question at all. The router only ranks those that may."""

import re
from typing import Literal

from cozy.advisor.answers import cues
from cozy.advisor.answers.question import Question
from cozy.advisor.history import HVAC

Tense = Literal["past", "coming"]

_TENSES: dict[str, Tense] = {
    "weather_forecast": "coming",
    "solar_forecast": "coming",
    "best_schedule": "coming",
    "thermostat_effect": "coming",
    "usage_history": "past",
    "solar_history": "past",
}
_PAST = (
    r"\b(?:did|(?:how|what|where)'d|so far|lately|since)\b"
    r"|(?:^|[?.,] |\b(?:what|why|when|how|which)(?: (?!if|i\b|we\b)\w+){0,2} )(?:was|were)\b"
    r"|(?<!\bto )(?<!\bi )(?<!\bwe )\b(?:have|has) (?:i|we|my|our|the|it|they)(?: \w+){0,3} "
    r"(?:been|\w+ed|spent|made|gone|cost|paid|sent|put)\b"
)
_WILL = r"\b(?:will|\w+'ll|going to|gonna)\b"
_COMING = rf"{_WILL}|\b(?:should|shall|expect\w*|forecast|outlook|(?:is|'s) (?:the )?(?:best|cheapest) (?:for|to))\b"
_FIGURES = ("days", "rate", "export rate", "investment", "step", "cut", "kwh", "kw", "run hours")
_WHEN = r"\b(?:when(?:'?s)?|(?:what|which|best|cheapest) (?:times?|hours?)|times? of (?:the )?day)\b"

# What people ask of a tool's subject, and its result does not hold.
_LACKS = {
    "weather_forecast": r"rain\w*|snow\w*|wind[sy]?|humid\w*|storm\w*|umbrella|brolly|pollen|air quality|uv|fog\w*",
    "usage_history": r"(?:from|by|on) (?:the |my |our )?(?:sun|solar|panels)|self[ -]sufficien\w+|how (?:often|long)"
    r"|how many (?:times|loads|hours|miles)|(?:lowest|lightest|quietest|cheapest|priciest|most expensive) day"
    r"|(?:which|what) day\b.*\b(?:least|cost)|(?:each|every|by) day|(?:peak|max\w*) (?:demand|draw|kw)",
    "solar_history": r"(?:worst|lowest|poorest) (?:\w+ )?day|(?:came?|comes|covered|met) (?:from|by)"
    r"|self[ -]sufficien\w+|(?:each|every|by) day|(?:what|which) (?:time|hour)s?",
    "best_schedule": r"where(?:'s| is| can)|how (?:many miles|far)|worst time|most expensive time|latest (?:i|we|time)",
}


def tense_of(question: Question) -> Tense | None:
    """By its days where they can be read only one way, and otherwise by the verbs of what it asks."""
    days = [each.value for each in question.of_kind("days")]
    is_past, is_coming = any(not each.coming for each in days), any(not each.past for each in days)
    if not (is_past or is_coming):
        is_past = bool(re.search(_PAST, question.asked))
        is_coming = bool(re.search(_COMING if days else _WILL, question.asked))
    return None if is_past == is_coming else "past" if is_past else "coming"


def may_answer(tool: str, question: Question) -> bool:
    tense = tense_of(question)
    if tense and _TENSES.get(tool, tense) != tense:
        return False
    devices = {each.value for each in question.of_kind("device")}
    match tool:
        case "solar_forecast" | "solar_history":
            return question.has(rf"{cues.SOLAR}|sun|system|inverter|output|make|made|yield") and not devices
        case "best_schedule":
            has_device = devices - {HVAC} or question.of_kind("all devices", "without device")
            return bool(has_device) or question.has(cues.OWN_USE) or not question.has("electricity|power|energy")
        case "thermostat_effect":
            return bool(question.of_kind("temperature", "step")) or question.has(f"{cues.THERMOSTAT}|degree|temp|cool")
        case "search_tips":
            return _wants_advice(question, devices)
    return True


def lacking(tool: str, question: Question) -> str | None:
    """The words that ask for what the tool does not tell."""
    pattern = _LACKS.get(tool)
    if tool == "usage_history" and question.of_kind("device", "without device"):
        pattern = rf"{pattern}|(?:what|which) (?:times?|hours?|days?)|^when|times? of (?:the )?day"
    found = pattern and re.search(rf"\b(?:{pattern})\b", question.asked)
    return found[0] if found else None


def _wants_advice(question: Question, devices: set[str]) -> bool:
    """An article is no answer where a tool could work out the hours, the setpoint or the sum."""
    if question.has(r"tips?\b|advice|ideas|ways|suggestions|in general") or re.search(cues.WAYS, question.asked):
        return True
    if question.of_kind(*_FIGURES) or any(each.value.sense == "at" for each in question.of_kind("hours")):
        return False
    if devices - {HVAC} and re.search(rf"{_WHEN}.*\b(?:run|start|charge|do|put|plug)\b", question.asked):
        return False
    return not (HVAC in devices and re.search(r"\b(?:set|settings?|setpoint|program\w*|temp\w*)\b", question.asked))
