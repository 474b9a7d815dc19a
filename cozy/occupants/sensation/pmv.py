"""Fanger's predicted mean vote (ISO 7730), rounded. People differ only by their activity."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cozy.occupants.profiles import Person
from cozy.occupants.sensation.contract import Conditions, Floats, Votes, to_votes

STILL_AIR_M_PER_S = 0.1


def pmv(
    air_c: ArrayLike,
    radiant_c: ArrayLike,
    air_m_per_s: ArrayLike,
    humidity_pct: ArrayLike,
    met: ArrayLike,
    clo: ArrayLike,
) -> Floats:
    """Unrounded, and extrapolated beyond the standard's range rather than NaN."""
    from pythermalcomfort.models import pmv_ppd_iso  # It takes seconds to import.

    result = pmv_ppd_iso(air_c, radiant_c, air_m_per_s, humidity_pct, met, clo, limit_inputs=False, round_output=False)
    return np.asarray(result.pmv, dtype=np.float64)


def clothing_clo(outdoor_mean_c: float) -> float:
    """A line fitted to 18,699 office votes in ASHRAE's database II."""
    return 0.622 - 0.0116 * (min(max(outdoor_mean_c, 5), 25) - 20)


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
