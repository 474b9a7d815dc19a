"""From a question's details to one tool's arguments.

A detail leaves the list only by being taken for an argument, and a tool is called only if the list ends empty.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import pairwise, product
from typing import Any

from cozy.advisor import outlooks
from cozy.advisor.answers import cues
from cozy.advisor.answers.details import device_lists
from cozy.advisor.answers.hours import NEGATION, NIGHT_ENDS, PEAK, Hours
from cozy.advisor.answers.question import Detail, Question
from cozy.advisor.context import Context
from cozy.advisor.history import HVAC
from cozy.advisor.home import BATTERY, EV, SOLAR
from cozy.advisor.jobs import with_partners
from cozy.advisor.savings import LESS_USE, STATED
from cozy.advisor.timeline import DAY, WHOLE_DAY
from cozy.home.devices import ROUND_MINUTES
from cozy.scenario.settings import minute_of_day

Arguments = dict[str, Any]

_MOST_CALLS = 7
_SMALL_HOURS_END = "05:00"
_OVER = r"\b(?:broke\w*|already|fine|sorted|dead|just|only|no longer|any ?more|can wait|sold|gone|ran)\b"
_PLACE = (
    r"in (?!(?:the|an?|my|our|for|store|total|all|terms|degrees|fahrenheit|celsius|[fc]|kwh?|at|on|to|from)\b)([a-z]+)"
)
_STARTED = r"(?:run|start|put|do)\w*(?: [a-z]+){1,4}"
_JUDGES = r"ok(ay)?\b|good|bad|better|cheaper|fine|smart|wise|should|best"
_RULES_OUT = rf"{NEGATION}|besides|exclu\w+|ignor\w+|aside|leav.*"
_EXCLUDES = (
    r"\b(?:without|other than|besides|except(?: for)?|(?:apart|aside) from|(?:that|which) (?:do|does|wo)n't"
    r"|(?:i|we) (?:can't|don't want to|don't have|won't))\b([^,.?!;]*)"
)
_OF_THE_PAST = ("usage_history", "solar_history", "compare_tariffs")
_OR = r"\b(?:or|vs|versus|than|instead of|compared?|against)\b"


class Declined(Exception):
    """The message says what stands in the way of an answer."""


class NotUnderstood(Declined):
    def __init__(self, question: Question, details: Sequence[Detail], why: str = "") -> None:
        spans: list[list[int]] = []
        for detail in sorted(details, key=lambda each: each.start):
            if spans and re.fullmatch(r"(?: \w{1,3})? ?", question.text[spans[-1][1] : detail.start]):
                spans[-1][1] = max(detail.end, spans[-1][1])
            else:
                spans.append([detail.start, detail.end])
        quoted = " and ".join(dict.fromkeys(f"“{question.text[start:end].strip()}”" for start, end in spans))
        super().__init__(
            f"I did not understand {quoted} here, and will not guess. {why or 'Put it another way, or leave it out.'}"
        )


def calls_of(tool: str, question: Question, context: Context) -> list[Arguments]:
    """Several where the question compares, as in "Tuesday or Wednesday"."""
    calls = []
    for details in _alternatives(question, tool):
        reading = _Reading(question, details, context)
        if tool != "search_tips":
            reading.take("aside")
        if tool not in _OF_THE_PAST:  # Here "since we have guests" gives a reason, and no period.
            reading.take_words(r"since \w+")
        found = list(_READERS[tool](reading))
        if reading.left:
            raise NotUnderstood(question, reading.left, _HINTS.get(tool, ""))
        calls += [{name: value for name, value in each.items() if value is not None} for each in found]
    if len(calls) > _MOST_CALLS:
        raise Declined("That is too many cases at once. Ask about fewer.")
    return [each for index, each in enumerate(calls) if each not in calls[:index]]


def _alternatives(question: Question, tool: str) -> Iterator[list[Detail]]:
    """Each way to choose among the days, or the hours, that the question sets side by side."""
    groups = []
    for kinds in (("days", "now"), ("weekdays",), ("hours",)):
        details = [
            each for each in question.of_kind(*kinds) if each.kind != "hours" or each.value.sense in ("at", "within")
        ]
        betweens = [question.text[first.end : second.start] for first, second in pairwise(details)]
        # One call takes a list of weekdays, or of limits on a schedule, so there "and" alone compares nothing.
        is_list = kinds == ("weekdays",) and not question.has("compar|differ|each|separately|split")
        is_list = is_list or (kinds == ("hours",) and tool in ("best_schedule", "savings"))
        joins = _OR if is_list else rf"{_OR}|^ (?:and|to|with)(?: on| in| at)? ?$"
        is_compared = betweens and all(re.search(joins, each) and not re.search(r"[.?!]", each) for each in betweens)
        if is_compared and tool != "compare_tariffs":
            groups.append(details)
    others = [each for each in question.details if not any(each in group for group in groups)]
    for chosen in product(*groups):
        yield sorted([*others, *chosen], key=lambda each: each.start)


class _Reading:
    def __init__(self, question: Question, details: list[Detail], context: Context) -> None:
        self.question, self.context, self.today = question, context, context.today
        self.left = [each for each in details if each.kind != "hint"]

    def take(self, *kinds: str, where: Callable[[Any], object] = lambda value: True) -> list[Detail]:
        taken = [each for each in self.left if each.kind in kinds and where(each.value)]
        self.left = [each for each in self.left if each not in taken]
        return taken

    def values(self, *kinds: str, where: Callable[[Any], object] = lambda value: True) -> list[Any]:
        return list(dict.fromkeys(each.value for each in self.take(*kinds, where=where)))

    def one(self, *kinds: str, where: Callable[[Any], object] = lambda value: True) -> Any:
        """None if there is none."""
        taken = self.take(*kinds, where=where)
        if len({each.value for each in taken}) > 1:
            raise NotUnderstood(self.question, taken, "Give just one of them.")
        return taken[0].value if taken else None

    def take_words(self, pattern: str) -> None:
        """Words that the tool's answer deals with, whatever its arguments."""
        self.left = [each for each in self.left if not re.fullmatch(pattern, self.question.words(each))]

    def money(self, kind: str) -> float | None:
        found = self.one(kind)
        return None if found is None else self.in_own_currency(found)

    def in_own_currency(self, money: Any) -> float:
        own = self.context.tariff.currency if self.context.known_home else ""
        if re.fullmatch("[A-Z]{3}", own) and not re.fullmatch(money.currency, own):
            raise Declined(f"Your tariff is in {own}. Give the sums in {own} too.")
        return float(money.amount)

    def coming_days(self) -> tuple[date, ...]:
        days = self.one("days", "now", where=lambda value: value.coming)
        return tuple(days.coming) if days else (self.today + DAY,)

    def period(self) -> Arguments:
        self.take("now")
        if days := self.one("days", where=lambda value: value.past):
            return {"first_day": str(days.past[0]), "last_day": str(days.past[1])}
        self.take("per", where=lambda value: value == "month")  # The default is 30 days.
        return {}

    def on_tariff(self, hours: Hours, day: date) -> Hours:
        """With the times of the day's peak or off-peak period in place of its name."""
        if not hours.band:
            return hours
        periods = outlooks.prices(self.context, day, WHOLE_DAY).periods
        price = (max if hours.band == PEAK else min)(each.price_per_kwh for each in periods)
        spans = [(f"{each.start:%H:%M}", f"{each.end:%H:%M}") for each in periods if each.price_per_kwh == price]
        if len(spans) == 2 and spans[0][0] == spans[1][1] == "00:00":
            spans = [(spans[1][0], spans[0][1])]
        if len(spans) > 1 or len(periods) == 1:
            raise Declined(f"Your tariff has no single {hours.band} period on {day}. Give the hours.")
        times = {"start": spans[0][0], "end": spans[0][1].replace("00:00", "24:00"), None: None}
        return hours._replace(start=times[hours.start], end=times[hours.end])

    def span(self, day: date, senses: Sequence[str] = ("within", "at")) -> Arguments:
        """The one stretch of a day that all the hours describe."""
        details = self.take(
            "hours", where=lambda value: value.sense in senses and not (value.sense == "avoid" and value.is_doubtful)
        )
        hours = [self.on_tariff(each.value, day) for each in details]
        if len(hours) == 1 and hours[0].sense == "at":
            hour = _rounded(hours[0].start, up=False).replace("24:", "00:")
            return {"start": hour, "end": _later(hour, 60)}
        if not hours:
            return {}
        hours = [each._replace(start=each.end, end=each.start) if each.sense == "avoid" else each for each in hours]
        start, end = self.bounds(details, hours)
        if start and not end:
            end = NIGHT_ENDS if start == "24:00" or start < _SMALL_HOURS_END else "24:00"
        return {"start": _rounded(start or "00:00", up=False).replace("24:", "00:"), "end": _rounded(end, up=True)}

    def bounds(self, details: Sequence[Detail], hours: Sequence[Hours]) -> tuple[str | None, str | None]:
        """Times in figures come before the ends of a part of the day."""
        found = []
        for ends in ([each.start for each in hours], [each.end for each in hours]):
            exact = {time for time, each in zip(ends, hours) if time and not each.is_vague}
            times = exact or {time for time in ends if time}
            if len(times) > 1 or any(each.sense == "at" for each in hours):
                raise NotUnderstood(self.question, details, "Give one stretch of time.")
            found.append(times.pop() if times else None)
        return found[0], found[1]

    def day_of_hours(self, day: date, start: str | None) -> str:
        """Tonight's small hours fall on tomorrow's date."""
        is_night = self.question.has(r"tonight|night\b|overnight") or day == self.today
        is_named = bool(self.question.of_kind("days", "now"))
        return str(day + DAY if start and start < _SMALL_HOURS_END and is_night and is_named else day)


