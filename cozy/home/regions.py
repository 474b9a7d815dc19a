"""A region: its weather, prices and time zone. It is a TOML file (format 1) with a scenario's keys for them."""

from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from cozy.base.clock import Clock
from cozy.base.files import shipped
from cozy.conditions.climate import climate_of
from cozy.conditions.weather import read_weather
from cozy.generate.cities import find_city
from cozy.generate.resolve import with_weather
from cozy.home.devices import ROUND, ROUND_MINUTES
from cozy.scenario import Scenario, anchor
from cozy.scenario.documents import read_toml, validate
from cozy.scenario.period import with_timezone
from cozy.scenario.settings import DateOrder, Energy, Lower, Settings, Timezone


class Region(Settings):
    format: Literal[1] = 1
    description: str = ""
    city: str | None = None
    weather: Path | None = None
    timezone: Timezone | None = None
    date_order: Annotated[DateOrder | None, Lower] = None
    energy: Energy = Energy()

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if bool(self.city) == bool(self.weather):
            raise ValueError("a region needs either a city or a weather file. Give one of them")
        if any(period.demand_per_kw for period in self.energy.time_of_use):
            raise ValueError("homes are billed by the kWh alone. Take out demand_per_kw")
        return self


def reference_regions() -> dict[str, Path]:
    return {path.stem: path for path in sorted((shipped("models") / "homes" / "regions").glob("*.toml"))}


def load_region(path: Path) -> Region:
    region = validate(Region, anchor(read_toml(path), path.parent), path)
    return region.model_copy(update={"city": find_city(region.city).name}) if region.city else region


def local_clock(scenario: Scenario, day: date) -> tuple[Clock, list[str]]:
    """A clock in the region's time zone, and notes."""
    weather = with_weather(scenario).weather
    assert weather
    site = climate_of(read_weather(weather))
    position = site.latitude, site.longitude, site.utc_offset_h, site.elevation_m
    return with_timezone(Clock(day, 1, ROUND_MINUTES), scenario.timezone, position)


def clock_shift(clock: Clock, wall: datetime) -> timedelta:
    """How far the wall clock is ahead of standard time when it shows `wall`, in whole rounds."""
    standard = clock.to_standard(np.array([wall], dtype="datetime64[s]"))
    rounds = float((clock.to_wall(standard) - standard)[0] / np.timedelta64(ROUND))
    return ROUND * round(rounds)
