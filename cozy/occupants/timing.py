"""Placing stays on a run's clock: from the wall clock or UTC to standard time, and from one year to another."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cozy.base.clock import Clock, MoveBy, Times, move_date
from cozy.base.errors import InputError, counted
from cozy.occupants.trajectories import Trajectories
from cozy.scenario import Scenario
from cozy.scenario.period import in_year

_DAY = timedelta(days=1)


class Stays(NamedTuple):
    """Parts of the trajectories' stays, by their row there, in seconds from the start of the run."""

    row: NDArray[np.intp]
    start_s: NDArray[np.int64]
    end_s: NDArray[np.int64]


def days_covered(trajectories: Trajectories, clock: Clock) -> tuple[date, date]:
    """The first and last day of the trajectories, on the building's wall clock."""
    if not trajectories.absolute:
        return trajectories.covered
    ends = np.array([trajectories.start.min(), trajectories.end.max() - np.timedelta64(1, "s")])
    first, last = clock.to_wall(clock.to_standard(ends, absolute=True)).astype("datetime64[D]").tolist()
    return first, last


def place_generated(trajectories: Trajectories, clock: Clock) -> Stays:
    """Stays that were generated for this run. Nobody comes on a holiday."""
    (rows,) = (~clock.is_holiday(trajectories.start)).nonzero()
    start, end = (clock.to_standard(times[rows]) for times in (trajectories.start, trajectories.end))
    return _within_run(rows, start, end, clock)


def place_recorded(trajectories: Trajectories, scenario: Scenario, clock: Clock) -> tuple[Stays, list[date], list[str]]:
    """Recorded stays, moved to the scenario's year if it has one; the days of the run that they cover; and notes."""
    first, last = days_covered(trajectories, clock)
    year = scenario.year or first.year
    days = [clock.start - _DAY, *clock.dates, clock.dates[-1] + _DAY]  # The wall clock can show either neighbour.
    sources = {day: _source_day(day, first, last, year, scenario.move_by) for day in days}
    covered = [day for day in clock.dates if sources[day]]
    run = f"the run is {clock.start} to {clock.dates[-1]}"
    if not covered and year != first.year:
        raise InputError(
            f"The scenario's year moves {trajectories.source} ({first} to {last}) to {year}, but {run}. "
            f"By {scenario.move_by}, they begin on {move_date(first, year, scenario.move_by)}: start there."
        )
    if not covered:
        raise InputError(
            f"{trajectories.source} covers {first} to {last}, but {run}. "
            "Choose another --start, or set `year` in a scenario to move the trajectories to that year."
        )
    notes = []
    if outside := [day for day in clock.dates if not sources[day]]:
        notes.append(
            f"The trajectories do not cover {counted(len(outside), 'day')} of the run, from {outside[0]}: "
            "nobody is present then."
        )

    start, end = trajectories.start, trajectories.end
    if trajectories.absolute:
        start, end = (clock.to_standard(times, absolute=True) for times in (start, end))
    if year == first.year:
        if not trajectories.absolute:
            start, end = clock.to_standard(start), clock.to_standard(end)
        return _within_run(np.arange(len(start)), start, end, clock), covered, notes

    if trajectories.absolute:
        start, end = clock.to_wall(start), clock.to_wall(end)
    rows, start, end = _moved(start, end, [(day, source) for day, source in sources.items() if source])
    return _within_run(rows, clock.to_standard(start), clock.to_standard(end), clock), covered, notes


def _source_day(day: date, first: date, last: date, year: int, move_by: MoveBy) -> date | None:
    """The day of the trajectories that a day of the run reads, when their first day is moved to `year`."""
    same_date = in_year(day, day.year - (year - first.year))
    has_the_date = same_date is not None and first <= same_date <= last
    if move_by == "date":
        return same_date if has_the_date else None
    source = day - (move_date(first, year, move_by) - first)
    if has_the_date and not first <= source <= last:  # So that a whole year stays a whole year.
        source += timedelta(weeks=1 if source < first else -1)
    return source if first <= source <= last else None


def _moved(start: Times, end: Times, pairs: Sequence[tuple[date, date]]) -> tuple[NDArray[np.intp], Times, Times]:
    """Rows and wall-clock times of the stays, given days of the run and the day that each reads."""
    parts = []
    for shift, together in groupby(pairs, key=lambda pair: pair[0] - pair[1]):
        sources = [source for _, source in together]
        since, until = np.array([sources[0], sources[-1] + _DAY], dtype="datetime64[s]")
        (rows,) = ((start < until) & (end > since)).nonzero()
        ahead = np.timedelta64(shift.days, "D")
        parts.append((rows, np.maximum(start[rows], since) + ahead, np.minimum(end[rows], until) + ahead))
    rows, start, end = map(np.concatenate, zip(*parts))
    return rows, start, end


def _within_run(rows: NDArray[np.intp], start: Times, end: Times, clock: Clock) -> Stays:
    origin = np.datetime64(clock.start, "s")
    start_s, end_s = (
        np.clip((times - origin) // np.timedelta64(1, "s"), 0, clock.days * 86_400) for times in (start, end)
    )
    lasts = start_s < end_s
    return Stays(rows[lasts], start_s[lasts], end_s[lasts])
