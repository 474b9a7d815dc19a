"""The hours that a question names. One without am or pm is read only where the words around it settle which."""

import re
from datetime import datetime
from typing import Literal, NamedTuple

from cozy.advisor.answers.days import Days
from cozy.advisor.answers.question import TAKEN, Detail, Question

NIGHT_ENDS = "07:00"
PEAK, OFF_PEAK = "peak", "off-peak"
NEGATION = (
    r"\w+n't|not|no|never|nothing|nobody|none|neither|avoid\w*|without|except|excluding"
    r"|(?<!like )(?<!it )(?<!be )outside(?: of)?(?= (?:the )?·)"
    r"|(?:apart|away|aside) from|other than|(?:out|clear) of(?= (?:the )?·)|(?:keep"
    r"|stay)\w* (?:[\w·]+ ){0,2}off|(?:(?<=be )|(?<=· )|(?<=it ))off(?= (?:at |in the |during (?:the )?)?·)"
    r"|skip\w*|dodge"
    r"|forbid\w*|ban|bans|banned|prohibit\w*|unable|(?:any ?time|anything|whenever"
    r"|(?:any|every|all) \w+) but(?= (?:the |on |at |in the )?·)|off[ -]limits|quiet (?:hours|time)"
    r"|(?:complains?|objects?|hates? it)(?= if| when)"
)

PARTS = {
    r"tonight(?:'s)?": ("18:00", NIGHT_ENDS),
    r"over ?night|(?:the middle of the )?night(?:s|'s|[ -]?time)?": ("22:00", NIGHT_ENDS),
    "mornings?": ("06:00", "12:00"),
    "(?:(?<=after )|(?<=before )|(?<=by ))lunch(?: ?time)?": ("12:00", "13:00"),
    "lunch ?time|the middle of the day": ("11:00", "14:00"),
    "afternoons?": ("12:00", "18:00"),
    "evenings?": ("17:00", "22:00"),
    r"day ?time|(?:during|in) the day|by day|daylight(?: hours)?|while the sun(?:'s| is) (?:up|out|shining)": (
        "09:00",
        "17:00",
    ),
}
_BANDS = {
    r"off-peak|(?:the )?cheap(?:est|er)? rate(?: hours)?|night rate": OFF_PEAK,
    r"(?:on-)?peak|(?:most )?(?:expensive|pricey|dear) (?:hours|rate|window|period|times?)": PEAK,
}
_CLOCK = r"(noon|midday|midnight|[012]?\d(?:[:.][0-5]\d)?(?: ?[ap]m)?)"
_NO_UNIT = r"(?! ?(?:%|/|x\b|(?:hour|hr|h\b|min|day|week|month|year|mile|km|panel|load|time|people|kid|deg|°)))"
_ABOUT = r"(?:about |around |like |roughly )?"
_BEFORE = (
    r"(?:no|not) later than|by|before|until(?: after)?|up to|earlier than|ahead of"
    r"|(?:ready|done|finished|charged) (?:for(?: an?| my| our)?|at)"
)
_AFTER = r"(?:no|not) (?:earlier|sooner) than|after|from|past|later than|beyond|starting(?: at| from)?"
_LEAVES = r"leav\w+|head\w* (?:out|off)|set\w* off|go\w* (?:out|to work)|off to work|bed(?:time)?|sleep|go\w* down"
_RETURNS = (
    r"(?:home|back|arriv\w+|return\w*|(?:get|gets|getting) in|plug\w*(?: \w+)? in|wake\w*(?: up)?|gets? up|loaded"
    r"|load it)"
)
_NEEDS = r"need\w* (?:it|the|my)\b(?!.*\b(?:start|run|to)\b)|(?:empty|unload) it"
_WAITS = r"(?:wait\w*|hold\w* off|delay\w*|postpon\w+|leav\w+ it|put\w* (?:it )?off)(?: [a-z]+){0,4}"
_THEN_AFTERNOON_DEADLINE = r"[a-z,' ]* (?:by|before|no later than) (?:noon|[1-4](?![\d:]| ?am)|[1-6](?::\d\d)? ?pm)"
Sense = Literal["within", "avoid", "away", "at"]


class Hours(NamedTuple):
    """An end that is None is open."""

    start: str | None
    end: str | None
    sense: Sense = "within"
    band: str | None = None  # PEAK or OFF_PEAK, whose hours the tariff gives.
    is_vague: bool = False  # As "the afternoon", whose ends give way to times in figures.
    is_doubtful: bool = False  # Its clause has a word that may reverse it.


