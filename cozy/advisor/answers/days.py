"""The days that a question names."""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from cozy.advisor.answers.question import TAKEN, WEEKDAY_NAMES, Question
from cozy.advisor.timeline import DAY, day_of
from cozy.scenario.settings import WEEKDAYS

_MONTHS = "january february march april may june july august september october november december"
MONTH = "(" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split()) + "|sept)"

_WEEKDAY = f"({'|'.join(WEEKDAY_NAMES)})"
_NTH = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (20\d\d))?"
_TO = r" ?(?:to|until|through|-) ?(?:the )?"
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}
_LONGEST_DAYS = 36_500


class Days(NamedTuple):
    """What the words mean if they look ahead, and if they look back. "Friday" can do either."""

    coming: tuple[date, ...] = ()
    past: tuple[date, date] | None = None  # The first and the last.


def read_days(question: Question, today: date) -> None:
    _read_dates(question, today)
    _read_relative(question, today)
    for found in question.find(rf"{_WEEKDAY}s"):
        question.take(found, "weekdays", (found[1][:3],))
    question.take_all(r"weekdays?|work ?days|during the week", "weekdays", WEEKDAYS[:5])
    question.take_all(r"weekends", "weekdays", WEEKDAYS[5:])
    _join_periods(question, today)
    _drop_rejected(question)
    for found in question.find(r"the (?:day|week|month|one) before(?: that)?|the previous one"):
        earlier = [each.value.past for each in question.of_kind("days") if each.start < found.start()]
        if earlier and earlier[-1]:
            question.take(found, "days", Days(past=_period_before(*earlier[-1], is_month="month" in question.text)))


def month_of(name: str) -> int:
    return [each[:3] for each in _MONTHS.split()].index(name[:3]) + 1


def _read_dates(question: Question, today: date) -> None:
    def take(found: re.Match[str], month: int, first: str, last: str, year: str | None) -> None:
        with suppress(ValueError):  # There is no such day, so it stays unread.
            is_past, is_coming = (
                ((month, int(first)) < (today.month, today.day)),
                (month, int(first)) > (today.month, today.day),
            )
            back = int(year or today.year - is_coming)
            past = date(back, month, int(first)), date(back, month, int(last))
            coming = date(int(year or today.year + is_past), month, int(first))
            # "3 July", said ten days later, does not mean next year's.
            is_ahead = first == last and coming >= today and (bool(year) or coming < today + 183 * DAY)
            question.take(found, "days", Days((coming,) if is_ahead else (), past if past[0] <= today else None))

    for found in question.find(r"(20\d\d)-(\d\d)-(\d\d)"):
        take(found, int(found[2]), found[3], found[3], found[1])
    for found in question.find(rf"(?:the )?{_NTH}(?:{_TO}| and (?:the )?){_NTH} (?:of )?{MONTH}{_YEAR}"):
        take(found, month_of(found[3]), found[1], found[2], found[4])
    for found in question.find(rf"{MONTH} {_NTH}(?:{_TO}| and (?:the )?){_NTH}(?! ?[ap]m| {MONTH}){_YEAR}"):
        take(found, month_of(found[1]), found[2], found[3], found[5])
    for found in question.find(rf"(?:the )?{_NTH} (?:of )?{MONTH}{_YEAR}"):
        take(found, month_of(found[2]), found[1], found[1], found[3])
    for found in question.find(rf"{MONTH} (?:the )?{_NTH}(?! ?[ap]m| ?(?:cents|%|kw|°|deg)){_YEAR}"):
        take(found, month_of(found[1]), found[2], found[2], found[3])
    for found in question.find(rf"(?:the (?:start|beginning) of )?{MONTH}{_YEAR}(?:'s)?"):
        is_verb = found[1] == "may" and not question.follows(found, "in|during|for|since|of|and|than|vs|to|with|my|our")
        if not is_verb and (not found[0].startswith("the") or question.follows(found, "since")):
            month = month_of(found[1])
            first = date(int(found[2] or today.year - (month > today.month)), month, 1)
            question.take(found, "days", Days(past=(first, (first + 31 * DAY).replace(day=1) - DAY)))
    for found in question.find(r"(?:in|during) (20\d\d)"):
        question.take(found, "days", Days(past=(date(int(found[1]), 1, 1), date(int(found[1]), 12, 31))))


