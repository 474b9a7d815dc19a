"""Asking a strategy each round, without ever depending on it for an answer."""

from collections.abc import Mapping
from concurrent.futures import Future
from copy import copy
from time import monotonic
from typing import Self

from cozy.console.answers import Answer, Decider, as_decision, at_once
from cozy.control.contract import Band, Decision, Observation, Release

# At high speeds a round is due before any strategy could answer. So the building waits, out of a credit that grows with
# each question: a prompt strategy is never late, and a slow or hung one soon has nothing left.
PROMPT_S, MOST_CREDIT_S = 0.2, 2.0

LATE = "the strategy had not answered in time"


class Pilot:
    def __init__(self, decider: Decider | None) -> None:
        """With no decider every round falls back."""
        self.decider = decider
        self.fault: str | None = None  # Of the last round, like the next.
        self.latency_s: float | None = None
        self.coming: Future[Answer] | None = None  # None while the strategy is still busy with an earlier round.
        self._asked = at_once(Answer())
        self._standing: dict[str, Decision] = {}
        self._standing_actuators: Mapping[str, float | None] = {}
        self._credit_s, self._asked_at = MOST_CREDIT_S, monotonic()

    def ask(self, observation: Observation, centres_c: Mapping[str, float]) -> None:
        decider, self._asked_at = self.decider, monotonic()
        if decider and not decider.is_controller and not any(zone.votes for zone in observation.zones.values()):
            self.coming = at_once(Answer())
        elif decider and self._asked.done():
            self.latency_s = self._asked.result().latency_s or self.latency_s  # A late answer has one too.
            self.coming = self._asked = decider.ask(observation, centres_c)
            self._credit_s = min(self._credit_s + PROMPT_S, MOST_CREDIT_S)
        else:
            self.coming = None

    @property
    def is_awaited(self) -> bool:
        return self.coming is not None and not self.coming.done()

    @property
    def patience_s(self) -> float:
        """How much longer the strategy has for its answer, even if the round is due."""
        return max(self._asked_at + self._credit_s - monotonic(), 0) if self.is_awaited else 0

    def take(self, observation: Observation, due_at: float) -> Answer:
        """The answer for the coming round, or what stands in for it."""
        given = self.coming.result() if self.coming and self.coming.done() else Answer(fault=LATE)
        if self.coming:
            answered_at = monotonic() if given.latency_s is None else self._asked_at + given.latency_s
            if given.fault or given.latency_s is not None:
                self._credit_s = max(self._credit_s - max(answered_at - due_at, 0), 0)
        self.fault, self.latency_s = given.fault, given.latency_s or self.latency_s
        if given.fault:
            return Answer(self._fall_back(observation, given.fault), actuators=self._standing_actuators)
        self._standing_actuators = given.actuators
        # A verdict is a move, and is not made twice: the band that it led to is remembered anyway.
        self._standing = {
            zone: Decision(None if isinstance(each.command, float) else each.command, each.lighting)
            for zone, each in zip(given.commands, map(as_decision, given.commands.values()))
            if isinstance(each.command, Band | Release) or each.lighting is not None
        }
        return given

    def copy(self) -> Self:
        """For a branch. It has no decider if the strategy cannot be copied, or is behind."""
        twin = copy(self)
        is_behind = not self._asked.done() and self._asked is not self.coming
        twin.decider = self.decider.copy() if self.decider and not is_behind else None
        return twin

    def close(self) -> None:
        if self.decider:
            self.decider.close()

    def _fall_back(self, observation: Observation, fault: str) -> dict[str, Decision]:
        """It counts for each occupied zone, or once in an empty building."""
        zones = [name for name, zone in observation.zones.items() if zone.people] or list(observation.zones)[:1]
        lines = fault.splitlines()
        reason = f"The last good command stays in force: {' '.join(dict.fromkeys([lines[0], lines[-1]]))}"
        return self._standing | {
            zone: self._standing.get(zone, Decision())._replace(reason=reason, fallback=True) for zone in zones
        }