def read_hours(question: Question, now: datetime) -> None:
    _read_from_now(question, now)
    question.take_all(r"(?:the )?next(?= morning)")
    _read_parts(question)
    _read_clocks(question, now)
    if question.of_kind("hours"):  # In "now or at 9pm", now is one of the times to compare.
        for each in question.of_kind("now"):
            if question.precedes(each, ",? ?(?:or|vs|versus|than)") or question.follows(each, "or|vs|versus|than"):
                start = _time(-(-(60 * now.hour + now.minute) // 30) * 30)
                question.details.append(each._replace(kind="hours", value=Hours(start, None, "at")))


def _read_from_now(question: Question, now: datetime) -> None:
    minute, today = 60 * now.hour + now.minute, Days((now.date(),))
    for found in question.find(rf"(?:the )?rest of (?:the day|(?={TAKEN}))"):
        is_today = question.precedes(found, "today") or not question.of_kind("days", "rate")
        if is_today and question.has("today|rest of the day"):
            question.take(found, "hours", Hours(_time(minute), "24:00"))
            if not question.of_kind("days"):
                question.details.append(Detail("days", today, *found.span()))
    for found in question.find(r"(?:(?:in|within|over|for) the next|within) (?:(\d\d?) hours|hour)"):
        end = minute + 60 * int(found[1] or 1)
        if end < minute + 1440:
            question.take(found, "hours", Hours(_time(minute), _time(end % 1440 or 1440)))
            question.details.append(Detail("days", today, *found.span()))


def _read_parts(question: Question) -> None:
    """A part of the day may itself be a limit, as in "before the evening"."""
    named = {words: Hours(*hours, is_vague=True) for words, hours in PARTS.items()}
    named |= {words: Hours("start", "end", band=band) for words, band in _BANDS.items()}
    for words, hours in sorted(named.items(), key=lambda each: not each[1].band):
        part = rf"(?:{words})(?: (?:hours|rates?|prices|pricing|period|times?|window))?"
        lead = rf"(?:(?P<limit>by|before|until|after|ready for|ahead of) (?:the |{TAKEN}+ )?)?"
        for found in question.find(rf"{lead}{part}"):
            is_of_day = any(found.start() <= each.start < found.end() for each in question.of_kind("days"))
            if TAKEN in found[0] and not is_of_day:  # As in "by 2 degrees overnight".
                found = re.compile(f"{lead}{part}").search(question.rest, found.end("limit")) or found
            if not found["limit"] or (found["limit"] == "until" and question.follows(found, _WAITS)):
                question.take(found, "hours", hours)
            elif found["limit"] == "after":
                question.take(found, "hours", hours._replace(start=hours.end, end=None, is_vague=not hours.band))
            else:
                end = NIGHT_ENDS if "morning" in found[0] else hours.start
                question.take(found, "hours", hours._replace(start=None, end=end))
    if not question.of_kind("hours") and not question.has(r"\d|noon|midnight"):
        question.take_all(
            r"(?:while|when) (?:\w+(?:'s|'re|'m| is| are| am)?) (?:all )?(?:a?sleep|sleeps|sleeping)",
            "hours",
            Hours("22:00", NIGHT_ENDS, is_vague=True),
        )


def _read_clocks(question: Question, now: datetime) -> None:
    ranges = (
        rf"between {_ABOUT}{_CLOCK} ?(?:and|&|to|-) ?{_CLOCK}",
        rf"(?:from )?{_ABOUT}{_CLOCK} ?(?:to|until|through|-) ?{_CLOCK}",
    )
    for pattern in ranges:
        for found in question.find(pattern + _NO_UNIT):
            if not (pair := _range(found[1], found[2], _half_of_day(question, found))):
                continue
            if question.follows(found, r"(?:mov|shift|switch|chang|push)\w*[^.,?]*") and found[0].startswith("from"):
                question.take(found, "unread")  # From one start to another, and no span of time.
            else:
                question.take(found, "hours", Hours(*pair))
    for found in question.find(
        rf"(?:(?P<before>{_BEFORE})|(?P<after>{_AFTER})|at|around"
        rf"|@)? ?{_ABOUT}(?<!\w){_CLOCK}{_NO_UNIT}(?: (?P<later>onwards?|or later(?! than)))?"
    ):
        sentence = re.split(r"[.?!;,] ", question.text[: found.start()])[-1]
        near = r"(?: (?!and\b|but\b)[\w']+){0,4} ?$"
        leaves, returns = (re.search(rf"\b(?:{words}){near}", sentence) for words in (_LEAVES, _RETURNS))
        if leaves and returns:
            leaves, returns = (leaves, None) if leaves.start() > returns.start() else (None, returns)
        is_earliest = question.precedes(found, r"(?:\w+ )?at the earliest")
        is_limit = bool(found["before"] or found["after"] or found["later"] or is_earliest)
        is_needed = bool(
            re.search(rf"\b(?:{_NEEDS}){near}|\bneed\w*(?: (?!to\b)\w+){{1,4}} for(?: an?| my)? ?$", sentence)
        ) or question.precedes(found, "at the latest")
        if found[0].strip() == found[3] and found[3].isdecimal():
            continue
        event, is_until = leaves or returns, (found["before"] or "").startswith("until")
        # "I don't get back until 6" and "I don't need it until 6" both say that it happens at 6.
        denial = re.search(
            rf"(?<![\w'])(?:\w+n't|not)(?= (?:\w+ ){{0,2}}(?:need|{_LEAVES}|{_RETURNS})(?!.* (?:run|start|charge)\b))",
            sentence,
        )
        is_denied = bool(denial and is_until and (event or "need" in sentence))
        if denial and is_denied:
            question.blank(found.start() - len(sentence) + denial.start(), len(denial[0]))
            is_limit, is_needed = False, not event
        half = _half_of_day(question, found) or _half_by_sense(
            question, found, event[0] if event else "", is_needed, now
        )
        if half == "night":
            half = _half_of_night(question, found, bool(found["before"] or leaves or is_needed))
        if (minute := _minute(found[3], half)) is None:
            continue
        time = _time(minute)
        if is_denied:
            hours = Hours(time, None, "away") if leaves else Hours(None, time, "away" if returns else "within")
        elif returns and found["before"] == "by" and not re.search("need|done|finish|ready", sentence):
            hours = Hours(None, time, "away")
        elif is_until and question.follows(found, _WAITS):
            hours = Hours(time, None, "at" if question.has("now,? or") and "after" not in found[0] else "within")
        elif found["before"]:
            hours = Hours(None, time)
        elif is_limit:
            hours = Hours(time, None)
        elif (leaves or returns) and (
            limit := re.findall(r"\b(before|by|until|after|once|when(?= (?:i|we)\b))\b", sentence)
        ):
            hours = Hours(None, time) if limit[-1] in ("before", "by", "until") else Hours(time, None)
        elif leaves or returns:
            hours = Hours(time, None, "away") if leaves else Hours(None, time, "away")
        else:
            hours = Hours(None, time) if is_needed else Hours(time, None, "at")
        question.take(found, "hours", hours)
        if hours.sense == "within":  # The figures say when that is.
            question.take_all("after (?:work|school|dinner)" if hours.start else "before (?:work|school)")
        if event and (not is_limit or is_earliest or hours.sense == "away"):
            _take_event(question, found.start() - len(sentence), sentence, event)
    question.take_all(r"at the (?:earliest|latest)|(?:empty|unload) it")


def _take_event(question: Question, offset: int, sentence: str, event: re.Match[str]) -> None:
    """The words of "before the kids go to bed", which the time that follows them accounts for."""
    lead = re.search(
        r"(?:\b(?:before|by the time|until|after|once|when) (?:[\w']+ ){0,3}|(?:[\w']+ ){0,3})$",
        sentence[: event.start()],
    )
    assert lead
    start, end = offset + lead.start(), offset + len(sentence)
    if not re.search(rf"\b(?:{NEGATION})\b", question.rest[start:end]):
        question.blank(start, end - start)


def _half_of_day(question: Question, found: re.Match[str]) -> str:
    """By a part of the day in the same phrase: am, pm, night, or nothing."""
    for detail in sorted(question.of_kind("hours"), key=lambda each: abs(each.start - found.end())):
        between = question.text[min(detail.end, found.end()) : max(detail.start, found.start())]
        if detail.value.is_vague and detail.value.start and not re.search(r"[.,?;]|\b(?:or|and|but)\b", between):
            return "night" if detail.value.end == NIGHT_ENDS else "am" if detail.value.start == "06:00" else "pm"
    return ""


def _hour(found: re.Match[str]) -> int:
    return int(re.split(r"\D", found[3])[0] or 0)


def _half_of_night(question: Question, found: re.Match[str], is_deadline: bool) -> str:
    """The hour of "by 9 tonight" is pm, that of "tonight, by 7" is am, and that of "tonight, by 9" may be either."""
    hour = _hour(found)
    if hour % 12 < 5:
        return "am"
    if not is_deadline or hour > 9 or question.precedes(found, "tonight|at night"):
        return "pm"
    return "am" if hour < 9 else ""


def _half_by_sense(question: Question, found: re.Match[str], event: str, is_needed: bool, now: datetime) -> str:
    """The half of the day in which an hour without am or pm makes sense. Nothing if it does in both."""
    hour, is_for_car = _hour(found), any(each.value == "ev" for each in question.of_kind("device"))
    is_negated = bool(re.search(rf"\b(?:{NEGATION})\b[^.,?]*$", question.rest[: found.start()]))
    is_today = [each.value.coming for each in question.of_kind("days")] == [(now.date(),)]
    if re.search(r"wake|gets? up", event):
        half, hours = "am", range(4, 12)
    elif re.search("bed|sleep|down", event):
        half, hours = "pm", range(6, 12)
    elif re.match(_RETURNS, event):
        half, hours = "pm", range(1, 10)
    elif found["after"] and question.has("after (?:work|school|dinner)"):
        half, hours = "pm", range(2, 12)
    elif found["before"] and question.has("before (?:work|school)"):
        half, hours = "am", range(5, 10)
    elif question.has("tonight|overnight") and (found["after"] or not 5 <= hour <= 9) and not event:
        half, hours = "night", range(1, 13)
    elif found["after"] and not is_negated and question.precedes(found, _THEN_AFTERNOON_DEADLINE):
        half, hours = "am", range(7, 12)
    elif is_today and not question.has(r"tonight|did|was\b") and hour <= now.hour:  # That hour of the morning is over.
        half, hours = "pm", range(1, 12)
    elif event:
        half, hours = ("am", range(6, 11)) if hour > 3 else ("pm", range(1, 4))
    elif is_for_car:
        is_deadline = (found["before"] or is_needed) and not is_negated
        half, hours = "am", range(5 if is_deadline else 10, 10)
    elif is_negated and hour > 5 and (found["before"] or found["after"]):  # These are quiet hours.
        half, hours = "am" if found["before"] else "pm", range(6, 12)
    else:
        half, hours = "" if question.has("night|tonight|overnight") else "pm", range(1, 6)
    return half if hour in hours else ""


def _minute(clock: str, half: str) -> int | None:
    """None for an hour that may be in either half of the day."""
    if clock in ("noon", "midday", "midnight"):
        return 1440 if clock == "midnight" else 720
    found = re.fullmatch(r"(\d+)(?:[:.](\d\d))? ?([ap]m)?", clock)
    assert found
    hour, minute = int(found[1]), int(found[2] or 0)
    if found[2] and not found[3] and (hour > 12 or found[1].startswith("0")):
        return 60 * hour + minute if 60 * hour + minute <= 1440 else None
    half = found[3] or half
    if not half or not 1 <= hour <= 12:
        return None
    return 60 * (hour % 12 + 12 * (half == "pm")) + minute or 1440


def _range(first: str, last: str, half: str) -> tuple[str, str] | None:
    """An end without am or pm is the one that makes the span shorter than twelve hours."""

    def either(clock: str) -> list[int]:
        return list({minute % 1440 for each in ("am", "pm") if (minute := _minute(clock, each)) is not None})

    starts, ends = either(first), either(last)
    if len(starts) == len(ends) == 2:  # "9 to 5" is by day, "4 to 9" is the evening, and "7 to 9" may be either.
        hour, is_past_twelve = min(starts) // 60, min(ends) < min(starts)
        if half == "night":
            half = "am" if hour < 5 else "pm"
        if not (half := half or ("pm" if hour < 6 else "am" if is_past_twelve else "")):
            return None
        starts = [max(starts) if half == "pm" else min(starts)]
    pairs = [(start, end) for start in starts for end in ends if start != end]
    if not pairs:
        return None
    start, end = min(pairs, key=lambda pair: (pair[1] - pair[0]) % 1440)
    return _time(start), _time(end or 1440)


def _time(minute: int) -> str:
    return "{:02}:{:02}".format(*divmod(minute, 60))
