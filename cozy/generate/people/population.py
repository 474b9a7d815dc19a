"""What the generators return."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cozy.occupants.profiles import Person
from cozy.occupants.trajectories import Trajectories


@dataclass(frozen=True)
class GeneratedTrajectories(Trajectories):
    """Stays in order of day, person and time. The period is known, so days on which nobody comes are covered too."""

    period: tuple[date, date]

    @property
    def covered(self) -> tuple[date, date]:
        return self.period


class Label(NamedTuple):
    """What the profile table says of a person beyond what a run uses."""

    name: str
    job: str
    desk: str


class Space(NamedTuple):
    """A place's number in the written files, and its name."""

    number: int
    name: str


@dataclass(frozen=True)
class Population:
    """`labels` follow `people`, `spaces` the trajectories' places, and `events` their stays."""

    trajectories: Trajectories
    people: tuple[Person, ...]
    notes: tuple[str, ...]
    labels: tuple[Label, ...]
    spaces: tuple[Space, ...]
    events: NDArray[np.int32]
    holidays: tuple[str, ...] = ()


def numbered(count: int) -> tuple[str, ...]:
    """People's ids, which are their rows in the profile table."""
    return tuple(str(number) for number in range(1, count + 1))
