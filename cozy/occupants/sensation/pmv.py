"""Fanger's predicted mean vote (ISO 7730), rounded. People differ only by their activity."""

from collections.abc import Sequence

import numpy as np

from cozy.conditions.pmv import STILL_AIR_M_PER_S, clothing_clo, pmv
from cozy.occupants.profiles import Person
from cozy.occupants.sensation.contract import Conditions, Votes, to_votes


class Pmv:
    def __init__(self, people: Sequence[Person]) -> None:
        self._met = np.array([person.met for person in people])

    def feel(self, conditions: Conditions) -> Votes:
        radiant_c = 2 * conditions.operative_c - conditions.air_c
        met, clo = self._met[conditions.who], clothing_clo(conditions.outdoor_mean_c)
        return to_votes(pmv(conditions.air_c, radiant_c, STILL_AIR_M_PER_S, conditions.humidity_pct, met, clo))

    def estimate(self, conditions: Conditions, percent: int) -> Votes:
        """PMV is a population model already."""
        return self.feel(conditions)