def _read_relative(question: Question, today: date) -> None:
    """`last week` and `last month` are the calendar's, and `the last week` is seven days."""
    yesterday, monday, month_began = today - DAY, today - today.weekday() * DAY, today.replace(day=1)
    unit = "|".join(_DAYS_IN)
    for found in question.find(rf"(?:the last|past|last(?= \d| fortnight)) (?:(\d{{1,5}}) )?({unit})(?:s|'s)?"):
        days = min(int(found[1] or 1) * _DAYS_IN[found[2]], _LONGEST_DAYS)
        question.take(found, "days", Days(past=(today - days * DAY, yesterday)))
    for found in question.find(r"(?:the )?next ([234]) days|([234])[ -]day(?= forecast| outlook)"):
        question.take(found, "days", Days(tuple(today + each * DAY for each in range(int(found[1] or found[2])))))
    for found in question.find(r"in (\d\d?) days"):
        question.take(found, "days", Days((today + int(found[1]) * DAY,)))
    for found in question.find(rf"(?:(next|last|this past|this coming|this) )?{_WEEKDAY}(?:'s)?"):
        coming, past = day_of(found[2], today + DAY if found[1] == "next" else today), day_of(found[2], today - 7 * DAY)
        is_past, is_coming = found[1] in ("last", "this past"), found[1] in ("next", "this coming")
        question.take(found, "days", Days(() if is_past else (coming,), None if is_coming else (past, past)))
    weekend = tuple(day for day in (monday + 5 * DAY, monday + 6 * DAY) if day >= today)
    last_weekend = monday - 2 * DAY, monday - DAY
    named = {
        "(?:the )?day after tomorrow": Days((today + 2 * DAY,)),
        "(?:the )?day before yesterday": Days(past=(yesterday - DAY, yesterday - DAY)),
        "tomorrow": Days((today + DAY,)),
        "yesterday|last(?= night| evening)": Days(past=(yesterday, yesterday)),
        "today|this(?= morning| afternoon| evening)": Days((today,), (today, today)),
        "(?:last|this past) weekend": Days(past=last_weekend),
        "(?:this|the|this coming) weekend": Days(weekend, last_weekend),
        "last week": Days(past=(monday - 7 * DAY, monday - DAY)),
        "this week": Days(past=(monday, today)),
        "last month": Days(past=((month_began - DAY).replace(day=1), month_began - DAY)),
        "this month|the month so far|month to date": Days(past=(month_began, today)),
        "last year": Days(past=(date(today.year - 1, 1, 1), date(today.year - 1, 12, 31))),
        "this year|year to date": Days(past=(date(today.year, 1, 1), today)),
    }
    for words, days in named.items():
        question.take_all(rf"(?:{words})(?:'?s)?", "days", days)
    if not question.of_kind("days"):
        question.take_all("(?:right )?now|at the moment", "now", Days((today,)))


def _join_periods(question: Question, today: date) -> None:
    """Make one period of "from 1 June to 5 June", one day of "Friday 17 July", and run "since May" on to today."""
    kept = [each for each in question.details if each.kind != "days"]
    for detail in question.of_kind("days"):
        last = kept[-1] if kept and kept[-1].kind == "days" else None
        between = question.text[last.end : detail.start].strip(" ,") if last else None
        is_range = between in ("to", "until", "through", "-") and not question.has("compar")
        is_range = is_range or bool(between == "and" and last and question.follows(last, "between"))
        if last and is_range and last.value.past and detail.value.past:
            kept[-1] = last._replace(value=Days(past=(last.value.past[0], detail.value.past[1])), end=detail.end)
        elif last and between == "" and _is_same_weekday(last.value, detail.value):
            kept[-1] = detail._replace(start=last.start)
        elif question.follows(detail, "since") and detail.value.past:
            kept.append(detail._replace(value=Days(past=(detail.value.past[0], today))))
        elif question.follows(detail, "since|early|late|mid-?|(?:start|end|half|week|middle|rest) of"):
            kept.append(detail._replace(kind="unread"))
        else:
            kept.append(detail)
    question.details = kept


def _drop_rejected(question: Question) -> None:
    """In "Thursday, not today", the day that is wanted says it all."""
    for found in question.find(rf"(?:(?<=, )not|never mind|forget) (?:on |about )?{TAKEN}+(?=[,.?]|$)"):
        wanted = [each for each in question.of_kind("days") if not found.start() <= each.start < found.end()]
        if len(wanted) == 1 and len(question.of_kind("days")) == 2:
            question.take(found)
            question.details = [each for each in question.details if each.kind != "days"] + wanted


def _is_same_weekday(named: Days, dated: Days) -> bool:
    return bool(named.coming) and named.coming[0].weekday() == (dated.coming or dated.past or named.coming)[0].weekday()


def _period_before(first: date, last: date, is_month: bool) -> tuple[date, date]:
    if is_month and first.day == 1:
        return (first - DAY).replace(day=1), first - DAY
    return first - (last - first) - DAY, first - DAY