def _outlook(reading: _Reading) -> Iterator[Arguments]:
    for day in reading.coming_days():
        span = _Reading(reading.question, reading.left, reading.context).span(day)
        is_single = len(reading.question.of_kind("hours")) == 1 and not reading.question.of_kind("days")
        if is_single and span.get("start", "") >= f"{reading.context.now:%H:%M}":
            day = reading.today  # Hours without a day are the next such hours.
        yield {"day": reading.day_of_hours(day, span.get("start") if span.get("end", "") < "12:00" else None), **span}
    reading.take("hours", where=lambda value: value.sense in ("within", "at"))


def _weather_or_sun(reading: _Reading) -> Iterator[Arguments]:
    """The answer says when they peak, which has nothing to do with the tariff."""
    reading.take_words(
        rf"{PEAK}(?: hours| times?)?" if reading.question.has("when|what time|panels'? peak|solar peak") else PEAK
    )
    for found in reading.question.find(_PLACE):
        if found[1] not in (reading.context.home.city or "").lower():
            raise Declined(f"I know the weather only at your home, and not “{found[0]}”.")
    if not reading.question.of_kind("hours") and reading.take("now"):
        yield _this_hour(reading)
        return
    yield from _outlook(reading)


def _prices(reading: _Reading) -> Iterator[Arguments]:
    """The answer lists every period, and so the peak and off-peak ones."""
    reading.take("hours", where=lambda value: value.band and value.sense == "within" and value.start and value.end)
    reading.take_words("each hour|hourly|hour[ -]by[ -]hour|by (?:the )?hour")
    if not reading.question.of_kind("hours") and reading.question.has(r"(when|hours|times?) (should|do|to)"):
        reading.take_words("avoid|not|shouldn't")
    if past := reading.one(
        "days", where=lambda value: not value.coming and value.past and value.past[0] == value.past[1]
    ):
        yield {"day": str(past.past[0]), **reading.span(past.past[0])}
    elif not reading.question.of_kind("hours") and not reading.question.has(r"when|wait|later") and reading.take("now"):
        yield _this_hour(reading)
    else:
        yield from _outlook(reading)


