"""What the calendar says about each round."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cozy.base.clock import Clock, Times, minute_of, month_of, weekday_of
from cozy.scenario.settings import WEEKDAYS, Control, minute_of_day


class Slot(NamedTuple):
    active: bool  # Outside active time the plant is off and nobody is counted.
    is_open: bool
    ready: bool  # Open, or recovering for the opening.
    heats: bool
    cools: bool


def timetable(control: Control, clock: Clock) -> list[Slot]:
    """The slot of every round, judged by the wall clock at its start. The building is closed on holidays."""
    wall = clock.to_wall(clock.times)
    month, minute = month_of(wall), minute_of(wall)
    open_days = [WEEKDAYS.index(name) for name in control.opening_days]
    opens, closes = map(minute_of_day, control.opening_hours)
    begins, ends = map(minute_of_day, control.active_hours)
    recovers = opens - control.recovery_hours * 60

    def opens_on(days: Times) -> NDArray[np.bool_]:
        return np.isin(weekday_of(days), open_days) & ~clock.is_holiday(days)

    active = np.isin(month, control.active_months) & (begins <= minute) & (minute < ends)
    before_closing = opens_on(wall) & (minute < closes)
    columns = (
        active,
        active & before_closing & (opens <= minute),
        (before_closing & (recovers <= minute))
        | (opens_on(wall + np.timedelta64(1, "D")) & (recovers + 1440 <= minute)),
        ~np.isin(month, control.cooling_only_months),
        ~np.isin(month, control.heating_only_months),
    )
    kinds = [Slot(*flags) for flags in product((False, True), repeat=len(columns))]
    return [kinds[kind] for kind in (np.column_stack(columns) @ 2 ** np.arange(len(columns))[::-1]).tolist()]
