"""Estimates with 95% intervals. Each value is one seed's: seeds are a study's only independent replicates."""

from collections.abc import Sequence
from math import sqrt
from statistics import covariance, fmean, variance
from typing import NamedTuple


class Estimate(NamedTuple):
    """A value and its 95% interval. One seed gives no interval."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


class Level(Estimate):
    """One that is no difference, so that it has no sign, and zero means nothing special."""

    @property
    def excludes_zero(self) -> bool:
        return False


def mean_of(values: Sequence[float]) -> Estimate:
    """The mean, with Student's t interval."""
    mean = fmean(values)
    if len(values) < 2:
        return Estimate(mean)
    reach = _t(len(values)) * sqrt(variance(values) / len(values))
    return Estimate(mean, mean - reach, mean + reach)


def paired_difference(values: Sequence[float], baseline: Sequence[float]) -> Estimate:
    """The mean of value less baseline, seed by seed."""
    return mean_of(_differences(values, baseline))


def paired_percent(values: Sequence[float], baseline: Sequence[float]) -> Estimate | None:
    """The mean difference as a percentage of the baseline's mean; None where that is not positive.

    The baseline's mean is uncertain too, so the interval is Fieller's: every share s for which a t test accepts that
    `difference - s * baseline` has a mean of zero. It is unbounded, and so left out, if that mean could be zero.
    """
    differences, count = _differences(values, baseline), len(values)
    top, bottom = fmean(differences), fmean(baseline)
    if bottom <= 0:
        return None
    percent = 100 * top / bottom
    if count < 2:
        return Estimate(percent)
    scale = _t(count) ** 2 / count
    a = bottom**2 - scale * variance(baseline)
    b = top * bottom - scale * covariance(differences, baseline)
    c = top**2 - scale * variance(differences)
    if a <= 0:
        return Estimate(percent)
    reach = sqrt(max(b**2 - a * c, 0))
    return Estimate(percent, 100 * (b - reach) / a, 100 * (b + reach) / a)


def _differences(values: Sequence[float], baseline: Sequence[float]) -> list[float]:
    return [value - other for value, other in zip(values, baseline, strict=True)]


def _t(count: int) -> float:
    from scipy.special import stdtrit  # A fraction of scipy.stats' time to import.

    return float(stdtrit(count - 1, 0.975))
