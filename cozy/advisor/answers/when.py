"""The days and hours that a question in English names."""

import re
from datetime import date
from typing import NamedTuple

from cozy.advisor.timeline import DAY, day_of
from cozy.errors import InputError

_MONTHS = "january february march april may june july august september october november december"
MONTH = "(" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split()) + "|sept)"
NUMBERS = dict(zip(("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), range(1, 11)))

_HOURS = NUMBERS | {"eleven": 11, "twelve": 12}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAY = f"({'|'.join(_WEEKDAYS)})"
_NTH = r"(\d\d?)(?:st|nd|rd|th)?"
_CLOCK = r"(noon|midday|midnight|\d\d?(?:[:.]\d\d)? ?(?:[ap]\.?m\b\.?)?)"
_NO_UNIT = r"(?![\d.,]*\s*(?:°|deg|[cf]\b|%|percent|kw|k\b|hour|day|week|\d|to \d+ ?(?:°|deg)))"
_PARTS = {
    "overnight|tonight|night|asleep|sleep": ("22:00", "06:00"),
    "morning": ("06:00", "12:00"),
    "midday|lunchtime": ("11:00", "14:00"),
    "afternoon|arvo": ("12:00", "18:00"),
    "evening": ("17:00", "22:00"),
    "at work|daytime|during the day": ("09:00", "17:00"),
}
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}


class Hours(NamedTuple):
    start: str | None = None
    end: str | None = None


def spelt_out(text: str) -> str:
    """With weekdays in full, and hours in figures. "Sat" and "sun" are days only after a word that leads to one."""
    short = r"\b(mon|tues?|weds?|thu(?:rs?)?|fri|(?:(?<=on )|(?<=this )|(?<=next )|(?<=last ))(?:sat|sun))\b"
    text = re.sub(short, lambda found: next(day for day in _WEEKDAYS if day.startswith(found[0][:3])), text)
    hour = "|".join(_HOURS)
    of_a_clock = (
        rf"\b({hour})(?= ?[ap]\.?m\b| o'clock| (?:to|until|till) (?:{hour}|noon|midnight)\b)"
        rf"|(?:(?<=\bto )|(?<=\bby )|(?<=until )|(?<=after )|(?<=before ))({hour})(?=[.,?!]|$| tomorrow| tonight| on )"
    )
    return re.sub(of_a_clock, lambda found: str(_HOURS[found[0]]), text)


def coming_day(text: str, today: date) -> date | None:
    if days := _dated(text, today, ahead=True):
        return days[0]
    if found := re.search(rf"\bin (\d+|{'|'.join(NUMBERS)}) days", text):
        return today + min(count_of(found[1]), 3660) * DAY
    if "day after tomorrow" in text:
        return today + 2 * DAY
    if re.search(r"\b(tomorrow|tmrw)", text):
        return today + DAY
    if found := re.search(_WEEKDAY, text):
        return day_of(found[0], today + DAY * (f"next {found[0]}" in text))
    if "weekend" in text:
        return day_of("saturday", today + DAY) if today.weekday() < 5 or "next weekend" in text else today
    if "next week" in text:
        return day_of("monday", today + DAY)
    return today if re.search(r"\b(today|tonight|now|this (morning|afternoon|arvo|evening)|later)\b", text) else None


def past_days(text: str, today: date) -> tuple[date, date] | None:
    """The first and the last. `last week` and `last month` are the calendar's, and `the last week` is seven days."""
    yesterday, monday, month_began = today - DAY, today - today.weekday() * DAY, today.replace(day=1)
    if days := _dated(text, today, ahead=False):
        return days[0], today if re.search(r"\bsince\b", text) else days[-1]
    unit = "|".join(_DAYS_IN)
    if found := re.search(rf"(?:the last|past|previous|last(?= \w+ (?:{unit})s)) (?:(\d+|[a-z]+) )?({unit})", text):
        return today - min((count_of(found[1] or "one") or 3) * _DAYS_IN[found[2]], 36_500) * DAY, yesterday
    plainly = "|".join(_MONTHS.replace("may ", "").split())  # Any other name needs a word that leads to a month.
    if found := re.search(
        rf"\b(?:(?:in|during|for|since|last|of) (?:early )?|(?={plainly})){MONTH}\b(?: (\d{{4}}))?", text
    ):
        first = _nearest(month_of(found[1]), 1, found[2], today, ahead=False)
        return first, today if found[0].startswith("since") else (first + 31 * DAY).replace(day=1) - DAY
    if found := re.search(r"\b(?:in|during) (20\d\d)\b", text):
        return date(int(found[1]), 1, 1), date(int(found[1]), 12, 31)
    if found := re.search(rf"{_WEEKDAY}\b", text):  # "Saturdays" are no one day.
        return (day_of(found[0], today - 7 * DAY),) * 2
    periods = {
        "yesterday|last night": (yesterday, yesterday),
        "today": (today, today),
        "weekend": (monday - 2 * DAY, monday - DAY),
        "last week": (monday - 7 * DAY, monday - DAY),
        "this week": (monday, today),
        "last month": ((month_began - DAY).replace(day=1), month_began - DAY),
        "this month": (month_began, today),
        "last year": (date(today.year - 1, 1, 1), date(today.year - 1, 12, 31)),
        "this year": (date(today.year, 1, 1), today),
    }
    return next((period for words, period in periods.items() if re.search(rf"\b({words})\b", text)), None)


def stated_hours(text: str) -> Hours:
    """Times in figures. An end is rounded down to the half hour and a start up, so that both are kept."""
    between = re.search(
        rf"\b(?:between|from|out|away) {_CLOCK}\s*(?:and|to|until|till?|-|–)\s*{_CLOCK}{_NO_UNIT}", text
    )
    between = between or re.search(rf"\b{_CLOCK} (?:until|till?) {_CLOCK}{_NO_UNIT}", text)
    if found := between or re.search(rf"\b{_CLOCK}\s*(?:to|-|–)\s*(\d\d?(?::\d\d)? ?[ap]m|\d\d:\d\d)", text):
        pair = found[1], found[2]
    else:
        start = re.search(rf"\b(?:after|from|not before|home at|back at|in at) {_CLOCK}{_NO_UNIT}", text)
        end = re.search(rf"\b(?:by|(?<!not )before|until|till?|leav\w+ at|ready (?:for|at)) {_CLOCK}{_NO_UNIT}", text)
        return Hours(start and _clock(start[1], 29, "pm" * _is_bare(start[1])), end and _clock(end[1], 0))
    if _is_bare(pair[0]) and _is_bare(pair[1]):  # "From 9 to 5" is by day, and "from 18 to 21" may be degrees.
        if (first := int(pair[0])) > 12 or (last := int(pair[1])) > 12:
            return Hours()
        return Hours(_clock(pair[0], 0, "pm" * (first < 6)), _clock(pair[1], 0, "pm" * (last < first or first < 6)))
    start_time, end_time = _clock(pair[0], 29), _clock(pair[1], 0)
    if _is_bare(pair[1]) and start_time and end_time and end_time <= start_time < (_clock(pair[1], 0, "pm") or ""):
        end_time = _clock(pair[1], 0, "pm")  # As in "from noon to 6".
    later = _clock(pair[0], 29, "pm")
    return Hours(later if "p" in pair[1] and later and end_time and later < end_time else start_time, end_time)


def part_of_day(text: str) -> Hours:
    return next((Hours(*hours) for words, hours in _PARTS.items() if re.search(rf"\b({words})", text)), Hours())


def count_of(word: str) -> int:
    """0 for a word that is no number."""
    return int(word[:6]) if word.isdecimal() else (NUMBERS | {"couple": 2}).get(word, 0)


def _is_bare(clock: str) -> bool:
    return clock.strip().isdecimal()


def _clock(text: str, spare_minutes: int, half: str = "") -> str | None:
    """`half` is am or pm, for a time that does not say."""
    if (named := {"noon": "12:00", "midday": "12:00", "midnight": "24:00"}.get(text)) is not None:
        return named
    found = re.match(r"(\d+)(?:[:.](\d\d))? ?([ap])?", text)
    assert found
    hour, letter = int(found[1]), found[3] or half[:1]
    if letter and 1 <= hour <= 12:
        hour = hour % 12 + 12 * (letter == "p")
    minutes = (60 * hour + int(found[2] or 0) + spare_minutes) // 30 * 30
    return "{:02}:{:02}".format(*divmod(minutes, 60)) if minutes <= 1440 else None


def _dated(text: str, today: date, ahead: bool) -> list[date]:
    if found_iso := re.findall(r"\d{4}-\d\d-\d\d", text):
        return [day_of(each, today) for each in found_iso]
    year = r"\b(?:,? (\d{4}))?"
    named = re.findall(rf"\b{_NTH} (?:of )?{MONTH}{year}", text) or [
        (day, month, number) for month, day, number in re.findall(rf"\b{MONTH} (?:the )?{_NTH}{year}", text)
    ]
    if len(named) == 1 and (
        first := re.search(rf"\b{_NTH} ?(?:to|and|until|-|–) ?(?:the )?{_NTH} (?:of )?{MONTH}", text)
    ):
        named.insert(0, (first[1], *named[0][1:]))  # As in "1 to 5 June".
    elif len(named) == 1 and (last := re.search(rf"\b{MONTH} {_NTH} ?(?:to|-|–) ?{_NTH}\b(?![:.]\d| ?[ap]m)", text)):
        named.append((last[3], *named[0][1:]))  # As in "June 1-5".
    if named:
        return [_nearest(month_of(month), int(day), number, today, ahead) for day, month, number in named]
    if found := re.search(r"\bon (\d\d?[/.]\d\d?([/.]\d+)?|the \d\d?(st|nd|rd|th))\b", text):
        raise InputError(f"'{found[1]}' could be more than one day. Name the month, as in 3 April.")
    return []


def month_of(name: str) -> int:
    return [each[:3] for each in _MONTHS.split()].index(name[:3]) + 1


def _nearest(month: int, day: int, year: str | None, today: date, ahead: bool) -> date:
    """Without a year, the next such day or the latest."""
    is_past, is_coming = (month, day) < (today.month, today.day), (month, day) > (today.month, today.day)
    number = year or today.year + (is_past if ahead else -is_coming)
    return day_of(f"{number}-{month:02}-{day:02}", today)
