"""A climate table: a place, its design days and its monthly statistics. docs/weather.md has the keys.

A table is read from TOML, or derived from a year of weather.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from cozy.base.errors import InputError
from cozy.conditions.climate import climate_of
from cozy.conditions.weather import Weather
from cozy.generate.weather.hourly import (
    DAYS,
    HOURS,
    Series,
    black_body_w_per_m2,
    by_day,
    by_month,
    daily_range,
    mean_days,
    spread,
    standardised,
    swing,
)
from cozy.scenario.documents import read_toml, validate
from cozy.scenario.settings import Settings

T = TypeVar("T")


def _twelve(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 12:
        raise ValueError("this needs twelve numbers in square brackets, January first, with decimal points")
    return value


Twelve = Annotated[tuple[T, ...], BeforeValidator(_twelve)]
Month = Annotated[int, Field(ge=1, le=12)]
OutdoorCelsius = Annotated[float, Field(ge=-65, le=55)]
DailySun = Annotated[float, Field(ge=0, le=12)]
Spread = Annotated[float, Field(ge=0, le=15)]
DailyRange = Annotated[float, Field(ge=0, le=30)]


class Design(Settings):
    """The fields of `cozy.conditions.climate.DesignDays`."""

    coldest_month: Month
    heating_c: OutdoorCelsius
    hottest_month: Month
    cooling_c: OutdoorCelsius
    cooling_wet_bulb_c: OutdoorCelsius
    cooling_range_k: DailyRange

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        for key in ("heating_c", "cooling_wet_bulb_c"):
            if getattr(self, key) > self.cooling_c:
                raise ValueError(f"{key} is above cooling_c. Lower it")
        return self


class Monthly(Settings):
    mean_c: Twelve[OutdoorCelsius]
    spread_k: Twelve[Spread]
    swing_k: Twelve[DailyRange]
    range_k: Twelve[DailyRange]
    dew_point_c: Twelve[OutdoorCelsius]
    dew_point_spread_k: Twelve[Spread]
    dew_point_swing_k: Twelve[Annotated[float, Field(ge=-20, le=20)]]
    dew_point_correlation: Twelve[Annotated[float, Field(ge=-1, le=1)]]
    global_kwh_per_m2: Twelve[DailySun]
    diffuse_kwh_per_m2: Twelve[DailySun]
    wind_m_per_s: Twelve[Annotated[float, Field(ge=0, le=20)]]
    wind_from_deg: Twelve[Annotated[float, Field(ge=0, le=360)]]
    wet_share: Twelve[Annotated[float, Field(ge=0, le=1)]]
    sky_cover_tenths: Twelve[Annotated[float, Field(ge=0, le=10)]] | None = None
    sky_emissivity: Twelve[Annotated[float, Field(ge=0.3, le=1.1)]] | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        for low, high in (("dew_point_c", "mean_c"), ("diffuse_kwh_per_m2", "global_kwh_per_m2")):
            for month, (below, above) in enumerate(zip(getattr(self, low), getattr(self, high)), start=1):
                if below > above:
                    raise ValueError(f"in month {month}, {low} is {below:g}, above {high}, {above:g}. Lower it")
        return self


class ClimateTable(Settings):
    format: Literal[1] = 1
    name: Annotated[str, Field(min_length=1)]
    source: str = ""
    latitude: Annotated[float, Field(ge=-90, le=90)]
    longitude: Annotated[float, Field(ge=-180, le=180)]
    utc_offset_h: Annotated[float, Field(ge=-12, le=14)]
    elevation_m: Annotated[float, Field(ge=-300, le=6000)]
    design: Design
    monthly: Monthly

    @model_validator(mode="after")
    def _clock_fits_place(self) -> Self:
        """Catch a missing minus sign. No real time zone is much more than three hours from solar time."""
        if abs((self.utc_offset_h - self.longitude / 15 + 12) % 24 - 12) > 4:
            raise ValueError(
                f"utc_offset_h, {self.utc_offset_h:g}, does not fit longitude {self.longitude:g}. "
                "Both are negative west of Greenwich"
            )
        return self


def read_climate_table(path: Path) -> ClimateTable:
    if path.name.lower().endswith((".epw", ".epw.gz")):
        raise InputError(f"{path}: this is a weather file, not a table. To derive a table from it, use --from-epw.")
    return validate(ClimateTable, read_toml(path), path)


def table_text(table: ClimateTable) -> str:
    """The table as TOML. Its strings, numbers and lists are written in JSON's syntax, which TOML shares."""

    def lines(keys: dict[str, Any]) -> list[str]:
        return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()]

    keys = table.model_dump(exclude_none=True)
    design, monthly = keys.pop("design"), keys.pop("monthly")
    heading = "# A climate for `cozy make weather`. Each list runs from January to December."
    return "\n".join([heading, *lines(keys), "", "[design]", *lines(design), "", "[monthly]", *lines(monthly), ""])


# Each field's place in a row, and the values that are readings. The format's codes for "missing" lie above them.
_EPW_FIELDS = {
    "dry bulb": (6, -70, 70),
    "dew point": (7, -90, 70),
    "infrared": (12, 1, 1000),
    "global radiation": (13, -10, 2000),
    "diffuse radiation": (15, -10, 2000),
    "wind direction": (20, 0, 360),
    "wind speed": (21, 0, 98),
    "sky cover": (23, 0, 10),
    "rainfall": (33, 0, 998),
}
_MOST_MISSING = 0.1
_OBSERVED, _WEATHER_CODES = 26, 27
_WETTING_MM = 0.8  # In an hour. The engine ignores less.


