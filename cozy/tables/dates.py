"""Dates and clock times in the spellings that people and spreadsheets use."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

DateOrder = Literal["dmy", "mdy"]

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?", re.ASCII)
_CLOCK = re.compile(r"(\d\d?):([0-5]?\d)(?::([0-5]?\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
_CLOCK_BEGINS = re.compile(r"(?:,?\s|(?<=\d)T)(?=\d\d?:)")
_DAY_NUMBER = re.compile(r"\d{5}([.,]\d+)?")
_YEARS = (np.datetime64("1900"), np.datetime64("2201"))
_DATES = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y"),
    *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%Y")
_RULED_OUT = {"dmy": ("%m/%d", "%m-%d"), "mdy": ("%d/%m", "%d-%m", "%d.%m"), None: ()}


class Spelling(NamedTuple):
    """What a reader knows of its file's times."""

    order: DateOrder | None = None
    periods: bool = False  # They bound periods, so may be a date alone, a month, or 24:00.
    cure: str = ""  # For dates that could be either way round.


ANY_ORDER = Spelling()


class BadTime(Exception):
    """Holds the cell and what is wrong with it."""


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
    parts = [_split(cell) for cell in cells]
    clocks = [clock_seconds(clock) if clock else 0 if spelling.periods else None for _, clock in parts]
    latest = 86_400 if spelling.periods else 86_399
    bad = next((index for index, clock in enumerate(clocks) if clock is None or clock > latest), len(cells))
    first_with: dict[str, int] = {}
    for index, (day, _) in enumerate(parts):
        first_with.setdefault(day, index)
    days = list(first_with)
    formats = [each for each in _DATES + _MONTHS * spelling.periods if not each.startswith(_RULED_OUT[spelling.order])]
    readings = [_read_dates(days, each) for each in formats]
    if (most := max(map(len, readings))) < len(days):
        bad = min(bad, first_with[days[most]])
    if bad < len(cells):
        if _DAY_NUMBER.fullmatch(cells[bad]):
            raise BadTime(cells[bad], "is a spreadsheet's count of days. Format the column as dates, and save again.")
        like = f"in the order {spelling.order}" if spelling.order else "spelt like the others"
        raise BadTime(
            cells[bad], f"is not a date and time {like}. Write local time without a zone, as 2023-07-31 09:30."
        )

    whole = [reading for reading in readings if len(reading) == len(days)]
    for day, first, last in zip(days, whole[0], whole[-1]):
        if first != last:
            cure = spelling.cure or f"Write dates with the year first, as {first:%Y-%m-%d}."
            raise BadTime(cells[first_with[day]], f"could be {first:%d %B} or {last:%d %B}. {cure}")
    midnight = dict(zip(days, np.array(whole[0], dtype="datetime64[s]")))
    dates: NDArray[np.datetime64] = np.array([midnight[day] for day, _ in parts], dtype="datetime64[s]")
    return np.asarray(dates + np.array(clocks, "timedelta64[s]"))


@lru_cache(maxsize=4096)
def clock_seconds(text: str) -> int | None:
    """The seconds since midnight of 17:30 or 5:30 PM; None for anything else."""
    if not (found := _CLOCK.fullmatch(text)) or (found[4] and not 1 <= int(found[1]) <= 12):
        return None
    hours = int(found[1]) % 12 + 12 * (found[4] in "pP") if found[4] else int(found[1])
    return hours * 3600 + int(found[2]) * 60 + int(found[3] or 0)


def _split(cell: str) -> tuple[str, str]:
    found = _CLOCK_BEGINS.search(cell)
    return (cell[: found.start()].rstrip(), cell[found.end() :]) if found else (cell, "")


def _read_dates(cells: Sequence[str], date_format: str) -> list[datetime]:
    """Read cells under one format, up to the first that does not fit."""
    dates = []
    with suppress(ValueError):
        for cell in cells:
            dates.append(datetime.strptime(cell, date_format))
    return dates
