"""Co-zyBench's look-up table: three kinds of people, each with a fixed vote at each whole degree."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cozy.base.draws import Draws
from cozy.base.errors import InputError
from cozy.occupants.profiles import Person
from cozy.occupants.sensation.contract import Conditions, Votes, to_votes

PREFERENCES = ("cold", "neutral", "warm")
MIXES = {"NM": (40, 20, 40), "MC80": (80, 0, 20), "MC70": (70, 0, 30), "MW80": (20, 0, 80), "MW70": (30, 0, 70)}

_LOWEST_C, _HIGHEST_C = 19, 29
_VOTES = np.array(
    [
        [-1, -1, 0, 0, 0, 1, 1, 2, 2, 3, 3],
        [-2, -1, -1, 0, 0, 0, 0, 1, 1, 2, 2],
        [-3, -2, -2, -1, -1, 0, 0, 0, 1, 1, 2],
    ]
)


class LookUp:
    def __init__(self, people: Sequence[Person], draws: Draws, mix: str) -> None:
        for person in people:
            if person.preference not in (None, *PREFERENCES):
                raise InputError(
                    f"Person '{person.id}' has the preference {person.preference}, which is ambiguous: "
                    "Co-zyBench calls 0 "
                    "cold-preferring but gives it the votes of someone who prefers warmth. Write cold, neutral or warm."
                )
        self._kind = np.array([PREFERENCES.index(person.preference) if person.preference else -1 for person in people])
        unstated = np.flatnonzero(self._kind < 0)
        in_drawn_order = unstated[draws.uniform("table/preference")[unstated].argsort()]
        self._kind[in_drawn_order] = np.repeat(np.arange(3), _quotas(len(unstated), MIXES[mix]))
        self._mean_votes = to_votes(_VOTES[self._kind].mean(axis=0))

    def feel(self, conditions: Conditions) -> Votes:
        return np.asarray(_VOTES[self._kind[conditions.who], _column(conditions)])

    def estimate(self, conditions: Conditions, percent: int) -> Votes:
        """A preference is not visible, so every level gives everybody's mean vote."""
        return self._mean_votes[_column(conditions)]


def _column(conditions: Conditions) -> NDArray[np.intp]:
    return np.asarray(np.clip(np.floor(conditions.operative_c + 0.5), _LOWEST_C, _HIGHEST_C) - _LOWEST_C, dtype=np.intp)


def _quotas(count: int, percents: tuple[int, int, int]) -> NDArray[np.int64]:
    """Whole numbers of people by largest remainder, so that a small office still has the mix that it names."""
    quotas, remainders = np.divmod(count * np.array(percents), 100)
    quotas[np.argsort(-remainders, kind="stable")[: count - quotas.sum()]] += 1
    return np.asarray(quotas)
