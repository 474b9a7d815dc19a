"""When each zone is used, and by whom."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cozy.strategies.learn.beliefs import Floats, Indices

Presence = tuple[Indices, Indices]
"""The number of everybody present, and that of their zone."""

_KEPT_EACH_WEEK = 0.95
_LIKE_DAYS_WEIGHT = 2.0  # A weekday's own record is pooled with this many days' worth of the days like it.
_SEAT_PER_DESK = 0.25  # A seat in a crowd takes less floor than a place to stay all day.
_WORKING_DAYS, _WEEKEND = slice(0, 5), slice(5, 7)


class ExpectedUse(NamedTuple):
    """What to expect by the end of each round, by round and zone."""

    arrivals_if_empty: Floats
    arrivals_if_used: Floats
    staying_share: Floats
    heads: Floats


class RoomUse:
    """Counts of comings and goings by weekday and round."""

    def __init__(self, zones: int, rounds_per_day: int) -> None:
        # For each field of an ExpectedUse, the events and the occasions for them.
        self._counts = np.zeros((7, len(ExpectedUse._fields), 2, rounds_per_day, zones))
        self._visits = np.zeros((zones, 0))
        self._largest_crowd = np.zeros(zones)
        self._rounds_in_use = 0

    @property
    def knows_a_working_day(self) -> bool:
        return bool(self._counts[_WORKING_DAYS].any())

    @property
    def regulars(self) -> Floats:
        """Each person's share of each zone's use, by zone and person."""
        return np.asarray(self._visits / np.maximum(self._visits.sum(axis=1, keepdims=True), 1))

    @property
    def size(self) -> Floats:
        """Each zone's size in desks, guessed from its usual head count and its largest crowd."""
        usual = self._visits.sum(axis=1) / max(self._rounds_in_use, 1)
        return np.asarray(np.maximum(usual + _SEAT_PER_DESK * self._largest_crowd, 1))

    def add_day(self, weekday: int, rounds: Sequence[Presence], people: int) -> None:
        """Take note of presence at the start of each of a day's last rounds, and then at midnight."""
        zones = len(self._largest_crowd)
        zone_of = np.full((len(rounds), people), zones)
        for row, (who, where) in zip(zone_of, rounds):
            row[who] = where
        heads, stayed = _tally(zone_of, zones), _tally(np.where(zone_of[1:] == zone_of[:-1], zone_of[1:], zones), zones)
        were, are, used = heads[:-1], heads[1:], heads[:-1] > 0
        counts = self._counts[weekday, :, :, -len(are) :]
        counts *= _KEPT_EACH_WEEK
        counts += [[are * ~used, ~used], [(are - stayed) * used, used], [stayed, were], [are, np.ones_like(are)]]

        self._visits = np.pad(self._visits, ((0, 0), (0, people - self._visits.shape[1])))
        self._visits += _tally(zone_of[1:].T, zones).T
        self._largest_crowd = np.maximum(self._largest_crowd, heads.max(axis=0))
        self._rounds_in_use += int(are.any(axis=1).sum())

    def expected(self, weekday: int) -> ExpectedUse:
        """The use of that day and the next, since a room may have to start recovering before midnight."""
        return ExpectedUse(*np.concatenate([self._rates(weekday), self._rates((weekday + 1) % 7)], axis=1))

    def _rates(self, weekday: int) -> Floats:
        own, like_days = self._counts[weekday], self._counts[_WORKING_DAYS if weekday < 5 else _WEEKEND].sum(axis=0)
        # With nothing to go on, nobody comes and everybody stays.
        usual = (like_days[:, 0] + np.array([0, 0, 0.1, 0])[:, None, None]) / (like_days[:, 1] + 0.1)
        return np.asarray((own[:, 0] + _LIKE_DAYS_WEIGHT * usual) / (own[:, 1] + _LIKE_DAYS_WEIGHT))


def _tally(zone_of: Indices, zones: int) -> Indices:
    """How often each zone occurs in each row. The number `zones` stands for none."""
    cells = zone_of + (zones + 1) * np.arange(len(zone_of))[:, None]
    return np.bincount(cells.ravel(), minlength=len(zone_of) * (zones + 1)).reshape(-1, zones + 1)[:, :-1]
