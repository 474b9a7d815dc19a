"""Tests and 95% intervals for answers that the same people gave about several methods."""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, chdtrc  # A fraction of scipy.stats' time to import.

from cozy.demand.proportions import wilson

REPLICATES = 10_000

Values = NDArray[np.float64]


class Cochran(NamedTuple):
    q: float
    degrees_of_freedom: int
    p: float


def cochran_q(accepted: Values) -> Cochran | None:
    """Whether the columns of a table of 0 and 1 differ, a row being one person. None if no row has both."""
    methods, total = accepted.shape[1], accepted.sum()
    within = methods * total - (accepted.sum(axis=1) ** 2).sum()
    if not within:
        return None
    q = (methods - 1) * (methods * (accepted.sum(axis=0) ** 2).sum() - total**2) / within
    return Cochran(float(q), methods - 1, float(chdtrc(methods - 1, q)))


def mcnemar_p(only_first: int, only_second: int) -> float:
    """The exact two-sided test, from the numbers of people who accepted just one of two methods."""
    return min(1.0, 2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment for making several tests."""
    adjusted, largest = list(p_values), 0.0
    for rank, place in enumerate(np.argsort(p_values).tolist()):
        adjusted[place] = largest = max(largest, min(1.0, (len(p_values) - rank) * p_values[place]))
    return adjusted


def bootstrap_mean(values: Values, seed: int) -> tuple[float, float] | None:
    """The percentile interval of the mean of one value a person. None for fewer than two."""
    if len(values) < 2:
        return None
    # Drawing people with replacement is drawing how often each distinct value occurs, whatever the order of rows.
    levels, counts = np.unique(values, return_counts=True)
    drawn = np.random.default_rng(seed).multinomial(len(values), counts / len(values), size=REPLICATES)
    low, high = np.quantile(drawn @ levels / len(values), [0.025, 0.975])
    return float(low), float(high)


def difference_of_shares(
    successes: int, trials: int, other_successes: int, other_trials: int
) -> tuple[float, tuple[float, float]] | None:
    """One share less an independent other, with the interval that Newcombe (1998) builds from Wilson's."""
    ours, theirs = wilson(successes, trials), wilson(other_successes, other_trials)
    if not ours or not theirs:
        return None
    share, other = successes / trials, other_successes / other_trials
    gap = share - other
    return gap, (gap - hypot(share - ours[0], theirs[1] - other), gap + hypot(ours[1] - share, other - theirs[0]))
