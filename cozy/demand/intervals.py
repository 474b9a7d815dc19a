"""95% intervals for scores that are pooled over homes and seeds.

A home's events share its members, and a seed's homes share their forecasts' errors, so neither events nor runs are
independent. The jackknife leaves out each home in turn, and each seed. tools/interval_coverage.py checks the coverage.
"""

from collections.abc import Callable, Mapping
from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cozy.demand.proportions import wilson
from cozy.study.statistics import Estimate

Floats = NDArray[np.float64]
Totals = Mapping[tuple[str, int], tuple[float, float]]
"""By home and seed: a sum, and the count of what was summed, such as kWh and events."""

_Z = NormalDist().inv_cdf(0.975)


class _Spread(NamedTuple):
    variance: float
    t: float  # Student's 97.5% point, for the variance's degrees of freedom.


def ratio_of(totals: Totals) -> Estimate | None:
    """All sums over all counts. None if nothing was counted."""
    return _estimate(_table(totals), _ratio)


def share_of(totals: Totals) -> Estimate | None:
    """A ratio from 0 to 1, with Wilson's interval at the number of independent trials that would be as precise."""
    table = _table(totals)
    successes, trials = table.sum(axis=(0, 1)).tolist()
    if not trials:
        return None
    share, spread = successes / trials, _spread(table, _ratio)
    if not spread:
        return Estimate(share)
    if spread.variance and 0 < share < 1:
        trials = min(trials, share * (1 - share) / spread.variance)
    trials *= (_Z / spread.t) ** 2
    return Estimate(share, *wilson(share * trials, trials) or ())


def difference_of(totals: Totals, others: Totals) -> Estimate | None:
    """One ratio less another of the same homes and seeds. Each home and seed is left out of both at once."""
    table = np.concatenate([_table(totals), _table({key: others[key] for key in totals})], axis=-1)
    return _estimate(table, lambda sums: _ratio(sums[..., :2]) - _ratio(sums[..., 2:]))


def in_percent(share: Estimate | None) -> Estimate | None:
    return share and Estimate(100 * share.value, *(100 * end for end in share[1:] if end is not None))


def _table(totals: Totals) -> Floats:
    """By home, seed, and sum or count. A run that is missing has counted nothing."""
    homes, seeds = (sorted({key[axis] for key in totals}) for axis in (0, 1))
    rows = [[totals.get((home, seed), (0, 0)) for seed in seeds] for home in homes]  # type: ignore[arg-type]
    return np.array(rows, dtype=float).reshape(len(homes), len(seeds), 2)


def _ratio(sums: Floats) -> Floats:
    return np.asarray(sums[..., 0] / np.where(sums[..., 1] > 0, sums[..., 1], np.nan))


def _estimate(table: Floats, statistic: Callable[[Floats], Floats]) -> Estimate | None:
    value = float(statistic(table.sum(axis=(0, 1))))
    if np.isnan(value):
        return None
    spread = _spread(table, statistic)
    if not spread:
        return Estimate(value)
    reach = spread.t * sqrt(spread.variance)
    return Estimate(value, value - reach, value + reach)


def _spread(table: Floats, statistic: Callable[[Floats], Floats]) -> _Spread | None:
    """None with one home and one seed, or where the statistic rests on one home or one seed of several."""
    from scipy.special import stdtrit  # A fraction of scipy.stats' time to import.

    def jackknife(parts: Floats) -> tuple[float, int]:
        without_each = statistic(table.sum(axis=(0, 1)) - parts)
        return (len(parts) - 1) * float(without_each.var()), len(parts) - 1

    found = [jackknife(parts) for parts in (table.sum(axis=1), table.sum(axis=0)) if len(parts) > 1]
    if not found or any(np.isnan(variance) for variance, _ in found):
        return None
    if len(found) == 2:  # Both hold each run's own noise, so it is taken out of the smaller.
        runs = table.reshape(-1, table.shape[-1])
        noise, _ = jackknife(runs[runs.any(axis=1)])
        (smaller, its_freedom), larger = sorted(found)
        found = [larger, (max(smaller - noise, 0.0), its_freedom)]
    variance = sum(part for part, _ in found)
    if variance < 1e-24:
        return _Spread(0.0, float(stdtrit(found[0][1], 0.975)))
    freedom = variance**2 / sum(part**2 / freedom for part, freedom in found)  # Satterthwaite's.
    return _Spread(variance, float(stdtrit(freedom, 0.975)))