def _this_hour(reading: _Reading) -> Arguments:
    start = _rounded(f"{reading.context.now:%H:%M}", up=False)
    return {"day": str(reading.today), "start": start, "end": _later(start, 60)}


def _solar_history(reading: _Reading) -> Iterator[Arguments]:
    reading.take("absence", "all devices")  # As in "of everything that they made".
    yield reading.period() | reading.span(reading.today)


def _usage_history(reading: _Reading) -> Iterator[Arguments]:
    reading.take("absence", "all devices", "count")  # The answer lists every device, the largest first.
    _check_wanted(reading.question)
    if any(
        reading.question.follows(each, "(?:including|counting)(?: the| my| our)?")
        for each in reading.question.of_kind("device")
    ):
        reading.take("device")  # So it asks about the whole home.
    arguments = reading.period()
    outside = [
        each for each in reading.question.of_kind("hours") if each.value.sense == "avoid" and all(each.value[:2])
    ]
    if outside and arguments and arguments["first_day"] == arguments["last_day"]:  # They would run into the next day.
        raise NotUnderstood(reading.question, outside, "Ask about the hours before and after them, one at a time.")
    arguments |= reading.span(reading.today, ("within", "at", "away", "avoid"))
    weekdays = [day for days in reading.values("weekdays") for day in days]
    yield arguments | {
        "weekdays": weekdays or None,
        "devices": reading.values("device") or None,
        "without": reading.values("without device") or None,
    }


