"""Seeded spells of weather: random series in which each value remembers the one before."""

import numpy as np
from scipy.signal import lfilter
from scipy.stats import norm, rankdata

from cozy.base.draws import Draws
from cozy.generate.weather.months import (
    DAYS,
    DAYS_IN_MONTH,
    HOURS,
    Series,
    by_day,
    by_month,
    each_day,
    smoothed,
    standardised,
)


def lagged(series: Series, memory: float) -> Series:
    """A first-order lag. It runs round the year twice, so that January follows on from December."""
    return np.asarray(lfilter([1 - memory], [1, -memory], np.tile(series, 2))[len(series) :])


def hourly_noise(draws: Draws, purpose: str, memory: float) -> Series:
    """Mean 0 and standard deviation 1, with `memory` as the correlation of neighbouring hours."""
    noise = _remembering(draws, purpose, memory, HOURS)
    return np.asarray(noise / noise.std())


def typical_days(draws: Draws, purpose: str, memory: float) -> Series:
    """Standard normal days. The seed only orders them: every month gets an even spread of quantiles, so is typical."""
    months = np.split(_remembering(draws, purpose, memory, DAYS), DAYS_IN_MONTH.cumsum()[:-1])
    return standardised(np.concatenate([norm.ppf((rankdata(days) - 0.5) / len(days)) for days in months]))


def correlated(own: Series, other: Series, correlation: Series | float) -> Series:
    """Standardised days that have exactly this correlation with the standardised `other` in every month."""
    unrelated = standardised(own - other * each_day(by_month(own * other)))
    return np.asarray(correlation * other + np.sqrt(1 - np.square(correlation)) * unrelated)


def through_hours(daily: Series) -> Series:
    return smoothed(daily, 24)


def within_days(hourly: Series) -> Series:
    """What is left without the days' means, so that adding it moves none of them."""
    return hourly - through_hours(by_day(hourly))


def _remembering(draws: Draws, purpose: str, memory: float, count: int) -> Series:
    return lagged(draws.normal(f"{purpose}/{count}", np.arange(count))[:, 0], memory)
