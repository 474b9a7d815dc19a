"""Deciding which days a run covers."""

from datetime import date

from cozy.base import limits
from cozy.base.clock import Clock, move_date
from cozy.base.errors import InputError
from cozy.scenario.settings import Scenario

DEFAULT_YEAR = 2023


def resolve_clock(scenario: Scenario, covered: tuple[date, date] | None) -> Clock:
    """The run's clock, given the first and last day of its trajectories, if they are dated."""
    first, last = _default_span(scenario, covered)
    start = _next_day(scenario.start, first, last) if scenario.start else first
    if scenario.days:
        return Clock(start, scenario.days, scenario.round_minutes)
    end = _next_day(scenario.end, start, date.max) if scenario.end else last
    if end < start:
        raise InputError(f"The run would start on {start} and end on {end}. Choose an earlier --start, or give --days.")
    limits.DAYS.check(days := (end - start).days + 1, f"The period from {start} to {end}")
    return Clock(start, days, scenario.round_minutes)


def _default_span(scenario: Scenario, covered: tuple[date, date] | None) -> tuple[date, date]:
    if covered is None:
        stated = int(scenario.start[:4]) if scenario.start and len(scenario.start) == 10 else None
        year = stated or scenario.year or DEFAULT_YEAR
        return date(year, 1, 1), date(year, 12, 31)
    first, last = covered
    year = scenario.year or first.year
    if first <= date(first.year, 1, 7) and date(first.year, 12, 23) <= last <= date(first.year, 12, 31):
        return date(year, 1, 1), date(year, 12, 31)  # A working year stands for the whole year.
    start = move_date(first, year, scenario.move_by)
    if scenario.move_by == "date":
        return start, move_date(last, year + last.year - first.year, "date")
    return start, start + (last - first)


def _next_day(text: str, first: date, last: date) -> date:
    """The date that `MM-DD` means: its first occurrence from `first` to `last`, or else that in the first year."""
    if len(text) == 10:
        return date.fromisoformat(text)
    day = date.fromisoformat(f"2000-{text}")
    candidates = [found for year in (first.year, first.year + 1) if (found := in_year(day, year))]
    if not candidates:
        raise InputError(f"There is no 29 February in {first.year}. Choose another day, or set a leap `year`.")
    return next((found for found in candidates if first <= found <= last), candidates[0])


def in_year(day: date, year: int) -> date | None:
    """The same month and day in another year; None where that year has no 29 February."""
    try:
        return day.replace(year=year)
    except ValueError:
        return None
