"""The days that a question names."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from cozy.advisor.answers.question import TAKEN, WEEKDAY_NAMES, Detail, Question
from cozy.advisor.timeline import DAY, day_of
from cozy.scenario.settings import WEEKDAYS

_MONTHS = "january february march april may june july august september october november december"
MONTH = "(" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split()) + "|sept)"

_WEEKDAY = f"({'|'.join(WEEKDAY_NAMES)})"
_NTH = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (20\d\d))?"
_TO = r" ?(?:to|until|through|-) ?(?:the )?"
_WITHOUT = r"(?:not(?: counting| including)?|excluding|except|without|ignor(?:e|ing)|skip|leave out)(?: on| the)?"
_WORK_WEEK = rf"monday{_TO}friday"
_PART_OF = "since|up to|as of|early|late|mid-?|(?:start|end|half|week|middle) of"
_NEAR = range(-62, 17)  # The days from today within which 7/8 has only one likely meaning.
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}
_LONGEST_DAYS = 36_500


class Days(NamedTuple):
    """What the words mean if they look ahead, and if they look back. "Friday" can do either."""

    coming: tuple[date, ...] = ()
    past: tuple[date, date] | None = None  # The first and the last.


def read_days(question: Question, today: date) -> None:
    _read_dates(question, today)
    _read_short_dates(question, today)
    monday = today - today.weekday() * DAY
    question.take_all(
        rf"(?:{_WORK_WEEK},? (?:of )?last week|last week,? {_WORK_WEEK})",
        "days",
        Days(past=(monday - 7 * DAY, monday - 3 * DAY)),
    )
    question.take_all(rf"(?<!last )(?<!this )(?<!from ){_WORK_WEEK}", "weekdays", WEEKDAYS[:5])
    _read_relative(question, today)
    question.take_all(rf"{_WITHOUT} weekends", "weekdays", WEEKDAYS[:5])
    question.take_all(rf"{_WITHOUT} weekdays", "weekdays", WEEKDAYS[5:])
    for found in question.find(rf"{_WEEKDAY}s"):
        question.take(found, "weekdays", (found[1][:3],))
    question.take_all(r"weekdays?|work ?days|during the week", "weekdays", WEEKDAYS[:5])
    question.take_all(r"weekends|weekend(?: days?)?", "weekdays", WEEKDAYS[5:])
    _join_periods(question, today)
    if any(each.value.past and each.value.past[1] == today for each in question.of_kind("days")):
        question.take_all("until (?:now|date)")
    _drop_rejected(question)
    _read_waiting(question, today)
    for found in question.find(
        r"the (?:day|week|month|one) before(?: that)?|the previous (?:one|week|month)|(?<=than )last(?=[?.,]|$)"
    ):
        earlier = [each.value.past for each in question.of_kind("days") if each.start < found.start()]
        if earlier and earlier[-1]:
            first, last = earlier[-1]
            question.take(found, "days", Days(past=_period_before(first, last, is_month="month" in question.text)))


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

    for found in question.find(rf"(?:the )?(first|1st|second|2nd|third|3rd) week (?:of|in) {MONTH}{_YEAR}"):
        first = 1 + 7 * (int(found[1][0]) - 1 if found[1][0].isdecimal() else "fst".index(found[1][0]))
        take(found, month_of(found[2]), str(first), str(first + 6), found[3])
    for found in question.find(rf"(?:the )?last week (?:of|in) {MONTH}"):
        month = month_of(found[1])
        end = monthrange(today.year - (month > today.month), month)[1]
        take(found, month, str(end - 6), str(end), None)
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
            began = date(int(found[2] or today.year - (month > today.month)), month, 1)
            question.take(found, "days", Days(past=(began, (began + 31 * DAY).replace(day=1) - DAY)))
    for found in question.find(r"(?:in|during) (20\d\d)"):
        question.take(found, "days", Days(past=(date(int(found[1]), 1, 1), date(int(found[1]), 12, 31))))


def _read_short_dates(question: Question, today: date) -> None:
    """A day without its month is the nearest one. 7/8 is read if just one of its two meanings is near."""
    near = [today + each * DAY for each in _NEAR]
    for found in question.find(
        r"(?:the )?(\d\d?)(?:st|nd|rd|th)"
        r"(?=[,.?!]|$| (?:to|and|or|until|through|at|from|between|by|in|so|but|vs)\b)"
    ):
        days = [day for day in near if day.day == int(found[1])]
        past, coming = [day for day in days if day <= today], tuple(day for day in days if day >= today)
        if days:
            question.take(found, "days", Days(coming, (past[-1], past[-1]) if past else None))
    for found in question.find(r"(\d\d?)/(\d\d?)(?!/| (?:of|the|an?|hours?|load|full)\b)"):
        days = [day for day in near if sorted((day.day, day.month)) == sorted(map(int, found.groups()))]
        if len(days) == 1 and found[0] != "24/7":
            day = days[0]
            question.take(found, "days", Days((day,) if day >= today else (), (day, day) if day <= today else None))


def _read_relative(question: Question, today: date) -> None:
    """`last week` and `last month` are the calendar's, and `the last week` is seven days."""
    yesterday, monday, month_began = today - DAY, today - today.weekday() * DAY, today.replace(day=1)
    unit = "|".join(_DAYS_IN)
    for found in question.find(rf"(?:the last|past|last(?= \d| fortnight)) (?:(\d{{1,5}}) )?({unit})(?:s|'s)?"):
        count = min(int(found[1] or 1) * _DAYS_IN[found[2]], _LONGEST_DAYS)
        question.take(found, "days", Days(past=(today - count * DAY, yesterday)))
    for found in question.find(r"(?:the )?next ([2-7]) days|([2-7])[ -]day(?= forecast| outlook)"):
        question.take(found, "days", Days(tuple(today + each * DAY for each in range(int(found[1] or found[2])))))
    for found in question.find(r"(\d\d?) days ago"):
        question.take(found, "days", Days(past=(today - int(found[1]) * DAY,) * 2))
    for found in question.find(r"in (\d\d?) days"):
        question.take(found, "days", Days((today + int(found[1]) * DAY,)))
    for found in question.find(rf"(?:(next|last|this past|this coming|this) )?{_WEEKDAY}(?:'s)?"):
        coming, past = day_of(found[2], today + DAY if found[1] == "next" else today), day_of(found[2], today - 7 * DAY)
        is_past, is_coming = found[1] in ("last", "this past"), found[1] in ("next", "this coming")
        question.take(found, "days", Days(() if is_past else (coming,), None if is_coming else (past, past)))
    weekend = tuple(day for day in (monday + 5 * DAY, monday + 6 * DAY) if day >= today)
    week_left = tuple(today + each * DAY for each in range(7 - today.weekday()))
    last_weekend = monday - 2 * DAY, monday - DAY
    named = {
        "(?:the )?day after tomorrow": Days((today + 2 * DAY,)),
        "(?:the )?day before yesterday": Days(past=(yesterday - DAY, yesterday - DAY)),
        "tomorrow": Days((today + DAY,)),
        "yesterday|last(?= night| evening)": Days(past=(yesterday, yesterday)),
        "today|this(?= morning| afternoon| evening)": Days((today,), (today, today)),
        "(?:last|this past) weekend": Days(past=last_weekend),
        "(?:this|the|this coming) weekend": Days(weekend, last_weekend),
        "(?:the )?week before last": Days(past=(monday - 14 * DAY, monday - 8 * DAY)),
        "last week": Days(past=(monday - 7 * DAY, monday - DAY)),
        "(?:the )?rest of (?:the|this) week": Days(week_left),
        "this week": Days(week_left, (monday, today)),
        "next week": Days(tuple(monday + each * DAY for each in range(7, 14))),
        "last month": Days(past=((month_began - DAY).replace(day=1), month_began - DAY)),
        "this month|the month so far|since the (?:start|beginning|first) of (?:the|this) month|month to date": Days(
            past=(month_began, today)
        ),
        "last year": Days(past=(date(today.year - 1, 1, 1), date(today.year - 1, 12, 31))),
        "this year|year to date": Days(past=(date(today.year, 1, 1), today)),
    }
    for words, days in named.items():
        question.take_all(rf"(?:{words})(?:'?s)?", "days", days)
    if not question.of_kind("days"):
        question.take_all("(?:right )?now|at the moment|at present|rn|atm", "now", Days((today,)))