def _check_wanted(question: Question) -> None:
    """A device that is only mentioned, as in "The dryer is new. What did the house use?", may not be the one meant."""
    named = question.of_kind("device")
    asked = {each.value for each in named if question.is_asked(each)}
    mentioned = [each for each in named if each.value not in asked]
    clauses = [question.clause_of(each.start) for each in mentioned]
    is_over = any(re.search(_OVER, question.text[each.start : each.end]) for each in clauses)
    if is_over and len({listed[0].value for listed in device_lists(question)}) > 1:
        raise NotUnderstood(question, mentioned, "Name only the devices that you ask about.")
    if all(each.is_statement for each in question.clauses) or not mentioned:
        return
    is_whole = re.search(
        r"\b(?:house|home|total|overall|bill|whole|everything|(?:we|i) use|our us\w+)\b", question.asked
    )
    is_referred_to = re.search(r"\b(?:it|its|they|them|that|both)\b", question.asked)
    if (asked or is_whole) and not (is_referred_to and (not asked or question.has("both|too|also|as well"))):
        raise NotUnderstood(question, mentioned, "Name only the devices that you ask about.")


def _compare_tariffs(reading: _Reading) -> Iterator[Arguments]:
    """Each stretch of hours goes with the price beside it. A price without hours holds for the rest of the day."""
    rates, periods = reading.take("rate"), []
    hours = reading.take(
        "hours",
        where=lambda value: (
            value.start and value.end and value.sense == "within" and not value.is_vague and not value.band
        ),
    )
    reading.take("all devices")  # As in "35 cents the rest of the time".
    if reading.question.of_kind("own rate"):  # The home's file has its prices, so these can only repeat them.
        periods_today = outlooks.prices(reading.context, reading.today, WHOLE_DAY).periods
        own = {reading.context.home.export_price_per_kwh, *(each.price_per_kwh for each in periods_today)}
        reading.take("own rate", where=lambda money: money.amount in own)
    if hours and len(rates) == len(hours) + 1:  # "By day" or "off-peak" names the hours that one price is left with.
        reading.take("hours", where=lambda value: value.band or (value.is_vague and value.start == "09:00"))
    if reading.question.has(r"(ev|car) (\w+ )?(plan|tariff|rate)"):
        reading.take("device", where=lambda name: name == EV)
    are_hours_first = bool(hours and rates) and hours[0].start < rates[0].start
    for span in hours:
        beside = [each for each in rates if (each.start > span.start) == are_hours_first]
        if not beside:
            raise NotUnderstood(reading.question, [span], "Give a price for those hours.")
        rates.remove(rate := beside[0 if are_hours_first else -1])
        times = [_rounded(time, up=False) for time in span.value[:2]]
        if times != list(span.value[:2]):
            raise NotUnderstood(reading.question, [span], "Give times on the hour or half hour.")
        periods.append({"hours": times, "price_per_kwh": reading.in_own_currency(rate.value)})
    export, fee = reading.money("export rate"), reading.money("monthly fee")
    if reading.left and not (rates or periods) and export is None:
        return
    if not (rates or periods) and export is None:
        raise Declined("Give the other tariff's price per kWh, and its hours if it has several prices.")
    if len(rates) > 1 and (periods or not re.search(r"\bor\b", reading.question.text[rates[0].end : rates[-1].start])):
        raise NotUnderstood(reading.question, rates, "Give the hours of each price but one.")
    shared = {"time_of_use": periods or None, "export_price_per_kwh": export, "monthly_fee": fee} | reading.period()
    prices: list[float | None] = [reading.in_own_currency(each.value) for each in rates]
    for price in prices or [None]:
        yield {"price_per_kwh": price} | shared


