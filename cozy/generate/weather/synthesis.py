"""A seeded typical year from a climate table."""

import numpy as np

from cozy.base.draws import Draws
from cozy.base.errors import InputError
from cozy.generate.weather import air
from cozy.generate.weather.epw import Year, epw_text
from cozy.generate.weather.months import Series, each_day, each_hour, standardised
from cozy.generate.weather.noise import correlated, hourly_noise, through_hours, typical_days
from cozy.generate.weather.physics import standard_pressure_pa
from cozy.generate.weather.sun import sunshine
from cozy.generate.weather.table import ClimateTable

# Correlations of one day with the next, and with the day's warmth or dampness. They are the same for every place, and
# a little above those of real years, since holding each month to its mean takes some persistence away.
_WARMTH_MEMORY, _DAMP_MEMORY, _SUN_MEMORY, _WIND_MEMORY = 0.8, 0.65, 0.5, 0.5
_SUN_WITH_DRYNESS = 0.55


def synthetic_epw(table: ClimateTable, seed: int) -> str:
    """The text of an EPW file. The same table and seed give the same text."""
    return epw_text(table, seed, _year(table, seed))


def _year(table: ClimateTable, seed: int) -> Year:
    # Keyed by position: places get unrelated spells, while an edited table keeps its own.
    monthly, draws = table.monthly, Draws(seed, [f"{table.latitude:.2f},{table.longitude:.2f}"])
    daily_c = air.daily_means(monthly.mean_c, monthly.spread_k, typical_days(draws, "warmth", _WARMTH_MEMORY))
    damp = correlated(
        typical_days(draws, "damp", _DAMP_MEMORY), standardised(daily_c), each_day(monthly.dew_point_correlation)
    )
    daily_dew_c = each_day(monthly.dew_point_c) + each_day(monthly.dew_point_spread_k) * damp
    bright = correlated(typical_days(draws, "sun", _SUN_MEMORY), standardised(daily_c - daily_dew_c), _SUN_WITH_DRYNESS)

    brightness = _hours(draws, "sun", bright)
    sun = sunshine(table, brightness)
    cycle = air.daily_cycle(sun)
    dry_c = air.dry_bulb_c(monthly, daily_c, cycle, hourly_noise(draws, "warmth", 0.9))
    dew_c = air.dew_point_c(monthly, daily_dew_c, dry_c, cycle, hourly_noise(draws, "damp", 0.8))
    if np.abs(dry_c).max() >= 69.9:
        raise InputError("monthly.mean_c, spread_k and range_k give hours beyond ±70 °C. Check that they are in °C.")
    cover = air.sky_cover_tenths(monthly, sun, brightness)
    return Year(
        dry_bulb_c=dry_c,
        dew_point_c=np.maximum(dew_c, -69.9),
        pressure_pa=standard_pressure_pa(table.elevation_m) * (1 + 0.003 * through_hours(bright)),
        wind_m_per_s=air.wind_m_per_s(monthly, _hours(draws, "wind", typical_days(draws, "wind", _WIND_MEMORY)), cycle),
        wind_from_deg=(each_hour(monthly.wind_from_deg) + 60 * hourly_noise(draws, "veer", 0.95)) % 360,
        wet=air.wet(monthly, brightness),
        sky_cover_tenths=cover,
        infrared_w_per_m2=air.infrared_w_per_m2(monthly, dry_c, dew_c, cover),
        sun=sun,
    )


def _hours(draws: Draws, purpose: str, daily: Series) -> Series:
    """Roughly standard normal hours that follow the days."""
    return 0.8 * through_hours(daily) + 0.5 * hourly_noise(draws, purpose, 0.7)
