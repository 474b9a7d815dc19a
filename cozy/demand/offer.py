"""What the household is asked, and what it answers. Nothing in an offer says which method made it.

A consent model is a class without parameters that has `judge(offer) -> Answer`. A run makes one instance. Only valid
plans are offered, so the vetoes are already applied. A class method `manifest_facts()` may return what belongs in the
run's fingerprint, such as `model`, and should raise InputError if the model is not set up.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from cozy.demand.contract import Objection, Status
from cozy.demand.events import Event
from cozy.home.household import Household
from cozy.home.plans import Plan


class Consequences(NamedTuple):
    """What a plan means for one member, beside the ordinary day."""

    too_warm_kh: float  # Extra kelvin-hours of setpoints beyond their wishes, while they are at home.
    too_cold_kh: float
    moved_h: Mapping[str, float]  # By how many hours each device of their routines moves.
    saving: float  # On the devices' bill, in the region's currency.
    saving_share: float  # That, as a share of the ordinary devices' energy at the day's mean price.
    relief_share: float  # Of the ordinary devices' energy in the event, how much leaves it.


class Experience(NamedTuple):
    """An earlier offer, as the household remembers it."""

    event: Event
    status: Status
    satisfaction: Mapping[str, float]
    objections: tuple[Objection, ...]


@dataclass(frozen=True)
class Offer:
    household: Household
    event: Event
    start: datetime  # Of the household day.
    plan: Plan  # Without its explanation and facts.
    ordinary: Plan
    changes: tuple[str, ...]  # How the two differ, in the same words for every method.
    consequences: Mapping[str, Consequences]  # By member.
    currency: str
    past: tuple[Experience, ...]
    draw: float  # Uniform from 0 to 1, and the same for every method. Accept where it is below the probability.


@dataclass(frozen=True)
class Answer:
    accepted: bool
    probability: float
    objections: tuple[Objection, ...] = ()  # The method hears these after a refusal, and nothing else of an answer.
    facts: Mapping[str, Any] = field(default_factory=dict)  # For the audit record: what JSON can hold.
    fallback: bool = False  # A stand-in judged, as when a model's server failed.


class Consent(Protocol):
    def judge(self, offer: Offer) -> Answer: ...