def derive_table(weather: Weather) -> ClimateTable:
    if len(weather.rows) < DAYS:
        raise InputError(
            f"{weather.source} has {len(weather.rows)} days, and a table needs them all. Give a whole year."
        )
    climate = climate_of(weather)
    origin = ", ".join(cell for cell in weather.header[0].split(",")[4:6] if cell.strip(" -"))
    table = {
        "name": climate.place or Path(weather.source).stem,
        "source": f"Statistics of {Path(weather.source).name}" + (f" ({origin})" if origin else ""),
        **{key: getattr(climate, key) for key in ("latitude", "longitude", "utc_offset_h", "elevation_m")},
        "design": {key: round(value, 1) for key, value in climate.design._asdict().items()},
        "monthly": _monthly(weather),
    }
    return validate(ClimateTable, table, f"The statistics of {weather.source}")


def _hourly(weather: Weather, field: str) -> Series:
    """One field for each hour; NaN where it is missing."""
    place, low, high = _EPW_FIELDS[field]

    def number(row: str) -> float:
        try:
            value = float(row.split(",")[place])
        except (ValueError, IndexError):
            return np.nan
        return value if low <= value <= high else np.nan

    return _hourly_means(weather, number)


def _hourly_means(weather: Weather, number: Callable[[str], float]) -> Series:
    """The mean of `number` over each hour's rows, from 1 January and without a leap day."""
    values = [number(row) for day in sorted(weather.rows) if day != (2, 29) for row in weather.rows[day]]
    return np.asarray(np.reshape(values, (HOURS, -1)).mean(axis=1))


def _monthly(weather: Weather) -> dict[str, list[float]]:
    dry_c, dew_c = _needed(weather, "dry bulb"), _needed(weather, "dew point")
    wind, heading = _needed(weather, "wind speed"), np.radians(_needed(weather, "wind direction"))
    daily_c, daily_dew_c = by_day(dry_c), by_day(dew_c)
    statistics = {
        "mean_c": (by_month(dry_c), 1),
        "spread_k": (spread(daily_c), 1),
        "swing_k": (swing(dry_c), 1),
        "range_k": (by_month(daily_range(dry_c)), 1),
        "dew_point_c": (by_month(np.minimum(dew_c, dry_c)), 1),
        "dew_point_spread_k": (spread(daily_dew_c), 1),
        "dew_point_swing_k": (_dew_point_swing_k(dry_c, dew_c), 1),
        "dew_point_correlation": (by_month(standardised(daily_c) * standardised(daily_dew_c)), 2),
        "global_kwh_per_m2": (by_month(_needed(weather, "global radiation").clip(0)) * 24 / 1000, 2),
        "diffuse_kwh_per_m2": (by_month(_needed(weather, "diffuse radiation").clip(0)) * 24 / 1000, 2),
        "wind_m_per_s": (by_month(wind), 1),
        "wind_from_deg": (
            np.degrees(np.arctan2(by_month(wind * np.sin(heading)), by_month(wind * np.cos(heading)))) % 360,
            -1,
        ),
        "wet_share": (by_month(_wet(weather)), 2),
    }
    cover, infrared = _readings(weather, "sky cover"), _readings(weather, "infrared")
    if cover is not None:
        statistics["sky_cover_tenths"] = (by_month(cover), 1)
    if infrared is not None:
        statistics["sky_emissivity"] = (by_month(infrared / black_body_w_per_m2(dry_c)), 3)
    return {key: (values.round(digits) + 0.0).tolist() for key, (values, digits) in statistics.items()}


def _dew_point_swing_k(dry_c: Series, dew_c: Series) -> Series:
    """The part of the mean day's dew point that goes with its dry bulb, by regression."""
    dry, dew = mean_days(dry_c), mean_days(dew_c)
    return np.asarray(swing(dry_c) * (dry * dew).sum(axis=0) / np.maximum((dry**2).sum(axis=0), 1e-9))


def _wet(weather: Weather) -> Series:
    """1 where the engine wets the walls: enough rain was measured, or rain was reported and none measured."""

    def reported(row: str) -> float:
        observed, codes = [*row.split(",")[_OBSERVED : _WEATHER_CODES + 1], "", ""][:2]
        codes = codes.strip(" '\"")
        return observed.strip() == "0" and len(codes) == 9 and codes[:3] != "999"  # Thunder, rain and drizzle.

    depth_mm = np.nan_to_num(_hourly(weather, "rainfall"))
    return np.where(depth_mm > 0, depth_mm >= _WETTING_MM, _hourly_means(weather, reported))


def _needed(weather: Weather, field: str) -> Series:
    values = _readings(weather, field)
    if values is None:
        raise InputError(
            f"{weather.source}: the {field} (field {_EPW_FIELDS[field][0] + 1}) is missing in over {_MOST_MISSING:.0%} "
            "of a month's hours. Give a file that has it."
        )
    return values


def _readings(weather: Weather, field: str) -> Series | None:
    """A field with its gaps filled from the same hour of the days around them; None if too much is missing."""
    values = _hourly(weather, field)
    known = ~np.isnan(values)
    if by_month(known.astype(np.float64)).min() < 1 - _MOST_MISSING or not known.reshape(DAYS, 24).any(axis=0).all():
        return None
    for hour in range(24):
        days = np.flatnonzero(known[hour::24])
        values[hour::24] = np.interp(np.arange(DAYS), days, values[hour::24][days], period=DAYS)
    return values
