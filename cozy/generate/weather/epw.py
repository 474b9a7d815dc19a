"""Writing a synthetic year as an EPW file."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from cozy.generate.weather.months import DAYS, HOURS, Series, by_month, each_day
from cozy.generate.weather.physics import vapour_pressure_pa
from cozy.generate.weather.sun import YEAR, Sunshine
from cozy.generate.weather.table import ClimateTable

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


def epw_text(table: ClimateTable, seed: int, year: Year) -> str:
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
    """The format has no way to quote a comma or a line break."""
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
