"""Tests and 95% intervals for answers that the same people gave about several methods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import hypot
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, chdtrc  # A fraction of scipy.stats' time to import.

from cozy.demand.proportions import wilson

REPLICATES = 10_000
_TAIL = REPLICATES // 40  # 2.5% of them.
_AT_ONCE = 200  # Samples, whose replicates then take 8 MB.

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


def bootstrap_means(samples: Sequence[Values], seed: int) -> list[tuple[float, float] | None]:
    """The percentile interval of each sample's mean. A sample has one value a person, and needs at least two."""
    by_size = defaultdict(list)
    for index, sample in enumerate(samples):
        if len(sample) > 1:
            by_size[len(sample)].append(index)
    intervals: list[tuple[float, float] | None] = [None] * len(samples)
    for indices in by_size.values():
        rows = np.sort([samples[index] for index in indices])
        for index, interval in zip(indices, _bootstrap(rows, seed)):
            intervals[index] = interval
    return intervals


def _bootstrap(rows: Values, seed: int) -> Iterator[tuple[float, float]]:
    """The two ends for each row of sorted values. One set of draws serves all rows.

    Drawing people with replacement is drawing how often each rank occurs. Ranks that tie in every row are drawn as one.
    """
    size = rows.shape[1]
    firsts = np.flatnonzero(np.r_[True, np.diff(rows).any(axis=0)])
    drawn = np.random.default_rng(seed).multinomial(size, np.diff(firsts, append=size) / size, size=REPLICATES)
    counts = drawn.T.astype(np.float32)  # Twice as quick, and its rounding is far below the error of sampling.
    for first in range(0, len(rows), _AT_ONCE):
        sums = rows[first : first + _AT_ONCE, firsts].astype(np.float32) @ counts
        sums.sort()
        for low, high in sums[:, [_TAIL, -1 - _TAIL]].tolist():
            yield low / size, high / size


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
