"""Arithmetic on a common year of days or hours, and the formulae for moist air and the sky."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Series = NDArray[np.float64]

DAYS_IN_MONTH = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
DAYS, HOURS = 365, 8760


def by_month(series: Series) -> Series:
    """Twelve means of a daily or hourly series."""
    ends = DAYS_IN_MONTH.cumsum()[:-1] * (len(series) // DAYS)
    return np.array([part.mean() for part in np.split(series, ends)])


def by_day(hourly: Series) -> Series:
    return np.asarray(hourly.reshape(DAYS, 24).mean(axis=1))


def daily_range(hourly: Series) -> Series:
    return np.asarray(np.ptp(hourly.reshape(DAYS, 24), axis=1))


def mean_days(hourly: Series) -> Series:
    """Each month's mean day, about its mean: 24 rows of 12."""
    hours = np.array([by_month(hourly[hour::24]) for hour in range(24)])
    return np.asarray(hours - hours.mean(axis=0))


def swing(hourly: Series) -> Series:
    """The range of a sine wave with the variance of each month's mean day. It is robust to outliers."""
    return np.asarray(np.sqrt(8) * mean_days(hourly).std(axis=0))


def each_day(monthly: ArrayLike) -> Series:
    return np.repeat(np.asarray(monthly, dtype=np.float64), DAYS_IN_MONTH)


def each_hour(monthly: ArrayLike) -> Series:
    return np.repeat(each_day(monthly), 24)


def anomaly(daily: Series) -> Series:
    """Each day's departure from its month's mean."""
    return daily - each_day(by_month(daily))


def spread(daily: Series) -> Series:
    """The standard deviation of each month's days."""
    return np.sqrt(by_month(anomaly(daily) ** 2))


def standardised(daily: Series) -> Series:
    """With mean 0 and standard deviation 1 in every month."""
    return anomaly(daily) / each_day(np.maximum(spread(daily), 1e-9))


def smoothed(means: ArrayLike, lengths: ArrayLike) -> Series:
    """A line without jumps through consecutive periods that keeps the mean of each. December joins January."""
    wanted = np.asarray(means, dtype=np.float64)
    steps = np.broadcast_to(lengths, wanted.shape)
    starts, total = steps.cumsum() - steps, int(steps.sum())
    knots = wanted.copy()
    for _ in range(20):  # Each pass at least halves the error.
        line = np.interp(np.arange(total) + 0.5, starts + steps / 2, knots, period=total)
        knots += wanted - np.add.reduceat(line, starts) / steps
    return np.asarray(line)


def solved(
    make: Callable[[Series], Series],
    wanted: ArrayLike,
    between: tuple[float, float],
    measure: Callable[[Series], Series] = by_month,
) -> Series:
    """Fit `make(parameter)` by bisection, with one parameter for each month, so that its `measure` is `wanted`.

    The measure must rise with the parameter, which is sought `between` two bounds.
    """
    low, high = np.full(12, between[0]), np.full(12, between[1])
    for _ in range(24):
        middle = (low + high) / 2
        series = make(each_hour(middle))
        too_high = measure(series) > np.asarray(wanted)
        low, high = np.where(too_high, low, middle), np.where(too_high, middle, high)
    return series


def black_body_w_per_m2(temp_c: Series) -> Series:
    return 5.670374e-8 * (temp_c + 273.15) ** 4


def sky_emissivity(dew_point_c: Series, cover_tenths: Series) -> Series:
    """Clark and Allen's clear sky with Walton's cloud factor, which the engine uses where a file has no infrared."""
    clear = 0.787 + 0.764 * np.log((dew_point_c + 273.15) / 273.15)
    return np.asarray(clear * (1 + 0.0224 * cover_tenths - 0.0035 * cover_tenths**2 + 0.00028 * cover_tenths**3))


def vapour_pressure_pa(temp_c: Series) -> Series:
    """At saturation over water, by the Magnus formula. Weather files give humidity over water in frost too."""
    return np.asarray(610.94 * np.exp(17.625 * temp_c / (temp_c + 243.04)))


def standard_pressure_pa(elevation_m: float) -> float:
    return float(101_325 * (1 - 2.25577e-5 * elevation_m) ** 5.2559)