def _best_schedule(reading: _Reading) -> Iterator[Arguments]:
    question, devices = reading.question, _devices_to_move(reading)
    has_car, has_hours = EV in devices, bool(question.of_kind("hours"))
    stays_home = bool(reading.take("stays home")) and has_car
    arguments = {
        "devices": devices,
        "goal": reading.one("goal"),
        "ev_kwh": reading.one("kwh") if has_car else None,
        "ev_stays_home": stays_home or None,
        "run_hours": reading.one("run hours") if len(devices) == 1 and devices[0] not in (EV, BATTERY) else None,
    }
    if arguments["ev_kwh"] or arguments["run_hours"]:
        reading.take("usual amount")
    named = reading.take("days", "now", where=lambda value: value.coming)
    days = sorted({day for each in named for day in each.value.coming})
    limits = _limits(reading, devices, days[0] if days else reading.today + DAY) if BATTERY not in devices else {}
    is_due = question.has("by|ready") and any(question.follows(each, "by|for") for each in named)
    is_now = any(each.kind == "now" and question.follows(each, _STARTED) for each in named)
    if is_now and not has_hours and len(devices) == 1 and devices[0] not in (EV, BATTERY):
        limits = {"start_at": _rounded(f"{reading.context.now:%H:%M}", up=True)}
    if has_car and is_due and not has_hours:
        limits["finish_by"] = reading.context.home.ev.ready_by if reading.context.home.ev else NIGHT_ENDS
    elif not has_hours and days != [reading.today] and any(question.follows(each, "by") for each in named):
        raise NotUnderstood(question, named, "Give the day on which it is to run, or a time by which it must be done.")
    earliest, finish_by = limits.get("earliest"), limits.get("finish_by")
    is_overnight = finish_by is not None and _ends_next_day(reading.context, devices, earliest, finish_by)
    if len({each.value.coming for each in named}) > 1:  # As in "tonight, by 7 tomorrow".
        if not (is_overnight and days == [days[0], days[0] + DAY]):
            raise NotUnderstood(question, named, "Ask about one day.")
        days = days[:1]
    elif is_overnight and _names_the_morning(question, named, earliest):
        days = [max(day - DAY, reading.today) for day in days or [reading.today + DAY]]
    elif not days and finish_by and not earliest and finish_by > f"{reading.context.now:%H:%M}":
        is_deadline = any(each.value.sense == "within" and not each.value.start for each in question.of_kind("hours"))
        days = [reading.today] if is_deadline else []  # "By 6pm" means the next 6pm.
    for day in days or [reading.today + DAY]:
        yield arguments | {"day": reading.day_of_hours(day, earliest or limits.get("start_at"))} | limits
        if "start_at" in limits and (is_now or (question.has(_JUDGES) and len(question.of_kind("hours")) == 1)):
            yield arguments | {"day": str(day)}  # Only the best hours can show whether a start is good.


def _devices_to_move(reading: _Reading) -> list[str]:
    question, home = reading.question, reading.context.home
    named = reading.take("device", where=lambda name: name != HVAC)
    devices, left_out = list(dict.fromkeys(each.value for each in named)), reading.take("without device")
    everything = reading.take("all devices")
    is_all = everything or (not devices and (left_out or question.has(cues.OWN_USE)))
    _check_wanted(question)
    # A device that is named apart from "everything" is most often an exception to it.
    apart = [
        each
        for each in named
        if everything and question.clause_of(each.start) != question.clause_of(everything[0].start)
    ]
    if apart and not question.has("includ|too\\b|as well"):
        raise NotUnderstood(question, [*everything, *apart], "List the devices to plan.")
    if is_all and not {*devices} - {EV, BATTERY}:
        devices = list(dict.fromkeys([*devices, *home.movable]))
    devices = [name for name in devices if name not in {each.value for each in left_out}]
    if not devices:
        raise Declined(f"Name the device. Your home's file has: {', '.join(home.movable) or 'none'}.")
    if tied := [each for each in left_out if each.value in with_partners(home, devices)]:
        raise NotUnderstood(
            question, tied, "Your home's file ties it to another appliance, so they are planned together."
        )
    # Which of several devices do the hours bound? That is plain only if all are named in one list.
    hours, lists = question.of_kind("hours"), [[each.value for each in listed] for listed in device_lists(question)]
    are_for_all = all(any(question.clause_of(each.start).holds(word) for word in everything) for each in hours)
    if are_for_all or all(question.words(each) == "tonight" for each in hours):
        hours = []
    if hours and any({*with_partners(home, each)} != {*with_partners(home, devices)} for each in lists):
        raise NotUnderstood(question, hours, "Ask about one device at a time, since the hours may not be for all.")
    return devices


