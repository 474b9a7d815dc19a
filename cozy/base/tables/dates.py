"""Dates and clock times in the spellings that people and spreadsheets use."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

DateOrder = Literal["dmy", "mdy", "ymd"]

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?", re.ASCII)
_CLOCK = re.compile(r"(\d\d?)(?::([0-5]?\d)(?::([0-5]?\d)(?:[.,]\d+)?)?)?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
_CLOCK_BEGINS = re.compile(r"(?:,?\s|(?<=\d)T)(?=\d\d?(?::|\s?[AaPp]\.?[Mm]))")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", re.IGNORECASE)
_DAY_NUMBER = re.compile(r"\d{5}([.,]\d+)?")
_YEARS = (np.datetime64("1900"), np.datetime64("2201"))
_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%m-%d-%y"),
    *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
_SHORT_YEAR_FIRST = ("%y/%m/%d", "%y-%m-%d", "%y.%m.%d")
_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%Y")
_ORDER_BY_START: dict[str, DateOrder] = {"%d%m": "dmy", "%m%d": "mdy", "%y%m": "ymd"}


class Spelling(NamedTuple):
    """What a reader knows of its file's times."""

    order: DateOrder | None = None  # Dates in another order are refused.
    periods: bool = False  # Whether they are the bounds of periods, and so may be a date alone or a month.
    cure: str = ""  # What to tell the user of dates whose order is ambiguous.
    preferred: DateOrder | None = None  # The order to take for ambiguous dates only.


ANY_ORDER = Spelling()


class BadTime(Exception):
    """A time cannot be read. The arguments are the cell and what is wrong with it."""


def read_times(cells: Sequence[str], spelling: Spelling) -> NDArray[np.datetime64]:
    """Read cells under the one spelling of dates that fits them all."""
    times = _read_times(cells, spelling)
    for index in np.flatnonzero((times < _YEARS[0]) | (times >= _YEARS[1]))[:1]:
        raise BadTime(cells[index], "is not in the years 1900 to 2200. Correct its year.")
    return times


def _read_times(cells: Sequence[str], spelling: Spelling) -> NDArray[np.datetime64]:
    if all(map(_ISO_TIME.fullmatch, cells)):
        with suppress(ValueError):  # An impossible date: the slower way below finds its cell.
            return np.array(cells, dtype="datetime64[s]")

    # A year of readings has few distinct dates and few distinct clock times, so each is parsed once.
    parts = [split_clock(cell) for cell in cells]
    clocks = [clock_seconds(clock) if clock else 0 if spelling.periods else None for _, clock in parts]
    bad = next((index for index, clock in enumerate(clocks) if clock is None or clock > 86_400), len(cells))
    first_with: dict[str, int] = {}
    for index, (day, _) in enumerate(parts):
        first_with.setdefault(day, index)
    days = list(first_with)
    readings = {each: _read_dates(days, each) for each in _formats(spelling)}
    most = max(map(len, readings.values()))
    if most < len(days):
        bad = min(bad, first_with[days[most]])
    if bad < len(cells):
        if _DAY_NUMBER.fullmatch(parts[bad][0]):
            raise BadTime(cells[bad], "is a spreadsheet's count of days. Format the column as dates, and save again.")
        like = f"in the order {spelling.order}" if spelling.order else "spelt like the others"
        raise BadTime(cells[bad], f"is not a date and time {like}. Write it as 2023-07-31 09:30.")

    chosen, *rivals = _possible(days, readings, spelling)
    for rival in rivals:
        for day, one, other in zip(days, chosen, rival):
            if one != other:
                shown = "%d %B" if one.year == other.year else "%d %B %Y"
                cure = spelling.cure or f"Write dates with the year first, as {one:%Y-%m-%d}."
                raise BadTime(cells[first_with[day]], f"could be {one:{shown}} or {other:{shown}}. {cure}")
    midnight = dict(zip(days, np.array(chosen, dtype="datetime64[s]")))
    dates: NDArray[np.datetime64] = np.array([midnight[day] for day, _ in parts], dtype="datetime64[s]")
    return np.asarray(dates + np.array(clocks, "timedelta64[s]"))


def _formats(spelling: Spelling) -> list[str]:
    formats = list(_DATES)
    if spelling.periods:
        formats += _MONTHS
    if "ymd" in (spelling.order, spelling.preferred):
        formats += _SHORT_YEAR_FIRST
    return [each for each in formats if not spelling.order or _order(each) in (None, spelling.order)]


def _order(date_format: str) -> DateOrder | None:
    """None for a format that cannot be taken for another."""
    return _ORDER_BY_START.get(date_format[:2] + date_format[3:5])


def _possible(days: Sequence[str], readings: Mapping[str, list[datetime]], spelling: Spelling) -> list[list[datetime]]:
    """Each reading of the dates that their writer may have meant."""
    whole = {each: dates for each, dates in readings.items() if len(dates) == len(days)}
    for each, dates in whole.items():
        if spelling.preferred and _order(each) == spelling.preferred:
            return [dates]
    possible = list(whole.values())
    if not spelling.order and days:
        # Nearly every 10/07/23 could have its year first. That is a rival unless it scatters the days more widely.
        span = max(possible[0]) - min(possible[0])
        # A lone 10.07.23 has none: with dots the day is nearly always first.
        year_first = (_read_dates(days, each) for each in _SHORT_YEAR_FIRST if len(days) > 1 or "." not in each)
        possible += [dates for dates in year_first if len(dates) == len(days) and max(dates) - min(dates) <= span]
    return possible


@lru_cache(maxsize=4096)
def clock_seconds(text: str) -> int | None:
    """The seconds since midnight of 17:30, 5:30 PM or 5 PM; None for anything else."""
    found = _CLOCK.fullmatch(text)
    if not found or not (found[2] or found[4]) or (found[4] and not 1 <= int(found[1]) <= 12):
        return None
    hours = int(found[1]) % 12 + 12 * (found[4] in "pP") if found[4] else int(found[1])
    return hours * 3600 + int(found[2] or 0) * 60 + int(found[3] or 0)


def split_clock(cell: str) -> tuple[str, str]:
    """A cell's date, without a weekday before it, and its time of day."""
    cell = _WEEKDAY.sub("", cell)
    found = _CLOCK_BEGINS.search(cell)
    return (cell[: found.start()].rstrip(), cell[found.end() :]) if found else (cell, "")


def _read_dates(cells: Sequence[str], date_format: str) -> list[datetime]:
    """Read cells under one format, up to the first that does not fit."""
    dates = []
    with suppress(ValueError):
        for cell in cells:
            dates.append(datetime.strptime(cell, date_format))
    return dates
