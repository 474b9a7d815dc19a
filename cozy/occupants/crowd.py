"""All of a run's occupants: where each is, what each feels, and what reaches the controller."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cozy.clock import Clock
from cozy.draws import Draws
from cozy.files import sha256
from cozy.occupants.profiles import Person
from cozy.occupants.sensation import load_sensation
from cozy.occupants.sensation.contract import Conditions, RoundDraws, SensationModel, Votes
from cozy.scenario import Scenario
from cozy.scenario.settings import FeedbackMode
from cozy.scoring.record import ABSENT, NO_VOTE

_ASSUMED_HUMIDITY_PCT = 50.0


class Cast(NamedTuple):
    """Who there is, the zone of each in each round (or ABSENT), and what was assumed or odd."""

    people: tuple[Person, ...]
    zone_of: NDArray[np.int16]
    notes: tuple[str, ...]


class Feelings(NamedTuple):
    """One round's people present, with their zones, true sensations and reported votes (or NO_VOTE)."""

    who: NDArray[np.intp]
    zone: NDArray[np.int16]
    sensation: Votes
    vote: Votes


@dataclass(frozen=True)
class Crowd:
    ids: tuple[str, ...]
    zone_of: NDArray[np.int16]
    hashes: dict[str, str]
    _clock: Clock
    _model: SensationModel
    _feedback: FeedbackMode
    _speaks: RoundDraws

    def empty_rounds(self, index: int) -> int:
        """For how many rounds from this one nobody is present, up to a day."""
        coming = self._anyone[index : index + self._clock.rounds_per_day]
        return coming.index(True) if True in coming else len(coming)

    @cached_property
    def _anyone(self) -> list[bool]:
        return list((self.zone_of != ABSENT).any(axis=1).tolist())

    def feel(
        self,
        index: int,
        air_c: Sequence[float],
        operative_c: Sequence[float],
        humidity_pct: Sequence[float],
        outdoor_mean_c: float,
    ) -> Feelings | None:
        """What people feel and report in a round, given each zone's state; None if nobody is there."""
        if not self._anyone[index]:
            return None
        (who,) = (self.zone_of[index] != ABSENT).nonzero()
        zone = self.zone_of[index][who]
        felt_c = [air if operative != operative else operative for air, operative in zip(air_c, operative_c)]
        humidity = [_ASSUMED_HUMIDITY_PCT if value != value else value for value in humidity_pct]
        air, felt, damp = np.array([air_c, felt_c, humidity]).take(zone, axis=1)
        conditions = Conditions(self._clock.time(index), who, air, felt, damp, outdoor_mean_c)

        sensation = self._model.feel(conditions)
        if self._feedback.estimated:
            vote = self._model.estimate(conditions, self._feedback.percent)
        elif self._feedback.percent == 100:
            vote = sensation
        else:
            vote = np.where(self._speaks.at(conditions) < self._feedback.percent / 100, sensation, NO_VOTE)
        return Feelings(who, zone, sensation, vote)


def load_crowd(scenario: Scenario, cast: Cast, clock: Clock) -> Crowd:
    ids = tuple(person.id for person in cast.people)
    draws = Draws(scenario.seed, ids)
    model, files = load_sensation(scenario, cast.people, draws)
    paths: dict[str, Path | None] = {"occupants": scenario.occupants, "profiles": scenario.profiles, **files}
    return Crowd(
        ids,
        cast.zone_of,
        {role: sha256(path) for role, path in paths.items() if path},
        clock,
        model,
        scenario.feedback_mode,
        RoundDraws(clock.round_minutes, lambda minutes: draws.uniform("feedback", minutes)),
    )
