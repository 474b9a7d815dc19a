"""A seeded typical year from a climate table, as an EPW file. Each month is fitted to the table's statistics."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter
from scipy.special import expit, log_ndtr
from scipy.stats import norm, rankdata

from cozy.base.draws import Draws
from cozy.base.errors import InputError
from cozy.generate.weather.hourly import (
    DAYS,
    DAYS_IN_MONTH,
    HOURS,
    Series,
    black_body_w_per_m2,
    by_day,
    by_month,
    daily_range,
    each_day,
    each_hour,
    mean_days,
    sky_emissivity,
    smoothed,
    solved,
    standard_pressure_pa,
    standardised,
    swing,
    vapour_pressure_pa,
)
from cozy.generate.weather.sun import YEAR, Sunshine, sunshine
from cozy.generate.weather.table import ClimateTable, Monthly

_GROUND_DEPTHS_M = (0.5, 2, 4)
_DAMPING_DEPTH_M = 2.5  # Where the yearly wave has shrunk to 1/e, in soil of diffusivity 0.054 m² a day.
# The format's codes for "not known": four illuminances, and the eleven fields from visibility to rainfall.
_NO_LIGHT = "999999,999999,999999,9999"
_DRY = "9999,99999,9,999999999,999,0.999,999,99,999,999,99"
_RAINING = _DRY.replace(",9,999999999,", ",0,919999999,")  # Rain is reported, but not how much.


@dataclass(frozen=True)
class Year:
    """8,760 rows in local standard time. The air is as it is at the end of each hour."""

    dry_bulb_c: Series
    dew_point_c: Series
    pressure_pa: Series
    wind_m_per_s: Series
    wind_from_deg: Series
    wet: Series
    sky_cover_tenths: Series
    infrared_w_per_m2: Series
    sun: Sunshine


def _epw_text(table: ClimateTable, seed: int, year: Year) -> str:
    return "\n".join([*_header(table, seed), *_rows(year), ""])


def _header(table: ClimateTable, seed: int) -> list[str]:
    design = table.design
    place = f"{table.latitude},{table.longitude},{table.utc_offset_h},{table.elevation_m}"
    heating = f"Heating,{design.coldest_month},{design.heating_c}" + "," * 13
    cooling = f"Cooling,{design.hottest_month},{design.cooling_range_k},{design.cooling_c},{design.cooling_wet_bulb_c}"
    ground = [
        f"{depth_m},,,," + ",".join(f"{temp_c:.2f}" for temp_c in _ground_c(table, depth_m))
        for depth_m in _GROUND_DEPTHS_M
    ]
    return [
        f"LOCATION,{_cell(table.name)},-,-,synthetic,-,{place}",
        f"DESIGN CONDITIONS,1,From the climate table,,{heating},{cooling}{',' * 28},Extremes{',' * 16}",
        "TYPICAL/EXTREME PERIODS,0",
        f"GROUND TEMPERATURES,{len(ground)},{','.join(ground)}",
        "HOLIDAYS/DAYLIGHT SAVINGS,No,0,0,0",
        f"COMMENTS 1,Synthetic weather made by cozy from monthly statistics with seed {seed}. No hour was observed.",
        f"COMMENTS 2,{_cell(table.source)}",
        "DATA PERIODS,1,1,Data,Sunday,1/1,12/31",
    ]


def _cell(text: str) -> str:
    """The format cannot quote a comma or a line break."""
    return " ".join(text.replace(",", " ").split())


def _ground_c(table: ClimateTable, depth_m: float) -> Series:
    """Undisturbed ground: the air's yearly wave, damped and delayed by conduction."""
    waves = np.fft.rfft(each_day(table.monthly.mean_c))[:2]
    waves[1] *= np.exp(-(1 + 1j) * depth_m / _DAMPING_DEPTH_M)
    return by_month(np.fft.irfft(waves, DAYS))


def _rows(year: Year) -> list[str]:
    def whole(series: Series) -> list[str]:
        return [str(value) for value in np.rint(series).astype(int)]

    def tenths(series: Series) -> list[str]:
        return [f"{value + 0.0:.1f}" for value in series.round(1)]  # Adding 0 turns -0.0 into 0.0.

    days = [date(YEAR, 1, 1) + timedelta(days=day) for day in range(DAYS)]
    humidity = vapour_pressure_pa(year.dew_point_c.round(1)) / vapour_pressure_pa(year.dry_bulb_c.round(1))
    sun = year.sun
    columns = (
        [f"{YEAR},{day.month},{day.day},{hour},0,?" for day in days for hour in range(1, 25)],
        *map(tenths, (year.dry_bulb_c, year.dew_point_c)),
        *map(whole, (np.maximum(100 * humidity, 1), year.pressure_pa, sun.space_horizontal, sun.space_normal)),
        *map(whole, (year.infrared_w_per_m2, sun.global_horizontal, sun.direct_normal, sun.diffuse_horizontal)),
        [_NO_LIGHT] * HOURS,
        whole(year.wind_from_deg),
        tenths(np.minimum(year.wind_m_per_s, 39.9)),
        *[whole(year.sky_cover_tenths)] * 2,
        [_RAINING if wet else _DRY for wet in year.wet],
    )
    return [",".join(row) for row in zip(*columns, strict=True)]


