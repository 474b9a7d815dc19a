"""What a designer needs to know of a place, taken from its weather file."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cozy.base.errors import InputError
from cozy.conditions.weather import Weather
from cozy.conditions.weather_gaps import DRY_BULB, HUMIDITY


class DesignDays(NamedTuple):
    """The dry bulb that 99.6% of hours exceed, and the one that 0.4% do, with its wet bulb and daily range."""

    coldest_month: int
    heating_c: float
    hottest_month: int
    cooling_c: float
    cooling_wet_bulb_c: float
    cooling_range_k: float


@dataclass(frozen=True)
class Climate:
    place: str
    latitude: float
    longitude: float
    utc_offset_h: float
    elevation_m: float
    monthly_mean_c: tuple[float, ...]
    daily_mean_c: tuple[float, ...]
    design: DesignDays

    def heating_degree_days(self, base_c: float = 18.0) -> float:
        return sum(max(base_c - mean_c, 0) for mean_c in self.daily_mean_c)

    def cooling_degree_days(self, base_c: float = 18.0) -> float:
        return sum(max(mean_c - base_c, 0) for mean_c in self.daily_mean_c)


def climate_of(weather: Weather) -> Climate:
    if len(weather.rows) < 365:
        raise InputError(
            f"{weather.source} has {len(weather.rows)} days, too few to design a building for. Give a whole year."
        )
    if not weather.position:
        raise InputError(
            f"{weather.source}, line 1: LOCATION must end in latitude, longitude, time zone and elevation."
        )
    days = weather.mean_c
    monthly = tuple(float(np.mean([days[key] for key in days if key[0] == month])) for month in range(1, 13))
    design = _stated_design_days(weather) or _observed_design_days(weather, monthly)
    return Climate(weather.place, *weather.position, monthly, tuple(days.values()), design)


def _stated_design_days(weather: Weather) -> DesignDays | None:
    """The design conditions in the EPW header, if any. They include extremes that a typical year leaves out."""
    cells = [cell.strip().casefold() for cell in weather.header[1].split(",")]
    try:
        coldest, heating_c = cells[cells.index("heating") + 1 :][:2]
        hottest, range_k, cooling_c, wet_bulb_c = cells[cells.index("cooling") + 1 :][:4]
        return DesignDays(
            int(coldest), float(heating_c), int(hottest), float(cooling_c), float(wet_bulb_c), float(range_k)
        )
    except ValueError:
        return None


def _observed_design_days(weather: Weather, monthly_mean_c: tuple[float, ...]) -> DesignDays:
    hours = np.array(
        [
            [float(row.split(",")[field.column]) for field in (DRY_BULB, HUMIDITY)]
            for day in weather.rows.values()
            for row in day
        ]
    )
    dry_c, humidity_pct = hours[:, 0], np.clip(hours[:, 1], 5, 99)
    coldest, hottest = int(np.argmin(monthly_mean_c)) + 1, int(np.argmax(monthly_mean_c)) + 1
    by_day = dry_c.reshape(len(weather.rows), -1)[[month == hottest for month, _ in weather.rows]]
    hot = (dry_c >= np.percentile(dry_c, 99.2)) & (hours[:, 1] != HUMIDITY.code)
    if not hot.any():
        raise InputError(
            f"{weather.source}: its hottest hours have neither a dew point nor a relative humidity, and line 2 has no "
            "design conditions, so no cooling can be designed. Fill in fields 8 or 9, or give other weather."
        )
    return DesignDays(
        coldest,
        float(np.percentile(dry_c, 0.4)),
        hottest,
        float(np.percentile(dry_c, 99.6)),
        _wet_bulb_c(float(dry_c[hot].mean()), float(humidity_pct[hot].mean())),
        float(np.ptp(by_day, axis=1).mean()),
    )


def _wet_bulb_c(dry_c: float, humidity_pct: float) -> float:
    """Stull's fit (2011), good to about 1 K at sea level."""
    return float(
        dry_c * np.arctan(0.151977 * np.sqrt(humidity_pct + 8.313659))
        + np.arctan(dry_c + humidity_pct)
        - np.arctan(humidity_pct - 1.676331)
        + 0.00391838 * humidity_pct**1.5 * np.arctan(0.023101 * humidity_pct)
        - 4.686035
    )