def _join_periods(question: Question, today: date) -> None:
    """Make one period of "from 1 June to 5 June", one day of "Friday 17 July", and run "since May" on to today."""
    kept = [each for each in question.details if each.kind != "days"]
    for detail in question.of_kind("days"):
        last = kept[-1] if kept and kept[-1].kind == "days" else None
        between = question.text[last.end : detail.start].strip(" ,") if last else None
        is_range = between in ("to", "until", "through", "-") and not question.has("compar")
        if between == "and" and last:
            is_next = last.value.past and detail.value.past and last.value.past[1] + DAY == detail.value.past[0]
            is_range = question.follows(last, "between") or bool(is_next and question.has("together|total|combined"))
        if last and is_range and last.value.past and detail.value.past:
            kept[-1] = last._replace(value=_from_to(last.value, detail.value), end=detail.end)
        elif last and between == "" and _is_same_weekday(last.value, detail.value):
            kept[-1] = detail._replace(start=last.start)
        elif detail.value.past and (question.follows(detail, "since") or _is_since(question, detail)):
            kept.append(detail._replace(value=Days(past=(detail.value.past[0], today))))
        elif question.follows(detail, _PART_OF if detail.value.coming == (today,) else f"{_PART_OF}|rest of"):
            kept.append(detail._replace(kind="unread"))
        else:
            kept.append(detail)
    question.details = kept