def _limits(reading: _Reading, devices: Sequence[str], day: date) -> Arguments:
    """Each time is rounded to the half hour on the side that keeps it."""
    details = reading.take("hours", where=lambda value: not value.is_doubtful)
    hours = [reading.on_tariff(each.value, day) for each in details]
    if starts := [each for each in hours if each.sense == "at"]:
        if re.search(
            r"\b(?:when(?:'?s| is| should| to| do| can)|what time|(?:best|cheapest) time)\b", reading.question.asked
        ):
            raise NotUnderstood(reading.question, details, "Say whether that is the earliest start or the deadline.")
        if len(devices) > 1 or any(each.sense == "within" and not each.is_vague for each in hours) or len(starts) > 1:
            raise NotUnderstood(reading.question, details, "Give one start for one device.")
        if _rounded(starts[0].start, up=False) != starts[0].start or any(
            each.sense in ("avoid", "away") for each in hours
        ):
            raise NotUnderstood(reading.question, details, "Give one start, on the hour or half hour.")
        return {"start_at": starts[0].start.replace("24:", "00:")}
    avoid, wanted = [], []
    for each in hours:
        if each.sense == "within":
            wanted.append(each)
        elif each.start and each.end:
            avoid.append((each.start, each.end))
        elif each.start and each.sense == "avoid" and each.start > "12:00":
            avoid.append((each.start.replace("24:", "00:"), NIGHT_ENDS))  # "Not after 10pm" holds through the night.
        elif each.end and each.sense == "avoid" and _SMALL_HOURS_END <= each.end <= "12:00":
            avoid.append(("00:00", each.end))
        else:
            wanted.append(Hours(each.end, each.start, is_vague=each.is_vague))
    # "Tomorrow morning", of a car that is needed then, is a deadline.
    is_needed = any(not each.start for each in wanted) or (
        EV in devices and reading.question.has("need|ready|leav|trip|full")
    )
    if is_needed and EV in devices:
        wanted = [
            Hours(None, NIGHT_ENDS, is_vague=True) if each[:2] == ("06:00", "12:00") and each.is_vague else each
            for each in wanted
        ]
    wanted += [
        each.value._replace(end=None)
        for each in reading.question.of_kind("hint")
        if each.value.is_vague and each.value.start > "06:00" and not _only_says_pm(reading.question, each)
    ]
    earliest, finish_by = reading.bounds(details, wanted)
    return {
        "earliest": earliest and _rounded(earliest, up=True).replace("24:", "00:"),
        "finish_by": finish_by and _rounded(finish_by, up=False),
        "avoid": [[_rounded(start, up=False), _rounded(end, up=True)] for start, end in avoid] or None,
    }


def _only_says_pm(question: Question, part: Detail) -> bool:
    """A deadline of "9 tonight" allows all of today, and "tonight, by 11" only the evening."""
    return question.follows(part, r"(?:\d|pm|midnight)(?: this| in the| at| tomorrow| (?:on )?\w+day)?")


def _ends_next_day(context: Context, devices: Sequence[str], earliest: str | None, finish_by: str) -> bool:
    """As the tool reads those hours."""
    if earliest:
        return finish_by <= earliest
    opens = {name: each.window[0] for name, each in context.home.appliances.items()} | {EV: "12:00"}
    found = {finish_by <= opens.get(name, "00:00") for name in devices}
    if len(found) > 1:
        raise Declined("Ask about one device at a time, since their hours in your home's file differ.")
    return found.pop()


def _names_the_morning(question: Question, named: Sequence[Detail], earliest: str | None) -> bool:
    """Whether the day of an overnight plan is that of its end, as in "by 7 on Monday"."""
    if not named:
        return True
    if re.match(r"tonight|\w+ (?:night|evening)", question.text[named[0].start :]):
        return False
    deadlines = [each for each in question.of_kind("hours") if not (each.value.start and each.value.end)]
    is_beside = any(
        re.fullmatch(
            r" ?(?:on |morning )?", question.text[min(each.end, named[0].end) : max(each.start, named[0].start)]
        )
        for each in deadlines
        if bool(each.value.end) == (each.value.sense == "within")
    )
    return not earliest or is_beside


