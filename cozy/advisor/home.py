"""The user's own home, as a TOML file (format 1). Its times of day are those of the clock on the wall."""

import re
from pathlib import Path
from typing import Annotated, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, model_validator

from cozy.base.errors import InputError, suggest
from cozy.base.files import shipped
from cozy.generate.cities import find_city
from cozy.home.devices import ROUND_HOURS
from cozy.home.household import AwayTable, ChoreTable, Indoors, Kilowatts, Time
from cozy.home.regions import Region
from cozy.scenario import anchor
from cozy.scenario.documents import read_toml, validate
from cozy.scenario.settings import Settings, Share, minute_of_day

EV, BATTERY, SOLAR = "ev", "battery", "solar"
OPEN_METEO, TYPICAL = "open-meteo", "typical"

_NOT_FOR_APPLIANCES = (EV, BATTERY, SOLAR, "meter", "export", "base", "other")


def _zone(name: str) -> str:
    known = {each.casefold(): each for each in available_timezones()}
    if name.strip().casefold() not in known:
        raise ValueError(f"'{name}' is not a time zone. Give its IANA name, as \"Europe/Paris\"")
    return known[name.strip().casefold()]


def _forecast(source: str) -> str:
    if source.lower() in (OPEN_METEO, TYPICAL):
        return source.lower()
    if not re.fullmatch(r"https?://[^\s@?#]+", source):
        raise ValueError(f'write "{OPEN_METEO}", "{TYPICAL}", or the plain URL of your own Open-Meteo server')
    return source


class Pv(Settings):
    kwp: float = Field(gt=0, le=200)
    tilt_deg: float = Field(default=30, ge=0, le=90)
    azimuth_deg: float | None = Field(default=None, ge=0, le=360)  # Clockwise from north. None faces the equator.
    losses: Share = 0.14  # PVWatts's default.


class Battery(Settings):
    kwh: float = Field(gt=0, le=500)  # What can be used.
    power_kw: Kilowatts = 3.0
    efficiency: float = Field(default=0.9, gt=0, le=1)  # There and back.


class Ev(Settings):
    daily_kwh: float = Field(gt=0, le=500)  # From the socket.
    power_kw: Kilowatts = 7.4
    least_kw: float = Field(default=1.4, ge=0)  # 6 A at 230 V, below which a charger stops.
    usual_start: Time = "18:00"
    ready_by: Time = "07:00"
    away: tuple[AwayTable, ...] = ()


class Appliance(ChoreTable):
    window: tuple[Time, Time] = ("00:00", "24:00")
    runs_per_week: float = Field(default=7, gt=0, le=7)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        opens, closes, usual = (minute_of_day(each) for each in (*self.window, self.usual_start))
        if (usual - opens) % 1440 + 60 * self.hours > ((closes - opens) % 1440 or 1440):
            raise ValueError(
                f"a run of {self.hours:g} hours from {self.usual_start} does not fit the window from {self.window[0]} "
                f"to {self.window[1]}. Widen the window, which may run past midnight"
            )
        return self

    @property
    def rounds(self) -> int:
        return round(self.hours / ROUND_HOURS)


class HouseSettings(Settings):
    building: Path | None = None  # A floor plan. None for the reference house.
    heating_c: Indoors = 20
    cooling_c: Indoors = 25
    tolerance_k: float = Field(default=2, ge=0.5, le=5)
    people: int = Field(default=2, ge=1, le=20)

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if self.cooling_c - self.heating_c < 1:
            raise ValueError("heating_c must be at least 1 K below cooling_c. Part them")
        return self


class HomeSettings(Region):
    timezone: Annotated[str, AfterValidator(_zone)]
    latitude: float | None = Field(default=None, ge=-90, le=90)
    longitude: float | None = Field(default=None, ge=-180, le=180)
    forecast: Annotated[str, AfterValidator(_forecast)] = OPEN_METEO
    export_price_per_kwh: float = 0.0
    base_kw: float = Field(default=0.5, ge=0, le=50)
    limit_kw: float | None = Field(default=None, gt=0)
    tips: Path | None = None
    pv: Pv | None = None
    battery: Battery | None = None
    ev: Ev | None = None
    appliances: dict[str, Appliance] = Field(default_factory=dict, max_length=20)
    house: HouseSettings = HouseSettings()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("latitude and longitude go together. Give both, or neither")
        if self.energy.price_file and self.energy.time_of_use:
            raise ValueError("[energy] has both a price_file and time_of_use. Keep one")
        for name, appliance in self.appliances.items():
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,30}", name) or name in _NOT_FOR_APPLIANCES:
                raise ValueError(f"an appliance cannot be called '{name}'. Choose another name, in a-z, 0-9 and _")
            others = [each for each in self.appliances if each != name]
            if appliance.after is not None and appliance.after not in others:
                raise ValueError(f"appliances.{name}.after is no other appliance. {suggest(appliance.after, others)}")
        return self

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def movable(self) -> list[str]:
        return [EV, *self.appliances] if self.ev else list(self.appliances)

    @property
    def devices(self) -> list[str]:
        return [*self.movable, BATTERY] if self.battery else self.movable


def demo_home() -> Path:
    return shipped("models") / "advisor" / "demo.toml"


def load_home(path: Path) -> HomeSettings:
    home, folder = validate(HomeSettings, anchor(read_toml(path), path.parent), path), path.parent
    tips, building = (each and (folder / each.expanduser()).resolve() for each in (home.tips, home.house.building))
    if tips and not tips.is_dir():
        raise InputError(f"{path}: tips names {tips}, which is no folder. Check the path.")
    house = home.house.model_copy(update={"building": building})
    return home.model_copy(update={"city": home.city and find_city(home.city).name, "tips": tips, "house": house})