# Correlations of one day with the next, and with the day's warmth or dampness. They are the same for every place, and
# a little above those of real years, since fitting each month's mean lowers them.
_WARMTH_MEMORY, _DAMP_MEMORY, _SUN_MEMORY, _WIND_MEMORY = 0.8, 0.65, 0.5, 0.5
_SUN_WITH_DRYNESS = 0.55


def synthetic_epw(table: ClimateTable, seed: int) -> str:
    """The text of an EPW file. The same table and seed give the same text."""
    return _epw_text(table, seed, _year(table, seed))


def _year(table: ClimateTable, seed: int) -> Year:
    # Draws depend on the position, so places differ from each other, but editing a table keeps its sequence of days.
    monthly, draws = table.monthly, Draws(seed, [f"{table.latitude:.2f},{table.longitude:.2f}"])
    daily_c = _daily_means(monthly.mean_c, monthly.spread_k, _typical_days(draws, "warmth", _WARMTH_MEMORY))
    damp = _correlated(
        _typical_days(draws, "damp", _DAMP_MEMORY), standardised(daily_c), each_day(monthly.dew_point_correlation)
    )
    daily_dew_c = each_day(monthly.dew_point_c) + each_day(monthly.dew_point_spread_k) * damp
    bright = _correlated(
        _typical_days(draws, "sun", _SUN_MEMORY), standardised(daily_c - daily_dew_c), _SUN_WITH_DRYNESS
    )

    brightness = _hours(draws, "sun", bright)
    sun = sunshine(table, brightness)
    cycle = _daily_cycle(sun)
    dry_c = _dry_bulb_c(monthly, daily_c, cycle, _hourly_noise(draws, "warmth", 0.9))
    dew_c = _dew_point_c(monthly, daily_dew_c, dry_c, cycle, _hourly_noise(draws, "damp", 0.8))
    if np.abs(dry_c).max() >= 69.9:
        raise InputError("monthly.mean_c, spread_k and range_k give hours beyond ±70 °C. Check that they are in °C.")
    cover = _sky_cover_tenths(monthly, sun, brightness)
    return Year(
        dry_bulb_c=dry_c,
        dew_point_c=np.maximum(dew_c, -69.9),
        pressure_pa=standard_pressure_pa(table.elevation_m) * (1 + 0.003 * _through_hours(bright)),
        wind_m_per_s=_wind_m_per_s(monthly, _hours(draws, "wind", _typical_days(draws, "wind", _WIND_MEMORY)), cycle),
        wind_from_deg=(each_hour(monthly.wind_from_deg) + 60 * _hourly_noise(draws, "veer", 0.95)) % 360,
        wet=_wet(monthly, brightness),
        sky_cover_tenths=cover,
        infrared_w_per_m2=_infrared_w_per_m2(monthly, dry_c, dew_c, cover),
        sun=sun,
    )


def _hours(draws: Draws, purpose: str, daily: Series) -> Series:
    """Roughly standard normal hours that follow the days."""
    return 0.8 * _through_hours(daily) + 0.5 * _hourly_noise(draws, purpose, 0.7)


def _daily_cycle(sun: Sunshine) -> Series:
    """The shape of each day's warming, about its mean: least near sunrise, most in the afternoon, flatter under cloud.

    It is the sun's heat through a quick lag and a slow one, scaled to a swing of 1 where there is any sun.
    """
    heat = (sun.global_horizontal + 0.3 * sun.clear_horizontal) ** 0.75  # Mixing air blunts the peak at noon.
    warmth = _lagged(heat, np.exp(-1 / 1.5)) + 3 * _lagged(heat, np.exp(-1 / 10))
    cycle = _within_days(warmth)
    return np.asarray(cycle / each_hour(np.maximum(swing(cycle), 5)))


def _daily_means(mean: ArrayLike, spread: ArrayLike, spells: Series) -> Series:
    """Days that follow the season and the spells, with exactly each month's mean and standard deviation."""
    days = smoothed(mean, DAYS_IN_MONTH) + each_day(spread) * spells
    return each_day(mean) + each_day(spread) * standardised(days)