def _thermostat_effect(reading: _Reading) -> Iterator[Arguments]:
    question, has = reading.question, reading.question.has
    reading.take("device", where=lambda name: name == HVAC)
    reading.take("stays home", "absence")
    is_ahead, days = has(cues.AHEAD), reading.coming_days()
    if is_ahead:  # The tool tries the two hours before the stretch that it is given.
        reading.left = [
            each._replace(value=Hours("start", "end", band=PEAK))
            if each.kind == "hours" and each.value.band == PEAK
            else each
            for each in reading.left
        ]
    is_open = all(
        not (each.value.start and each.value.end) for each in question.of_kind("hours") if each.value.sense == "avoid"
    )
    span = reading.span(days[0], ("within", "away", "avoid") if is_open else ("within", "away"))
    arguments = _setpoints(reading)
    if is_ahead and arguments and (not span or any(each.value.band for each in question.of_kind("hours"))):
        raise Declined("Give the hours for that setpoint, as in: from 2 to 4pm.")
    if is_ahead and not span:
        span = dict(zip(("start", "end"), reading.on_tariff(Hours("start", "end", band=PEAK), days[0])))
    is_cooling, is_heating = has(cues.COOLING), has(cues.HEATING)
    arguments["mode"] = None if is_cooling == is_heating else "cooling" if is_cooling else "heating"
    arguments["price_factor"] = reading.one("price factor")
    for day in days:
        yield (
            {"day": reading.day_of_hours(day, span.get("start") if span.get("end", "") < "12:00" else None)}
            | span
            | arguments
        )


def _setpoints(reading: _Reading) -> Arguments:
    question, temperatures, step = reading.question, reading.take("temperature"), reading.one("step")
    usual = (
        r"(?:from|instead of|rather than|than|vs\.?|versus|compared (?:to|with)"
        r"|(?:usual|normal|current)\w*(?: \w+){0,4})"
        r"(?: at| my| our| the| (?:keep|leav)ing it at)*"
    )
    before = [each for each in temperatures if question.follows(each, usual)]
    if not before and len(temperatures) + bool(step) == 2:  # As in "We keep it at 77. What about 80?"
        kept = r"(?:keep|have|run|set|is|it's|\w+'s)(?: \w+){0,3} (?:at|on|to)"
        before = [each for each in temperatures if not question.is_asked(each) and question.follows(each, kept)]
        before = before[:1] if len(before) == 1 and not question.has("want|thinking") else []
    tried = [each for each in temperatures if each not in before]
    if len(tried) == 2 and not before and re.search(r"^ ?(?:or|and)\b", question.text[tried[0].end :]):
        tried, before = tried[:1], tried[1:]
    if len({each.value for each in tried}) + bool(step) > 1 or len(before) > 1:
        raise NotUnderstood(question, temperatures, "Give a setpoint, as in: 26 instead of 24.")
    arguments = {}
    for name, found in (("setpoint", tried), ("instead_of", before)):
        if found:
            arguments[f"{name}_{'f' if found[0].value.is_fahrenheit else 'c'}"] = found[0].value.value
    if step and step.is_fahrenheit is None and reading.context.tariff.currency == "USD":
        raise NotUnderstood(question, question.of_kind("step"), "Say whether that is °F or °C.")
    if step:
        arguments["change_f" if step.is_fahrenheit else "change_k"] = step.value
    if not (tried or step) and question.has(
        r"(turn|switch|shut)\w* (\S+ ){0,3}off\b|off (\w+ )?(all|for|from|between|during)"
    ):
        raise Declined("I can try another setpoint, but not switching it off. Give a setpoint.")
    return arguments