def _from_to(first: Days, last: Days) -> Days:
    assert first.past and last.past
    ahead = range((last.coming[-1] - first.coming[0]).days + 1) if first.coming and last.coming else ()
    # Said on a Tuesday, "Monday to Friday" is of last week, though the latest Monday was yesterday.
    start = first.past[0] - 7 * DAY if first.past[0] - 7 * DAY <= last.past[1] < first.past[0] else first.past[0]
    return Days(tuple(first.coming[0] + each * DAY for each in ahead), (start, last.past[1]))


def _is_since(question: Question, detail: Detail) -> bool:
    """As in: They were cleaned on Monday. What have they made since?"""
    if question.precedes(detail, "onwards?|on(?=[,.?]|$)|(?:to|until) (?:now|date)") or question.follows(
        detail, "starting(?: on| from)?"
    ):
        return True
    return re.search(r"\bsince(?: then| that\b|[?.,]|$)", question.text[detail.end :]) is not None


def _drop_rejected(question: Question) -> None:
    """In "Thursday, not today", the day that is wanted says it all, unless the other is a part of it."""
    days = question.of_kind("days")
    if len(days) != 2 or _overlap(days[0].value, days[1].value):
        return
    if question.has(_WEEKDAY) and any(each.value.past and each.value.past[0] < each.value.past[1] for each in days):
        return  # The weekday is that of the period.
    lead = (
        r"(?:not(?: counting| including)?|excluding|never mind|forget"
        r"|(?:can't|won't) (?:do|run|manage)(?: it| the)?)(?: on| about| for)?"
    )
    for found in question.find(rf"{lead}(?: {TAKEN}+){{1,2}}(?=[,.?]|$| so\b| but\b)"):
        wanted = [each for each in days if not found.start() <= each.start < found.end()]
        if len(wanted) == 1:
            question.take(found)
            question.details = [each for each in question.details if each.kind != "days"] + wanted


def _read_waiting(question: Question, today: date) -> None:
    """Whether to wait until tomorrow is a question about today too."""
    days = question.of_kind("days")
    for found in question.find(rf"(?:wait|hold off) (?:until|for)(?= {TAKEN})"):
        if waited := [each for each in days if each.start == found.end() + 1 and each.value.coming]:
            question.take(found)
            if len(days) == 1:
                both = Days(tuple(dict.fromkeys((today, *waited[0].value.coming))))
                question.details[question.details.index(waited[0])] = waited[0]._replace(value=both)


def _overlap(first: Days, second: Days) -> bool:
    is_shared = first.past and second.past and first.past[0] <= second.past[1] and second.past[0] <= first.past[1]
    return bool(is_shared or {*first.coming} & {*second.coming})


def _is_same_weekday(named: Days, dated: Days) -> bool:
    return bool(named.coming) and named.coming[0].weekday() == (dated.coming or dated.past or named.coming)[0].weekday()


def _period_before(first: date, last: date, is_month: bool) -> tuple[date, date]:
    if is_month and first.day == 1:
        return (first - DAY).replace(day=1), first - DAY
    return first - (last - first) - DAY, first - DAY
