"""The people of a home: their calendars, wishes and weights. `household_file` reads them from TOML."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from cozy.demand.home import Home
from cozy.demand.plan import ROUND_MINUTES, ROUNDS
from cozy.occupants.profiles import Person

WEEK_ROUNDS = 7 * ROUNDS


class Weights(NamedTuple):
    """What a member cares for. They add up to 1."""

    comfort: float
    bill: float
    grid: float


class Variation(NamedTuple):
    """Standard deviations from day to day."""

    arrival_sd_h: float
    distance_sd_share: float  # Of the usual distance.
    chores_sd_h: float  # Of their ordinary starts.


STEADY = Variation(0, 0, 0)


class Disclosure(NamedTuple):
    """What one member has told the method. What they keep to themselves is None."""

    name: str
    says: str  # In their own words, or empty.
    comfort_c: tuple[float, float] | None  # The cooling setpoints that they like.
    routines: tuple[str, ...] | None  # The devices that they do not want moved.
    at_home: tuple[bool, ...] | None  # In each round of the day.


@dataclass(frozen=True)
class Member:
    name: str
    person: Person  # The occupant twin.
    about: str  # A short biography, for role-play. No method sees it.
    says: str
    room: str | None  # None for the building's first.
    away: frozenset[int]  # Rounds of the week, from Monday 00:00.
    asleep: frozenset[int]  # Rounds of the household day, if they are at home.
    comfort_c: tuple[float, float]
    tolerance_k: float
    routines: tuple[str, ...]
    weights: Weights
    willingness: float  # The chance of agreeing to a plan that changes nothing.
    influence: float  # On the household's decision.
    shares: frozenset[str]  # Any of comfort, routines and calendar.

    def at_home(self, start: datetime) -> tuple[bool, ...]:
        """By their calendar, in each round of the household day from `start`."""
        first = start.weekday() * ROUNDS + (start.hour * 60 + start.minute) // ROUND_MINUTES
        return tuple((first + index) % WEEK_ROUNDS not in self.away for index in range(ROUNDS))

    def disclosure(self, start: datetime) -> Disclosure:
        return Disclosure(
            self.name,
            self.says,
            self.comfort_c if "comfort" in self.shares else None,
            self.routines if "routines" in self.shares else None,
            self.at_home(start) if "calendar" in self.shares else None,
        )


@dataclass(frozen=True)
class Household:
    name: str
    description: str
    building: Path  # A floor plan.
    home: Home
    members: tuple[Member, ...]
    variation: Variation
