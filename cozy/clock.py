"""The one calendar of a run. All times are local standard time: every day has 24 hours."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Clock:
    """Whole days cut into rounds. The round [t, t + round_minutes) is stamped t."""

    start: date
    days: int
    round_minutes: int

    @property
    def rounds_per_day(self) -> int:
        return 24 * 60 // self.round_minutes

    @property
    def rounds(self) -> int:
        return self.days * self.rounds_per_day

    @property
    def round_hours(self) -> float:
        return self.round_minutes / 60

    @property
    def weight(self) -> float:
        """What one round counts for in sums that are defined for 30-minute rounds."""
        return self.round_minutes / 30

    @property
    def dates(self) -> list[date]:
        return [self.start + timedelta(days=day) for day in range(self.days)]

    @property
    def times(self) -> NDArray[np.datetime64]:
        """The stamp of every round."""
        return np.datetime64(self.start, "s") + np.arange(self.rounds) * np.timedelta64(self.round_minutes, "m")

    def time(self, index: int) -> datetime:
        start = self.start
        return datetime(start.year, start.month, start.day) + timedelta(minutes=index * self.round_minutes)
