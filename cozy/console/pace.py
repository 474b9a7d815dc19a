"""When the next round is due."""

from math import inf
from time import monotonic

from cozy.base.errors import InputError

FASTEST = 1e9
_CATCH_UP_S = 0.1  # After a longer delay the building goes on at its pace, and does not race to make up for it.


def checked_speed(speed: float) -> float:
    if not 0 < speed <= FASTEST:
        raise InputError(f"The speed cannot be {speed:g}. Give simulated seconds a second, above 0 and up to 1e9.")
    return float(speed)


class Pace:
    def __init__(self, round_s: float, speed: float, paused: bool) -> None:
        self._round_s, self.speed, self.paused = round_s, checked_speed(speed), paused
        self.keeping_up = True
        self.restart()

    @property
    def wall_s(self) -> float:
        """How long a round lasts."""
        return self._round_s / self.speed

    @property
    def due_at(self) -> float:
        """By `monotonic`."""
        return inf if self.paused else self._since + self._left * self.wall_s

    def restart(self) -> None:
        self._since, self._left = monotonic(), 1.0  # The share of a round that was left at that moment.

    def change(self, speed: float, paused: bool) -> None:
        speed, now = checked_speed(speed), monotonic()
        if not self.paused:
            self._left = max(self._left - (now - self._since) / self.wall_s, 0)
        self._since, self.speed, self.paused, self.keeping_up = now, speed, paused, True

    def next_round(self) -> None:
        due_at, now = self.due_at, monotonic()
        self.keeping_up = now - due_at < max(_CATCH_UP_S, self.wall_s)
        self._since, self._left = max(due_at, now - _CATCH_UP_S), 1.0
