"""A region: weather, and prices. It is a TOML file (format 1) with a scenario's keys for both."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import model_validator

from cozy.base.files import shipped
from cozy.generate.cities import find_city
from cozy.scenario import anchor
from cozy.scenario.documents import read_toml, validate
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