def _savings(reading: _Reading) -> Iterator[Arguments]:
    question, has = reading.question, reading.question.has
    reading.take("per")
    reading.take("now")
    investment = reading.money("investment")
    if has(cues.PAYBACK) and not investment and not reading.left:
        raise Declined("Say what it costs, and I will work out the payback.")
    # With a stated saving, the device only names what is bought.
    if yearly := reading.money("yearly saving"):
        reading.take("device", "kwh", "kw")
        yield {"measure": STATED, "amount": yearly, "investment": investment}
        return
    if has(rf"{cues.SAVING}|less|fewer|cut|reduc") and not has(cues.NEW_HOURS) and (kwh := reading.one("yearly kwh")):
        reading.take("device")
        yield {"measure": LESS_USE, "amount": kwh, "investment": investment}
        return
    devices = reading.values("device")
    if cut := reading.one("cut"):
        for name in devices or [LESS_USE]:
            yield {"measure": name, "cut_pct": cut, "investment": investment}
    elif devices == [BATTERY] or (not devices and has(cues.SOLAR)):
        size = reading.one("kwh" if devices else "kw")
        is_extra = has(cues.EXTRA)
        if not size and (
            is_extra or (investment and not has(r"(my|our) (\w+ )?(solar|panels|pv|array|system|battery)"))
        ):
            raise Declined(f"Say how many {'kWh' if devices else 'kWp'} it would have, and I will work it out.")
        yield {
            "measure": BATTERY if devices else SOLAR,
            "amount": size,
            "investment": investment,
            "extra": is_extra or None,
        }
    else:
        is_all = reading.take("all devices") or (not devices and has(cues.NEW_HOURS))
        devices = devices or (reading.context.home.movable if is_all else [])
        # What is bought for a device is most often a better one, whose saving is not that of other hours.
        is_moved = has(cues.NEW_HOURS) or (not investment and (has(cues.TIMING) or question.of_kind("hours")))
        if not devices or not is_moved or {HVAC, BATTERY} & {*devices} or (investment and len(devices) > 1):
            raise Declined("For that I need its price, and what it would save in a year, in kWh or in money. Add them.")
        limits = _limits(reading, devices, reading.today + DAY)
        groups = {tuple(with_partners(reading.context.home, [name])) or name: name for name in reversed(devices)}
        for name in reversed(groups.values()):
            yield {"measure": name, "investment": investment} | limits


def _search_tips(reading: _Reading) -> Iterator[Arguments]:
    """The query carries the words, less those that are ruled out. No article speaks of a given day, hour or sum."""
    question = reading.question
    excluded = [found for found in re.finditer(_EXCLUDES, question.text) if found[1].strip()]
    reading.left = [
        each for each in reading.left if not any(found.start() <= each.start < found.end() for found in excluded)
    ]
    if question.has(cues.LEAVING_HOME):  # The advice is the same for any dates.
        reading.take("days", "absence")
    reading.take("device", "all devices", "goal", "temperature", "per", "stays home", "now")
    reading.take("hours", where=lambda value: (value.is_vague or value.band) and value.sense != "avoid")
    reading.left = [
        each for each in reading.left if each.kind != "unread" or re.fullmatch(_RULES_OUT, question.words(each))
    ]
    yield {
        "query": re.sub(_EXCLUDES, "", question.text),
        "most": min(reading.one("count") or 3, 6),
        "leave_out": ",".join(found[1] for found in excluded).strip() or None,
    }


def _rounded(time: str | None, up: bool) -> str:
    minute = minute_of_day(time or "24:00") + (ROUND_MINUTES - 1 if up else 0)
    return _later("00:00", minute // ROUND_MINUTES * ROUND_MINUTES)


def _later(time: str, minutes: int) -> str:
    return "{:02}:{:02}".format(*divmod(min(minute_of_day(time) + minutes, 1440), 60))


_READERS: dict[str, Callable[[_Reading], Iterator[Arguments]]] = {
    "weather_forecast": _weather_or_sun,
    "solar_forecast": _weather_or_sun,
    "prices": _prices,
    "usage_history": _usage_history,
    "solar_history": _solar_history,
    "compare_tariffs": _compare_tariffs,
    "best_schedule": _best_schedule,
    "thermostat_effect": _thermostat_effect,
    "savings": _savings,
    "search_tips": _search_tips,
}
_HINTS = {
    "best_schedule": "I plan one day, with hours such as: not after 10pm, ready by 7am, or between 9am and 5pm.",
    "thermostat_effect": "I try a setpoint for some hours of one day, as in: the AC at 80°F from 2 to 6pm on Friday.",
    "compare_tariffs": "Give a tariff as in: 12 cents from midnight to 6am, and 35 cents otherwise.",
}
