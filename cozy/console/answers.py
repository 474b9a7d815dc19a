"""Putting one round to a strategy, wherever it runs."""

from collections.abc import Mapping
from concurrent.futures import Future
from time import perf_counter
from types import MappingProxyType
from typing import NamedTuple, Protocol

from cozy.base.errors import CozyError
from cozy.control.adapters import Decide
from cozy.control.contract import Commands, Decision, Observation
from cozy.control.thermostats import SetPointRule

_MOST_FAULT_LETTERS = 4000


class Answer(NamedTuple):
    commands: Commands = MappingProxyType({})
    centres_c: Mapping[str, float] | None = None  # Where a strategy's own `generate_set_point` moves each band.
    fault: str | None = None
    latency_s: float | None = None
    actuators: Mapping[str, float | None] = {}


class Decider(Protocol):
    """A started strategy."""

    label: str
    is_controller: bool

    def ask(self, observation: Observation, centres_c: Mapping[str, float]) -> Future[Answer]:
        """`centres_c` are those of the bands that a verdict would move. The future never raises."""

    def copy(self) -> "Decider | None":
        """One that goes on from all that this one has been asked, where that can be done."""

    def close(self) -> None: ...


def answer(
    decide: Decide, rule: SetPointRule | None, observation: Observation, centres_c: Mapping[str, float]
) -> Answer:
    started = perf_counter()
    try:
        actions, moved_c = decide(observation), {}
        for zone, centre_c in centres_c.items():
            if rule and isinstance(verdict := as_decision(actions.zones.get(zone)).command, float):
                moved_c[zone] = rule(centre_c, verdict)
    except CozyError as error:
        return Answer({}, fault=sendable(str(error), _MOST_FAULT_LETTERS), latency_s=perf_counter() - started)
    return Answer(actions.zones, moved_c if rule else None, None, perf_counter() - started, actions.actuators)


def as_decision(given: object) -> Decision:
    """Of a checked command, or of None."""
    return given if isinstance(given, Decision) else Decision(given)  # type: ignore[arg-type]


def sendable(text: str, most: int) -> str:
    """A strategy's words, short and without the lone surrogates that JSON cannot carry."""
    return text[:most].encode(errors="replace").decode()


def at_once(given: Answer) -> Future[Answer]:
    future: Future[Answer] = Future()
    future.set_result(given)
    return future
