"""Temperature, dew point, wind, rain and sky for each hour, with each month fitted to its table's statistics."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_ndtr

from cozy.generate.weather.months import (
    DAYS_IN_MONTH,
    Series,
    by_month,
    daily_range,
    each_day,
    each_hour,
    mean_days,
    smoothed,
    solved,
    standardised,
    swing,
)
from cozy.generate.weather.noise import lagged, through_hours, within_days
from cozy.generate.weather.physics import black_body_w_per_m2, sky_emissivity
from cozy.generate.weather.sun import Sunshine
from cozy.generate.weather.table import Monthly


def daily_cycle(sun: Sunshine) -> Series:
    """The shape of each day's warming, about its mean: least near sunrise, most in the afternoon, flatter under cloud.

    It is the sun's heat through a quick lag and a slow one, scaled to a swing of 1 where there is any sun.
    """
    heat = (sun.global_horizontal + 0.3 * sun.clear_horizontal) ** 0.75  # Mixing air blunts the peak at noon.
    warmth = lagged(heat, np.exp(-1 / 1.5)) + 3 * lagged(heat, np.exp(-1 / 10))
    cycle = within_days(warmth)
    return np.asarray(cycle / each_hour(np.maximum(swing(cycle), 5)))


def daily_means(mean: ArrayLike, spread: ArrayLike, spells: Series) -> Series:
    """Days that follow the season and the spells, with exactly each month's mean and standard deviation."""
    days = smoothed(mean, DAYS_IN_MONTH) + each_day(spread) * spells
    return each_day(mean) + each_day(spread) * standardised(days)


def dry_bulb_c(monthly: Monthly, daily_c: Series, cycle: Series, noise: Series) -> Series:
    """The sun's cycle gives the mean day its swing. Fronts and showers, at any hour, supply the rest of the range."""
    regular = through_hours(daily_c) + each_hour(monthly.swing_k) * cycle
    irregular = within_days(lagged(noise, 0.6))
    irregular -= np.repeat(mean_days(irregular).T, DAYS_IN_MONTH, axis=0).ravel()
    return solved(
        lambda size_k: regular + size_k * irregular,
        monthly.range_k,
        (0, 12),
        lambda hourly: by_month(daily_range(hourly)),
    )


def dew_point_c(monthly: Monthly, daily_c: Series, dry_c: Series, cycle: Series, noise: Series) -> Series:
    unlimited = through_hours(daily_c) + within_days(each_hour(monthly.dew_point_swing_k) * cycle + 0.7 * noise)
    # A soft limit at the dry bulb, for air nears saturation far more often than it reaches it.
    return solved(lambda shift_k: dry_c - np.logaddexp(0, dry_c - unlimited - shift_k), monthly.dew_point_c, (-10, 20))


def wind_m_per_s(monthly: Monthly, gustiness: Series, cycle: Series) -> Series:
    """Rayleigh-distributed, and stronger in the afternoon."""
    speed = np.sqrt(-log_ndtr(-gustiness)) * np.exp(0.6 * cycle)
    return np.asarray(speed * each_hour(np.array(monthly.wind_m_per_s) / by_month(speed)))


def sky_cover_tenths(monthly: Monthly, sun: Sunshine, brightness: Series) -> Series:
    """Where the table has no cover, it is estimated from the sunshine lost: three quarters under a full overcast."""
    lost = 1 - by_month(sun.global_horizontal) / np.maximum(by_month(sun.clear_horizontal), 1e-9)
    wanted = monthly.sky_cover_tenths or 10 * np.sqrt(np.clip(lost / 0.75, 0, 1))
    return solved(lambda dial: np.round(10 * expit(dial - 2 * brightness)), wanted, (-15, 15))


def wet(monthly: Monthly, brightness: Series) -> Series:
    """1 in each month's dullest spells. The engine cools wet walls and roofs to the wet bulb, which costs heat."""
    dullness = -lagged(brightness, 0.8)
    return solved(lambda dial: (dullness + dial > 0).astype(np.float64), monthly.wet_share, (-6, 6))


def infrared_w_per_m2(monthly: Monthly, dry_c: Series, dew_c: Series, cover_tenths: Series) -> Series:
    """Files from reanalysis have skies up to 35 W/m² colder than the engine's formula, so the table has the say."""
    emissivity = formula = sky_emissivity(dew_c, cover_tenths)
    if monthly.sky_emissivity:
        emissivity = solved(lambda scale: np.minimum(formula * scale, 1), monthly.sky_emissivity, (0.2, 2))
    return np.asarray(np.minimum(emissivity, 1) * black_body_w_per_m2(dry_c))
