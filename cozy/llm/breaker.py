"""Asking a server less and less often while it does not reply, so that its time-outs cannot add up to days."""

from time import monotonic

PATIENCE = 5


class Breaker:
    """After PATIENCE failures in a row it skips one question, then two, four and so on, for `longest_s` at most."""

    def __init__(self, longest_s: float) -> None:
        self._longest_s = longest_s
        self._failures, self._to_skip, self._until = 0, 0, 0.0

    def allows(self) -> bool:
        if self._to_skip and monotonic() < self._until:
            self._to_skip -= 1
            return False
        return True

    def record(self, replied: bool) -> None:
        self._failures = 0 if replied else self._failures + 1
        self._to_skip = 1 << min(self._failures - PATIENCE, 30) if self._failures >= PATIENCE else 0
        self._until = monotonic() + self._longest_s
