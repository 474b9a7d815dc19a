"""A climate table: a place, its design days and its monthly statistics, as TOML. docs/weather.md has the keys."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from cozy.base.errors import InputError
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
        """A lost minus sign would put noon in the night. The furthest real clocks are about three hours off."""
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
    """The table as TOML, whose strings, numbers and lists are spelt as JSON's are."""

    def lines(keys: dict[str, Any]) -> list[str]:
        return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()]

    keys = table.model_dump(exclude_none=True)
    design, monthly = keys.pop("design"), keys.pop("monthly")
    heading = "# A climate for `cozy make weather`. Each list runs from January to December."
    return "\n".join([heading, *lines(keys), "", "[design]", *lines(design), "", "[monthly]", *lines(monthly), ""])
