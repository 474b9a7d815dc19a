"""Laying a file of prices or carbon intensities on a run's rounds, also where it is from another year."""

from collections import Counter
from datetime import UTC, date, timedelta
from math import ceil

import numpy as np
from numpy.typing import NDArray

from cozy.base.clock import Clock, MoveBy, Times, move_date
from cozy.base.errors import InputError, counted
from cozy.conditions.hourly import RateRows


def mean_by_round(rows: RateRows, clock: Clock, move_by: MoveBy) -> tuple[NDArray[np.float64], list[str]]:
    """Each round's mean, and notes. A time that the file lacks takes the same clock time on a day that it has."""
    has_no_zone = clock.utc_offset_h is None and not rows.absolute  # Then the wall clock is standard time.
    zone = UTC if has_no_zone else clock.zone
    first, step, values = rows.evenly_spaced(zone)
    first = clock.to_standard(np.array([first]), absolute=not has_no_zone)[0]
    ends = clock.to_wall(np.array([first, first + step * len(values) - np.timedelta64(1, "s")]))
    first_day, last_day = ends.astype("datetime64[D]").tolist()

    def look_up(times: Times) -> NDArray[np.float64]:
        row = (times - first) // step
        return np.where((row >= 0) & (row < len(values)), values.take(row, mode="clip"), np.nan)

    found, wall, run_end = look_up(clock.minutes), clock.to_wall(clock.minutes), clock.dates[-1]
    other_year = "the nearest same weekday in another year" if move_by == "weekday" else "the same date in another year"
    minutes_from: Counter[str] = Counter()
    for day, missing in _by_day(np.flatnonzero(np.isnan(found)), wall):
        # Under daylight saving, a file of the run's own days ends an hour before the run does.
        nearest = min(max(day, clock.start), run_end)
        sources = _in_other_years(day, first_day, last_day, move_by)
        if nearest != day:
            sources += [nearest, *_in_other_years(nearest, first_day, last_day, move_by)]
        for source in sources:
            gaps = missing[np.isnan(found[missing])]
            found[gaps] = look_up(clock.to_standard(wall[gaps] + np.timedelta64((source - day).days, "D")))
            minutes_from[str(nearest) if source == nearest else other_year] += int(np.isfinite(found[gaps]).sum())
        if np.isnan(found[missing]).any():
            moves_by_weekday = move_by == "weekday" and not first_day.year <= day.year <= last_day.year
            matching = ' Days of another year match by weekday, unless move_by = "date".' if moves_by_weekday else ""
            raise InputError(
                f"{rows.path} runs from {first_day} to {last_day} and does not cover {day}. "
                f"Extend it, or shorten the run.{matching}"
            )

    notes = [
        f"{rows.path.name} lacks {counted(ceil(minutes / 60), 'hour')} of the run, filled from {source}."
        for source, minutes in minutes_from.items()
        if minutes
    ]
    return found.reshape(clock.rounds, -1).mean(axis=1), [*rows.notes(zone), *notes]


def _by_day(indices: NDArray[np.intp], wall: Times) -> list[tuple[date, NDArray[np.intp]]]:
    """Indices into `wall`, grouped by its dates."""
    days, starts = np.unique(wall[indices].astype("datetime64[D]"), return_index=True)
    return list(zip(days.tolist(), np.split(indices, starts[1:])))


def _in_other_years(day: date, first: date, last: date, move_by: MoveBy) -> list[date]:
    """The days that may stand for `day` in a file that runs from `first` to `last`, best first."""
    years = [year for year in range(first.year, last.year + 1) if year != day.year]
    nearest = [move_date(day, year, move_by) for year in years]
    a_week_inwards = [
        moved + timedelta(weeks=1 if moved <= first else -1)
        for moved in nearest
        if move_by == "weekday" and first <= move_date(day, moved.year, "date") <= last
    ]
    return nearest + a_week_inwards
