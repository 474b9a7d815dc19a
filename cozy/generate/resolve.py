"""Turning the names in a scenario (a city, a floor plan) into weather and a model."""

from functools import cache
from pathlib import Path
from typing import TypeVar

from cozy.base.errors import InputError
from cozy.base.files import kind_of, write_file
from cozy.building.energyplus.model import Model
from cozy.building.energyplus.site import NEAR_KM, distance_km, stated_site
from cozy.conditions.climate import climate_of
from cozy.conditions.weather import read_weather
from cozy.generate.cities import DEFAULT_CITY, City, cities, city_weather, climate_table, find_city
from cozy.scenario import Scenario
from cozy.scenario.documents import read_toml

_AnyScenario = TypeVar("_AnyScenario", bound=Scenario)


def is_plan(path: Path) -> bool:
    return path.is_dir() or kind_of(path) in (".toml", ".ngsild", ".jsonld")


def with_weather(scenario: _AnyScenario) -> _AnyScenario:
    """The scenario with its city spelt properly and its weather file named. An FMU brings its own by default."""
    if scenario.weather or (scenario.has_fmu and not scenario.city):
        return scenario
    city = find_city(scenario.city or _own_city(scenario.building) or DEFAULT_CITY).name
    return scenario.model_copy(update={"city": city, "weather": city_weather(city)})


def _own_city(building: Path | None) -> str | None:
    """The built-in city at a model's own site, if there is one."""
    site = stated_site(building) if building and kind_of(building) in (".idf", ".epjson") else {}
    distances_km = {city.name: distance_km(site, *_position(city)) for city in cities().values()} if site else {}
    near = {name: km for name, km in distances_km.items() if km is not None and km <= NEAR_KM}
    return min(near, key=near.__getitem__, default=None)


@cache
def _position(city: City) -> tuple[float, float, float]:
    """Latitude, longitude and elevation in m, without making or parsing the city's weather."""
    if city.synthetic:
        table = read_toml(climate_table(city))
        return table["latitude"], table["longitude"], table["elevation_m"]
    with city_weather(city.name).open(encoding="latin-1") as weather:
        latitude, longitude, _, elevation_m = map(float, weather.readline().split(",")[6:10])
    return latitude, longitude, elevation_m


def model_of_plan(plan_path: Path, weather: Path) -> tuple[Model, tuple[str, ...]]:
    """The model of a floor plan, designed for a weather file's climate, and notes on the plan."""
    from cozy.generate.building import build_model, load_plan  # Only plans need the geometry libraries.

    plan = load_plan(plan_path)
    model = build_model(plan, climate_of(read_weather(weather)))
    model.source = str(plan_path)
    return model, plan.notes


def materialise(scenario: Scenario, folder: Path) -> Scenario:
    """The scenario with a weather file and a model file. A plan's model is written to `folder`."""
    scenario = with_weather(scenario)
    path, weather = scenario.building, scenario.weather
    if path is None or weather is None or scenario.has_fmu:
        raise InputError(f"{path} is an FMU already. Give an IDF or epJSON file, a plan or a reference building.")
    if not is_plan(path):
        return scenario
    model, _ = model_of_plan(path, weather)
    target = folder / "model.idf"
    write_file(target, model.to_idf().encode())
    return scenario.model_copy(update={"building": target, "design_days": "model"})
