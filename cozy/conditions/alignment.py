"""Laying a file of prices or carbon intensities on a run's rounds, also where it is from another year."""

from datetime import UTC, date, timedelta

import numpy as np
from numpy.typing import NDArray

from cozy.clock import Clock, MoveBy, Times, move_date
from cozy.conditions.hourly import RateRows
from cozy.errors import InputError, counted


def mean_by_round(rows: RateRows, clock: Clock, move_by: MoveBy) -> tuple[NDArray[np.float64], list[str]]:
    """Each round's mean, and notes. A time that the file lacks takes the same clock time on a day that it has."""
    has_no_zone = clock.utc_offset_h is None and not rows.absolute  # Then the wall clock is standard time.
    zone = UTC if has_no_zone else clock.zone
    first, step, values = rows.evenly_spaced(zone)
    first = clock.to_standard(np.array([first]), absolute=not has_no_zone)[0]

    def look_up(times: Times) -> NDArray[np.float64]:
        row = (times - first) // step
        return np.where((row >= 0) & (row < len(values)), values.take(row, mode="clip"), np.nan)

    found, wall = look_up(clock.minutes), clock.to_wall(clock.minutes)
    ends = clock.to_wall(np.array([first, first + step * len(values) - np.timedelta64(1, "s")]))
    first_day, last_day = ends.astype("datetime64[D]").tolist()
    days, run_end = wall.astype("datetime64[D]"), clock.dates[-1]
    from_another_year = from_next_door = 0
    for day in np.unique(days[np.isnan(found)]).tolist():
        # Under daylight saving, a file of the run's own days ends an hour before the run does.
        nearest = min(max(day, clock.start), run_end)
        sources = [*_in_other_years(day, first_day, last_day, move_by), nearest]
        sources += _in_other_years(nearest, first_day, last_day, move_by)
        (missing,) = (np.isnan(found) & (days == np.datetime64(day))).nonzero()
        for source in sources:
            found[missing] = look_up(clock.to_standard(wall[missing] + np.timedelta64((source - day).days, "D")))
            filled = ~np.isnan(found[missing])
            if source == nearest:
                from_next_door += int(filled.sum())
            else:
                from_another_year += int(filled.sum())
            missing = missing[~filled]
            if not missing.size:
                break
        else:
            other_year = not first_day.year <= day.year <= last_day.year and move_by == "weekday"
            matching = ' Days of another year match by weekday, unless move_by = "date".' if other_year else ""
            raise InputError(
                f"{rows.path} runs from {first_day} to {last_day} and does not cover {day}. "
                f"Extend it, or shorten the run.{matching}"
            )

    kept = "the nearest day of the same weekday" if move_by == "weekday" else "the same month and day"
    stand_ins = ((from_another_year, f"{kept} in another year"), (from_next_door, "the run's nearest day"))
    notes = [
        f"{rows.path.name} lacks {counted(-(-minutes // 60), 'hour')} of the run, filled from {where}."
        for minutes, where in stand_ins
        if minutes
    ]
    return found.reshape(clock.rounds, -1).mean(axis=1), [*rows.notes(zone), *notes]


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