def _dry_bulb_c(monthly: Monthly, daily_c: Series, cycle: Series, noise: Series) -> Series:
    """The sun's cycle gives the mean day's swing. Noise, for fronts and showers, gives the rest of the daily range."""
    regular = _through_hours(daily_c) + each_hour(monthly.swing_k) * cycle
    irregular = _within_days(_lagged(noise, 0.6))
    irregular -= np.repeat(mean_days(irregular).T, DAYS_IN_MONTH, axis=0).ravel()
    return solved(
        lambda size_k: regular + size_k * irregular,
        monthly.range_k,
        (0, 12),
        lambda hourly: by_month(daily_range(hourly)),
    )


def _dew_point_c(monthly: Monthly, daily_c: Series, dry_c: Series, cycle: Series, noise: Series) -> Series:
    unlimited = _through_hours(daily_c) + _within_days(each_hour(monthly.dew_point_swing_k) * cycle + 0.7 * noise)
    # The dry bulb is a soft limit, because air is near saturation far more often than it is saturated.
    return solved(lambda shift_k: dry_c - np.logaddexp(0, dry_c - unlimited - shift_k), monthly.dew_point_c, (-10, 20))


def _wind_m_per_s(monthly: Monthly, gustiness: Series, cycle: Series) -> Series:
    """Rayleigh-distributed, and stronger in the afternoon."""
    speed = np.sqrt(-log_ndtr(-gustiness)) * np.exp(0.6 * cycle)
    return np.asarray(speed * each_hour(np.array(monthly.wind_m_per_s) / by_month(speed)))


def _sky_cover_tenths(monthly: Monthly, sun: Sunshine, brightness: Series) -> Series:
    """Where the table has no cover, it is estimated from the sunshine lost: three quarters under a full overcast."""
    lost = 1 - by_month(sun.global_horizontal) / np.maximum(by_month(sun.clear_horizontal), 1e-9)
    wanted = monthly.sky_cover_tenths or 10 * np.sqrt(np.clip(lost / 0.75, 0, 1))
    return solved(lambda offset: np.round(10 * expit(offset - 2 * brightness)), wanted, (-15, 15))


def _wet(monthly: Monthly, brightness: Series) -> Series:
    """1 in each month's dullest spells. The engine cools wet walls and roofs to the wet bulb, which costs heat."""
    dullness = -_lagged(brightness, 0.8)
    return solved(lambda offset: (dullness + offset > 0).astype(np.float64), monthly.wet_share, (-6, 6))


def _infrared_w_per_m2(monthly: Monthly, dry_c: Series, dew_c: Series, cover_tenths: Series) -> Series:
    """The engine's formula, scaled to the table's emissivity if it has one. Reanalysis can be 35 W/m² lower."""
    emissivity = formula = sky_emissivity(dew_c, cover_tenths)
    if monthly.sky_emissivity:
        emissivity = solved(lambda scale: np.minimum(formula * scale, 1), monthly.sky_emissivity, (0.2, 2))
    return np.asarray(np.minimum(emissivity, 1) * black_body_w_per_m2(dry_c))


def _lagged(series: Series, memory: float) -> Series:
    """A first-order lag. It runs round the year twice, so that January follows on from December."""
    return np.asarray(lfilter([1 - memory], [1, -memory], np.tile(series, 2))[len(series) :])


def _hourly_noise(draws: Draws, purpose: str, memory: float) -> Series:
    """Mean 0 and standard deviation 1, with `memory` as the correlation of neighbouring hours."""
    noise = _autoregressive(draws, purpose, memory, HOURS)
    return np.asarray(noise / noise.std())


def _typical_days(draws: Draws, purpose: str, memory: float) -> Series:
    """Standard normal days. Every month gets evenly spaced quantiles, and the seed only sets their order."""
    months = np.split(_autoregressive(draws, purpose, memory, DAYS), DAYS_IN_MONTH.cumsum()[:-1])
    return standardised(np.concatenate([norm.ppf((rankdata(days) - 0.5) / len(days)) for days in months]))


def _correlated(own: Series, other: Series, correlation: Series | float) -> Series:
    """Standardised days that have exactly this correlation with the standardised `other` in every month."""
    unrelated = standardised(own - other * each_day(by_month(own * other)))
    return np.asarray(correlation * other + np.sqrt(1 - np.square(correlation)) * unrelated)


def _through_hours(daily: Series) -> Series:
    return smoothed(daily, 24)


def _within_days(hourly: Series) -> Series:
    """A series less its daily means, so that adding it to another changes no day's mean."""
    return hourly - _through_hours(by_day(hourly))


def _autoregressive(draws: Draws, purpose: str, memory: float, count: int) -> Series:
    return _lagged(draws.normal(f"{purpose}/{count}", np.arange(count))[:, 0], memory)
