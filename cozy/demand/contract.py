"""What a method is told, and what it answers. It learns only what a real aggregator could know at that time.

A method is a class whose parameters all have defaults; `-m name@key=value` sets them. A run makes one instance, for one
home in one region, and calls:

    prepare(site)              once, before the first day
    propose(request) -> Plan   at the start of each day with an event; None makes no offer
    steer(moment) -> Band      before each round of an accepted plan that has leeway; None keeps to the plan
    learn(outcome)             at the end of that day, whatever became of the plan
    facts() -> dict            at the end, for the result

Only `propose` is needed. A built-in method may also have a class method `manifest_facts(**settings)`, whose dict joins
the run's fingerprint: the hashes of data files that it reads, and `model` for a language model's name. With
`"reusable": False` in it, as for a warm start, resume never reuses the run.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from cozy.control.contract import Band
from cozy.demand.events import Event
from cozy.home.devices import Home, Series, State
from cozy.home.plans import Plan, Trace

Status = Literal["accepted", "refused", "invalid", "no_offer"]


class Disclosure(NamedTuple):
    """What one member has told the method. What they keep to themselves is None."""

    name: str
    says: str  # In their own words, or empty.
    comfort_c: tuple[float, float] | None  # The cooling setpoints that they like.
    routines: tuple[str, ...] | None  # The devices that they do not want moved.
    at_home: tuple[bool, ...] | None  # In each round of the day.


@dataclass(frozen=True)
class Site:
    """`experiment(bands)` is a commissioning test, for a method that fits a model of the house.

    It runs the same house on a second engine, with ordinary devices and a band for each round, over the days just
    before the run. Give whole days of 48 rounds; the first starts at `home.day_starts`. The bands must be
    valid in a plan.
    """

    name: str  # The household's.
    region: str
    seed: int
    home: Home
    experiment: Callable[[Sequence[Band]], Trace]


class Objection(NamedTuple):
    """What a member minded most: `too_warm`, `too_cold`, `bill`, or the name of a device that was moved."""

    member: str
    about: str


@dataclass(frozen=True)
class Outcome:
    """What became of one event. Unless the plan was accepted, the household had its ordinary day."""

    event: Event
    plan: Plan | None  # As proposed. None for no offer, and for an invalid one.
    status: Status
    problems: tuple[str, ...]  # Why an invalid plan was rejected.
    objections: tuple[Objection, ...]  # To a refused plan, or after living with an accepted one.
    satisfaction: Mapping[str, float]  # By member, from 1 to 5. An ordinary day is 3.
    reported_kwh: float | None
    delivered_kwh: float  # In the event, the counterfactual less the meter.
    rebound_kwh: float
    saving: float  # The counterfactual day's bill less this one's.
    trace: Trace


@dataclass(frozen=True)
class Request:
    """Series have an entry for each round of the household day that begins at `start`."""

    event: Event
    start: datetime
    home: Home  # With today's ordinary starts of the chores. The car's arrival and distance are the usual ones.
    state: State
    members: tuple[Disclosure, ...]
    ordinary: Plan  # What the household does if left alone, should the car come as usual. It is always valid.
    price_per_kwh: Series  # Published the day before, and so exact.
    outdoor_c: Series  # A forecast, with its error, like the next.
    solar_w_m2: Series
    yesterday: Trace  # The 24 hours up to now.
    reported_kwh: float | None  # The capacity report. None until a plan has been accepted.
    past: tuple[Outcome, ...]

    @property
    def window(self) -> range:
        """The event's rounds."""
        return self.event.window(self.start)

    @property
    def indoor_c(self) -> float:
        return float(self.yesterday.end_c[-1])


class Moment(NamedTuple):
    """The start of a round of an accepted plan. The forecasts are new, and run from this round to the day's end."""

    request: Request
    plan: Plan
    round: int
    indoor_c: float
    outdoor_c: Series
    solar_w_m2: Series


class Method(Protocol):
    def propose(self, request: Request) -> Plan | None: ...
